"""Reading a fitted scikit-learn ensemble, through its public attributes alone."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from aggbench.arrays import Array, narrow
from aggbench.errors import InputError
from aggbench.pool.members import Members, Models, Trees
from aggbench.pool.nodes import Nodes
from aggbench.pool.query import Query

_TREES_CHECKED = 3


def members_of(ensemble: Any) -> Members:
    kind = type(ensemble).__name__
    bagged = hasattr(type(ensemble), "estimators_samples_")
    if bagged and not hasattr(ensemble, "estimators_"):
        raise InputError(f"this {kind} is not fitted: call its fit(X, y) first")
    if not bagged or not hasattr(ensemble, "classes_"):
        raise InputError(
            "a pool is made from a fitted RandomForestClassifier, ExtraTreesClassifier or "
            f"BaggingClassifier, not from a {kind}"
        )
    if getattr(ensemble, "n_outputs_", 1) != 1:
        raise InputError("a pool has one target, and this ensemble was fitted on several")
    models = list(ensemble.estimators_)
    features = getattr(ensemble, "estimators_features_", None)
    # Members are fitted on class numbers, and may not have seen them all.
    columns = [np.asarray(model.classes_, dtype=np.intp) for model in models]
    n_classes = len(ensemble.classes_)
    if not all(hasattr(model, "tree_") for model in models):
        every = [np.arange(ensemble.n_features_in_)] * len(models)
        return Models(models, features or every, columns, n_classes)
    nodes = _flatten([model.tree_ for model in models], features, columns, n_classes)
    return Trees.of(nodes, functools.partial(_leaves, models, features))


def draws_of(ensemble: Any, n_rows: int, most: int | None = None) -> Callable[[], Array]:
    """A function that gives how often each member drew each training row, (T, n).

    scikit-learn has to draw them all again, which a rule that never asks need not wait for.
    """
    as_it_is = copy.copy(ensemble)  # the caller may fit it again meanwhile
    as_it_is.estimators_ = ensemble.estimators_[:most]
    return functools.partial(_draws, as_it_is, n_rows)


def _draws(ensemble: Any, n_rows: int) -> Array:
    counts = [narrow(np.bincount(drawn, minlength=n_rows)) for drawn in _samples(ensemble)]
    if max(map(len, counts)) > n_rows:
        raise _other_rows()
    return np.stack(counts)


def _samples(ensemble: Any) -> Iterator[Array]:
    """The ensemble's `estimators_samples_`.

    A forest would make a new generator from each tree's seed, which takes a twentieth of a run on
    small datasets. So it is asked tree by tree, with one generator that is seeded again.
    """
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

    if type(ensemble) not in (RandomForestClassifier, ExtraTreesClassifier):
        yield from ensemble.estimators_samples_
        return
    single, stand_in = copy.copy(ensemble), copy.copy(ensemble.estimators_[0])
    single.estimators_, stand_in.random_state = [stand_in], np.random.RandomState()
    for tree in ensemble.estimators_:
        stand_in.random_state.seed(tree.random_state)
        yield from single.estimators_samples_


def check_same_rows(ensemble: Any, train: Query, y: Array) -> None:
    """Refuse rows that the first trees cannot have been grown on.

    With other rows, or the same ones in another order, "out-of-bag" rows would be in-bag ones.
    """
    counts = draws_of(ensemble, len(y), _TREES_CHECKED)()
    whole = ~np.isnan(train.X).any(axis=1)
    for t, model in enumerate(ensemble.estimators_[:_TREES_CHECKED]):
        tree, drawn = model.tree_, counts[t] > 0
        rows = np.flatnonzero(drawn & whole)
        leaves = train._outputs[t, rows]
        # A tree counts a repeated row once, unless it was handed copies.
        times = counts[t] if tree.n_node_samples[0] > drawn.sum() else drawn
        short = tree.n_node_samples - np.bincount(leaves, times[rows], minlength=tree.node_count)
        # With missing values, scikit-learn may route a row elsewhere than it did in training;
        # older versions even rows that are whole.
        slack = 0 if whole.all() else times[~whole].sum() + 0.25 * times.sum()
        if short[tree.children_left < 0].clip(min=0).sum() > slack:
            raise _other_rows()
        if tree.n_node_samples[0] == times.sum():  # no row had a weight of zero
            columns = np.searchsorted(model.classes_, y[rows]).clip(max=len(model.classes_) - 1)
            if (tree.value[leaves, 0, columns] == 0).sum() > 0.1 * len(rows) + slack:
                raise _other_rows()


def _other_rows() -> InputError:
    return InputError("X and y must be the rows that the ensemble was fitted on, in the same order")


def _leaves(models: Sequence[Any], features: Sequence[Array] | None, X: Array) -> Array:
    X = np.ascontiguousarray(X)
    views = (X if features is None else X.take(features[t], axis=1) for t in range(len(models)))
    return np.stack(
        [
            narrow(model.apply(view, check_input=False))
            for model, view in zip(models, views, strict=True)
        ]
    )


def _flatten(
    trees: Sequence[Any], features: Sequence[Array] | None, columns: Sequence[Array], n_classes: int
) -> Nodes:
    sizes = np.array([tree.node_count for tree in trees])
    total = int(sizes.sum())
    step = np.min_scalar_type(int(sizes.max()))
    stored = {
        "left_step": np.zeros(total, step),
        "right_step": np.zeros(total, step),
        "feature": np.zeros(total, np.uint32),
        "threshold": np.zeros(total),
        "missing_left": np.zeros(total, bool),
        "weight": np.zeros(total),
        "mixture": np.zeros(total, np.uint32),
    }
    table, rows, start = [np.eye(n_classes)], n_classes, 0
    for t, tree in enumerate(trees):
        left = tree.children_left
        inner, leaf = np.flatnonzero(left >= 0), np.flatnonzero(left < 0)
        own = {name: array[start : start + len(left)] for name, array in stored.items()}
        start += len(left)
        own["left_step"][inner] = left[inner] - inner
        own["right_step"][inner] = tree.children_right[inner] - inner
        tested = tree.feature[inner]
        own["feature"][inner] = tested if features is None else features[t][tested]
        own["threshold"][inner] = tree.threshold[inner]
        own["missing_left"][inner] = tree.missing_go_to_left[inner]
        own["weight"][leaf] = tree.weighted_n_node_samples[leaf]
        shares = tree.value[leaf, 0]  # (leaves, the tree's own classes)
        top = shares.argmax(axis=1)
        mixture = columns[t][top]
        mixed = np.flatnonzero(shares[np.arange(len(leaf)), top] != 1)
        if len(mixed):
            mixture[mixed] = rows + np.arange(len(mixed))
            rows += len(mixed)
            table.append(np.zeros((len(mixed), n_classes)))
            table[-1][:, columns[t]] = shares[mixed]
        own["mixture"][leaf] = mixture
    stored |= {name: narrow(stored[name]) for name in ("feature", "mixture")}
    return Nodes({**stored, "sizes": sizes, "table": np.concatenate(table)})
