"""The outputs of a pool's members for some rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from aggbench._base.arrays import Array, blocks, narrow
from aggbench._base.errors import InputError, NotApplicable
from aggbench._base.tasks import Task
from aggbench.data.votes import Ledger, SparseVotes
from aggbench.pool.members import Members
from aggbench.pool.sharing import Sharing, require_memory, shared

SAME_CLASSES = "the answers are open, and this needs the same classes on every item"
_WRONG_TASK = {
    "classification": "the members predict classes, and have votes and proba, not values",
    "regression": "the members predict numbers, and have values and a loss, not classes or votes",
}


class Query(Sharing):
    """The votes, probabilities or values, and leaves, of T members for m rows, with no labels.

    Get one from `Pool.query`. A slice or an index array, as in `query[:100]`, selects rows.
    """

    def __init__(
        self, members: Members, X: Any, outputs: Any, ledger: Ledger | None = None
    ) -> None:
        super().__init__()
        self._members = members
        self._X = X
        # (T, m, ...) in the members' own compact form. With gaps, this and X are SparseVotes.
        self._outputs = outputs
        self._ledger = ledger or (X.ledger if isinstance(X, SparseVotes) else None)

    def __len__(self) -> int:
        return len(self._X)

    def __getitem__(self, rows: slice | Array) -> "Query":
        X = self._X if isinstance(self._X, SparseVotes) else self.X
        outputs = self._outputs[rows] if self.has_gaps else self._outputs[:, rows]
        ledger = self._ledger and replace(self._ledger, asked=self._ledger.asked[rows])
        return Query(self._members, X[rows], outputs, ledger)

    def _sparse(self) -> SparseVotes:
        """The votes with a ledger. Where the panel has none, each vote costs 1."""
        member, row, label = self.cast.astype(np.int32)
        votes = SparseVotes(row, member, label, (len(self), self.n_members))
        ledger = self._ledger or Ledger(replace(votes, label=np.ones((votes.size, 2))))
        return replace(votes, ledger=ledger)

    @property
    def has_gaps(self) -> bool:
        """Whether members may lack a vote. Then `X`, `votes` and `proba` are not applicable."""
        return isinstance(self._outputs, SparseVotes)

    @property
    def open_answers(self) -> bool:
        """Whether each row has answers of its own, so that a class is only a slot for one."""
        return bool(self._ledger and self._ledger.open_answers)

    def _require_same_classes(self) -> None:
        self._require("classification")
        if self.open_answers:
            raise NotApplicable(SAME_CLASSES)

    def _require_full(self) -> None:
        if self.has_gaps:
            raise NotApplicable("the votes have gaps, and this needs every voter's on every row")

    @property
    def n_members(self) -> int:
        """T"""
        return int(self._outputs.shape[1 if self.has_gaps else 0])

    @property
    def n_trees(self) -> int:
        """The same as `n_members`."""
        return self.n_members

    @property
    def n_classes(self) -> int:
        """K"""
        self._require("classification")
        return self._members.n_classes

    @property
    def task(self) -> Task:
        """Classification or regression. Attributes of the other task raise `NotApplicable`."""
        return self._members.task

    def _require(self, task: Task) -> None:
        if self.task != task:
            raise NotApplicable(_WRONG_TASK[self.task])

    @property
    @shared
    def X(self) -> Array:
        """(m, d) The rows as the members saw them."""
        self._require_full()
        return self._X.dense() if isinstance(self._X, SparseVotes) else self._X

    @property
    @shared
    def votes(self) -> Array:
        """(T, m) The class that each member votes for."""
        self._require("classification")
        self._require_full()
        return self._narrow_votes(slice(0, self.n_members)).astype(np.intp)

    def _narrow_votes(self, members: slice) -> Array:
        """Some members' votes, which no rule is given. Those of all members are kept."""
        if members != slice(0, self.n_members):
            return self._members.votes(self._outputs[members], members)
        if "narrow votes" not in self._arrays:
            self._arrays["narrow votes"] = narrow(self._members.votes(self._outputs, members))
        return self._arrays["narrow votes"]

    @property
    @shared
    def cast(self) -> Array:
        """(3, V) The member, the row and the class of each vote, row after row."""
        self._require("classification")
        if self.has_gaps:
            votes = self._outputs
            return np.stack([votes.voter, votes.row, votes.label], dtype=np.intp)
        T, m = self.n_members, len(self)
        require_memory(24 * T * m, "the (3, T n) cast array")
        cast = np.empty((3, m, T), np.intp)
        cast[0], cast[1] = np.arange(T), np.arange(m)[:, None]
        cast[2] = self._narrow_votes(slice(0, T)).T
        return cast.reshape(3, -1)

    @property
    @shared
    def cost(self) -> Array:
        """(V) The cost of each vote in `cast`. Without `--cost` it is 1."""
        return self._from_ledger(0)

    @property
    @shared
    def confidence(self) -> Array:
        """(V) The confidence of each vote in `cast`. Not applicable without `--confidence`."""
        if not (self._ledger and self._ledger.has_confidence):
            raise NotApplicable("the votes have no confidence; --confidence names its column")
        return self._from_ledger(1)

    def _from_ledger(self, column: int) -> Array:
        (member, row, _), T = self.cast, self.n_members
        if not self._ledger:
            return np.ones(len(row))
        asked = self._ledger.asked
        cells = np.searchsorted(asked.row.astype(np.intp) * T + asked.voter, row * T + member)
        return asked.label[cells, column]

    @property
    @shared
    def n_asked(self) -> Array:
        """(m) Each row's number of votes, with the blank ones, which `cast` lacks."""
        rows = self._ledger.asked.row if self._ledger else self.cast[1]
        return np.bincount(rows, minlength=len(self))

    @property
    @shared
    def proba(self) -> Array:
        """(T, m, K) Each member's class probabilities. On many rows, take slices of the query."""
        self._require_full()
        require_memory(8 * self.n_members * len(self) * self.n_classes, "the (T, n, K) proba array")
        return self._members.proba(self._outputs)

    @property
    @shared
    def values(self) -> Array:
        """(T, m) For regression, each member's prediction."""
        self._require("regression")
        require_memory(16 * self.n_members * len(self), "the (T, n) values array")
        return self._members.values(self._outputs)

    @property
    @shared
    def leaves(self) -> Array:
        """(T, m) The leaf that each row reaches, as an index into `Pool.nodes`."""
        root = self._members.nodes.root
        return np.add(self._outputs, root[:, None], dtype=np.intp)


