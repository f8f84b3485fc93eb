"""Choosing the test for two rules: over datasets, over splits, or over the rows of one split."""

from collections.abc import Callable, Mapping

import numpy as np

from aggbench.comparison.evidence import Evidence, across_datasets, across_splits, untested
from aggbench.comparison.grid import Grid
from aggbench.comparison.rows import ROW_TESTS, Predicted
from aggbench.comparison.verdict import Contest

Predictions = Callable[[str], Mapping[str, Predicted]]


def over_suite(grid: Grid, rule: str, baseline: str) -> Contest:
    ours, theirs = grid.rules.index(rule), grid.rules.index(baseline)
    both = grid.complete[:, ours] & grid.complete[:, theirs]
    gains = grid.measure.gains(grid.means[both, ours], grid.means[both, theirs])
    left_out = tuple(grid.datasets[position] for position in np.flatnonzero(~both))
    return Contest(grid.measure, rule, baseline, gains, across_datasets(gains), left_out)


def within_dataset(
    grid: Grid, position: int, rule: str, baseline: str, predictions: Predictions
) -> Contest:
    name = grid.datasets[position]
    ours, theirs = grid.rules.index(rule), grid.rules.index(baseline)
    if not grid.complete[position, [ours, theirs]].all():
        lacking = "the rule" if not grid.complete[position, ours] else baseline
        evidence = Evidence(reason=f"{lacking} lacks scores on this dataset")
        return Contest(grid.measure, rule, baseline, np.empty(0), evidence, (name,), name)

    cells = grid.splits_of(position)
    gains = grid.measure.gains(cells[:, ours], cells[:, theirs])
    overlap = float(grid.overlaps[position])
    if len(gains) == 1:
        test = ROW_TESTS.get(grid.measure.name)
        rows = predictions(name) if test else {}
        tested = test(rows[rule], rows[baseline]) if test and {rule, baseline} <= {*rows} else None
        evidence = tested or untested(
            gains, "a single split has a test only for a run's accuracy and two-class AUC"
        )
    elif np.isnan(overlap):
        evidence = untested(gains, "a test within a dataset needs fold, or n_train and n_test")
    else:
        evidence = across_splits(gains, overlap)
    mean = grid.measure.gains(grid.means[[position], ours], grid.means[[position], theirs])
    return Contest(grid.measure, rule, baseline, mean, evidence, (), name)
