"""Robnik-Šikonja's vote, weighted by the margin on similar rows."""

from typing import Any

import numpy as np

import aggbench

from ._rows import margins, slices
from ._weights import Array, Count, or_equal, per_tree


@aggbench.rule
def local_margin(pool: aggbench.Pool, neighbours: Count = 30) -> aggbench.LocalVote:
    """For each row, weight a tree by its out-of-bag margin on the most similar training rows.

    Formula: hard vote. Take the 30 training rows that share a leaf with x in the most trees.
    w_t(x) is the positive part of the mean of p_t(y) − max_{k≠y} p_t(k) over those of them that
    are OOB for t.

    Paper: Robnik-Šikonja 2004.

    Needs: tree nodes, OOB rows.

    Choices: of equally similar rows the earlier is taken, and a row that shares no leaf with x is
    never a neighbour. A tree for which none of them is OOB takes the mean margin of the other
    trees. If no margin is positive, the weights are equal.
    """
    from scipy.sparse import csr_array

    T, n = pool.oob.shape
    aggbench.require_memory(48 * T * n, "the rows of every leaf, and their margins")

    def in_leaves(query: aggbench.Query) -> csr_array:
        leaves = query.leaves.T.ravel()
        ones, starts = np.ones(len(leaves), np.int32), np.arange(len(query) + 1) * T
        return csr_array((ones, leaves, starts), shape=(len(query), len(pool.nodes)))

    rows_of_leaf = in_leaves(pool.train).T.tocsr()  # (N, n)
    oob = np.ascontiguousarray(pool.oob.T, dtype=np.float32)  # (n, T)
    margin = np.ascontiguousarray(margins(pool).T) * oob
    leaf_size = np.diff(rows_of_leaf.indptr)

    def weigh(query: aggbench.Query) -> Array:
        weights, asked = np.empty((T, len(query))), in_leaves(query)
        most_met = min(n, int(leaf_size[query.leaves].sum(axis=0).max(initial=0)))
        for rows in slices(len(query), most_met + T):
            chosen = _largest(asked[rows] @ rows_of_leaf, neighbours)
            weights[:, rows] = per_tree((chosen @ margin).T, (chosen @ oob).T)
        return or_equal(weights.round(12).clip(min=0))

    return aggbench.LocalVote(weigh)


def _largest(shared: Any, count: int) -> Any:
    """Sparse, (m, n): ones at each row's `count` largest entries, in time with their number."""
    from scipy.sparse import csr_array

    n, lengths = shared.shape[1], np.diff(shared.indptr)
    keys = np.zeros((len(lengths), max(1, lengths.max())), dtype=np.int64)
    # The column is in the key, so that ties go to the earlier one. Only padding is not negative.
    keys[np.arange(keys.shape[1]) < lengths[:, None]] = shared.indices - shared.data * np.int64(n)
    count = min(count, keys.shape[1])
    keys.partition(count - 1, axis=1)
    best = np.sort(keys[:, :count], axis=1).ravel()
    starts = np.arange(len(lengths) + 1) * count
    return csr_array(((best < 0).astype(np.float32), best % n, starts), shape=shared.shape)
