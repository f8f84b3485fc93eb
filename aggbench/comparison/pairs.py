"""From a paired test to its verdict, after Holm's correction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal

import numpy as np

from aggbench.comparison.paired_tests import PairedTest
from aggbench.stats.bayes import Posterior, bayesian_signed_rank, correlated_t
from aggbench.stats.equivalence import mean_is_under, share_is_under
from aggbench.stats.evidence import (
    CORRECTED_T,
    MCNEMAR,
    WILCOXON,
    Estimate,
)
from aggbench.stats.power import Family, datasets_needed, detectable_gain, holm, rows_needed
from aggbench.stats.sign_flips import MIN_GAINS, sign_flip_interval

Verdict = Literal["better", "worse", "equivalent", "no gain", "undecided"]
NOT_SCORED, NOT_TESTED = "not scored", "not tested"
_MARGIN_FACTORS = (0, 0.5, 1, 2.5, 5)  # Of the Bayesian tests.


class Withheld(StrEnum):
    """Why a pair is undecided, although its interval or its p-value alone looks decisive."""

    FEW_DATASETS = "too few datasets"
    FEW_UNTIED = "too few results that are not tied"
    HOLM = "Holm's correction"
    RANKS = "the ranks"
    TEST = "the test"
    INTERVAL = "the interval of the mean gain"
    RARE_GAINS = "the chance of a large gain on rare datasets"
    FEW_ROWS = "too few test rows"


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair(PairedTest):
    """A test with its verdict. Every sentence, table and figure reads its numbers here."""

    alpha: float
    p_holm: float | None
    family_size: int  # The tests of its family that Holm's procedure did not reject, and itself.
    exploratory: bool
    same_as: str | None  # Another spelling of the rule, which is counted in its place.
    reference: bool = False  # Whether the "rule" is a reference model, which uses no pool.

    @property
    def setting(self) -> str:
        """Its dataset and its condition, where it has them."""
        return " ".join(filter(None, [self.dataset, self.condition]))

    @property
    def datasets(self) -> int:
        """How many datasets the two were compared on."""
        return len(self.gains)

    @property
    def gain(self) -> float | None:
        """The mean gain over the baseline, in the scores' own units. Positive is better."""
        return self.evidence.gain

    @property
    def median_gain(self) -> float | None:
        """The median of the datasets' gains."""
        return float(np.median(self.gains)) if self.datasets else None

    @property
    def swayed_by(self) -> str | None:
        """The dataset that carries over half of the mean gain, unless that gain is negligible."""
        if not self.gain or len(self.names) < 3:
            return None
        shares = self.gains / self.gains.sum()
        matters = self.differs or abs(self.gain) >= self.metric.margin
        return self.names[shares.argmax()] if matters and shares.max() > 0.5 else None

    @property
    def p(self) -> float | None:
        """The two-sided p-value, before Holm's correction."""
        return self.evidence.p

    @cached_property
    def _interval(self) -> tuple[float, float] | tuple[None, None]:
        if self._is_baseline:
            return 0.0, 0.0
        if self.datasets >= MIN_GAINS:
            return sign_flip_interval(self.gains)
        if (estimate := self.evidence.estimate) is None:
            return None, None
        half_width = estimate.half_width(0.95)
        return estimate.mean - half_width, estimate.mean + half_width

    @property
    def ci_low(self) -> float | None:
        """The lower end of the gain's 95% interval."""
        return self._interval[0]

    @property
    def ci_high(self) -> float | None:
        """The upper end of the gain's 95% interval."""
        return self._interval[1]

    @property
    def wins(self) -> int:
        """The datasets on which the rule is ahead."""
        return int((self.gains > 0).sum())

    @property
    def ties(self) -> int:
        """The datasets on which the two differ by less than 1e-9."""
        return int((self.gains == 0).sum())

    @property
    def losses(self) -> int:
        """The datasets on which the baseline is ahead."""
        return int((self.gains < 0).sum())

    @property
    def inside_margin(self) -> bool:
        """Whether the 95% interval lies inside the margin."""
        return self._stops_short(1) and self._stops_short(-1)

    @cached_property
    def verdict(self) -> Verdict:
        """`better`, `worse`, `equivalent`, `no gain` or `undecided`."""
        if self._is_baseline:
            return "equivalent"
        if self._is_significant and self._interval_side == self.evidence.direction:
            return "better" if self._interval_side > 0 else "worse"
        if not self._rules_out(1):
            return "undecided"
        return "equivalent" if self._rules_out(-1) else "no gain"

    @property
    def reverse_verdict(self) -> Verdict:
        """The baseline's verdict against the rule."""
        if self.differs:
            return "worse" if self.verdict == "better" else "better"
        if self.verdict == "equivalent":
            return "equivalent"
        return "no gain" if self._rules_out(-1) else "undecided"

    @property
    def withheld(self) -> Withheld | None:
        """What withheld the verdict that the interval, or else the p-value, alone would give."""
        if self.verdict != "undecided" or self.p is None:
            return None
        if self._interval_side:
            if self.too_many_ties:
                return Withheld.FEW_DATASETS if self.too_few else Withheld.FEW_UNTIED
            if self.p < self.alpha and self._interval_side == self.evidence.direction:
                return Withheld.HOLM
            return Withheld.RANKS if self.dataset is None else Withheld.TEST
        if self._stops_short(1):
            if self.dataset is not None:
                return Withheld.FEW_ROWS
            return Withheld.RARE_GAINS if self.evidence.shows_equivalence else Withheld.FEW_DATASETS
        return Withheld.INTERVAL if self._is_significant else None

    @property
    def _is_baseline(self) -> bool:
        return self.same_as == self.baseline and self.evidence.identical

    @property
    def _is_significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < self.alpha

    @property
    def _interval_side(self) -> int:
        """1 if the interval lies above zero, -1 if below, and otherwise 0."""
        low, high = self._interval
        if low is None or high is None:
            return 0
        return (low > 0) - (high < 0)

    def _stops_short(self, side: int) -> bool:
        """Whether the interval excludes a gain (1), or a loss (-1), as large as the margin."""
        end = self.ci_high if side > 0 else self.ci_low
        return end is not None and (side * end < self.metric.margin or self.evidence.identical)

    def _rules_out(self, side: int) -> bool:
        """Whether the guard agrees, since an interval is blind to what the sample missed."""
        estimate = self.evidence.estimate
        if not (estimate and self.evidence.shows_equivalence and self._stops_short(side)):
            return False
        if self.dataset is None:
            return mean_is_under(side * self.gains, self.metric.margin)
        gain, margin = side * estimate.mean / self._row_worth, self.metric.margin / self._row_worth
        return share_is_under(gain, estimate.stderr / self._row_worth, self.rows, margin)

    @property
    def _row_worth(self) -> float:
        """The most that one row is taken to gain: 1, or 100 for scores in percent."""
        size = abs(self.baseline_score or 0.0)
        return 1.0 if size <= 2 else max(100.0, size)

    @property
    def outcome(self) -> str:
        """The verdict, or `not scored` or `not tested` in place of `undecided`."""
        if not self.datasets:
            return NOT_SCORED
        return NOT_TESTED if self.p is None and self.verdict == "undecided" else self.verdict

    @property
    def differs(self) -> bool:
        """Whether the verdict is `better` or `worse`."""
        return self.verdict in ("better", "worse")

    @property
    def small(self) -> bool:
        """Whether it is `better` or `worse`, with a mean difference smaller than the margin."""
        return self.differs and abs(self.gain or 0.0) < self.metric.margin

    @property
    def mean_disagrees(self) -> bool:
        """Whether the signed ranks are significant, and the mean gain's sign contradicts them."""
        return self._is_significant and (self.gain or 0.0) * self.evidence.direction <= 0

    @property
    def family(self) -> Family:
        """The size of its Holm family, with the number of datasets and alpha."""
        return Family(self.family_size, self.datasets, self.alpha)

    @property
    def fewest_possible(self) -> int:
        """The fewest datasets on which a rule that wins them all would be `better`."""
        return self.family.min_datasets

    @property
    def too_few(self) -> bool:
        """Whether it is undecided on fewer datasets than could show a difference at all."""
        return (
            self.evidence.test == WILCOXON and self.family.too_few and self.verdict == "undecided"
        )

    @property
    def too_many_ties(self) -> bool:
        """Whether so many datasets, or rows, are tied that the rest could show no difference."""
        differing = self.evidence.differing
        return differing is not None and differing < self.fewest_possible and not self.differs

    @property
    def detectable(self) -> float | None:
        """The smallest true gain that would be found four times in five, by the t approximation.

        None where an exact test would miss a gain of that size, as McNemar's does on few rows.
        """
        estimate = self.evidence.estimate
        if estimate is None or estimate.stderr == 0 or self.too_many_ties:
            return None
        if self.evidence.test == MCNEMAR:  # Its variance grows with the gain, so t is too hopeful.
            return None
        return detectable_gain(estimate, self.family)

    @cached_property
    def needed(self) -> int | None:
        """How many datasets like these would settle an undecided pair four times in five.

        Any verdict counts. None beyond 100,000.
        """
        estimate = self.evidence.estimate
        if self.verdict != "undecided" or estimate is None or self.evidence.test != WILCOXON:
            return None
        return datasets_needed(self.gains, self.metric.margin, self.family)

    @property
    def rows_needed(self) -> int | None:
        """Within one dataset, roughly how many test rows, or groups, would settle it likewise."""
        estimate = self.evidence.estimate
        if self.verdict != "undecided" or estimate is None or not self.rows:
            return None
        worth = self._row_worth
        shares = Estimate(estimate.mean / worth, estimate.stderr / worth, estimate.df)
        return rows_needed(shares, self.rows, self.metric.margin / worth, self.family)


