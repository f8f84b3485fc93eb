"""From a run's table of controls to what they say of the headline metric."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aggbench.arrays import Array
from aggbench.comparison.contests import over_suite, within_dataset
from aggbench.comparison.evidence import estimate_of
from aggbench.comparison.grid import Grid, grids_of
from aggbench.comparison.result import Comparison
from aggbench.comparison.rows import Predicted
from aggbench.comparison.verdict import Contest, Pair, judge

_SPLIT = ["dataset", "repeat", "fold"]
_NORMAL_95 = 1.959964


@dataclass(frozen=True)
class NoiseFloor:
    """How far one rule's mean score moves when only the choice of trees changes."""

    rule: str
    sd: float
    cost: float  # What resampling itself loses. It is left out of the band.
    sd_by_dataset: dict[str, float]

    @property
    def reaches(self) -> dict[str | None, float]:
        """Half the width of the band that holds 95% of the means: by dataset, None the suite."""
        spreads = [(None, self.sd), *self.sd_by_dataset.items()]
        return {key: _NORMAL_95 * sd for key, sd in spreads}


@dataclass(frozen=True)
class Placebo:
    earned: Pair  # The rule against its own weights, shuffled.
    unequal: float | None  # The shuffled weights' gain over the baseline.


@dataclass(frozen=True)
class SizedGain:
    rule: str
    trees: int
    datasets: int
    gain: float
    reach: float | None  # Half the width of the 95% interval over datasets.
    dataset: str | None


def _no_rows(dataset: str) -> Mapping[str, Predicted]:
    return {}


@dataclass(frozen=True, eq=False)
class Controls:
    comparison: Comparison
    all_scores: pd.DataFrame
    table: pd.DataFrame

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self.all_scores[self.all_scores["metric"] == self.comparison.metric]

    def _rows(self, control: str) -> pd.DataFrame:
        rows = self.table[self.table["control"] == control]
        return rows[rows["metric"].isin(["", self.comparison.metric])]

    def _grid(self, scores: pd.DataFrame, rules: Sequence[str]) -> Grid:
        grid = self.comparison.grid
        made = grids_of(scores, [grid.measure], list(grid.datasets), list(rules))
        return made[grid.measure.name]

    def _against(self, other: pd.DataFrame, name: str, rules: Sequence[str]) -> tuple[Pair, ...]:
        """Each rule against its `other` scores, which are given split by split."""
        merged = self._scores.merge(
            other[[*_SPLIT, "rule", "value"]], how="left", on=[*_SPLIT, "rule"], suffixes=("", "_2")
        )
        ours = self._grid(merged, self.comparison.rules)
        # With one grid's rows for both, a split that the control lacks shows as a gap.
        theirs = self._grid(merged.assign(value=merged["value_2"].fillna(np.inf)), ours.rules)
        families: dict[str | None, list[Contest]] = {}
        for rule in rules:
            column = ours.rules.index(rule)
            cells = np.column_stack([ours.cells[:, column], theirs.cells[:, column]])
            cells[np.isinf(cells)] = np.nan
            grid = dataclasses.replace(ours, rules=("rule", "other"), cells=cells)
            if self.comparison.suite_wide:
                contests = [over_suite(grid, *grid.rules)]
            else:
                complete = np.flatnonzero(grid.complete.all(axis=1)).tolist()
                contests = [within_dataset(grid, d, "rule", "other", _no_rows) for d in complete]
            for contest in contests:
                named = dataclasses.replace(contest, rule=rule, baseline=name)
                families.setdefault(contest.dataset, []).append(named)
        alpha = self.comparison.alpha
        return tuple(pair for family in families.values() for pair in judge(family, alpha))

    @cached_property
    def placebos(self) -> tuple[Placebo, ...]:
        rows = self._rows("placebo")
        weighted = set(rows["rule"].unique())
        if not weighted:
            return ()
        # Where a rule's weights came out equal, shuffling them gives the rule itself.
        shuffled = pd.concat([rows, self._scores]).drop_duplicates([*_SPLIT, "rule"])
        grid, baseline = self.comparison.grid, self.comparison.baseline
        placebos = []
        for pair in self._against(shuffled, "placebo", [r for r in grid.rules if r in weighted]):
            gains = grid.measure.gains(
                grid.means[:, grid.rules.index(pair.rule)],
                grid.means[:, grid.rules.index(baseline)],
            )
            if pair.dataset is not None:
                gains = gains[[grid.datasets.index(pair.dataset)]]
            else:
                gains = gains[grid.complete[:, grid.rules.index(pair.rule)]]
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
        both = self._rows("noise-mean").merge(self._scores, on=[*_SPLIT, "rule"])
        both = both[both["rule"] == rule]
        lost = (both["value_y"] - both["value_x"]).groupby(both["dataset"], observed=True).mean()
        return NoiseFloor(
            rule,
            sd=float(np.sqrt(variances.sum()) / len(variances)),
            cost=self.comparison.grid.measure.sign * float(lost.mean()) if len(lost) else 0.0,
            sd_by_dataset=np.sqrt(variances).to_dict(),
        )

    @cached_property
    def pool_sizes(self) -> tuple[SizedGain, ...]:
        comparison = self.comparison
        points = []
        for trees, rows in self._rows("pool-size").groupby("trees"):
            grid = self._grid(rows[rows["rule"].isin(comparison.rules)], comparison.rules)
            for rule in comparison.challengers:
                contest = over_suite(grid, rule, comparison.baseline)
                names = [name for name in grid.datasets if name not in contest.left_out]
                parts: dict[str | None, Array] = {None: contest.gains} if names else {}
                if comparison.per_dataset:
                    parts = dict(zip(names, contest.gains[:, None], strict=True))
                for name, gains in parts.items():
                    reach = estimate_of(gains).reach(0.95) if len(gains) > 1 else None
                    points.append(
                        SizedGain(rule, int(trees), len(gains), float(gains.mean()), reach, name)
                    )
        return tuple(points)

    def by_rule(self, control: str) -> dict[str, float]:
        """A control's mean for each rule, each dataset counting once."""
        means = self._rows(control).groupby(["rule", "dataset"], observed=True)["value"].mean()
        return means.groupby("rule", observed=True).mean().to_dict()

    def by_dataset(self, control: str) -> dict[str, float]:
        return self._rows(control).groupby("dataset", observed=True)["value"].mean().to_dict()
