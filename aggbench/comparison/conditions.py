"""The scores of each condition, the numeric sweeps through them, and trends along a sweep."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aggbench._base.arrays import Array
from aggbench.comparison.matrix import Predictions, ScoreMatrix, no_predictions
from aggbench.comparison.paired_tests import PairedTest
from aggbench.comparison.pairs import Pair
from aggbench.registry.spec import Spec
from aggbench.stats.evidence import Evidence, Reason, corrected_t, untested, wilcoxon
from aggbench.stats.ranks import ZERO

_TRENDS = {
    "better": "rises",
    "worse": "falls",
    "equivalent": "flat",
    "no gain": "unclear",
    "undecided": "unclear",
}
# The values at which built-in perturbations leave the training rows as they are.
_IDLE = {"label-noise:rate": 0, "target-noise:sd": 0, "outliers:rate": 0, "train-size:share": 1}
Factors = Mapping[str, float | str | None]


@dataclass(frozen=True, eq=False)
class ConditionScores:
    """One condition's part of a `Comparison`, whose attributes describe these fields."""

    label: str
    factors: Factors
    matrices: dict[str, ScoreMatrix]
    predictions: Predictions = no_predictions
    optimum: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)
    # By metric and soft rule, the mean score of the rule `soft` on each dataset.
    soft: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)


def rows_under(table: pd.DataFrame, condition: str | None) -> pd.DataFrame:
    """One condition's rows. A table has the column only where there are several."""
    return table[table["condition"] == condition] if "condition" in table else table


@dataclass(frozen=True)
class Sweep:
    """A factor that takes several numbers."""

    parameter: str
    # For each setting of the other factors, the conditions' labels by value, in rising order.
    lines: tuple[dict[float, str], ...]

    @property
    def ends(self) -> tuple[float, float]:
        values = [value for line in self.lines for value in line]
        return min(values), max(values)

    @property
    def matched(self) -> list[tuple[str, str]]:
        """The conditions at the two ends, for each setting of the other factors that both have."""
        low, high = self.ends
        return [(line[low], line[high]) for line in self.lines if low in line and high in line]


def sweeps_of(conditions: Sequence[ConditionScores]) -> tuple[Sweep, ...]:
    """The sweeps through these conditions, those with the most values first."""
    by_parameter: dict[str, dict[object, dict[float, str]]] = {}
    for condition in conditions:
        for parameter, value in condition.factors.items():
            if isinstance(value, int | float):
                others = _other_factors(condition.factors, parameter)
                lines = by_parameter.setdefault(parameter, {})
                # Conditions with equal factors differ in the order of their perturbations.
                while value in lines.setdefault(others, {}):
                    others = frozenset([("after", len(lines)), *others])
                lines[others][value] = condition.label
    sweeps = [
        Sweep(parameter, tuple(dict(sorted(line.items())) for line in lines.values()))
        for parameter, lines in by_parameter.items()
    ]
    swept = (sweep for sweep in sweeps if sweep.ends[0] < sweep.ends[1])
    return tuple(sorted(swept, key=lambda sweep: -max(map(len, sweep.lines))))


def _other_factors(factors: Factors, parameter: str) -> frozenset[object]:
    """Without the perturbations that change nothing, unless `parameter` is one of theirs."""
    idle = {key.partition(":")[0] for key, value in _IDLE.items() if factors.get(key) == value}
    if factors.get("train-size:rows") != "None":
        idle.discard("train-size")
    idle.discard(parameter.partition(":")[0])
    return frozenset(
        (key, value)
        for key, value in factors.items()
        if key != parameter and key.partition(":")[0] not in idle
    )


def specs_in(label: str) -> list[Spec]:
    """The words of a label such as `trees=50 label-noise:rate=0.2`. A bare setting has no name."""
    specs = (Spec.parse(word, "trainer") for word in label.split())
    return [Spec.parse(f":{spec.call}", "trainer") if "=" in spec.name else spec for spec in specs]


