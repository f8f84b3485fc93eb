"""Checking a tree builder's arrays, and putting them in the compact form that `Nodes` stores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aggbench._base.arrays import Array, narrow
from aggbench._base.errors import InputError

_DTYPE_NAMES = {"iu": "whole numbers", "iuf": "numbers", "biu": "true or false"}


def encode_structure(root: ArrayLike, left: ArrayLike, right: ArrayLike) -> dict[str, Array]:
    left = _vector("left", left, "iu")
    N = len(left)
    right, root = _vector("right", right, "iu", N), _vector("root", root, "iu").astype(np.intp)
    sizes = np.diff(root, append=N)
    if not len(root) or root[0] != 0 or (sizes < 1).any():
        raise InputError(f"root must start at 0 and rise, below the number of nodes, {N}")
    is_inner = left >= 0
    _check_nodes(is_inner != (right >= 0), "has one child, where it needs two, or -1 for both")
    inner = np.flatnonzero(is_inner)
    end = np.repeat(root + sizes, np.diff(np.searchsorted(inner, root), append=len(inner)))
    has_parent = np.zeros(N, bool)
    has_parent[root] = True
    stored = {"sizes": sizes}
    for name, children in (("left_step", left), ("right_step", right)):
        child = children[inner].astype(np.intp)
        outside = (child <= inner) | (child >= end)
        _check_nodes(outside, "has a child that does not come after it in its own tree", inner)
        has_parent[child] = True
        stored[name] = np.zeros(N, np.min_scalar_type(int(sizes.max())))
        stored[name][inner] = child - inner
    _check_nodes(~has_parent, "is no root, and no node's child")
    if 2 * len(inner) + len(root) != N:
        raise InputError("some node is the child of two nodes, or of one node twice")
    return stored


def encode_tests(
    is_inner: Array, feature: ArrayLike, threshold: ArrayLike, missing_left: ArrayLike | None
) -> dict[str, Array]:
    N = len(is_inner)
    feature = _vector("feature", feature, "iu", N) * is_inner
    threshold = _floats_at(is_inner, "threshold", threshold)
    _check_nodes(feature < 0, "has children, but no feature")
    _check_nodes(np.isnan(threshold), "has children, but its threshold is NaN")
    goes_left = 0 if missing_left is None else _vector("missing_left", missing_left, "biu", N)
    return {
        "feature": narrow(feature),
        "threshold": threshold,
        "missing_left": np.logical_and(is_inner, goes_left),
    }


def encode_class_leaves(
    is_inner: Array, class_counts: Any, weight: ArrayLike | None
) -> dict[str, Array]:
    N = len(is_inner)
    node, column, count, K = _leaf_counts(is_inner, class_counts)
    _check_nodes(
        ~(count >= 0) | np.isinf(count), "has a count that is negative or not finite", node
    )
    if weight is None:
        total = np.bincount(node, count, N)
    else:
        total = np.where(is_inner, 0.0, _vector("weight", weight, "iuf", N))
    _check_nodes(~(is_inner | (total > 0)), "is a leaf with no class count above 0")
    share = count / total[node]
    if weight is not None:
        _check_nodes(
            _differs(np.bincount(node, share, N), ~is_inner),
            "has a weight that is not the sum of its class counts",
        )
    if total.max() < 2**32 and np.array_equal(total.astype(np.uint32), total):
        total = narrow(total)
    mixture, impure = np.zeros(N, np.uint32), ~is_inner
    pure = share == 1
    mixture[node[pure]], impure[node[pure]] = column[pure], False
    rows = K + int(np.count_nonzero(impure))
    mixture[impure] = np.arange(K, rows)
    table, partial = np.eye(rows, K), impure[node]
    np.add.at(table, (mixture[node[partial]], column[partial]), share[partial])
    return {"weight": total, "mixture": narrow(mixture), "table": table}


def _differs(sums: Array, expected: Array) -> Array:
    """It overwrites `sums`, since a large pool's memory peaks here."""
    sums -= expected
    return np.abs(sums, out=sums) > 1e-6


def encode_value_leaves(is_inner: Array, value: ArrayLike, count: ArrayLike) -> dict[str, Array]:
    value, count = _floats_at(~is_inner, "value", value), _floats_at(~is_inner, "count", count)
    _check_nodes(~np.isfinite(value), "is a leaf whose value is not finite")
    _check_nodes(~(is_inner | (count > 0)) | np.isinf(count), "is a leaf with no count above 0")
    return {"weight": count, "value": value}


def _leaf_counts(is_inner: Array, counts: Any) -> tuple[Array, Array, Array, int]:
    """The node, class and count of each non-zero entry at a leaf, and K."""
    counts = counts.tocsr().tocoo() if hasattr(counts, "tocsr") else counts
    if not (sparse := isinstance(getattr(counts, "coords", None), tuple)):
        counts = np.asarray(counts)
    shape = tuple(counts.shape)
    if len(shape) != 2 or shape[0] != len(is_inner) or not shape[1]:
        raise InputError(f"class_counts must have the shape ({len(is_inner)}, K), not {shape}")
    if sparse:
        node, column, count = map(np.asarray, (*counts.coords, counts.data))
        if (at_inner := is_inner[node]).any():
            node, column, count = node[~at_inner], column[~at_inner], count[~at_inner]
        return node, column, count, shape[1]
    if counts.dtype.kind not in "biuf":
        raise InputError(f"class_counts must hold numbers, not {counts.dtype}")
    node, column = np.nonzero((counts != 0) & ~is_inner[:, None])
    return node, column, counts[node, column], shape[1]


def _floats_at(chosen: Array, name: str, values: ArrayLike) -> Array:
    """A copy with 0 at the other nodes, even for NaN. `np.where` is slow on so irregular a mask."""
    floats = _vector(name, values, "iuf", len(chosen)).astype(np.float64, copy=False)
    return (floats.view(np.uint64) * chosen).view(np.float64)


def _vector(name: str, values: ArrayLike, kinds: str, length: int | None = None) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or length not in (None, len(array)):
        wanted = "one axis" if length is None else f"a value for each of the {length} nodes"
        raise InputError(f"{name} must have {wanted}, not the shape {array.shape}")
    if array.size and array.dtype.kind not in kinds:
        raise InputError(f"{name} must hold {_DTYPE_NAMES[kinds]}, not {array.dtype}")
    return array


def _check_nodes(faulty: Array, fault: str, nodes: Array | None = None) -> None:
    if faulty.any():
        first = faulty.argmax()
        raise InputError(f"node {first if nodes is None else nodes[first]} {fault}")
