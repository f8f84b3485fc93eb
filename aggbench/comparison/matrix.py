"""A run's tables as arrays: each metric's scores by split and rule, and the predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from aggbench._base.arrays import Array
from aggbench._base.errors import InputError
from aggbench.experiment.settings import MOST_DATASETS, MOST_RULES
from aggbench.registry.decorators import RowTest
from aggbench.stats.ranks import ZERO

_MOST_CELLS = 50_000_000
_LAST_BITS = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class MetricSpec:
    """What the statistics need to know of a metric."""

    name: str
    higher_is_better: bool
    margin: float
    row_test: RowTest | None = None
    points: bool | None = None  # Whether it is shown in hundredths; None leaves that to its size.

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def gains(self, ours: Array, theirs: Array) -> Array:
        """Differences that are positive where `ours` is better, and zero where negligible."""
        gains = self.sign * (ours - theirs)
        return np.where(np.abs(gains) < np.maximum(ZERO, _LAST_BITS * np.abs(ours)), 0.0, gains)


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """One metric's scores, with a row per split and a column per rule. NaN is a missing score."""

    metric: MetricSpec
    datasets: tuple[str, ...]
    rules: tuple[str, ...]
    cells: Array  # (S, R), the splits of one dataset next to each other
    dataset_index: Array  # (S) Each split's dataset.
    test_train_ratios: Array  # (D) n_test / n_train, NaN where unknown.
    split_names: Array = field(default_factory=lambda: np.empty((0, 2)))  # (S, 2) Repeat and fold.
    tested_rows: Array | None = None  # (D) At most how many different rows the splits test.
    # For each grouped dataset, a function that counts the groups tested: 0 if they are unknown.
    tested_groups: Mapping[str, Callable[[], int]] = field(default_factory=dict)

    @cached_property
    def split_counts(self) -> Array:  # (D)
        return np.bincount(self.dataset_index, minlength=len(self.datasets))

    @cached_property
    def means(self) -> Array:
        """(D, R) The mean over splits. NaN where the rule lacks a split that another has."""
        sums = np.zeros((len(self.datasets), len(self.rules)))
        np.add.at(sums, self.dataset_index, self.cells)
        counts = self.split_counts[:, None]
        return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)

    @cached_property
    def complete(self) -> Array:  # (D, R)
        return ~np.isnan(self.means)

    def splits_of(self, dataset: int) -> Array:
        """(splits, R) The cells of one dataset."""
        return self.cells[slice(*self.dataset_index.searchsorted([dataset, dataset + 1]))]

    def names_of(self, dataset: int) -> list[tuple[int, ...]]:
        """The repeat and fold of each of one dataset's splits."""
        return [*map(tuple, self.split_names[self.dataset_index == dataset].tolist())]

    def rows_of(self, dataset: int) -> int:
        """How many rows, or groups of rows, one dataset's splits test. 0 where that is unknown."""
        if count_groups := self.tested_groups.get(self.datasets[dataset]):
            return count_groups()
        return 0 if self.tested_rows is None else int(self.tested_rows[dataset])

    def only(self, rules: Sequence[str]) -> "ScoreMatrix":
        """The columns of these rules."""
        columns = [self.rules.index(rule) for rule in rules]
        return replace(self, rules=tuple(rules), cells=self.cells[:, columns])


def score_sizes(matrices: Sequence[ScoreMatrix]) -> Array:
    """The absolute mean scores of one metric, in all conditions."""
    return np.abs(np.concatenate([matrix.means[matrix.complete] for matrix in matrices]))


def in_points(matrices: Sequence[ScoreMatrix]) -> bool:
    """Whether a metric is a share, whose differences are shown in hundredths."""
    if (declared := matrices[0].metric.points) is not None:
        return declared
    largest = score_sizes(matrices).max(initial=0)
    return bool(largest == 0 or 0.01 <= largest <= 1)


def aliases(
    matrices: Sequence[ScoreMatrix], identities: Mapping[str, str], preferred: Sequence[str]
) -> dict[str, str]:
    """Map each label that repeats another's identity and scores to the label counted for both.

    That is the first of them in `preferred`, or else in `rules`. `matrices` are the conditions'.
    """
    rules, cells = matrices[0].rules, np.vstack([matrix.cells for matrix in matrices])
    first: dict[tuple[str, bytes], str] = {}
    canonical = {}
    for rule in filter(identities.get, dict.fromkeys([*preferred, *rules])):
        scores = np.nan_to_num(cells[:, rules.index(rule)], nan=np.inf).round(12)
        canonical[rule] = first.setdefault((identities[rule], scores.tobytes()), rule)
    return {rule: other for rule, other in canonical.items() if rule != other}


