"""What one dataset's predictions show: curves, AUCs, changed predictions and residuals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aggbench._base.arrays import Array
from aggbench.comparison.matrix import Predicted
from aggbench.comparison.result import Comparison

# Close together near zero, where a good rule's curve does all its rising.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 61) ** 2
THRESHOLDS = np.linspace(0.01, 0.99, 50)
CALIBRATION_BINS = 10
BINS, MOST_POINTS = 10, 200  # Of a plot of residuals.
TOLERANCES = np.linspace(0, 1, 41) ** 2 * 2
Curve = tuple[Array, Array]


@dataclass(frozen=True)
class Changes:
    """The test predictions that a rule changed. A row shared among tied classes counts in part."""

    rows: int = 0
    ties_fixed: float = 0.0
    ties_broken: float = 0.0
    overruled_fixed: float = 0.0
    overruled_broken: float = 0.0

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(*(vars(self)[name] + vars(other)[name] for name in vars(self)))


@dataclass(frozen=True, eq=False)
class Curves:
    """One rule's curves, from the test rows of all splits together."""

    by_class: dict[int, Array]  # True-positive rates at FALSE_POSITIVE_RATES.
    micro: Array
    macro: Array
    calibration: Curve
    net_benefit: Array  # At THRESHOLDS, as a share of the prevalence.


@dataclass(frozen=True, eq=False)
class Areas:
    """One rule's AUCs. Each is the mean over the splits that have one, and NaN if none has."""

    by_class: list[float]
    micro: float
    macro: float


@dataclass(frozen=True, eq=False)
class Details:
    """Each rule's curves, AUCs and changed predictions on one classification dataset."""

    dataset: str
    labels: Sequence[str]
    event: int  # The class that the decision curve is about: the rarest.
    prevalence: float
    curves: dict[str, Curves]
    areas: dict[str, Areas]
    changes: dict[str, Changes]


def complete_rules(comparison: Comparison, dataset: str) -> dict[str, Predicted]:
    """Each rule's predictions. Rules that lack a split are left out, as in the verdicts."""
    predicted = comparison.predictions(dataset)
    most = max((len(rows.y) for rows in predicted.values()), default=0)
    return {rule: rows for rule, rows in predicted.items() if len(rows.y) == most}


def details_of(
    comparison: Comparison, dataset: str, labels: Sequence[str], drawn: Sequence[str]
) -> Details | None:
    """Only the rules in `drawn` get curves. None without classes or predictions."""
    if not labels or not (complete := complete_rules(comparison, dataset)):
        return None
    sizes = np.bincount(next(iter(complete.values())).y, minlength=len(labels))
    # Of equally rare classes the last is taken, so that it is 1 among 0 and 1.
    event = int(min(np.flatnonzero(sizes)[::-1], key=lambda k: sizes[k]))
    baseline = complete.get(comparison.baseline)
    drawable = [rule for rule in drawn if rule in complete and np.count_nonzero(sizes) > 1]
    return Details(
        dataset,
        labels,
        event,
        float(sizes[event] / sizes.sum()),
        {rule: _curves(complete[rule], event) for rule in drawable},
        {rule: areas(rows) for rule, rows in complete.items()},
        {rule: changes(rows, baseline) for rule, rows in complete.items() if baseline},
    )


def changes(rule: Predicted, baseline: Predicted) -> Changes:
    gains = rule.credit - baseline.credit
    tied = baseline.top.sum(axis=1) > 1
    fixed, broken = gains.clip(min=0), (-gains).clip(min=0)
    parts = (fixed * tied, broken * tied, fixed * ~tied, broken * ~tied)
    return Changes(len(gains), *(float(part.sum()) for part in parts))


def areas(rule: Predicted) -> Areas:
    K = rule.scores.shape[1]
    scores, truth = rule.scores.T, rule.y == np.arange(K)[:, None]
    if K == 2:  # each class has the other's AUC
        by_class = np.tile(_area(scores[1], truth[1], rule.split), (2, 1))
    else:
        by_class = np.array([_area(scores[k], truth[k], rule.split) for k in range(K)])
    micro = _area(scores.ravel(), truth.ravel(), np.tile(rule.split, K))
    macro = _mean_of_defined(_mean_of_defined(by_class.T))
    return Areas(_mean_of_defined(by_class).tolist(), float(micro.mean()), float(macro))


def _mean_of_defined(values: Array) -> Array:
    """`np.nanmean` along the last axis, whose warning could not be silenced safely in threads."""
    counts = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(counts, counts, np.nan)


