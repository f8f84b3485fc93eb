"""Conventions for arrays that are shared between rules or stand for content."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = Mapping[str, Array]

# The most elements of a temporary array that grows with the data: 16 MB of floats.
BLOCK = 2**21


class ArrayStore(Protocol):
    """Keeps named arrays from one run to the next."""

    def get_or_compute(
        self, key: str, compute: Callable[[], Mapping[str, Array]]
    ) -> Mapping[str, Array]:
        """The arrays stored under `key`, a hash and a suffix. A miss computes and stores them."""


def frozen(array: Array) -> Array:
    """A read-only view, which leaves the caller's own array writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def narrow(array: Array) -> Array:
    """Non-negative whole numbers in the smallest type that holds them."""
    return array.astype(np.min_scalar_type(int(array.max(initial=0))), copy=False)


def blocks(count: int, each: int) -> Iterator[slice]:
    """Slices of `count` items of `each` elements, so that a slice holds about `BLOCK`."""
    step = max(1, BLOCK // max(1, each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def digest(*parts: object) -> str:
    """A SHA-256 of arrays, by type, shape and content, and of other values, by their `repr`."""
    sha = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            sha.update(f"{part.dtype.str}{part.shape}".encode())
            sha.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            sha.update(f"{part!r}\0".encode())
    return sha.hexdigest()