def matrices_of(
    scores: pd.DataFrame, metrics: list[MetricSpec], datasets: list[str], rules: list[str]
) -> dict[str, ScoreMatrix]:
    """From a long table with the columns of scores.parquet; `n_train` and `n_test` are optional."""
    for kind, names, most in (("datasets", datasets, MOST_DATASETS), ("rules", rules, MOST_RULES)):
        if len(names) > most:
            raise InputError(f"a comparison takes at most {most:,} {kind}, not {len(names):,}.")
    dataset = _positions(scores["dataset"], datasets)
    rule = _positions(scores["rule"], rules)
    plane = _positions(scores["metric"], [metric.name for metric in metrics])
    repeat, fold = (pd.factorize(scores[name], sort=True)[0] for name in ("repeat", "fold"))
    key = (dataset * (repeat.max(initial=0) + 1) + repeat) * (fold.max(initial=0) + 1) + fold
    _, first, split = np.unique(key, return_index=True, return_inverse=True)
    dataset_index = dataset[first]
    shape = (len(metrics), len(first), len(rules))
    if np.prod(shape, dtype=float) > _MOST_CELLS:
        raise InputError(f"metrics × splits × rules may be at most {_MOST_CELLS:,}, not {shape}.")
    cells = np.full(shape, np.nan)
    cells[plane, split, rule] = scores["value"].to_numpy(dtype=float)

    test_train_ratios, tested_rows = np.full(len(datasets), np.nan), None
    if {"n_train", "n_test"} <= set(scores.columns):
        train, test = (
            np.bincount(dataset_index, scores[name].to_numpy(dtype=float)[first], len(datasets))
            for name in ("n_train", "n_test")
        )
        np.divide(test, train, out=test_train_ratios, where=train > 0)
        splits = np.bincount(dataset_index, minlength=len(datasets)).clip(min=1)
        tested_rows = np.nan_to_num(np.minimum(test, (train + test) / splits))
    matrices, names = {}, scores[["repeat", "fold"]].to_numpy()[first]
    for metric, values in zip(metrics, cells, strict=True):
        used = ~np.isnan(values).all(axis=1)
        matrices[metric.name] = ScoreMatrix(
            metric,
            tuple(datasets),
            tuple(rules),
            values[used],
            dataset_index[used],
            test_train_ratios,
            names[used],
            tested_rows,
        )
    return matrices


def matrices_by_condition(
    scores: pd.DataFrame,
    metrics: list[MetricSpec],
    datasets: list[str],
    rules: list[str],
    conditions: Sequence[str],
) -> list[dict[str, ScoreMatrix]]:
    """Each condition's matrices, as `matrices_of` gives them."""
    if len(conditions) == 1:
        return [matrices_of(scores, metrics, datasets, rules)]
    if "n_train" in scores:
        # n_test / n_train stands for how much the splits overlap. Thinning the training rows does
        # not make them overlap more, so a split counts with the most that any condition gives it.
        splits = scores.groupby(["dataset", "repeat", "fold"], observed=True)
        scores = scores.assign(n_train=splits["n_train"].transform("max"))
    index = _positions(scores["condition"], list(conditions))
    return [
        matrices_of(scores[index == at], metrics, datasets, rules) for at in range(len(conditions))
    ]


def _positions(column: pd.Series, names: list[str]) -> Array:
    codes, uniques = pd.factorize(column)
    place = {name: position for position, name in enumerate(names)}
    return np.array([place[name] for name in uniques], dtype=np.int64)[codes]


@dataclass(frozen=True, eq=False)
class Predicted:
    """One rule's scores for the test rows of a dataset, in the order of split and row."""

    y: Array  # (m)
    scores: Array  # (m, K), or the one column of predictions
    split: Array  # (m) The number of each row's split.
    share_ties: bool
    groups: Array | None = None  # (m) Each row's group, numbered from 0.

    @cached_property
    def top(self) -> Array:
        """(m, K) Which classes have the row's highest score."""
        return self.scores == self.scores.max(axis=1, keepdims=True)

    @cached_property
    def credit(self) -> Array:
        """(m) The share of each row that goes to its true class."""
        if not self.share_ties:
            return (self.scores.argmax(axis=1) == self.y).astype(float)
        return self.top[np.arange(len(self.y)), self.y] / self.top.sum(axis=1)


Predictions = Callable[[str], Mapping[str, Predicted]]  # From a dataset's name, by rule.


def no_predictions(dataset: str) -> Mapping[str, Predicted]:
    return {}


def predictions_by_rule(predictions: pd.DataFrame, share_ties: bool) -> dict[str, Predicted]:
    """From one dataset's table of predictions."""
    if predictions.empty:
        return {}
    n_classes = sum(str(name).startswith("score_") for name in predictions.columns)
    columns = [f"score_{k}" for k in range(n_classes)] or ["prediction"]
    scores = predictions[columns].to_numpy(dtype=float).T  # NumPy is slow along a short last axis
    y = predictions["y"].to_numpy(dtype=np.int64 if n_classes else float)
    repeat, fold, row = (
        predictions[name].to_numpy(dtype=np.int64) for name in ("repeat", "fold", "row")
    )
    split = pd.factorize(repeat * (fold.max() + 1) + fold, sort=True)[0]
    codes, rules = pd.factorize(predictions["rule"])
    order = np.argsort((codes * (split.max() + 1) + split) * (row.max() + 1) + row, kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    groups = pd.factorize(predictions["group"])[0] if "group" in predictions else None
    return {
        str(rule): Predicted(
            y[part],
            scores.take(part, axis=1).T,
            split[part],
            share_ties,
            None if groups is None else groups[part],
        )
        for rule, part in zip(rules, parts, strict=True)
    }
