"""The cache: named arrays on disk, stored under a hash of what produced them.

An entry is one file, with no pickle in it: a header, each array in compressed blocks, an index in
JSON, the index's length, and a checksum of the key and all those bytes. A zip file is far slower to
open. It is written under another name and then renamed, and is read in one go, so runs can share
the folder without a lock.
"""

import contextlib
import functools
import json
import logging
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64

from aggbench._base.arrays import Array, frozen
from aggbench._base.errors import InputError

DEFAULT_GB = 10.0
_ABANDONED_SECONDS = 3600  # a partial file this old was left by a killed run
_HEADER = b"aggbench arrays 3\n"
_BLOCK_BYTES = 2**22  # no larger copy of an array is made
_INT_BYTES = 8


class Damaged(Exception):
    """An entry exists, but cannot be read or fails its checksum."""


@dataclass
class Cache:
    folder: Path
    max_bytes: int
    may_store: Callable[[], bool] | None = None  # called before each write
    _bytes_since_trim: int = 0

    @classmethod
    def under(cls, root: Path) -> "Cache":
        """Return the cache of pools and splits in a cache folder, capped at `AGGBENCH_CACHE_GB`."""
        text = os.environ.get("AGGBENCH_CACHE_GB") or str(DEFAULT_GB)
        with contextlib.suppress(ValueError):
            if 0 <= float(text) < math.inf:
                return cls(root / "pools", int(float(text) * 1e9))
        raise InputError(f"AGGBENCH_CACHE_GB should be a number of gigabytes, not {text!r}")

    def get(self, key: str) -> Mapping[str, Array] | None:
        """`key` is a hash followed by the entry's kind: `.pool`, `.scores` or `.splits`."""
        path = self.folder / key
        try:
            arrays = _PackedArrays(path.read_bytes(), key)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            raise Damaged(f"the cache file {path} was damaged, and is rebuilt") from error
        with contextlib.suppress(OSError):
            os.utime(path)
        return arrays

    def put(self, key: str, arrays: Mapping[str, Array]) -> None:
        if self.may_store and not self.may_store():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        partial, checksum = self.folder / f"{uuid.uuid4().hex}.partial", xxh3_64(key.encode())
        try:
            with partial.open("wb") as file:
                for chunk in _pack(arrays):
                    checksum.update(chunk)
                    file.write(chunk)
                file.write(checksum.digest())
            self._bytes_since_trim += partial.stat().st_size
            partial.replace(self.folder / key)
        finally:
            partial.unlink(missing_ok=True)
        if self._bytes_since_trim > self.max_bytes / 50:
            self.trim()

    def get_or_compute(
        self, key: str, compute: Callable[[], Mapping[str, Array]]
    ) -> Mapping[str, Array]:
        try:
            if (arrays := self.get(key)) is not None:
                return arrays
        except Damaged as error:
            logging.getLogger("aggbench").warning("%s", error)
        arrays = compute()
        with contextlib.suppress(OSError):  # storing the pools will fail too, with a warning
            self.put(key, arrays)
        return arrays

    def entries(self) -> dict[str, os.stat_result]:
        """By path, most recently used first. `Path` would be slow for some 100,000 of them."""
        files = []
        with contextlib.suppress(OSError), os.scandir(self.folder) as entries:
            for entry in entries:
                if entry.name.partition(".")[2] in ("pool", "scores", "splits", "partial"):
                    with contextlib.suppress(FileNotFoundError):  # another run has just removed it
                        files.append((entry.path, entry.stat()))
        return dict(sorted(files, key=lambda file: -file[1].st_mtime))

    def trim(self) -> None:
        """Remove the least recently used entries past the cap, and abandoned partial files."""
        self._bytes_since_trim = total = 0
        for path, status in self.entries().items():
            if path.endswith(".partial"):
                expired = status.st_mtime < time.time() - _ABANDONED_SECONDS
            else:
                total += status.st_size
                expired = total > self.max_bytes
            if expired:
                Path(path).unlink(missing_ok=True)


def _pack(arrays: Mapping[str, Array]) -> Iterator[bytes]:
    yield _HEADER
    index, offset = {}, len(_HEADER)
    for name, array in arrays.items():
        raw, bounds = np.ascontiguousarray(array).reshape(-1).view(np.uint8), [offset]
        for start in range(0, len(raw), _BLOCK_BYTES):
            block = _codec().compress(raw[start : start + _BLOCK_BYTES].data, asbytes=True)
            offset += len(block)
            bounds.append(offset)
            yield block
        index[name] = array.dtype.str, array.shape, bounds
    text = json.dumps(index).encode()
    yield text + len(text).to_bytes(_INT_BYTES)


class _PackedArrays(Mapping[str, Array]):
    """An entry's arrays, each decompressed on first use: most rules never look at the nodes."""

    def __init__(self, content: bytes, key: str) -> None:
        self._content = memoryview(content)[:-_INT_BYTES]
        checksum = xxh3_64(key.encode())
        checksum.update(self._content)
        if checksum.digest() != content[-_INT_BYTES:] or not content.startswith(_HEADER):
            raise ValueError("the checksum does not match")
        length = int.from_bytes(self._content[-_INT_BYTES:])
        self._index = json.loads(bytes(self._content[-_INT_BYTES - length : -_INT_BYTES]))
        self._unpacked: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._unpacked:
            dtype, shape, bounds = self._index[name]
            raw = np.empty(np.dtype(dtype).itemsize * math.prod(shape), np.uint8)
            for number, start in enumerate(range(0, len(raw), _BLOCK_BYTES)):
                block = self._content[bounds[number] : bounds[number + 1]]
                target = raw[start : start + _BLOCK_BYTES]
                target.data[:] = _codec().decompress(block, len(target), asbytes=True)
            self._unpacked[name] = frozen(raw).view(dtype).reshape(shape)
        return self._unpacked[name]

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)


@functools.cache
def _codec() -> Any:
    import pyarrow

    # Twice as fast as zstd at level -1, for a pool that is a fifth larger.
    return pyarrow.Codec("snappy")
