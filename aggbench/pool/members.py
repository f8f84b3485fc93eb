"""The three kinds of pool member: trees, bare voters, and other classifiers.

Each turns rows into compact outputs, (T, m, ...), and outputs into votes and probabilities.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from aggbench.arrays import Array, narrow
from aggbench.errors import InputError, NotApplicable
from aggbench.pool.nodes import Nodes


class Members(ABC):
    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @property
    def nodes(self) -> Nodes:
        raise NotApplicable("the pool's members are not trees, so it has no nodes or leaves")

    def rows(self, X: Any) -> Array:
        """A user's rows as the members take them."""
        return np.asarray(X, dtype=np.float32)

    @abstractmethod
    def outputs(self, X: Array) -> Array: ...

    @abstractmethod
    def votes(self, outputs: Array, trees: slice) -> Array:
        """The votes of some members, from their outputs."""

    @abstractmethod
    def proba(self, outputs: Array) -> Array: ...

    @abstractmethod
    def select(self, trees: Array) -> Self:
        """Only these members, in this order."""

    @abstractmethod
    def renumber(self, columns: Array, n_classes: int) -> Self:
        """The same members, with class k now class `columns[k]` of `n_classes`."""

    def share_ties(self, y: Array) -> Self:
        """The same members, voting by lot and not for the first class where classes tie."""
        return self


def _spread(proba: Array, columns: Array, n_classes: int) -> Array:
    wide = np.zeros((*proba.shape[:-1], n_classes))
    wide[..., columns] = proba
    return wide


def _winners(proba: Array, y: Array | None) -> Array:
    """The most probable class of each row: of tied ones the first or, given y, one by lot.

    The lots are dealt to the classes in their order of appearance in y, so that no renaming of
    the classes changes a vote.
    """
    winners = proba.argmax(axis=1)
    if y is not None:
        best = proba == proba.max(axis=1, keepdims=True)
        tied = np.flatnonzero(best.sum(axis=1) > 1)
        present, first = np.unique(y, return_index=True)
        lots = np.zeros((len(tied), proba.shape[1]))
        lots[:, present[np.argsort(first)]] = np.random.default_rng(0).random(
            (len(tied), len(present))
        )
        winners[tied] = (best[tied] + lots).argmax(axis=1)
    return winners


@dataclass(frozen=True, eq=False)
class Trees(Members):
    """Decision trees. An output is a leaf's number within its tree."""

    flat: Nodes
    winners: Array  # the vote for each row of the nodes' table of probabilities
    fast_outputs: Callable[[Array], Array] | None = None  # while scikit-learn's trees are at hand

    @classmethod
    def of(cls, nodes: Nodes, fast_outputs: Callable[[Array], Array] | None = None) -> Self:
        return cls(nodes, _winners(nodes._stored["table"], None), fast_outputs)

    @property
    def _table(self) -> Array:
        return self.flat._stored["table"]

    @property
    def n_classes(self) -> int:
        return int(self._table.shape[1])

    @property
    def nodes(self) -> Nodes:
        return self.flat

    @cached_property
    def _node_votes(self) -> Array:
        return narrow(self.winners).take(self.flat._stored["mixture"])

    def outputs(self, X: Array) -> Array:
        if self.fast_outputs:
            return self.fast_outputs(X)
        return narrow(self.flat._descend(X) - self.flat.root[:, None])

    def votes(self, outputs: Array, trees: slice) -> Array:
        return self._node_votes.take(outputs + self.flat.root[trees, None])

    def proba(self, outputs: Array) -> Array:
        mixture = self.flat._stored["mixture"].take(outputs + self.flat.root[:, None])
        return self._table.take(mixture, axis=0)

    def select(self, trees: Array) -> Self:
        return replace(self, flat=self.flat._select(trees), fast_outputs=None)

    def renumber(self, columns: Array, n_classes: int) -> Self:
        flat = self.flat._replace(table=_spread(self._table, columns, n_classes))
        return replace(self, flat=flat, winners=columns[self.winners])

    def share_ties(self, y: Array) -> Self:
        return replace(self, winners=_winners(self._table, y))


@dataclass(frozen=True, eq=False)
class Voters(Members):
    """Voters known by their votes alone. A row of X is T labels, and an output is a class."""

    labels: Array  # (K) the label of each class
    columns: Array  # (T) each voter's column of X

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    def rows(self, X: Any) -> Array:
        return np.asarray(X)

    def outputs(self, X: Array) -> Array:
        return narrow(number_labels(X.T[self.columns], self.labels))

    def votes(self, outputs: Array, trees: slice) -> Array:
        return outputs

    def proba(self, outputs: Array) -> Array:
        return np.eye(self.n_classes).take(outputs, axis=0)

    def select(self, trees: Array) -> Self:
        return replace(self, columns=self.columns[trees])

    def renumber(self, columns: Array, n_classes: int) -> Self:
        return replace(self, labels=np.arange(n_classes))


@dataclass(frozen=True, eq=False)
class Models(Members):
    """Any fitted classifiers. An output is K probabilities."""

    models: Sequence[Any]
    features: Sequence[Array]  # the columns of X that each model takes
    columns: Sequence[Array]  # the class of each of a model's own classes
    width: int

    @property
    def n_classes(self) -> int:
        return self.width

    def rows(self, X: Any) -> Array:
        return np.asarray(X, dtype=np.float64)

    def outputs(self, X: Array) -> Array:
        said = []
        for model, features, columns in zip(self.models, self.features, self.columns, strict=True):
            if hasattr(model, "predict_proba"):
                proba = model.predict_proba(X[:, features])
            else:
                proba = model.predict(X[:, features])[:, None] == model.classes_
            said.append(_spread(proba, columns, self.width))
        return np.stack(said)

    def votes(self, outputs: Array, trees: slice) -> Array:
        return outputs.argmax(axis=2)

    def proba(self, outputs: Array) -> Array:
        return outputs

    def select(self, trees: Array) -> Self:
        return replace(
            self,
            models=[self.models[t] for t in trees],
            features=[self.features[t] for t in trees],
            columns=[self.columns[t] for t in trees],
        )

    def renumber(self, columns: Array, n_classes: int) -> Self:
        return replace(self, columns=[columns[own] for own in self.columns], width=n_classes)


def number_labels(values: Array, labels: Array) -> Array:
    """The position of each value among the sorted `labels`."""
    numbers = np.searchsorted(labels, values).clip(max=len(labels) - 1)
    strangers = values[labels[numbers] != values]
    if len(strangers):
        raise InputError(
            f"the label {strangers.tolist()[0]!r} is none of the pool's classes, {labels.tolist()}"
        )
    return numbers
