"""Passing rows down the trees."""

from dataclasses import dataclass

import numpy as np

from .compiling import Kernel
from .splitter import Array
from .threads import in_threads

_BLOCK = 512  # rows that go down together, and stay in the processor's cache meanwhile
_LEVELS = 3  # steps between two removals of the rows that have arrived
_PER_TASK = 2**20  # pairs of a tree and a row that are worth a thread


@dataclass(frozen=True, eq=False)
class Router:
    root: Array
    nodes: tuple[Array, Array, Array, Array]  # right_step, feature, threshold, missing_left

    def __call__(self, X: Array) -> Array:
        """(T, m) Each row's leaf, as a number within its tree."""
        return self.descend(X, np.zeros((len(self.root), len(X)), np.uint32))

    def descend(self, X: Array, leaves: Array) -> Array:
        """Fill in `leaves` wherever it has 0."""
        # One type for every caller, since each would be compiled anew.
        X = np.require(X, np.float32, ["C", "A", "W"])
        root, has_missing = self.root.astype(np.uint64), bool(np.isnan(X).any())
        step = max(1, _PER_TASK // max(1, len(X)))

        def route(trees: slice) -> None:
            moving = np.empty((2, _BLOCK), np.uint64)
            _descend(X, has_missing, root[trees], *self.nodes, moving, leaves[trees])

        in_threads(route, [slice(t, t + step) for t in range(0, len(self.root), step)])
        return leaves


@dataclass(frozen=True, eq=False)
class Resuming:
    """A router that, once, finishes the routing of the training rows that training began."""

    router: Router
    begun: list[tuple[Array, Array]]  # those rows, and the nodes that they have reached

    def __call__(self, X: Array) -> Array:
        if self.begun and X is self.begun[0][0]:
            return self.router.descend(*self.begun.pop())
        return self.router(X)


@Kernel
def _descend(
    X: Array,
    has_missing: bool,
    root: Array,
    right_step: Array,
    feature: Array,
    threshold: Array,
    missing_left: Array,
    moving: Array,
    leaves: Array,
) -> None:
    """A block of rows goes down a level at a time, so that no step waits for the one before."""
    rows, nodes = moving[0], moving[1]
    for tree in range(len(root)):
        first, at = root[tree], leaves[tree]
        for start in range(0, len(X), _BLOCK):
            count = np.uint64(0)
            for row in range(start, min(start + _BLOCK, len(X))):
                rows[count], nodes[count] = row, first
                count += np.uint64(at[np.uint64(row)] == 0)
            while count:
                for _ in range(_LEVELS):
                    for i in range(count):
                        node = nodes[i]
                        value, step = X[rows[i], feature[node]], right_step[node]
                        right = value > threshold[node]
                        if has_missing and np.isnan(value):
                            right = not missing_left[node]
                        # Arithmetic, because a branch here would be mispredicted half of the time.
                        nodes[i] += max(np.uint64(step > 0), step * np.uint64(right))
                moved, count = count, np.uint64(0)
                for i in range(moved):
                    moved_row, node = rows[i], nodes[i]
                    at[moved_row], rows[count], nodes[count] = node - first, moved_row, node
                    count += np.uint64(right_step[node] > 0)
