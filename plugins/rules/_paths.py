"""Forecasts that mix the nodes on the way from a tree's root to its leaf."""

from typing import Any

import numpy as np

import aggbench

from ._weights import Array


def node_sizes(pool: aggbench.Pool) -> Array:
    """(N) The rows at each node, each as often as it was drawn."""
    return pool.nodes.class_counts @ np.ones(pool.n_classes)


def summed_from_root(pool: aggbench.Pool, terms: Array) -> Array:
    """Add to each node's terms, (N, ...), those of its ancestors, in place."""
    for level in pool.nodes.levels[1:]:
        terms[level] = terms.take(level, 0) + terms.take(pool.nodes.parent[level], 0)
    return terms


def shrunk(pool: aggbench.Pool, sizes: Array, strength: float) -> Array:
    """(N, K) At each leaf, its probabilities after hierarchical shrinkage."""
    nodes = pool.nodes
    aggbench.require_memory(12 * nodes.class_counts.size, "the shrunken leaves")
    # The sum of damped steps, regrouped as a share for each node on the path.
    passed_on = np.where(nodes.left < 0, 0, sizes / (sizes + strength))
    share = np.where(nodes.parent < 0, 1, passed_on[nodes.parent]) - passed_on
    return summed_from_root(pool, nodes.class_counts * (share / sizes)[:, None])


def memberships(leaves: Array, n_nodes: int, counted: Array | None = None) -> Any:
    """(m, N), sparse. Its product with values at the nodes is each row's mean over the trees.

    `counted`, (T, m), says which trees count for which row. By default all do.
    """
    from scipy.sparse import csr_array

    if counted is None:
        trees, reached = np.full(leaves.shape[1], len(leaves)), leaves.T.ravel()
    else:
        trees, reached = counted.sum(axis=0), leaves.T[counted.T]
    shares = np.repeat(1 / trees.clip(min=1), trees)
    return csr_array((shares, reached, np.append(0, trees.cumsum())), (len(trees), n_nodes))


def mean_of_leaves(values: Array) -> aggbench.Combiner:
    """Score a row by the mean of `values`, (N, K), at its leaves."""
    return lambda query: memberships(query.leaves, len(values)) @ values
