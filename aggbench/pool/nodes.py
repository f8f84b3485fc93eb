"""All trees of a pool as flat arrays."""

from collections import ChainMap
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from aggbench.arrays import Array, blocks, frozen
from aggbench.pool.memory import require_memory

_PER_NODE = ("left_step", "right_step", "feature", "threshold", "missing_left", "weight", "mixture")


class Nodes:
    """The N nodes of all trees, tree after tree. A node comes after its parent.

    A row goes left where `X[row, feature] <= threshold`, with X as float32, and where the value
    is missing and `missing_left` is set.

    The stored form is compact. Children are steps from their parent (0 at a leaf). A leaf's
    probabilities are row `mixture` of `table`, which starts with one row per pure class, and its
    bootstrap count is `weight`.
    """

    def __init__(self, stored: Mapping[str, Array]) -> None:
        self._stored = stored

    def __len__(self) -> int:
        return int(self._stored["sizes"].sum())

    @cached_property
    def root(self) -> Array:
        """(T) Each tree's first node."""
        sizes = self._stored["sizes"].astype(np.intp)
        return frozen(np.cumsum(sizes) - sizes)

    @cached_property
    def left(self) -> Array:
        """(N) The left child, -1 at a leaf."""
        return self._child("left_step")

    @cached_property
    def right(self) -> Array:
        """(N) The right child, -1 at a leaf."""
        return self._child("right_step")

    @cached_property
    def feature(self) -> Array:
        """(N) The column of X that the node tests, -1 at a leaf."""
        return frozen(np.where(self.left < 0, -1, self._stored["feature"].astype(np.intp)))

    @property
    def threshold(self) -> Array:
        return frozen(self._stored["threshold"])

    @property
    def missing_left(self) -> Array:
        return frozen(self._stored["missing_left"])

    @cached_property
    def tree(self) -> Array:
        """(N) The tree that the node belongs to."""
        return frozen(np.repeat(np.arange(len(self.root)), self._stored["sizes"].astype(np.intp)))

    @cached_property
    def parent(self) -> Array:
        """(N) The parent, -1 at a root."""
        parent = np.full(len(self), -1)
        inner = np.flatnonzero(self.left >= 0)
        parent[self.left[inner]] = parent[self.right[inner]] = inner
        return frozen(parent)

    @cached_property
    def levels(self) -> tuple[Array, ...]:
        """The nodes at depth 0, 1, 2 and so on, for walking all trees at once."""
        levels = [self.root]
        while len(inner := levels[-1][self.left[levels[-1]] >= 0]):
            levels.append(frozen(np.column_stack([self.left[inner], self.right[inner]]).ravel()))
        return tuple(levels)

    @cached_property
    def depth(self) -> Array:
        """(N) The number of edges up to the root."""
        depth = np.zeros(len(self), dtype=np.intp)
        for number, level in enumerate(self.levels):
            depth[level] = number
        return frozen(depth)

    @cached_property
    def class_counts(self) -> Array:
        """(N, K) The training rows of each class at the node, each as often as it was drawn."""
        table = self._stored["table"]
        require_memory(12 * len(self) * table.shape[1], "nodes.class_counts")
        counts = table.take(self._stored["mixture"], axis=0)
        counts *= self._stored["weight"][:, None]
        counts.round(9, out=counts)  # scikit-learn keeps shares; this makes whole counts whole
        for level in reversed(self.levels):
            inner = level[self.left[level] >= 0]
            counts[inner] = counts.take(self.left[inner], 0) + counts.take(self.right[inner], 0)
        return frozen(counts)

    def _child(self, name: str) -> Array:
        step = self._stored[name].astype(np.intp)
        return frozen(np.where(step == 0, -1, np.arange(len(step)) + step))

    def _descend(self, X: Array) -> Array:
        """(T, m) The leaf that each row of X reaches in each tree."""
        leaves = np.empty((len(self.root), len(X)), dtype=np.intp)
        for rows in blocks(len(X), 8 * len(self.root)):
            block = X[rows]
            at = np.repeat(self.root, len(block))
            moving = np.flatnonzero(self.left[at] >= 0)
            while len(moving):
                node = at[moving]
                value = block[moving % len(block), self.feature[node]]
                go_left = (value <= self.threshold[node]) | (
                    np.isnan(value) & self.missing_left[node]
                )
                node = at[moving] = np.where(go_left, self.left[node], self.right[node])
                moving = moving[self.left[node] >= 0]
            leaves[:, rows] = at.reshape(len(self.root), -1)
        return leaves

    def _nodes_of(self, trees: Array) -> Array:
        sizes = self._stored["sizes"].astype(np.intp)
        return np.concatenate([self.root[t] + np.arange(sizes[t]) for t in trees])

    def _select(self, trees: Array) -> "Nodes":
        kept = self._nodes_of(trees)
        changed = {name: self._stored[name][kept] for name in _PER_NODE}
        return self._replace(sizes=self._stored["sizes"][trees], **changed)

    def _replace(self, **arrays: Array) -> "Nodes":
        stored: Any = self._stored
        return Nodes(ChainMap(arrays, stored))