class LabelledQuery(Query):
    """Training-side rows that no member was trained on, with their labels."""

    def __init__(self, rows: Query, y: Array) -> None:
        super().__init__(rows._members, rows._X, rows._outputs, rows._ledger)
        self._y = y
        self._without_y = rows
        self._watch = rows._watch

    @property
    @shared
    def y(self) -> Array:
        """(m) Each row's class or number."""
        return self._y


def query_members(
    members: Members, X: Any, n_columns: int | None = None, n_rows: int | None = None
) -> Query:
    """The members' outputs for a user's rows, which must have this shape."""
    rows = check_shape(members.rows(X), n_columns, n_rows)
    return Query(members, rows, members.outputs(rows, X))


def check_shape(X: Array, n_columns: int | None, n_rows: int | None) -> Array:
    shape = X.shape
    if len(shape) != 2 or n_columns not in (None, shape[1]) or n_rows not in (None, shape[0]):
        expected = f"({'rows' if n_rows is None else n_rows}, {n_columns or 'features'})"
        raise InputError(f"X must have the shape {expected}, not {shape}")
    return X


def confusions(rows: Query, y: Array, counts: Array | None = None) -> Array:
    """(2, T, K, K) The confusion matrices on all rows and on out-of-bag rows, in one pass."""
    T, K = rows.n_trees, rows.n_classes
    if rows.has_gaps:
        cast = rows._outputs
        cell = (cast.voter.astype(np.intp) * K + y[cast.row]) * K + cast.label
        return np.stack([np.bincount(cell, minlength=T * K * K).reshape(T, K, K)] * 2)
    totals = np.empty((T, 2, K, K), dtype=np.intp)
    for trees in blocks(T, len(y)):
        cell = np.add(rows._narrow_votes(trees), y * K, dtype=np.intp)
        cell += np.arange(len(cell))[:, None] * (2 * K * K)
        if counts is not None:
            cell += (counts[trees] == 0) * np.min_scalar_type(K * K).type(K * K)
        tally = np.bincount(cell.ravel(), minlength=len(cell) * 2 * K * K)
        totals[trees] = tally.reshape(-1, 2, K, K)
    totals[:, 0] += totals[:, 1]
    return np.ascontiguousarray(totals.swapaxes(0, 1))


def hits(rows: Query, y: Array, counts: Array | None = None) -> Array:
    """(2, T) Each member's right votes and number of rows; with `counts`, out-of-bag.

    Several times as fast as `confusions`, and most weighting rules need no more.
    """
    T = rows.n_members
    if rows.has_gaps:
        row, voter, label = rows._outputs.arrays
        return np.stack([np.bincount(voter, label == y[row], T), np.bincount(voter, None, T)])
    totals = np.empty((2, T))
    for trees in blocks(T, len(y)):
        right = rows._narrow_votes(trees) == narrow(y)
        included = np.ones_like(right) if counts is None else counts[trees] == 0
        totals[:, trees] = [
            mask.sum(axis=1, dtype=np.uint32) for mask in (right & included, included)
        ]
    return totals


def squared_errors(rows: Query, y: Array, counts: Array | None = None) -> Array:
    """(2, T) Each member's sum of squared errors and number of rows; with `counts`, out-of-bag."""
    totals = np.zeros((2, rows.n_members))
    for part in blocks(len(y), rows.n_members):
        squares = (rows[part].values - y[part]) ** 2
        included = np.ones(squares.shape, bool) if counts is None else counts[:, part] == 0
        totals += squares.sum(axis=1, where=included), included.sum(axis=1)
    return totals


def score_columns(rows: Query) -> int:
    """The columns of a rule's scores: one for each class, or the one prediction."""
    return 1 if rows.task == "regression" else rows.n_classes
