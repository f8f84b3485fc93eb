"""The members of a pool: trees, other models, and a stand-in for members that were cached.

Each kind turns rows into compact outputs, (T, m, ...), and outputs into votes, probabilities or
values. The kinds that are known by their outputs alone are in `precomputed`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from aggbench._base.arrays import Array, narrow
from aggbench._base.errors import InputError, NotApplicable
from aggbench._base.tasks import Task
from aggbench._base.text import counted
from aggbench.data.votes import SparseVotes
from aggbench.pool.nodes import Nodes

NO_CLASSES: Array = np.empty(0, np.intp)
Noun = Literal["trees", "members", "voters"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Members(ABC):
    """By default, outputs are classes or numbers, (T, m), or probabilities, (T, m, K)."""

    task: Task
    n_classes: int = 0
    noun: Noun = "members"
    has_features: bool = True  # False where X is just the members' own outputs

    @property
    def nodes(self) -> Nodes:
        raise NotApplicable("the pool's members are not trees, so it has no nodes or leaves")

    @abstractmethod
    def rows(self, X: Any) -> Array:
        """A user's rows as an array."""

    @abstractmethod
    def outputs(self, X: Array, original: Any = None) -> Array:
        """`original` is X as the user passed it, which may be a DataFrame."""

    def votes(self, outputs: Array, members: slice) -> Array:
        """The votes of a slice of the members, from the outputs of that slice."""
        return outputs if outputs.ndim == 2 else outputs.argmax(axis=2)

    def proba(self, outputs: Array) -> Array:
        """A new array, so that a rule cannot change the outputs."""
        return np.eye(self.n_classes).take(outputs, axis=0) if outputs.ndim == 2 else outputs.copy()

    def values(self, outputs: Array) -> Array:
        """Predicted numbers, also in a new array."""
        return outputs.copy()

    @abstractmethod
    def select(self, members: Array) -> Self:
        """Only these members, in this order."""

    @abstractmethod
    def renumber(self, columns: Array, n_classes: int) -> Self:
        """The same members, with class k now class `columns[k]` of `n_classes`."""

    def renumber_outputs(self, outputs: Any, columns: Array, n_classes: int) -> Any:
        """Earlier outputs, as the renumbered members would give them."""
        if self.task == "regression":
            return outputs
        if isinstance(outputs, SparseVotes):
            return outputs.with_classes(columns[outputs.label])
        if outputs.ndim == 2:
            return narrow(columns[outputs])
        return spread(outputs, columns, n_classes)

    def share_ties(self, y: Array) -> Self:
        """The same members, except that a leaf with tied classes votes for a random one."""
        return self


@dataclass(frozen=True, eq=False)
class Trees(Members):
    """Decision trees. An output is a leaf's number within its tree."""

    flat: Nodes
    winners: Array  # the vote for each row of the nodes' table of probabilities
    apply: Callable[[Array], Array] | None = None  # the tree builder's own routing of rows
    _: KW_ONLY
    noun: Noun = "trees"

    @classmethod
    def of(cls, nodes: Nodes, apply: Callable[[Array], Array] | None = None) -> Self:
        if (table := nodes._stored.get("table")) is None:
            return cls(nodes, NO_CLASSES, apply, task="regression")
        winners = table.argmax(axis=1)
        return cls(nodes, winners, apply, task="classification", n_classes=table.shape[1])

    @property
    def nodes(self) -> Nodes:
        return self.flat

    @cached_property
    def _node_votes(self) -> Array:
        return narrow(self.winners).take(self.flat._stored["mixture"])

    def rows(self, X: Any) -> Array:
        return np.asarray(X, dtype=np.float32)

    def outputs(self, X: Array, original: Any = None) -> Array:
        return narrow(np.asarray((self.apply or self.flat._descend)(X)))

    def votes(self, outputs: Array, members: slice) -> Array:
        return self._node_votes.take(outputs + self.flat.root[members, None])

    def proba(self, outputs: Array) -> Array:
        mixture = self.flat._stored["mixture"].take(outputs + self.flat.root[:, None])
        return self.flat._stored["table"].take(mixture, axis=0)

    def values(self, outputs: Array) -> Array:
        return self.flat._stored["value"].take(outputs + self.flat.root[:, None])

    def select(self, members: Array) -> Self:
        return replace(self, flat=self.flat._select(members), apply=None)

    def renumber(self, columns: Array, n_classes: int) -> Self:
        if np.array_equal(columns, np.arange(n_classes)):
            return self
        flat = self.flat._replace(table=spread(self.flat._stored["table"], columns, n_classes))
        return replace(self, flat=flat, winners=columns[self.winners], n_classes=n_classes)

    def renumber_outputs(self, outputs: Array, columns: Array, n_classes: int) -> Array:
        return outputs

    def share_ties(self, y: Array) -> Self:
        if self.task == "regression":
            return self
        proba = self.flat._stored["table"]
        winners, best = proba.argmax(axis=1), proba == proba.max(axis=1, keepdims=True)
        if len(tied := np.flatnonzero(best.sum(axis=1) > 1)):
            # Classes get their random numbers in order of first appearance in y, so that
            # renaming the classes changes no vote.
            present, first = np.unique(y, return_index=True)
            jitter = np.zeros((len(tied), self.n_classes))
            uniform = np.random.default_rng(0).random((len(tied), len(present)))
            jitter[:, present[np.argsort(first)]] = uniform
            winners[tied] = (best[tied] + jitter).argmax(axis=1)
        return replace(self, winners=winners)


