"""Robnik-Šikonja's vote, weighted by the margin on similar rows."""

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
    never a neighbour. If no margin is positive, the weights are equal.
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
    count = min(neighbours, n)

    def weigh(query: aggbench.Query) -> Array:
        weights, asked = np.empty((T, len(query))), in_leaves(query)
        for rows in slices(len(query), n):
            # The row's number is in the key, so that ties go to the earlier row.
            keys = np.arange(n) - (asked[rows] @ rows_of_leaf).toarray().astype(np.int64) * n
            keys.partition(count - 1, axis=1)
            nearest = np.sort(keys[:, :count], axis=1)
            starts = np.arange(len(keys) + 1) * count
            similar = (nearest < 0).astype(np.float32).ravel()
            chosen = csr_array((similar, nearest.ravel() % n, starts), shape=keys.shape)
            weights[:, rows] = per_tree((chosen @ margin).T, (chosen @ oob).T)
        return or_equal(weights.round(12).clip(min=0))

    return aggbench.LocalVote(weigh)
