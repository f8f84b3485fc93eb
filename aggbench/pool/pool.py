"""The training side of one split: all that a rule may learn from."""

import copy
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from aggbench.arrays import Array, blocks, frozen
from aggbench.errors import InputError, NotApplicable, unknown
from aggbench.pool import ensembles
from aggbench.pool.members import Members, Trees, Voters, number_labels
from aggbench.pool.nodes import Nodes
from aggbench.pool.query import LabelledQuery, Query

On = Literal["oob", "train", "validation"]
Seed = int | Sequence[int] | None
V = TypeVar("V")


class Pool:
    """T trained trees, the n training rows that they drew from, and K classes.

    Make one with `Pool.from_sklearn` or `Pool.from_votes`. Arrays are read-only. Derived ones
    are computed when first asked for, and shared by all rules.
    """

    def __init__(
        self,
        train: Query,
        y: Array,
        counts: Array | Callable[[], Array],
        classes: Array,
        validation: LabelledQuery | None = None,
        seed: Seed = 0,
    ) -> None:
        self._train = train
        self._y = frozen(y.astype(np.intp, copy=False))
        self._draws = counts
        self._classes = frozen(classes)
        self._validation = validation
        try:
            self._seed = np.random.SeedSequence(seed).entropy
        except (TypeError, ValueError):
            raise InputError(
                f"random_state should be a whole number from 0, not {seed!r}"
            ) from None
        self._names: list[str] | None = None  # the columns, if the trees were fitted on a DataFrame
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def from_sklearn(
        cls,
        ensemble: Any,
        X: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        ties: Literal["first", "share"] = "first",
    ) -> "Pool":
        """The pool of a fitted forest or bagging classifier, with the rows it was fitted on.

        `validation` is `(X, y)` of further rows that it has not seen. A leaf with tied classes
        votes as the tree's own `predict` does; `ties="share"` has it vote by lot, as in a run.
        """
        if ties not in ("first", "share"):
            raise unknown("value", ties, ["first", "share"], "for ties")
        members = ensembles.members_of(ensemble)
        classes = np.asarray(ensemble.classes_)
        numbers = number_labels(np.ravel(y), classes)
        if ties == "share":
            members = members.share_ties(numbers)
        train = _ask(members, X, ensemble.n_features_in_, len(numbers))
        if isinstance(members, Trees):
            ensembles.check_same_rows(ensemble, train, numbers)
        counts = ensembles.draws_of(ensemble, len(numbers))
        pool = cls(train, numbers, counts, classes, seed=random_state)
        if hasattr(ensemble, "feature_names_in_"):
            pool._names = list(ensemble.feature_names_in_)
        return pool if validation is None else pool._with_validation(*validation)

    @classmethod
    def from_votes(
        cls,
        votes: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> "Pool":
        """A pool of voters known by their labels for n rows, (T, n). Every row is out-of-bag.

        Its `X` is the table of votes with one column per voter, (n, T), and `query` and
        `validation` take such a table too.
        """
        votes, y = np.asarray(votes), np.ravel(y)
        if votes.ndim != 2 or votes.shape[1] != len(y) or not votes.size:
            raise InputError(f"votes must have the shape (voters, {len(y)}), not {votes.shape}")
        classes = np.union1d(votes, y)
        if classes.dtype.kind == "f":
            for odd in np.setdiff1d(classes[classes != classes.round()], y)[:1]:
                raise InputError(f"a vote is a label, not a probability or a gap such as {odd}")
        train = _ask(Voters(classes, np.arange(len(votes))), votes.T, len(votes))
        counts = np.zeros(votes.shape, np.uint8)
        pool = cls(train, number_labels(y, classes), counts, classes, seed=random_state)
        return pool if validation is None else pool._with_validation(*validation)

    def __repr__(self) -> str:
        return f"<Pool of {self.n_trees} trees, {len(self.y)} rows, {self.n_classes} classes>"

    @cached_property
    def rng(self) -> np.random.Generator:
        """Fresh for each call of a rule, and seeded by the run's seed and the split."""
        return np.random.default_rng(self._seed)

    @property
    def n_trees(self) -> int:
        return self._train.n_trees

    @property
    def n_classes(self) -> int:
        return self._train.n_classes

    @property
    def classes(self) -> Array:
        """(K) The label of each class, sorted. In a run these are the numbers 0..K-1."""
        return self._classes

    @property
    def y(self) -> Array:
        """(n) Each training row's class, 0..K-1."""
        return self._y

    @property
    def train(self) -> Query:
        """The training rows as a query, to take in slices or to hand to a combiner."""
        return self._train

    @property
    def X(self) -> Array:
        """(n, d) The training rows as the trees saw them. Missing numbers are NaN."""
        return self._train.X

    @property
    def votes(self) -> Array:
        """(T, n) Each tree's vote on each training row."""
        return self._train.votes

    @property
    def proba(self) -> Array:
        """(T, n, K) Each tree's leaf probabilities for each training row."""
        return self._train.proba

    @property
    def leaves(self) -> Array:
        """(T, n) The leaf that each training row reaches, as an index into `nodes`."""
        return self._train.leaves

    @property
    def nodes(self) -> Nodes:
        return self._train._members.nodes

    @property
    def _counts(self) -> Array:
        return self._once("draws", self._draws) if callable(self._draws) else self._draws

    @property
    def counts(self) -> Array:
        """(T, n) How often each tree drew each row."""
        return self._once("counts", lambda: frozen(self._counts.astype(np.intp)))

    @property
    def oob(self) -> Array:
        """(T, n) Whether the row is out-of-bag for the tree. Not applicable if none ever is."""
        oob = self._once("oob", lambda: frozen(self._counts == 0))
        if not self._once("any oob", oob.any):
            raise NotApplicable("the pool has no out-of-bag rows")
        return oob

    @property
    def validation(self) -> LabelledQuery:
        """The rows that the run set aside, with their `y`. Not applicable if it set none aside."""
        if self._validation is None:
            raise NotApplicable("no validation rows were set aside; ask with --validation 0.2")
        return self._validation

    def confusion(self, on: On = "oob") -> Array:
        """(T, K, K) For each tree, the rows of true class i for which it voted j."""
        if on not in get_args(On):
            raise unknown("kind of rows", on, get_args(On))
        if on == "validation":
            return self._once(on, lambda: _confusions(self.validation, self.validation.y))[0]
        if on == "oob":
            _ = self.oob  # not applicable, if there is no such row
        both = self._once("confusions", lambda: _confusions(self._train, self._y, self._counts))
        return both[int(on == "oob")]

    def accuracy(self, on: On = "oob") -> Array:
        """(T) Each tree's accuracy. A tree with no such row gets the mean of the others."""
        confusion = self.confusion(on)
        rows = confusion.sum(axis=(1, 2))
        accuracy = np.trace(confusion, axis1=1, axis2=2) / np.maximum(rows, 1)
        return frozen(np.where(rows > 0, accuracy, accuracy[rows > 0].mean()))

    def query(self, X: ArrayLike) -> Query:
        """What the trees say about new rows, (m, d)."""
        self._check_columns(X)
        return _ask(self._train._members, X, self.X.shape[1])

    def _check_columns(self, X: Any) -> None:
        if self._names and list(getattr(X, "columns", self._names)) != self._names:
            raise InputError(
                f"X must have the columns of the training rows, in that order: {self._names}"
            )

    def _once(self, key: Hashable, compute: Callable[[], V]) -> V:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def _fresh(self) -> "Pool":
        """The view that one call of a rule gets: shared arrays, its own generator."""
        view = copy.copy(self)
        vars(view).pop("rng", None)
        return view

    def _with_validation(self, X: ArrayLike, y: ArrayLike) -> "Pool":
        self._check_columns(X)
        numbers = number_labels(np.ravel(y), self.classes)
        rows = LabelledQuery(_ask(self._train._members, X, self.X.shape[1], len(numbers)), numbers)
        pool = Pool(self._train, self._y, self._counts, self._classes, rows, self._seed)
        pool._names = self._names
        return pool

    def _select(self, trees: Array) -> "Pool":
        """The pool of only these trees, in this order."""
        members = self._train._members.select(trees)
        validation = None
        if self._validation is not None:
            validation = LabelledQuery(
                narrowed(self._validation, members, trees), self.validation.y
            )
        train = narrowed(self._train, members, trees)
        return Pool(train, self._y, self._counts[trees], self._classes, validation, self._seed)


def _confusions(rows: Query, y: Array, counts: Array | None = None) -> Array:
    """(2, T, K, K) The confusion matrices on all rows and on the undrawn ones, in one pass."""
    T, K = rows.n_trees, rows.n_classes
    found = np.empty((T, 2, K, K), dtype=np.intp)
    for trees in blocks(T, len(y)):
        votes = rows._members.votes(rows._outputs[trees], trees)
        cell = np.add(votes, y * K, dtype=np.intp)
        cell += np.arange(len(cell))[:, None] * (2 * K * K)
        if counts is not None:
            cell += (counts[trees] == 0) * np.min_scalar_type(K * K).type(K * K)
        found[trees] = np.bincount(cell.ravel(), minlength=len(cell) * 2 * K * K).reshape(
            -1, 2, K, K
        )
    found[:, 0] += found[:, 1]
    return frozen(np.ascontiguousarray(found.swapaxes(0, 1)))


def narrowed(query: Query, members: Members, trees: Array) -> Query:
    """A query's rows as seen by `members`, which are these `trees` of its own."""
    return Query(members, query.X, query._outputs[trees])


def _ask(members: Members, X: ArrayLike, n_columns: int, n_rows: int | None = None) -> Query:
    rows = members.rows(X)
    if rows.ndim != 2 or rows.shape[1] != n_columns or n_rows not in (None, len(rows)):
        wanted = f"({'rows' if n_rows is None else n_rows}, {n_columns})"
        raise InputError(f"X must have the shape {wanted}, not {rows.shape}")
    return Query(members, rows, members.outputs(rows))
