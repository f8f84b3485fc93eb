"""Summaries of a run's controls in the headline metric."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aggbench._base.arrays import Array
from aggbench.comparison.matrix import ScoreMatrix, matrices_of, no_predictions
from aggbench.comparison.paired_tests import PairedTest, over_suite, within_dataset
from aggbench.comparison.pairs import Pair, holm_verdicts
from aggbench.comparison.result import Comparison
from aggbench.stats.evidence import NORMAL_95, estimate_of

_SPLIT = ["dataset", "repeat", "fold"]


@dataclass(frozen=True)
class NoiseFloor:
    """How far one rule's mean score moves when only the choice of members changes."""

    rule: str
    sd: float
    sd_by_dataset: dict[str, float]

    @property
    def half_widths(self) -> dict[str | None, float]:
        """Half the width of the band that holds 95% of the means, by dataset or None for all."""
        spreads = [(None, self.sd), *self.sd_by_dataset.items()]
        return {key: NORMAL_95 * sd for key, sd in spreads}


@dataclass(frozen=True)
class Placebo:
    """What a rule gains by giving its weights to the right members."""

    earned: Pair  # The rule against its own weights, shuffled.
    unequal: float | None  # The shuffled weights' gain over the baseline.


@dataclass(frozen=True)
class GainAtSize:
    """A rule's gain with only the first `size` members of each pool."""

    rule: str
    size: int
    datasets: int
    gain: float
    half_width: float | None  # Half the width of the 95% interval over datasets.
    dataset: str | None


