"""Tests for a column that gives the target away, and for rows that depend on one another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aggbench._base.arrays import Array
from aggbench.data.encoding import NumericData

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 5000, 100
_MIN_ROWS, _MIN_PAIRS = 20, 12
# A column's power is the share of the errors of guessing the commonest class that it removes
# alone. One honest measurement of an iris has 0.93, and the odour of a mushroom 0.97.
_PERFECT, _NEAR_COPY, _STRONG_MEASUREMENT, _STRONG_CODE = 0.99, 0.9, 0.8, 0.6
_MAX_CODES = 20
# With fewer errors to remove, some column of a wide table would do it by chance.
_MIN_ERRORS_FOR_CODES, _MIN_ERRORS_FOR_MEASUREMENTS = 10, 30
_MAX_SPREAD_OF_A_COPY = 0.1  # the share of its variance that lies within the classes
_LEAK_RANK_R2 = 0.999
_STANDARD_ERRORS, _MIN_LIKENESS = 5, 0.05
_DISTANT_LAG, _MAX_TREND = 10, 0.5
# The squared step to the next row over that to the tenth is 0.1 in a random walk, and 1 in noise.
_MAX_STEP_RATIO, _MAX_STEP_RATIO_IF_SORTED = 0.5, 0.25
_MIN_SKILL = 3  # standard errors


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Array  # (n) numbers, or a category's codes; NaN where missing
    is_category: bool

    @classmethod
    def of(cls, column: pd.Series) -> "Column":
        if isinstance(values := column.array, pd.Categorical):
            return cls(str(column.name), np.where(values.codes < 0, np.nan, values.codes), True)
        return cls(str(column.name), column.to_numpy(), False)

    @property
    def is_whole(self) -> bool:
        return not (self.values > np.floor(self.values)).any()

    @property
    def is_sorted(self) -> bool:
        steps = np.diff(self.values)
        return bool((steps >= 0).all() or (steps <= 0).all())

    @property
    def n_distinct(self) -> int:
        return len(pd.unique(self.values[~np.isnan(self.values)]))

    @property
    def numbers_rows(self) -> bool:
        """Whether whole numbers count the rows, in any order: all different, and with few gaps.

        An amount in whole units seldom repeats either, but it leaves wide gaps.
        """
        n_rows = len(self.values)
        return bool(self.n_distinct == n_rows and np.ptp(self.values) < 1.2 * n_rows)

    def take(self, rows: Array) -> "Column":
        return replace(self, values=self.values[rows])

    def order(self) -> Array:
        """The rows by value. Ties are shuffled, or the file's own order would show in them."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(self.values)))
        return np.asarray(rows[np.argsort(self.values[rows], kind="stable")])

    def likeness(self, first: Array, second: Array) -> float:
        """1 if the paired rows have equal values, and 0 if they differ as much as any two rows.

        It is Cohen's kappa for categories, and about the rank correlation for numbers.
        """
        codes = np.unique(self.values, return_inverse=True)[1]
        counts = np.bincount(codes)
        if len(counts) < 2 or not len(first):
            return 0.0
        if self.is_category:
            by_chance = 1 - ((counts / len(codes)) ** 2).sum()
            return float(1 - (codes[first] != codes[second]).mean() / by_chance)
        ranks = (np.cumsum(counts) - counts / 2)[codes]
        return float(1 - ((ranks[first] - ranks[second]) ** 2).mean() / (2 * ranks.var()))

    def is_alike(self, first: Array, second: Array, at_least: float) -> bool:
        """Whether the likeness of the paired rows reaches `at_least`, and is beyond chance."""
        by_chance = min(_STANDARD_ERRORS / np.sqrt(max(len(first), 1)), 0.9)
        return len(first) >= _MIN_PAIRS and self.likeness(first, second) > max(at_least, by_chance)


