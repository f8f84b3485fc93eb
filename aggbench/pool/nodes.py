"""All trees of a pool as flat arrays.

`Nodes` stores them in a compact form, from which its public arrays are derived:

| array | holds |
|---|---|
| `sizes` | each tree's number of nodes |
| `left_step`, `right_step` | how far after its parent a child comes; 0 at a leaf |
| `feature`, `threshold`, `missing_left` | the node's test; 0 at a leaf |
| `weight` | a leaf's rows, each as often as it was drawn |
| `mixture` | a leaf's row of `table` |
| `table` | class probabilities: a row for each pure class, then one for each impure leaf |
| `value` | for regression, in place of those two: a leaf's prediction |
"""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aggbench._base.arrays import Array, blocks
from aggbench._base.errors import InputError, NotApplicable
from aggbench.pool.node_encoding import (
    encode_class_leaves,
    encode_structure,
    encode_tests,
    encode_value_leaves,
)
from aggbench.pool.sharing import Sharing, require_memory, shared

_ROUTING = ("left_step", "right_step", "feature", "threshold", "missing_left")
_PER_NODE = (*_ROUTING, "weight", "mixture", "value")


class Nodes(Sharing):
    """The N nodes of all trees, tree after tree. A node comes after its parent.

    A row goes left where `X[row, feature] <= threshold`, with X as float32, and where the value
    is missing and `missing_left` is set.

    The arguments are the attributes of those names, and are checked and copied. Of `class_counts`
    only the leaves' rows are read, and it may be a sparse matrix. A leaf's probabilities are its
    counts over their sum, or over `weight`, (N), if the tree builder has summed them itself.
    Regression trees have `value` and `count` in its place, which are read at the leaves too.
    """

    def __init__(
        self,
        *,
        root: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        feature: ArrayLike,
        threshold: ArrayLike,
        class_counts: Any = None,
        missing_left: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        value: ArrayLike | None = None,
        count: ArrayLike | None = None,
    ) -> None:
        super().__init__()
        stored = encode_structure(root, left, right)
        is_inner = stored["left_step"] > 0
        stored |= encode_tests(is_inner, feature, threshold, missing_left)
        if class_counts is not None and value is None and count is None:
            stored |= encode_class_leaves(is_inner, class_counts, weight)
        elif class_counts is None and value is not None and count is not None:
            stored |= encode_value_leaves(is_inner, value, count)
        else:
            raise InputError("nodes need either class_counts, or for regression value and count")
        self._stored: Mapping[str, Array] = stored

    @classmethod
    def _of(cls, stored: Mapping[str, Array]) -> "Nodes":
        """From arrays that are in the compact form already."""
        nodes = cls.__new__(cls)
        Sharing.__init__(nodes)
        nodes._stored = stored
        return nodes

    def __len__(self) -> int:
        return int(self._stored["sizes"].sum())

    def __repr__(self) -> str:
        return f"<Nodes: {len(self)} in {len(self.root)} trees>"

    @property
    @shared
    def root(self) -> Array:
        """(T) Each tree's first node."""
        sizes = self._stored["sizes"].astype(np.intp)
        return np.cumsum(sizes) - sizes

    @property
    @shared
    def left(self) -> Array:
        """(N) The left child, -1 at a leaf."""
        return self._child("left_step")

    @property
    @shared
    def right(self) -> Array:
        """(N) The right child, -1 at a leaf."""
        return self._child("right_step")

    @property
    @shared
    def feature(self) -> Array:
        """(N) The column of X that the node tests, -1 at a leaf."""
        stored = self._stored
        return np.where(stored["left_step"] == 0, -1, stored["feature"].astype(np.intp))

    @property
    @shared
    def threshold(self) -> Array:
        """(N) The largest value that goes left."""
        return self._stored["threshold"]

    @property
    @shared
    def missing_left(self) -> Array:
        """(N) Whether a missing value goes left."""
        return self._stored["missing_left"]

    @property
    @shared
    def tree(self) -> Array:
        """(N) The tree that the node belongs to."""
        sizes = self._stored["sizes"].astype(np.intp)
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    @shared
    def parent(self) -> Array:
        """(N) The parent, -1 at a root."""
        parent = np.full(len(self), -1)
        inner = np.flatnonzero(self.left >= 0)
        parent[self.left[inner]] = parent[self.right[inner]] = inner
        return parent

    @property
    def levels(self) -> tuple[Array, ...]:
        """The nodes at depth 0, 1, 2 and so on, for walking all trees at once."""
        order = self._shared("levels", self._breadth_first)
        return tuple(np.split(order, self._level_ends[:-1]))

    def _breadth_first(self) -> Array:
        levels, left, right = [self.root], self.left, self.right
        while len(inner := levels[-1][left[levels[-1]] >= 0]):
            levels.append(np.column_stack([left[inner], right[inner]]).ravel())
        self._level_ends = np.cumsum([len(level) for level in levels]).tolist()
        return np.concatenate(levels)

    @property
    @shared
    def depth(self) -> Array:
        """(N) The number of edges up to the root."""
        depth = np.zeros(len(self), dtype=np.intp)
        for number, level in enumerate(self.levels):
            depth[level] = number
        return depth

    @property
    @shared
    def class_counts(self) -> Array:
        """(N, K) The training rows of each class at the node, each as often as it was drawn."""
        if "table" not in self._stored:
            raise NotApplicable("the trees predict numbers, and have no class counts")
        table = self._stored["table"]
        require_memory(12 * len(self) * table.shape[1], "nodes.class_counts")
        counts = table.take(self._stored["mixture"], axis=0)
        counts *= self._stored["weight"][:, None]
        counts.round(9, out=counts)  # the table has shares; this makes whole counts whole
        return self._summed(counts)

    @property
    @shared
    def count(self) -> Array:
        """(N) The training rows at the node, each as often as it was drawn."""
        return self._summed(self._stored["weight"].astype(np.float64))

    @property
    @shared
    def value(self) -> Array:
        """(N) For regression: a leaf's prediction, or the mean of the leaves below, by `count`."""
        if "value" not in self._stored:
            raise NotApplicable("the trees predict classes, and have no values")
        leaf_values, inner = self._stored["value"], self.left >= 0
        origin = leaf_values[-1]  # centred, so that a large offset loses no precision
        means = self._summed((leaf_values - origin) * self._stored["weight"]) / self.count
        return np.where(inner, origin + means, leaf_values)

    def _summed(self, of_leaves: Array) -> Array:
        """Fill each inner node with the sum of its children."""
        left, right = self.left, self.right
        for level in reversed(self.levels):
            inner = level[left[level] >= 0]
            of_leaves[inner] = of_leaves.take(left[inner], 0) + of_leaves.take(right[inner], 0)
        return of_leaves

    def _child(self, name: str) -> Array:
        step = self._stored[name].astype(np.intp)
        return np.where(step == 0, -1, np.arange(len(step)) + step)

    def _descend(self, X: Array) -> Array:
        """(T, m) The leaf that each row of X reaches, as a number within its tree."""
        root = self.root
        left, right, feature, threshold, missing_left = (self._stored[name] for name in _ROUTING)
        leaves = np.empty((len(root), len(X)), dtype=left.dtype)
        for rows in blocks(len(X), 8 * len(root)):
            block = X[rows]
            at = np.repeat(root, len(block))
            moving = np.flatnonzero(left[at])
            while len(moving):
                node = at[moving]
                value = block[moving % len(block), feature[node]]
                go_left = (value <= threshold[node]) | (np.isnan(value) & missing_left[node])
                node = at[moving] = node + np.where(go_left, left[node], right[node])
                moving = moving[left[node] > 0]
            leaves[:, rows] = at.reshape(len(root), -1) - root[:, None]
        return leaves

    def _select(self, trees: Array) -> "Nodes":
        root, sizes = self.root, self._stored["sizes"].astype(np.intp)
        kept = np.concatenate([root[t] + np.arange(sizes[t]) for t in trees])
        changed = {n: self._stored[n][kept] for n in _PER_NODE if n in self._stored}
        return self._replace(sizes=self._stored["sizes"][trees], **changed)

    def _replace(self, **arrays: Array) -> "Nodes":
        stored: Any = self._stored
        return Nodes._of(ChainMap(arrays, stored))
