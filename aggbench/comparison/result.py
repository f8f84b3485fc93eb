"""The one object from which every sentence, table and figure takes its numbers."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from aggbench._base.arrays import digest
from aggbench._base.errors import InputError, unknown
from aggbench._base.text import as_csv
from aggbench.comparison.conditions import (
    ConditionScores,
    Sweep,
    Trend,
    sweeps_of,
    trend_table,
    trend_test,
)
from aggbench.comparison.matrix import Predictions, ScoreMatrix, aliases
from aggbench.comparison.paired_tests import PairedTest, over_suite, within_dataset
from aggbench.comparison.pairs import BayesianTest, Pair, bayesian_test, holm_verdicts
from aggbench.comparison.ranking import Ranking, rank
from aggbench.results.run import StoredRun

_NUMBERS = ("datasets", "gain", "ci_low", "ci_high", "wins", "ties", "losses", "p", "p_holm")
_SCORES = ("score", "baseline_score", "median_gain")
_LONG_WORK = 500_000  # Pairs × datasets: the tests of every pair then take seconds.
_log = logging.getLogger("aggbench")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every rule against the baseline.

    `table`, `pairs` and `trends` cover every metric. All else concerns the headline metric, and is
    computed when first asked for.

    With several conditions, pairs and tables cover them all. `matrix`, `ranking` and `shortfall`
    belong to one, so take them from `under(condition)`. `matrices`, `predictions`, `optimum` and
    `undefined` are then the first condition's.

    Attributes:
        condition_scores: The scores of each condition. There is at least one.
        baseline: The rule to beat.
        metric: The headline metric.
        alpha: The level of the tests.
        focus: The rules under test. If there are any, the others are exploratory.
        per_dataset: Whether each dataset has verdicts of its own, and the suite none.
        leak: A warning, where the run leaked on purpose.
        notices: What was assumed about the scores, or is in doubt.
        identities: Each label's rule, with the value of every parameter.
        references: The labels of the models that use no pool, less the baseline.
        tuned: The labels of the rules whose values were chosen within the training rows.
        whole: The comparison from which `under` picked this one.
        post_hoc: The choices that depart from the run's own, such as `{"metric": ["auc"]}`.
        run: The run that was compared, or None for a table.
        per_condition: Whether the tests of each condition are a Holm family of their own.
        unit: What `datasets` are: `"dataset"`, or `"item"` for a table of one dataset's items.
    """

    condition_scores: tuple[ConditionScores, ...]
    baseline: str
    metric: str
    alpha: float
    focus: tuple[str, ...] = ()
    per_dataset: bool = False
    leak: str | None = None
    notices: tuple[str, ...] = ()
    identities: Mapping[str, str] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    tuned: tuple[str, ...] = ()
    whole: "Comparison | None" = None
    post_hoc: Mapping[str, Sequence[object]] = field(default_factory=dict)
    run: StoredRun | None = None
    per_condition: bool = False
    unit: str = "dataset"

    @property
    def matrices(self) -> dict[str, ScoreMatrix]:
        """Each metric's scores by split and rule, the headline metric's first."""
        return self.condition_scores[0].matrices

    @property
    def predictions(self) -> Predictions:
        """A function from a dataset's name to each rule's scores for its test rows, in a run."""
        return self.condition_scores[0].predictions

    @property
    def optimum(self) -> dict[str, float]:
        """The Bayes-optimal score, by dataset, where it is known."""
        return self.condition_scores[0].optimum

    @property
    def undefined(self) -> dict[str, str]:
        """Why a dataset lacks the metric, by dataset."""
        return self.condition_scores[0].undefined

    @property
    def by_condition(self) -> tuple[ConditionScores, ...]:
        """`condition_scores` where there are several, and otherwise empty."""
        return self.condition_scores if len(self.condition_scores) > 1 else ()

    @property
    def condition(self) -> str | None:
        """The condition that `under` has picked."""
        return self.conditions[0] if self.whole else None

    @cached_property
    def interpreted(self) -> frozenset[str]:
        """The labels of the rules that are an interpretation of their paper."""
        rules = self.run.manifest.rules if self.run else ()
        return frozenset(rule.name for rule in rules if rule.interpretation)

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions' labels. A run with one condition has the empty label."""
        return tuple(scores.label for scores in self.condition_scores)

    def under(self, condition: str) -> Self:
        """One condition alone. Its verdicts stay as they were corrected in the whole."""
        if condition not in self._parts:
            raise unknown("condition", condition, self.conditions)
        return self._parts[condition]

    @property
    def matrix(self) -> ScoreMatrix:
        """The headline metric's scores. `matrix.means` is (datasets, rules), NaN if incomplete."""
        if self.by_condition:
            raise InputError(
                "each condition has scores and ranks of its own: pick one, as with "
                f".under({self.conditions[0]!r})"
            )
        return self.matrices[self.metric]

    def matrices_of(self, metric: str) -> list[ScoreMatrix]:
        """One metric's scores in each condition."""
        return [scores.matrices[metric] for scores in self.condition_scores]

    @property
    def rules(self) -> tuple[str, ...]:
        """Every label: the rules', the baseline's and the references'."""
        return self.matrices[self.metric].rules

    @property
    def datasets(self) -> tuple[str, ...]:
        """The datasets' names."""
        return self.matrices[self.metric].datasets

    @property
    def margin(self) -> float:
        """The largest gain that counts as no difference, in the scores' own units."""
        return self.matrices[self.metric].metric.margin

    @property
    def challengers(self) -> tuple[str, ...]:
        """Every label but the baseline."""
        return tuple(rule for rule in self.rules if rule != self.baseline)

    @cached_property
    def same_as(self) -> dict[str, str]:
        """For each rule that repeats another, the label that is counted in its place."""
        return self._same_as(self.metric)

    @property
    def distinct_rules(self) -> tuple[str, ...]:
        """`rules`, with one label for all spellings of a rule, and without the references."""
        return tuple(rule for rule in self.rules if rule not in {*self.same_as, *self.references})

    @property
    def suite_wide(self) -> bool:
        """Whether the verdicts are over datasets, and not within them."""
        return not self.per_dataset and len(self.datasets) != 1

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Each rule against the baseline, on every metric: the rows of `table`."""
        if self.whole:
            return self._in_condition(self.whole.pairs)
        return tuple(pair for name in self.matrices for pair in self._verdicts(name, self._scopes))

    @cached_property
    def headline(self) -> tuple[Pair, ...]:
        """The `pairs` of the headline metric. Each has `gain`, `p_holm`, `verdict` and more."""
        return tuple(pair for pair in self.pairs if pair.metric.name == self.metric)

    @property
    def failure_reason(self) -> Literal["no scores", "no baseline", "no overlap"] | None:
        """Why no rule at all could be compared with the baseline, or None if one could."""
        if not self.headline or any(pair.datasets for pair in self.headline):
            return None
        complete = np.vstack([matrix.complete for matrix in self.matrices_of(self.metric)])
        if not complete.any():
            return "no scores"
        return "no overlap" if complete[:, self.rules.index(self.baseline)].any() else "no baseline"

    @property
    def why_undefined(self) -> dict[str, list[str]]:
        """The datasets on which the headline metric is undefined, by reason."""
        reasons: dict[str, list[str]] = {}
        gaps = (gap for scores in self.condition_scores for gap in scores.undefined.items())
        for dataset, reason in dict.fromkeys(gaps):
            reasons.setdefault(reason, []).append(dataset)
        return reasons

    @cached_property
    def table(self) -> pd.DataFrame:
        """comparison.csv: a row for each metric, condition and rule, with its gain and verdict."""
        return self._table(self.pairs, self.per_dataset, bool(self.focus))

    @cached_property
    def sweeps(self) -> tuple[Sweep, ...]:
        """The factors that take several numbers in the conditions."""
        return sweeps_of(self.condition_scores)

    @cached_property
    def trend_tests(self) -> tuple[Trend, ...]:
        """Each rule's gain at one end of each sweep against the other: the rows of `trends`."""
        sweeps = [sweep for sweep in self.sweeps if sweep.matched]
        cases = list(product(sweeps, self.challengers))
        trends: list[Trend] = []
        for metric, at in product(self.matrices, self._scopes) if cases else ():
            matrices = dict(zip(self.conditions, self.matrices_of(metric), strict=True))
            tests = [trend_test(matrices, *case, self.baseline, at) for case in cases]
            pairs = self._corrected(tests, self._same_as(metric))
            trends += (Trend(sweep, pair) for (sweep, _), pair in zip(cases, pairs, strict=True))
        return tuple(trends)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """trends.csv: how each rule's gain changes from one end of a numeric sweep to the other."""
        return trend_table(self.trend_tests, self.per_dataset)

    @cached_property
    def within(self) -> tuple[Pair, ...]:
        """Each rule against the baseline within each dataset, corrected dataset by dataset."""
        if not self.suite_wide:
            return self.headline
        if self.whole:
            return self._in_condition(self.whole.within)
        return self._verdicts(self.metric, range(len(self.datasets)))

    @cached_property
    def all_pairs(self) -> tuple[Pair, ...]:
        """Every two distinct rules, corrected as one family. With `per_dataset` there are none."""
        if self.per_dataset:
            return ()
        if self.whole:
            return self._in_condition(self.whole.all_pairs)
        rules = dict.fromkeys([self.baseline, *self.distinct_rules])
        pairs = list(product(self.condition_scores, combinations(rules, 2)))
        tests = []
        for count, (scores, (baseline, rule)) in enumerate(pairs):
            if len(pairs) * len(self.datasets) > _LONG_WORK and count % -(-len(pairs) // 10) == 0:
                _log.info("pairs of rules: %d/%d", count, len(pairs))
            tests.append(self._test(scores, self.metric, rule, baseline, self._scopes[0]))
        return holm_verdicts(tests, self.alpha, (), {})

    @cached_property
    def edits(self) -> tuple[Pair, ...]:
        """Each version of a rule that was edited between merged runs, against the one before."""
        versions: dict[str, list[str]] = {}
        for rule in self.run.manifest.rules if self.run else ():
            versions.setdefault(rule.version_of or rule.name, []).append(rule.name)
        steps = [step for labels in versions.values() for step in pairwise(labels)]
        pairs: list[Pair] = []
        for at in self._scopes:
            cases = product(self.condition_scores, steps)
            tests = [self._test(scores, self.metric, new, old, at) for scores, (old, new) in cases]
            pairs += holm_verdicts(tests, self.alpha, (), {})
        return tuple(pairs)

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """`all_pairs`, in the columns of `table`."""
        return self._table(self.all_pairs, False, False)

    @cached_property
    def ranking(self) -> Ranking:
        """Mean ranks, Friedman's test, and the groups that `all_pairs` does not tell apart."""
        return rank(self.matrix.only(self.distinct_rules), self.all_pairs)

    @cached_property
    def posteriors(self) -> tuple[BayesianTest, ...]:
        """The Bayesian test of each headline pair that has one, over a range of margins."""
        return tuple(filter(None, map(bayesian_test, self.headline)))

    def shortfall(self, dataset: str, rule: str) -> float | None:
        """How far a rule falls short of the Bayes-optimal decision, where that is known."""
        cell = self.datasets.index(dataset), self.rules.index(rule)
        if not self.matrix.complete[cell] or dataset not in self.optimum:
            return None
        return float(
            self.matrix.metric.gains(np.array(self.optimum[dataset]), self.matrix.means[cell])
        )

    def gain_over_soft(self, pair: Pair) -> float | None:
        """A soft rule's gain over the plain mean of probabilities, on the pair's datasets."""
        scores = self._parts[pair.condition or self.conditions[0]].condition_scores[0]
        by_dataset = scores.soft.get((pair.metric.name, pair.rule), {})
        if pair.score is None or not by_dataset.keys() >= set(pair.names):
            return None
        soft = np.mean([by_dataset[name] for name in pair.names])
        return float(pair.metric.gains(np.array(pair.score), np.array(soft)))

    @cached_property
    def _parts(self) -> dict[str, Self]:
        if not self.by_condition:
            return {self.conditions[0]: self}
        return {
            scores.label: replace(self, condition_scores=(scores,), whole=self)
            for scores in self.condition_scores
        }

    @property
    def _scopes(self) -> Sequence[int | None]:
        """What gets a verdict: the suite (None), or each dataset by its position."""
        return [None] if self.suite_wide else range(len(self.datasets))

    def _in_condition(self, pairs: Iterable[Pair]) -> tuple[Pair, ...]:
        return tuple(pair for pair in pairs if pair.condition == self.condition)

    def _test(
        self, scores: ConditionScores, metric: str, rule: str, baseline: str, at: int | None
    ) -> PairedTest:
        matrix = scores.matrices[metric]
        if at is None:
            test = over_suite(matrix, rule, baseline)
        else:
            test = within_dataset(matrix, at, rule, baseline, scores.predictions)
        return replace(test, condition=scores.label) if self.by_condition else test

    def _same_as(self, metric: str) -> dict[str, str]:
        matrices = (self.whole or self).matrices_of(metric)
        return aliases(matrices, self._identities, [self.baseline, *self.focus])

    @cached_property
    def _identities(self) -> Mapping[str, str]:
        """On a panel, rules that score alike on every split and in every metric are one rule.

        The baseline stays apart, since `equivalent` to it takes enough rows.
        """
        if not (self.run and all(c.trainer.given for c in self.run.manifest.conditions)):
            return self.identities
        conditions = (self.whole or self).condition_scores
        cells = np.vstack([m.cells for scores in conditions for m in scores.matrices.values()])
        keys = dict(zip(self.rules, map(digest, cells.round(12).T + 0.0), strict=True))
        apart = {keys[self.baseline], digest(np.full(len(cells), np.nan))}  # and the unscored
        return {**self.identities, **{r: key for r, key in keys.items() if key not in apart}}

    def _corrected(self, tests: list[PairedTest], same_as: dict[str, str]) -> tuple[Pair, ...]:
        return holm_verdicts(tests, self.alpha, self.focus, same_as, self.references)

    def _verdicts(self, metric: str, scopes: Iterable[int | None]) -> tuple[Pair, ...]:
        pairs: list[Pair] = []
        conditions, same_as = self.condition_scores, self._same_as(metric)
        families = [(scores,) for scores in conditions] if self.per_condition else [conditions]
        for at, family in product(scopes, families):
            cases = product(family, self.challengers)
            tests = [self._test(scores, metric, rule, self.baseline, at) for scores, rule in cases]
            pairs += self._corrected(tests, same_as)
        return tuple(pairs)

    def _table(self, pairs: tuple[Pair, ...], with_dataset: bool, with_focus: bool) -> pd.DataFrame:
        table = pd.DataFrame(
            [
                (p.metric.name, p.rule, p.baseline, *(getattr(p, n) for n in _NUMBERS), p.verdict)
                for p in pairs
            ],
            columns=["metric", "rule", "baseline", *_NUMBERS, "verdict"],
        ).astype(dict.fromkeys(("gain", "ci_low", "ci_high", "p", "p_holm"), float))
        for column in _SCORES:
            table[column] = np.array([getattr(pair, column) for pair in pairs], dtype=float)
        if with_dataset:
            table["dataset"] = [pair.dataset for pair in pairs]
        if with_focus:
            table["exploratory"] = [pair.exploratory for pair in pairs]
        notes = [f"withheld by {p.withheld}" if p.withheld else p.evidence.reason for p in pairs]
        if any(notes):
            table["note"] = [*map(str, notes)]
        if self.by_condition or self.whole:
            table["condition"] = [pair.condition for pair in pairs]
        if self.post_hoc:
            table["post_hoc"] = " ".join(self.post_hoc)
        return table


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write comparison.csv, and trends.csv where there are several conditions."""
    (folder / "comparison.csv").write_text(as_csv(comparison.table), "utf-8", newline="")
    if comparison.by_condition:
        (folder / "trends.csv").write_text(as_csv(comparison.trends), "utf-8", newline="")