@dataclass(frozen=True)
class BayesianTest:
    """One pair's posterior probabilities, at several margins."""

    pair: Pair
    by_margin: tuple[Posterior, ...]

    @property
    def at_margin(self) -> Posterior:
        """The probabilities at the metric's margin."""
        return next(b for b in self.by_margin if b.margin == self.pair.metric.margin)


def bayesian_test(pair: Pair) -> BayesianTest | None:
    """None where the pair's test has no Bayesian form."""
    margins = list(dict.fromkeys(pair.metric.margin * factor for factor in _MARGIN_FACTORS))
    if pair.evidence.test == WILCOXON:
        return BayesianTest(pair, bayesian_signed_rank(pair.gains, margins))
    if pair.evidence.test == CORRECTED_T and (estimate := pair.evidence.estimate):
        return BayesianTest(pair, tuple(correlated_t(estimate, margin) for margin in margins))
    return None


def holm_verdicts(
    tests: Sequence[PairedTest],
    alpha: float,
    focus: Sequence[str],
    same_as: Mapping[str, str],
    references: Sequence[str] = (),
) -> tuple[Pair, ...]:
    """Correct tests by Holm's procedure: those of rules as one family, and of references apart."""
    pairs: dict[int, Pair] = {}
    for is_reference in (False, True):
        family = [test for test in tests if (test.rule in references) == is_reference]
        in_focus = [rule for rule in focus if rule in references] if is_reference else focus
        corrected = _corrected(family, alpha, in_focus, same_as, is_reference)
        pairs |= zip(map(id, family), corrected, strict=True)
    return tuple(pairs[id(test)] for test in tests)


