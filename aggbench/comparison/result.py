"""The one object from which every sentence, table and figure takes its numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from aggbench.comparison.contests import Predictions, over_suite, within_dataset
from aggbench.comparison.grid import Grid
from aggbench.comparison.verdict import Contest, Pair, judge

if TYPE_CHECKING:
    from aggbench.comparison.bayes import Beliefs
    from aggbench.comparison.ranks import Ranking

_NUMBERS = ("datasets", "gain", "ci_low", "ci_high", "wins", "ties", "losses", "p", "p_holm")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every rule against the baseline. `table` is comparison.csv.

    All else concerns the headline metric, and is computed when first asked for.
    """

    grids: dict[str, Grid]  # The headline metric comes first.
    baseline: str
    metric: str
    alpha: float
    focus: tuple[str, ...]
    predictions: Predictions
    per_dataset: bool = False
    leak: str | None = None
    notices: tuple[str, ...] = ()
    optimum: dict[str, float] = field(default_factory=dict)  # The Bayes-optimal score, by dataset.
    undefined: dict[str, str] = field(default_factory=dict)  # Why a dataset lacks the metric.

    def __repr__(self) -> str:
        headline = self.table[self.table["metric"] == self.metric]
        return "\n".join([*filter(None, [self.leak]), headline.to_string(index=False)])

    @property
    def grid(self) -> Grid:
        return self.grids[self.metric]

    @property
    def rules(self) -> tuple[str, ...]:
        return self.grid.rules

    @property
    def datasets(self) -> tuple[str, ...]:
        return self.grid.datasets

    @property
    def margin(self) -> float:
        return self.grid.measure.margin

    @property
    def challengers(self) -> tuple[str, ...]:
        return tuple(rule for rule in self.rules if rule != self.baseline)

    @property
    def suite_wide(self) -> bool:
        """Whether the verdicts are over datasets, and not within them."""
        return not self.per_dataset and len(self.datasets) != 1

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Each rule against the baseline, on every metric: the rows of `table`."""
        families = self._over_suite if self.suite_wide else self._within_each
        return tuple(pair for grid in self.grids.values() for pair in families(grid))

    @cached_property
    def headline(self) -> tuple[Pair, ...]:
        return tuple(pair for pair in self.pairs if pair.measure.name == self.metric)

    @property
    def obstacle(self) -> str:
        """Why no rule at all could be set against the baseline; empty if one could."""
        complete = self.grid.complete
        if not self.headline or any(pair.datasets for pair in self.headline):
            return ""
        if not complete.any():
            return "no rule has a complete set of scores"
        if not complete[:, self.rules.index(self.baseline)].any():
            return "the baseline lacks scores on every dataset"
        return "no other rule has complete scores where the baseline has"

    @property
    def why_undefined(self) -> dict[str, list[str]]:
        """The datasets on which the headline metric is undefined, by reason."""
        reasons: dict[str, list[str]] = {}
        for dataset, reason in self.undefined.items():
            reasons.setdefault(reason, []).append(dataset)
        return reasons

    @cached_property
    def table(self) -> pd.DataFrame:
        return _table(self.pairs, self.per_dataset, bool(self.focus))

    @cached_property
    def within(self) -> tuple[Pair, ...]:
        """Each rule against the baseline within each dataset, corrected dataset by dataset."""
        return self._within_each(self.grid) if self.suite_wide else self.headline

    @cached_property
    def all_pairs(self) -> tuple[Pair, ...]:
        """Every two rules, corrected as one family. With `per_dataset` there are none."""
        if self.per_dataset:
            return ()
        rules = (self.baseline, *self.challengers)
        return judge([self._contest(b, a) for a, b in combinations(rules, 2)], self.alpha)

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """`all_pairs`, in the columns of `table`."""
        return _table(self.all_pairs, False, False)

    @cached_property
    def ranking(self) -> "Ranking":
        """Mean ranks, Friedman's test, and the groups that `all_pairs` does not tell apart."""
        from aggbench.comparison.ranks import rank

        return rank(self.grid, self.all_pairs)

    @cached_property
    def beliefs(self) -> "tuple[Beliefs, ...]":
        """The Bayesian test of each headline pair that has one, over a range of margins."""
        from aggbench.comparison.bayes import beliefs_of

        return tuple(filter(None, map(beliefs_of, self.headline)))

    def shortfall(self, dataset: str, rule: str) -> float | None:
        """How far a rule falls short of the Bayes-optimal decision, where that is known."""
        cell = self.datasets.index(dataset), self.rules.index(rule)
        if dataset not in self.optimum or not self.grid.complete[cell]:
            return None
        return float(
            self.grid.measure.gains(np.array(self.optimum[dataset]), self.grid.means[cell])
        )

    def _contest(self, rule: str, baseline: str) -> Contest:
        if self.suite_wide:
            return over_suite(self.grid, rule, baseline)
        return within_dataset(self.grid, 0, rule, baseline, self.predictions)

    def _over_suite(self, grid: Grid) -> tuple[Pair, ...]:
        contests = [over_suite(grid, rule, self.baseline) for rule in self.challengers]
        return judge(contests, self.alpha, self.focus)

    def _within_each(self, grid: Grid) -> tuple[Pair, ...]:
        pairs: list[Pair] = []
        for position in range(len(grid.datasets)):
            contests = [
                within_dataset(grid, position, rule, self.baseline, self.predictions)
                for rule in self.challengers
            ]
            pairs += judge(contests, self.alpha, self.focus)
        return tuple(pairs)


def _table(pairs: tuple[Pair, ...], with_dataset: bool, with_focus: bool) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            (p.measure.name, p.rule, p.baseline, *(getattr(p, n) for n in _NUMBERS), p.verdict)
            for p in pairs
        ],
        columns=["metric", "rule", "baseline", *_NUMBERS, "verdict"],
    ).astype(dict.fromkeys(("gain", "ci_low", "ci_high", "p", "p_holm"), float))
    if with_dataset:
        table["dataset"] = [pair.dataset for pair in pairs]
    if with_focus:
        table["exploratory"] = [pair.exploratory for pair in pairs]
    if any(pair.evidence.reason for pair in pairs):
        table["note"] = [pair.evidence.reason for pair in pairs]
    return table