@dataclass(frozen=True, eq=False)
class Model:
    """One fitted classifier, or a regressor, whose `labels` and `columns` are empty."""

    fitted: Any
    labels: Array  # the classes that it knows
    columns: Array  # the pool's number for each of them
    features: Array | None = None  # the columns of X that it takes, if not all

    def values(self, X: Any) -> Array:
        values = np.asarray(self.fitted.predict(self._inputs(X)), np.float64)
        if values.size != len(X) or not np.isfinite(values).all():
            kind = type(self.fitted).__name__
            raise InputError(f"a {kind} did not give each row one finite number")
        return values.ravel()

    def proba(self, X: Any, n_classes: int) -> Array:
        if hasattr(self.fitted, "predict_proba"):
            proba = np.asarray(self.fitted.predict_proba(self._inputs(X)))
        else:
            proba = np.ravel(self.fitted.predict(self._inputs(X)))[:, None] == self.labels
        kind = type(self.fitted).__name__
        if proba.shape != (len(X), len(self.labels)):
            raise InputError(
                f"a {kind} of {len(self.labels)} classes gave probabilities of the shape "
                f"{proba.shape} for {len(X)} rows"
            )
        if not ((proba >= 0).all() and np.allclose(proba.sum(axis=1), 1, atol=1e-3)):
            raise InputError(
                f"a {kind} gave a row neither one of its classes nor probabilities that sum to 1"
            )
        return spread(proba, self.columns, n_classes)

    def _inputs(self, X: Any) -> Any:
        return X if self.features is None else X[:, self.features]


@dataclass(frozen=True, eq=False)
class Models(Members):
    """Any fitted models. An output is K probabilities, or a number."""

    models: Sequence[Model]
    frame_columns: Sequence[Any] | None = None  # if they were fitted on a DataFrame
    float32: bool = False  # whether they were fitted on float32

    @staticmethod
    def rows(X: Any) -> Array:
        try:
            return np.asarray(X, dtype=np.float64)
        except (ValueError, TypeError):  # text, for models that encode it themselves
            return np.asarray(X, dtype=object)

    def outputs(self, X: Array, original: Any = None) -> Array:
        table: Any = X.astype(np.float32, copy=False) if self.float32 else X
        if self.frame_columns is not None:
            import pandas as pd

            is_frame = isinstance(original, pd.DataFrame)
            table = original if is_frame else pd.DataFrame(table, columns=self.frame_columns)
        if self.task == "regression":
            return np.stack([model.values(table) for model in self.models])
        return np.stack([model.proba(table, self.n_classes) for model in self.models])

    def select(self, members: Array) -> Self:
        return replace(self, models=[self.models[t] for t in members])

    def renumber(self, columns: Array, n_classes: int) -> Self:
        models = [replace(model, columns=columns[model.columns]) for model in self.models]
        return replace(self, models=models, n_classes=n_classes)


@dataclass(frozen=True, eq=False)
class CachedMembers(Members):
    """Members of which the cache holds only the outputs. New rows need them trained again."""

    retrain: Callable[[], Members]

    @cached_property
    def _trained(self) -> Members:
        return self.retrain()

    def rows(self, X: Any) -> Array:
        return self._trained.rows(X)

    def outputs(self, X: Array, original: Any = None) -> Array:
        return self._trained.outputs(X, original)

    def select(self, members: Array) -> Self:
        return replace(self, retrain=lambda: self._trained.select(members))

    def renumber(self, columns: Array, n_classes: int) -> Self:
        return replace(
            self, retrain=lambda: self._trained.renumber(columns, n_classes), n_classes=n_classes
        )


def spread(proba: Array, columns: Array, n_classes: int) -> Array:
    """Probabilities of some classes, moved to their `columns` among all classes."""
    wide = np.zeros((*proba.shape[:-1], n_classes))
    wide[..., columns] = proba
    return wide


def encode_target(y: Any, classes: Array, task: Task) -> Array:
    """(n) A user's y as a pool holds it: class numbers, or floats."""
    y = np.ravel(y)
    return finite_numbers(y, "y") if task == "regression" else class_numbers(y, classes)


def class_numbers(labels: Array, classes: Array) -> Array:
    """The position of each label among the sorted `classes`."""
    try:
        numbers = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        unknown = labels[classes[numbers] != labels]
    except (TypeError, IndexError):  # labels of another type, or no class at all
        unknown = labels.ravel()
    if len(unknown):
        raise InputError(
            f"the label {unknown.tolist()[0]!r} is none of the pool's classes, {classes.tolist()}"
        )
    return numbers


def sorted_classes(classes: Any) -> Array:
    """A user's `classes` argument, checked."""
    if not np.array_equal(labels := np.ravel(classes), np.unique(labels)):
        raise InputError("classes must be sorted, with no label twice")
    return labels


def column_classes(y: Array, classes: Any, n_columns: int, name: str) -> Array:
    """The label of each column of the array `name`: `classes`, or else the sorted labels of y."""
    labels = np.unique(y) if classes is None else np.ravel(classes)
    too_few = classes is None and y.dtype.kind in "iu" and len(labels) < n_columns
    if too_few and np.isin(labels, range(n_columns)).all():  # a run's split may lack a rare class
        return np.arange(n_columns)
    if not len(labels) == (distinct := len(np.unique(labels))) == n_columns:
        raise InputError(
            f"{name} has {counted(n_columns, 'column')} for {distinct} classes; "
            "give each column's label as classes"
        )
    return labels


def finite_numbers(values: Any, name: str) -> Array:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"for regression, {name} must be numbers") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite, and some are NaN or infinite")
    return numbers