def _area(scores: Array, positive: Array, split: Array) -> Array:
    """Each split's AUC, and NaN where it lacks positives or negatives."""
    # Scores lie in 0..1, so this orders the rows by split, and one sort serves all splits.
    keys, n_splits = scores + 2.0 * split, int(split[-1]) + 1
    positives, negatives = np.sort(keys.compress(positive)), np.sort(keys.compress(~positive))
    positive_split = (positives / 2).astype(np.intp)
    under = (
        negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    ) / 2
    starts = negatives.searchsorted(2.0 * np.arange(n_splits + 1))
    pairs = np.bincount(positive_split, minlength=n_splits) * np.diff(starts)
    wins = np.bincount(positive_split, under - starts[positive_split], n_splits)
    return np.divide(wins, pairs, out=np.full(n_splits, np.nan), where=pairs > 0)


def roc(scores: Array, positive: Array) -> Array:
    """The true-positive rate at each of FALSE_POSITIVE_RATES."""
    cuts = np.unique(scores)
    hits = _at_least(scores.compress(positive), cuts)
    false_alarms = _at_least(scores.compress(~positive), cuts)
    fpr, tpr = (np.append(counts, 0)[::-1] / counts[0] for counts in (false_alarms, hits))
    return np.interp(FALSE_POSITIVE_RATES, fpr, tpr)


def net_benefit(scores: Array, positive: Array) -> Array:
    """Vickers and Elkin's net benefit at each of THRESHOLDS, over the prevalence."""
    cuts = THRESHOLDS.round(12)
    true, false = (_at_least(scores.compress(side), cuts) for side in (positive, ~positive))
    return (true - false * cuts / (1 - cuts)) / positive.sum()


def calibration(rule: Predicted, event: int) -> Curve:
    """With two classes, of the event's probability; with more, of the top class's, as ECE is."""
    if rule.scores.shape[1] == 2:
        probability, outcome = rule.scores[:, event], (rule.y == event).astype(float)
    else:
        probability, outcome = rule.scores.max(axis=1), rule.credit
    bins = np.ceil(probability * CALIBRATION_BINS - 1e-9).astype(int).clip(min=1)
    rows = np.bincount(bins)
    x, y = (
        np.bincount(bins, values)[rows > 0] / rows[rows > 0] for values in (probability, outcome)
    )
    return x, y


def _at_least(values: Array, cuts: Array) -> Array:
    return len(values) - np.sort(values).searchsorted(cuts)


def _curves(rule: Predicted, event: int) -> Curves:
    scores, truth = rule.scores.T, rule.y == np.arange(rule.scores.shape[1])[:, None]
    by_class = {int(k): roc(scores[k], truth[k]) for k in np.flatnonzero(truth.any(axis=1))}
    return Curves(
        by_class,
        micro=roc(scores.ravel(), truth.ravel()),
        macro=np.mean(list(by_class.values()), axis=0),
        calibration=calibration(rule, event),
        net_benefit=net_benefit(scores[event], truth[event]),
    )


@dataclass(frozen=True, eq=False)
class Residuals:
    """The truth less the prediction on all test rows, in standard deviations of the target."""

    dataset: str
    points: Curve  # Some rows' predictions and residuals, under the first rule.
    means: dict[str, Curve]  # By rule, the same in bins of equally many rows.
    within: dict[str, Curve]  # By rule, the share of rows whose error is within each tolerance.


def residuals_of(comparison: Comparison, dataset: str, drawn: Sequence[str]) -> Residuals | None:
    """For the rules in `drawn`. None without predictions, or if the target is constant."""
    complete = complete_rules(comparison, dataset)
    rules = {rule: complete[rule] for rule in drawn if rule in complete}
    if not rules or not np.ptp(y := next(iter(rules.values())).y):
        return None
    points, means, within = [], {}, {}
    for rule, rows in rules.items():
        order = np.argsort(rows.scores[:, 0], kind="stable")
        predicted = rows.scores[order, 0]
        both = np.array([predicted - y.mean(), y[order] - predicted]) / y.std()
        points.append(both[:, :: -(-len(y) // MOST_POINTS)])
        bins = np.array([part.mean(axis=1) for part in np.array_split(both, min(BINS, len(y)), 1)])
        means[rule] = bins[:, 0], bins[:, 1]
        errors = np.sort(np.abs(both[1]))
        within[rule] = TOLERANCES, errors.searchsorted(TOLERANCES, "right") / len(y)
    return Residuals(dataset, (points[0][0], points[0][1]), means, within)