def _corrected(
    tests: Sequence[PairedTest],
    alpha: float,
    focus: Sequence[str],
    same_as: Mapping[str, str],
    reference: bool,
) -> Iterator[Pair]:
    """Rules in `focus` are corrected among themselves, and the others over all rules.

    The spellings of a rule share one test, and a spelling of the baseline counts as no test.
    """

    def rule_of(test: PairedTest) -> str:
        return same_as.get(test.rule, test.rule)

    def key(test: PairedTest) -> object:
        return rule_of(test), test.baseline, test.condition, test.evidence.p

    def adjusted(family: Sequence[PairedTest]) -> dict[object, float]:
        distinct = {
            key(test): p
            for test in family
            if (p := test.evidence.p) is not None and same_as.get(test.rule) != test.baseline
        }
        return dict(zip(distinct, holm(list(distinct.values())), strict=True))

    families = adjusted(tests), adjusted([test for test in tests if rule_of(test) in focus])
    not_rejected = [sum(p >= alpha for p in family.values()) for family in families]
    for test in tests:
        in_focus = rule_of(test) in focus
        p_holm = families[in_focus].get(key(test), test.evidence.p)
        yield Pair(
            **vars(test),
            alpha=alpha,
            p_holm=p_holm,
            family_size=max(1, not_rejected[in_focus] + (p_holm is None or p_holm < alpha)),
            exploratory=bool(focus) and not in_focus,
            same_as=same_as.get(test.rule),
            reference=reference,
        )
