"""The test that two rules get: over a suite, over one dataset's splits, or over its rows."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from aggbench._base.arrays import Array
from aggbench.comparison.matrix import MetricSpec, Predictions, ScoreMatrix, no_predictions
from aggbench.stats.evidence import (
    Evidence,
    Reason,
    corrected_t,
    delong,
    mcnemar,
    untested,
    wilcoxon,
)


@dataclass(frozen=True, eq=False)
class PairedTest:
    """Two rules on one metric, over the suite or within `dataset`."""

    metric: MetricSpec
    rule: str
    baseline: str
    gains: Array  # One for each dataset on which both are complete.
    evidence: Evidence
    left_out: tuple[str, ...] = ()
    dataset: str | None = None
    condition: str | None = None  # Only where there are several.
    rows: int = 0  # The rows of `dataset` that were tested, or their groups, where that is known.
    names: tuple[str, ...] = ()  # The dataset of each gain.
    score: float | None = None  # The rule's mean over those datasets.
    baseline_score: float | None = None


def over_suite(matrix: ScoreMatrix, rule: str, baseline: str) -> PairedTest:
    """The test over the datasets on which both rules are complete."""
    means = matrix.means[:, [matrix.rules.index(rule), matrix.rules.index(baseline)]]
    complete = ~np.isnan(means.sum(axis=1))
    gains = matrix.metric.gains(*means[complete].T)
    score, baseline_score = means[complete].mean(axis=0).tolist() if len(gains) else (None, None)
    return PairedTest(
        matrix.metric,
        rule,
        baseline,
        gains,
        wilcoxon(gains),
        left_out=tuple(compress(matrix.datasets, ~complete)),
        names=tuple(compress(matrix.datasets, complete)),
        score=score,
        baseline_score=baseline_score,
    )


def within_dataset(
    matrix: ScoreMatrix, position: int, rule: str, baseline: str, predictions: Predictions
) -> PairedTest:
    """The test over one dataset's splits, or over the test rows of its only split."""
    metric, dataset = matrix.metric, matrix.datasets[position]
    columns = [matrix.rules.index(rule), matrix.rules.index(baseline)]
    means = matrix.means[position, columns]
    if np.isnan(means).any():
        reason = Reason.RULE_INCOMPLETE if np.isnan(means[0]) else Reason.BASELINE_INCOMPLETE
        evidence = Evidence(reason=reason)
        return PairedTest(metric, rule, baseline, np.empty(0), evidence, (dataset,), dataset)

    gains = metric.gains(*matrix.splits_of(position)[:, columns].T)
    if len(gains) > 1:
        evidence = corrected_t(gains, float(matrix.test_train_ratios[position]))
    elif predictions is no_predictions:
        evidence = untested(gains, Reason.NO_PREDICTIONS)
    elif dataset in matrix.tested_groups and not matrix.rows_of(position):
        evidence = untested(gains, Reason.NO_GROUPS)
    else:
        row_test = _over_rows(metric, predictions, dataset, rule, baseline)
        evidence = row_test or untested(gains, Reason.NO_ROW_TEST)
    return PairedTest(
        metric,
        rule,
        baseline,
        metric.gains(means[:1], means[1:]),
        evidence,
        dataset=dataset,
        rows=matrix.rows_of(position),
        names=(dataset,),
        score=float(means[0]),
        baseline_score=float(means[1]),
    )


def _over_rows(
    metric: MetricSpec, predictions: Predictions, dataset: str, rule: str, baseline: str
) -> Evidence | None:
    by_rule = predictions(dataset) if metric.row_test else {}
    if rule not in by_rule or baseline not in by_rule:
        return None
    ours, theirs = by_rule[rule], by_rule[baseline]
    if metric.row_test == "mcnemar":
        return mcnemar(ours.credit - theirs.credit, ours.groups)
    if ours.scores.shape[1] == 2:
        return delong(ours.y == 1, ours.scores[:, 1], theirs.scores[:, 1], ours.groups)
    return None