@dataclass(frozen=True, eq=False)
class ControlSummary:
    """The controls of one condition. `all_scores` and `table` are a run's scores and controls."""

    comparison: Comparison
    all_scores: pd.DataFrame
    table: pd.DataFrame

    def __post_init__(self) -> None:
        if self.comparison.by_condition:
            raise ValueError("controls belong to one condition")

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self.all_scores[self.all_scores["metric"] == self.comparison.metric]

    @cached_property
    def _controls(self) -> pd.DataFrame:
        return self.table[self.table["metric"].isin(["", self.comparison.metric])]

    def _rows(self, control: str) -> pd.DataFrame:
        return self._controls[self._controls["control"] == control]

    def _matrix(self, scores: pd.DataFrame, rules: Sequence[str]) -> ScoreMatrix:
        matrix = self.comparison.matrix
        matrices = matrices_of(scores, [matrix.metric], list(matrix.datasets), list(rules))
        return dataclasses.replace(matrices[matrix.metric.name], tested_groups=matrix.tested_groups)

    def _against(self, other: pd.DataFrame, name: str, rules: Sequence[str]) -> tuple[Pair, ...]:
        """Each rule against its `other` scores, which are given split by split."""
        merged = self._scores.merge(
            other[[*_SPLIT, "rule", "value"]], how="left", on=[*_SPLIT, "rule"], suffixes=("", "_2")
        )
        ours = self._matrix(merged, self.comparison.rules)
        # Infinity keeps a split that the control lacks in the matrix, where it becomes a gap.
        theirs = self._matrix(merged.assign(value=merged["value_2"].fillna(np.inf)), ours.rules)
        families: dict[str | None, list[PairedTest]] = {}
        for rule in rules:
            column = ours.rules.index(rule)
            cells = np.column_stack([ours.cells[:, column], theirs.cells[:, column]])
            cells[np.isinf(cells)] = np.nan
            matrix = dataclasses.replace(ours, rules=("rule", "other"), cells=cells)
            if self.comparison.suite_wide:
                tests = [over_suite(matrix, *matrix.rules)]
            else:
                complete = np.flatnonzero(matrix.complete.all(axis=1)).tolist()
                tests = [
                    within_dataset(matrix, d, "rule", "other", no_predictions) for d in complete
                ]
            for test in tests:
                named = dataclasses.replace(
                    test, rule=rule, baseline=name, condition=self.comparison.condition
                )
                families.setdefault(test.dataset, []).append(named)
        alpha, same_as = self.comparison.alpha, self.comparison.same_as
        return tuple(
            pair
            for family in families.values()
            for pair in holm_verdicts(family, alpha, (), same_as, self.comparison.references)
        )

    @cached_property
    def placebos(self) -> tuple[Placebo, ...]:
        rows = self._rows("placebo")
        weighted = set(rows["rule"].unique())
        if not weighted:
            return ()
        # Where a rule's weights came out equal, shuffling them gives the rule itself.
        shuffled = pd.concat([rows, self._scores]).drop_duplicates([*_SPLIT, "rule"])
        matrix, baseline = self.comparison.matrix, self.comparison.baseline
        placebos = []
        for pair in self._against(shuffled, "placebo", [r for r in matrix.rules if r in weighted]):
            gains = matrix.metric.gains(
                matrix.means[:, matrix.rules.index(pair.rule)],
                matrix.means[:, matrix.rules.index(baseline)],
            )
            if pair.dataset is not None:
                gains = gains[[matrix.datasets.index(pair.dataset)]]
            else:
                gains = gains[matrix.complete[:, matrix.rules.index(pair.rule)]]
            unequal = (gains - pair.gains)[~np.isnan(gains)]
            placebos.append(Placebo(pair, float(unequal.mean()) if len(unequal) else None))
        return tuple(placebos)

    @cached_property
    def all_rows(self) -> tuple[Pair, ...]:
        """Each rule against the pool that was trained on the validation rows too."""
        rows = self._rows("all-rows").drop_duplicates(_SPLIT)
        if rows.empty:
            return ()
        rules = self.comparison.rules
        other = rows.drop(columns="rule").merge(pd.DataFrame({"rule": rules}), how="cross")
        return self._against(other, f"{rows['rule'].iloc[0]} on all rows", rules)

    @cached_property
    def noise_floor(self) -> NoiseFloor | None:
        spreads = self._rows("noise-sd")
        if spreads.empty:
            return None
        rule = str(spreads["rule"].iloc[0])
        spreads = spreads[spreads["rule"] == rule]
        # Splits are resampled independently, so variances add.
        squares = (spreads["value"] ** 2).groupby(spreads["dataset"], observed=True)
        variances = squares.sum() / squares.size() ** 2
        sd = float(np.sqrt(variances.sum()) / len(variances))
        return NoiseFloor(rule, sd, np.sqrt(variances).to_dict())

    @cached_property
    def pool_sizes(self) -> tuple[GainAtSize, ...]:
        comparison = self.comparison
        points = []
        for size, rows in self._rows("pool-size").groupby("trees"):
            matrix = self._matrix(rows[rows["rule"].isin(comparison.rules)], comparison.rules)
            for rule in (r for r in comparison.challengers if r not in comparison.references):
                test = over_suite(matrix, rule, comparison.baseline)
                names = [name for name in matrix.datasets if name not in test.left_out]
                parts: dict[str | None, Array] = {None: test.gains} if names else {}
                if comparison.per_dataset:
                    parts = dict(zip(names, test.gains[:, None], strict=True))
                for name, gains in parts.items():
                    half_width = estimate_of(gains).half_width(0.95) if len(gains) > 1 else None
                    points.append(
                        GainAtSize(
                            rule, int(size), len(gains), float(gains.mean()), half_width, name
                        )
                    )
        return tuple(points)

    def by_rule(self, control: str) -> dict[str, float]:
        """A control's mean for each rule, each dataset counting once."""
        means = self._rows(control).groupby(["rule", "dataset"], observed=True)["value"].mean()
        return means.groupby("rule", observed=True).mean().to_dict()

    def by_dataset(self, control: str) -> dict[str, float]:
        return self._rows(control).groupby("dataset", observed=True)["value"].mean().to_dict()