def factors_in(label: str) -> Factors:
    """A condition's factors, read from its label where there is no manifest."""
    if not isinstance(number := _value(label), str):
        return {"condition": number}
    factors: dict[str, float | str] = {}
    for spec in specs_in(label):
        if spec.name:
            factors[spec.name] = "on"
        for key, text in spec.values.items():
            factors[f"{spec.name}:{key}" if spec.name else key] = _value(text)
    return factors


def _value(text: str) -> float | str:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(text) if text.isdecimal() else number
    return text


@dataclass(frozen=True, eq=False)
class Trend:
    """`pair` compares the rule's gain at the sweep's upper end with its gain at the lower."""

    sweep: Sweep
    pair: Pair

    @property
    def verdict(self) -> str:
        """`rises`, `falls`, `flat` or `unclear`."""
        return _TRENDS[self.pair.verdict]

    @property
    def outcome(self) -> str:
        """The verdict, or `not scored` or `not tested` in place of `unclear`."""
        return _TRENDS.get(self.pair.outcome, self.pair.outcome)


def trend_test(
    matrices: Mapping[str, ScoreMatrix], sweep: Sweep, rule: str, baseline: str, at: int | None
) -> PairedTest:
    """Over the datasets, or over the splits of the dataset `at`. `matrices` are by condition."""
    ends = [(matrices[low], matrices[high]) for low, high in sweep.matched]
    first = ends[0][0]
    columns = first.rules.index(rule), first.rules.index(baseline)

    def gains(cells: Array) -> Array:
        return first.metric.gains(cells[:, columns[0]], cells[:, columns[1]])

    changes = np.array([gains(high.means) - gains(low.means) for low, high in ends])  # (ends, D)
    if at is None:
        by_dataset = _averaged(changes)
        evidence = wilcoxon(by_dataset)
        name, kept = None, ~np.isnan(changes).all(axis=0)
        left_out = tuple(first.datasets[position] for position in np.flatnonzero(~kept))
    else:
        name, by_dataset = first.datasets[at], _averaged(changes[:, [at]])
        left_out = () if len(by_dataset) else (name,)
        complete = [ends[line] for line in np.flatnonzero(~np.isnan(changes[:, at]))]
        evidence = _over_splits([matrix for end in complete for matrix in end], at, gains)
    # The sweep stands in the condition's place, so that Holm's procedure counts each sweep.
    rows = 0 if at is None else first.rows_of(at)
    return PairedTest(
        first.metric, rule, baseline, by_dataset, evidence, left_out, name, sweep.parameter, rows
    )


def _averaged(changes: Array) -> Array:
    """The mean of each column that has any number, over the settings of the other factors."""
    means = np.nanmean(changes[:, ~np.isnan(changes).all(axis=0)], axis=0)
    return np.where(np.abs(means) < ZERO, 0.0, means)


def _over_splits(ends: Sequence[ScoreMatrix], at: int, gains: Callable[[Array], Array]) -> Evidence:
    """`ends` are lower, upper, lower, upper and so on."""
    if not ends:
        return Evidence(reason=Reason.END_INCOMPLETE)
    if any(end.names_of(at) != ends[0].names_of(at) for end in ends):
        return Evidence(reason=Reason.UNEQUAL_SPLITS)
    by_split = np.array([gains(end.splits_of(at)) for end in ends])
    changes = _averaged(by_split[1::2] - by_split[::2])
    if len(changes) == 1:
        return untested(changes, Reason.NO_TREND_TEST)
    return corrected_t(changes, float(ends[0].test_train_ratios[at]))


def trend_table(trends: Sequence[Trend], with_dataset: bool) -> pd.DataFrame:
    """trends.csv."""
    rows = []
    for trend in trends:
        pair, sweep = trend.pair, trend.sweep
        values = pair.gain, pair.ci_low, pair.ci_high, pair.p, pair.p_holm
        rows.append(
            (pair.metric.name, pair.rule, sweep.parameter, *sweep.ends, *values, trend.verdict)
        )
    numbers = ("change", "ci_low", "ci_high", "p", "p_holm")
    headings = ["metric", "rule", "parameter", "from", "to", *numbers, "verdict"]
    table = pd.DataFrame(rows, columns=headings).astype(dict.fromkeys(numbers, float))
    return table.assign(dataset=[t.pair.dataset for t in trends]) if with_dataset else table