def marks_subjects(column: Column, others: Sequence[Column], target: Column, is_id: bool) -> bool:
    """Whether rows with one value of `column` seem to be records of one patient, site or the like.

    They share their target. Unless the column is named as an id and has many values, they are
    also alike in most features, as rows with merely neighbouring values are not.
    """
    order = column.order()
    first, second = order[:-1], order[1:]
    same = column.values[first] == column.values[second]
    if not target.is_alike(first[same], second[same], 0.1 if is_id else 0.5):
        return False
    if is_id and column.n_distinct >= _MIN_ROWS:
        return True
    clustered = [
        other.likeness(first[same], second[same]) > 0.7
        and (is_id or column.is_category or other.likeness(first[~same], second[~same]) < 0.5)
        for other in others[:_SAMPLE_COLUMNS]
    ]
    return 2 * sum(clustered) > len(clustered)


def target_follows(column: Column, target: Column) -> bool:
    """Whether rows with near values of `column` have like targets, and not by being sorted.

    Tables are often sorted by class and then numbered, which leaves each class in one run.
    """
    order = column.order()
    if target.is_category and np.count_nonzero(np.diff(target.values[order])) < target.n_distinct:
        return False
    lags = range(1, min(_DISTANT_LAG, 1 + len(order) // 10) + 1)
    first = np.concatenate([order[:-lag] for lag in lags])
    second = np.concatenate([order[lag:] for lag in lags])
    return target.is_alike(first, second, _MIN_LIKENESS)


def features_drift(columns: Sequence[Column], target: Column, order: Array) -> bool:
    """Whether many measurements wander along `order`, as those of a time series do.

    The next row is then nearer than the tenth. Columns that mostly stand still, as in a grid of
    settings, or mostly go one way, as in a table that is sorted by size, do not wander.
    """
    rows, drifting = order[:_SAMPLE_ROWS], 0
    columns = [c for c in columns[:_SAMPLE_COLUMNS] if c.take(rows).n_distinct > 1]
    classes = target.values[rows] if target.is_category else np.zeros(len(rows))
    # Sorted by class, the targets of neighbours agree anyway, and the features must show more.
    is_sorted = target.is_category and np.count_nonzero(np.diff(classes)) < 2 * target.n_distinct
    ratio = _MAX_STEP_RATIO_IF_SORTED if is_sorted else _MAX_STEP_RATIO
    for values in (column.values[rows] for column in columns if not column.is_category):
        ranks = np.unique(values, return_inverse=True)[1].astype(float)
        near, far = (
            (ranks[lag:] - ranks[:-lag])[classes[lag:] == classes[:-lag]]
            for lag in (1, _DISTANT_LAG)
        )
        moves = len(far) >= _MIN_ROWS and np.count_nonzero(near) > len(near) / 2
        if moves and abs(np.sign(far).mean()) < _MAX_TREND:
            drifting += (near**2).mean() < ratio * (far**2).mean()
    return drifting >= max(2, len(columns) / 3)


def revealing_columns(columns: Sequence[Column], target: Column) -> list[str]:
    """The columns that give the target away, each alone or as its one-hot code."""
    if target.is_category:
        return _revealing_classes(columns, target.values.astype(int))
    rows = slice(None, None, 1 + len(target.values) // _SAMPLE_ROWS)
    numeric = (column for column in columns if not column.is_category)
    return [c.name for c in numeric if _has_same_order(c.values[rows], target.values[rows])]


def only_draws_a_line(column: Column, target: Column) -> bool:
    """Whether the classes are ranges of a measurement, which is then no copy of them.

    A copy, however noisy, has its values in one tight cluster for each class.
    """
    is_code = column.is_whole and not _MAX_CODES < column.n_distinct < len(column.values)
    if is_code or column.is_category or not target.is_category:
        return False
    values = pd.Series(column.values)
    within = values - values.groupby(target.values).transform("mean")
    is_filled_alike = values.notna().groupby(target.values).any().all()
    return bool(is_filled_alike and within.var() > _MAX_SPREAD_OF_A_COPY * values.var())


def _revealing_classes(columns: Sequence[Column], y: Array) -> list[str]:
    rows: Array | slice = slice(None)
    if len(y) > _SAMPLE_ROWS:
        # Rare classes are sampled more, so that a column that marks one is still caught.
        chance = np.maximum(_SAMPLE_ROWS / len(y), _MIN_ROWS / np.bincount(y)[y])
        rows = np.flatnonzero(np.random.default_rng(0).random(len(y)) < chance)
    sizes = np.bincount(y := y[rows])
    if (baseline_errors := len(y) - sizes.max()) < _MIN_ERRORS_FOR_CODES:
        return []
    codes: dict[str, float] = {}  # each column's power
    measurements: dict[str, float] = {}
    markers: dict[str, int] = {}  # the class whose rows a column marks
    for column in columns:
        values, which = np.unique(column.values[rows], return_inverse=True)
        counts = np.bincount(which * len(sizes) + y, minlength=len(values) * len(sizes))
        counts = counts.reshape(-1, len(sizes))
        known = values[~np.isnan(values)]
        if column.is_category:
            # Pool the unique values: free text filled in for one class only gives it away.
            single = counts.sum(axis=1) == 1
            counts = np.vstack([counts[~single], counts[single].sum(axis=0)])
        errors = _lookup_errors(counts, 0 if column.is_category else len(known))
        is_code = column.is_category or (len(known) <= _MAX_CODES and not (known % 1).any())
        (codes if is_code else measurements)[column.name] = 1 - errors / baseline_errors
        if len(values) == 2:
            whole = (counts == sizes) & (counts == counts.sum(axis=1, keepdims=True))
            markers.update((column.name, int(k)) for k in np.nonzero(whole)[1])

    # In an easy table, other columns are nearly as strong as the strongest.
    strong = sum(power > _STRONG_MEASUREMENT for power in measurements.values())
    is_easy = strong > 0 or any(_STRONG_CODE < power <= _NEAR_COPY for power in codes.values())
    names = [name for name in codes if codes[name] > (_PERFECT if is_easy else _NEAR_COPY)]
    if baseline_errors >= _MIN_ERRORS_FOR_MEASUREMENTS and strong < max(2, len(columns) / 2):
        names += [name for name, power in measurements.items() if power > _PERFECT]
    # A marker of one class can be a fact of nature, as feathers are of birds.
    if len(set(markers.values())) >= max(2, len(sizes) - 1):
        names += markers
    return list(dict.fromkeys(names))


def _lookup_errors(counts: Array, ordered: int) -> int:
    """The errors of predicting each row's class from the other rows with the same value.

    `counts` is (values, K). A row alone with one of the first `ordered` values is predicted from
    the values on either side, which is how a tree would use a measurement or a row number.
    """
    best, most, sizes = counts.argmax(axis=1), counts.max(axis=1), counts.sum(axis=1)
    right = most > 1
    if ordered > 1:
        agree = best[1:ordered] == best[: ordered - 1]
        beside = np.append(agree, False) | np.append(False, agree)
        right[:ordered] |= beside & (sizes[:ordered] == 1)
    return int(sizes.sum() - most[right].sum())


def _has_same_order(values: Array, y: Array) -> bool:
    """Whether a column has almost exactly the target's order, or its reverse."""
    pair = pd.DataFrame({"x": values, "y": y}).dropna()
    if len(pair) < max(_MIN_ROWS, len(y) / 2):
        return False
    return bool(pair.corr("spearman").iloc[0, 1] ** 2 > _LEAK_RANK_R2)


def some_model_beats_chance(data: NumericData) -> bool:
    """Whether some model's stored predictions are clearly correlated with the truth.

    Out-of-fold predictions lean away from their own fold's labels. Where they hold little else, a
    rule gains by turning them round, which it could not do on new rows.
    """
    n, is_regression = len(data.y), data.task == "regression"
    truth = data.y[:, None] if is_regression else np.eye(data.n_classes)[data.y]  # (n, K)
    outputs = np.asarray(data.values, np.float64).reshape(n, -1, truth.shape[1])  # (n, T, K)
    truth, outputs = truth - truth.mean(axis=0), outputs - outputs.mean(axis=0)
    covariance = np.einsum("ntk,nk->t", outputs, truth)
    # Its variance if the rows' truths were shuffled.
    variance = np.einsum("ntk,ntk->t", outputs @ (truth.T @ truth), outputs) / (n - 1)
    return bool((covariance > _MIN_SKILL * np.sqrt(np.abs(variance))).any())
