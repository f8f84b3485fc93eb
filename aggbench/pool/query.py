"""What a pool's members say about some rows."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from aggbench.arrays import Array, frozen
from aggbench.pool.memory import require_memory

if TYPE_CHECKING:
    from aggbench.pool.members import Members


class Query:
    """The votes, probabilities and leaves of T trees for m rows. It holds no labels.

    Get one from `Pool.query`. A slice or an index array, as in `query[:100]`, selects rows.
    """

    def __init__(self, members: "Members", X: Array, outputs: Array) -> None:
        self._members = members
        self._X = frozen(X)
        self._outputs = outputs  # (T, m, ...) in the members' own compact form

    def __len__(self) -> int:
        return len(self._X)

    def __getitem__(self, rows: slice | Array) -> "Query":
        return Query(self._members, self._X[rows], self._outputs[:, rows])

    @property
    def n_trees(self) -> int:
        return len(self._outputs)

    @property
    def n_classes(self) -> int:
        return self._members.n_classes

    @property
    def X(self) -> Array:
        """(m, d) The rows as the trees saw them."""
        return self._X

    @cached_property
    def votes(self) -> Array:
        """(T, m) The class that each tree votes for."""
        return frozen(self._members.votes(self._outputs, slice(None)).astype(np.intp, copy=False))

    @cached_property
    def proba(self) -> Array:
        """(T, m, K) Each tree's class probabilities. On many rows, take slices of the query."""
        require_memory(8 * self.n_trees * len(self) * self.n_classes, "the (T, n, K) proba array")
        return frozen(self._members.proba(self._outputs))

    @cached_property
    def leaves(self) -> Array:
        """(T, m) The leaf that each row reaches, as an index into `Pool.nodes`."""
        return frozen(self._outputs.astype(np.intp) + self._members.nodes.root[:, None])


class LabelledQuery(Query):
    """Training-side rows that no tree was trained on, with their labels."""

    def __init__(self, rows: Query, y: Array) -> None:
        super().__init__(rows._members, rows._X, rows._outputs)
        self._y = frozen(y)

    @property
    def y(self) -> Array:
        """(m) Each row's class."""
        return self._y
