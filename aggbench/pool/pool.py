"""The ways to make a pool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from aggbench._base.arrays import Array, narrow
from aggbench._base.errors import InputError, unknown
from aggbench._base.text import counted
from aggbench.pool import ensembles, precomputed
from aggbench.pool import models as any_models
from aggbench.pool.folds import inner_folds
from aggbench.pool.members import (
    NO_CLASSES,
    Members,
    Models,
    Trees,
    column_classes,
    encode_target,
    sorted_classes,
)
from aggbench.pool.nodes import Nodes
from aggbench.pool.query import LabelledQuery, Query, check_shape, query_members
from aggbench.pool.training_side import TrainingSide

_ROWS_CHECKED = 4  # on which a tree builder's `apply` is compared with the nodes
Labelled = tuple[ArrayLike, ArrayLike]
InnerPools = list[tuple["Pool", LabelledQuery]]


class Pool(TrainingSide):
    """T trained members, the n training rows that they drew from, and K classes or none.

    Make one with `from_sklearn`, `from_trees`, `from_models`, `from_votes`, `from_proba` or
    `from_values`. In each, `random_state` seeds `rng`, and `validation` is `(X, y)` of rows that no
    member has seen.

    Arrays are read-only. Derived ones are computed on first use, and shared by all rules.
    """

    @classmethod
    def from_sklearn(
        cls,
        ensemble: Any,
        X: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: Labelled | None = None,
        ties: Literal["first", "share"] = "first",
    ) -> "Pool":
        """The pool of a fitted forest or bag, of either task, with the rows it was fitted on.

        imbalanced-learn's forests and bags are taken too. A leaf with tied classes votes as the
        tree's own `predict` does; `ties="share"` has it vote at random, as in a run.
        """
        members, classes = ensembles.members_of(ensemble), ensembles.classes_of(ensemble)
        target = encode_target(y, classes, members.task)
        pool = cls._from_ensemble(ensemble, members, X, target, classes, random_state, ties)
        if pool.has_nodes:
            ensembles.check_same_rows(ensemble, pool.train, target)
        return pool._finish(getattr(ensemble, "feature_names_in_", None), validation, "sklearn")

    @classmethod
    def _from_ensemble(
        cls,
        ensemble: Any,
        members: Members,
        X: ArrayLike,
        y: Array,
        classes: Array,
        seed: int | None,
        ties: str,
    ) -> "Pool":
        train = query_members(_with_ties(members, ties, y), X, ensemble.n_features_in_, len(y))
        pool = cls(train, y, ensembles.draws_of(ensemble, len(y)), classes, seed=seed)
        pool._inner = _InnerRefits(ensemble, pool, seed, ties)
        return pool

    @classmethod
    def from_trees(
        cls,
        nodes: Nodes,
        X: ArrayLike,
        y: ArrayLike,
        counts: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: Labelled | None = None,
        names: Sequence[str] | None = None,
        ties: Literal["first", "share"] = "first",
        classes: ArrayLike | None = None,
        apply: Callable[[Array], Array] | None = None,
        engine: str | None = None,
    ) -> "Pool":
        """The pool of any tree builder's trees. `counts` is how often each drew each row, (T, n).

        The columns of `nodes.class_counts` stand for the sorted labels of y, or for `classes`.
        `apply(X)` may give the leaves of float32 rows faster than NumPy does: (T, m), each counted
        from its own tree's root. A run records `engine` as the name of the builder.
        """
        if not isinstance(nodes, Nodes):
            raise InputError(f"nodes must be an aggbench.Nodes, not a {type(nodes).__name__}")
        trees, y, T = Trees.of(nodes, apply), np.ravel(y), len(nodes.root)
        rows = check_shape(trees.rows(X), None, len(y))
        _check_routing(trees, rows)
        labels = NO_CLASSES
        if trees.task == "classification":
            labels = sorted_classes(column_classes(y, classes, trees.n_classes, "class_counts"))
        target, counts = encode_target(y, labels, trees.task), _checked_counts(counts, T, len(y))
        train = query_members(_with_ties(trees, ties, target), rows)
        pool = cls(train, target, counts, labels, None, random_state, _checked_names(names, T))
        return pool._finish(getattr(X, "columns", None), validation, engine or "")

    @classmethod
    def from_models(
        cls,
        models: Sequence[Any] | Mapping[str, Any],
        X: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        counts: ArrayLike | None = None,
        cv: Any = None,
        groups: ArrayLike | None = None,
        validation: Labelled | None = None,
    ) -> "Pool":
        """The pool of any classifiers, or any regressors, in a list or by name in a dict.

        Without `cv` they are fitted already. `counts`, (T, n), says how often each drew each of
        these rows; without it, none may have seen any.

        With `cv`, a number of folds or a splitter, copies are fitted here. The training
        side is their out-of-fold output, so every row is out-of-bag, and queries go to copies
        fitted on all rows. A fold keeps each of `groups` whole. A model with no seed of its own
        gets `random_state`.
        """
        named, labels = any_models.by_name(models), np.ravel(y)
        if cv is None and groups is not None:
            raise InputError("groups are for the folds of cv, and there is no cv")
        if cv is not None and counts is not None:
            raise InputError("give counts for fitted models, or cv for unfitted ones, not both")
        rows = check_shape(Models.rows(X), None, len(labels))
        fitted, outputs, task = list(named.values()), None, any_models.check_task(named)
        if cv is None:
            any_models.check_fitted(named)
        else:
            fitted, outputs = any_models.cross_fitted(
                fitted, X, labels, cv, groups, random_state, task
            )
        classes = any_models.classes_of(fitted, labels, task)
        members = any_models.members_of(fitted, classes, task, X)
        train = Query(members, rows, members.outputs(rows, X) if outputs is None else outputs)
        shape = len(fitted), len(labels)
        drawn = np.zeros(shape, np.uint8) if counts is None else _checked_counts(counts, *shape)
        target, names = encode_target(labels, classes, task), np.array(list(named))
        pool = cls(train, target, drawn, classes, None, random_state, names)
        return pool._finish(members.frame_columns, validation)

    @classmethod
    def from_votes(
        cls,
        votes: Any,
        y: Any,
        random_state: int | None = 0,
        *,
        validation: Labelled | None = None,
        names: Sequence[str] | None = None,
        missing: Any = None,
        unlabelled: Any = None,
        classes: ArrayLike | None = None,
    ) -> "Pool":
        """A pool of voters known by their labels for n rows, (T, n). Every row is out-of-bag.

        None, NaN and `missing`, a mark or a list of marks, are gaps. A row whose y is a gap is
        unlabelled, as all are with `y=None`, and as are those of `unlabelled`, (T, u). `X` is the
        table with one column per voter, (n, T), and `query` and `validation` take such a table.

        `votes` may be a DataFrame with a row per vote, and the columns item, voter and vote. Then
        y is a dict or Series by item, `query` takes such a frame too, and items and voters come in
        their order of first appearance.

        The classes are all labels that are voted for or true, or else `classes`. Without `classes`,
        a mark such as -1 or "abstain" that is no row's truth is a gap too.
        """
        outputs = precomputed.of_votes(votes, y, unlabelled, missing, names, classes)
        return cls._from_outputs(outputs, random_state)._finish(None, validation)

    @classmethod
    def from_proba(
        cls,
        proba: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: Labelled | None = None,
        classes: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        unlabelled: ArrayLike | None = None,
    ) -> "Pool":
        """A pool of models known by their probabilities, (T, n, K), for rows that they never saw.

        The last axis stands for the sorted labels of y, or for `classes`. Probabilities that sum
        to within 0.05 of 1, as rounded ones do, are rescaled, and others are refused. `unlabelled`
        is (T, u, K). `X` has each model's K columns side by side, (n, T K), and `query` and
        `validation` take such a table, or (m, T, K).
        """
        outputs = precomputed.of_proba(proba, y, unlabelled, names, classes)
        return cls._from_outputs(outputs, random_state)._finish(None, validation)

    @classmethod
    def from_values(
        cls,
        values: ArrayLike,
        y: ArrayLike,
        random_state: int | None = 0,
        *,
        validation: Labelled | None = None,
        names: Sequence[str] | None = None,
    ) -> "Pool":
        """A pool of regressors known by their predictions, (T, n), for rows that they never saw.

        `X` has a column for each model, (n, T), and `query` and `validation` take such a table.
        """
        outputs = precomputed.of_values(values, y, names)
        return cls._from_outputs(outputs, random_state)._finish(None, validation)

    @classmethod
    def _from_outputs(cls, outputs: precomputed.PrecomputedOutputs, seed: int | None) -> "Pool":
        train = outputs.train
        counts = np.zeros((train.n_members, 0 if train.has_gaps else len(train)), np.uint8)
        names = _checked_names(outputs.names, train.n_members)
        return cls(train, outputs.y, counts, outputs.classes, None, seed, names, outputs.unlabelled)

    def _finish(self, columns: Any, validation: Labelled | None, engine: str = "") -> "Pool":
        """The last step of every constructor: note the column names, and add validation rows."""
        self._columns, self._engine = None if columns is None else list(columns), engine
        if validation is not None:
            X, y = validation
            target = encode_target(y, self._classes, self.task)
            self._validation = LabelledQuery(self._query(X, len(target)), target)
        return self


@dataclass(frozen=True, eq=False)
class _InnerRefits:
    """The inner pools of `from_sklearn`: clones of the ensemble, fitted on first use."""

    ensemble: Any
    outer: Pool
    seed: int | None
    ties: str
    by_folds: dict[int, InnerPools] = field(default_factory=dict)

    def __call__(self, n_folds: int) -> InnerPools:
        if n_folds not in self.by_folds:
            folds = inner_folds(self.outer.y, None, self.outer.task, self.seed or 0, n_folds)
            self.by_folds[n_folds] = [self._refit(train, test) for train, test in folds]
        return self.by_folds[n_folds]

    def _refit(self, train: Array, test: Array) -> tuple[Pool, LabelledQuery]:
        outer = self.outer
        X, y, classes = outer.X[train], outer.y[train], outer._classes
        labels = y if outer.task == "regression" else classes[y]
        fitted = any_models.fit_copy(self.ensemble, X, labels, self.seed)
        # A fold may lack a class, and must number the others as the outer pool does.
        columns = np.searchsorted(classes, ensembles.classes_of(fitted))
        members = ensembles.members_of(fitted).renumber(columns, len(classes))
        pool = Pool._from_ensemble(fitted, members, X, y, classes, self.seed, self.ties)
        if (validation := outer._validation) is not None:
            pool._validation = LabelledQuery(pool.query(validation.X), validation.y)
        return pool, LabelledQuery(pool.query(outer.X[test]), outer.y[test])


def _with_ties(members: Members, ties: str, y: Array) -> Members:
    if ties not in ("first", "share"):
        raise unknown("value", ties, ["first", "share"], "for ties")
    return members.share_ties(y) if ties == "share" else members


def _checked_counts(counts: ArrayLike, T: int, n: int) -> Array:
    array = np.asarray(counts)
    if array.shape != (T, n):
        raise InputError(
            f"counts must have the shape ({T}, {n}), members by rows, not {array.shape}"
        )
    whole = array.dtype.kind in "biu" or (array.dtype.kind == "f" and (array % 1 == 0).all())
    if not whole or array.min(initial=0) < 0:
        raise InputError("counts must be whole numbers from 0: how often each member drew each row")
    return narrow(array).copy()


def _checked_names(names: Sequence[Any] | None, T: int) -> Array | None:
    if names is None:
        return None
    array = np.array([str(name) for name in names])
    if isinstance(names, str) or len(array) != T or len(set(array)) != T:
        raise InputError(f"names must be {counted(T, 'different name')}, one for each member")
    return array


def _check_routing(trees: Trees, X: Array) -> None:
    stored = trees.nodes._stored
    if stored["left_step"].any() and (last := stored["feature"].max()) >= X.shape[1]:
        raise InputError(f"a node tests column {last}, and X has {counted(X.shape[1], 'column')}")
    if trees.apply:
        sample = X[:: max(1, len(X) // _ROWS_CHECKED)]
        if not np.array_equal(trees.apply(sample), trees.nodes._descend(sample)):
            raise InputError(
                "apply must give the leaves that the nodes lead to, (T, m), each counted from its "
                "own tree's root"
            )
