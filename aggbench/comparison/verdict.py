"""From the evidence on a family of pairs to their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from aggbench.arrays import Array
from aggbench.comparison.evidence import FEWEST_FOR_EQUIVALENCE, WILCOXON, Evidence
from aggbench.comparison.grid import Measure
from aggbench.comparison.signrank import holm, signed_ranks

Verdict = Literal["better", "worse", "equivalent", "undecided"]
NOT_SCORED = "not scored"
POWER = 0.8
MOST_NEEDED = 100_000
_SIZES = np.unique(np.r_[2:300, np.geomspace(300, MOST_NEEDED, 150).round(-1)]).astype(int)


@dataclass(frozen=True, eq=False)
class Contest:
    """Two rules on one metric, over the suite or within `dataset`."""

    measure: Measure
    rule: str
    baseline: str
    gains: Array  # One for each dataset on which both are complete.
    evidence: Evidence
    left_out: tuple[str, ...] = ()
    dataset: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair(Contest):
    """A contest with its verdict. Every sentence, table and figure reads its numbers here."""

    alpha: float
    p_holm: float | None
    rivals: int  # The tests of its family that Holm's procedure did not reject, and itself.
    exploratory: bool

    @property
    def datasets(self) -> int:
        return len(self.gains)

    @property
    def gain(self) -> float | None:
        return self.evidence.gain

    @property
    def p(self) -> float | None:
        return self.evidence.p

    @property
    def ci_low(self) -> float | None:
        estimate = self.evidence.estimate
        return None if estimate is None else estimate.mean - estimate.reach(0.95)

    @property
    def ci_high(self) -> float | None:
        estimate = self.evidence.estimate
        return None if estimate is None else estimate.mean + estimate.reach(0.95)

    @property
    def wins(self) -> int:
        return int((self.gains > 0).sum())

    @property
    def ties(self) -> int:
        return int((self.gains == 0).sum())

    @property
    def losses(self) -> int:
        return int((self.gains < 0).sum())

    @property
    def inside_margin(self) -> bool:
        """Whether the 90% interval lies inside the margin."""
        estimate = self.evidence.estimate
        if estimate is None:
            return False
        return abs(estimate.mean) + estimate.reach(0.90) < self.measure.margin

    @cached_property
    def verdict(self) -> Verdict:
        if self.p_holm is not None and self.p_holm < self.alpha:
            return "better" if self.evidence.direction > 0 else "worse"
        if self.evidence.identical or (self.evidence.shows_equivalence and self.inside_margin):
            return "equivalent"
        return "undecided"

    @property
    def outcome(self) -> str:
        """The verdict as a reader sees it: a rule that failed was never tested."""
        return self.verdict if self.datasets else NOT_SCORED

    @property
    def differs(self) -> bool:
        return self.verdict in ("better", "worse")

    @property
    def mean_disagrees(self) -> bool:
        """Whether the mean gain does not point the way of the signed ranks that decided."""
        return self.differs and (self.gain or 0.0) * self.evidence.direction <= 0

    @property
    def fewest_possible(self) -> int:
        """The fewest datasets on which a rule that wins them all would be `better`."""
        return math.floor(math.log2(2 * self.rivals / self.alpha)) + 1

    @property
    def too_few(self) -> bool:
        possible = self.evidence.test != WILCOXON or self.datasets >= self.fewest_possible
        return not possible and self.verdict == "undecided"

    def _errors_to_detect(self, freedom: Array | float) -> Array:
        return stdtrit(freedom, 1 - self.alpha / self.rivals / 2) + stdtrit(freedom, POWER)

    @property
    def detectable(self) -> float | None:
        """The smallest true gain that would be found four times in five, by the t approximation."""
        estimate = self.evidence.estimate
        if estimate is None or estimate.error == 0 or self.too_few:
            return None
        return float(self._errors_to_detect(estimate.freedom)) * estimate.error

    @cached_property
    def needed(self) -> int | None:
        """How many datasets like these would settle an undecided pair four times in five.

        Either way counts: a difference, or equivalence. None beyond `MOST_NEEDED`.
        """
        estimate = self.evidence.estimate
        if self.verdict != "undecided" or estimate is None or self.evidence.test != WILCOXON:
            return None
        n = _SIZES[self.datasets < _SIZES]
        error, gain = estimate.error * np.sqrt(self.datasets / n), abs(estimate.mean)
        # The ranks decide on a difference. The mean would mislead where one dataset stands out.
        ranks = signed_ranks(self.gains).astype(float)
        z = abs(ranks.sum()) / np.sqrt(ranks @ ranks) * np.sqrt(n / self.datasets)
        differs = (self._errors_to_detect(n - 1) <= z) & (n >= self.fewest_possible)
        room = self.measure.margin - gain
        # Near zero, the interval can leave the margin at either end.
        power = POWER if gain > room else (1 + POWER) / 2
        fits = (stdtrit(n - 1, 0.95) + stdtrit(n - 1, power)) * error < room
        settled = n[differs | (fits & (n >= FEWEST_FOR_EQUIVALENCE))]
        return int(settled[0]) if len(settled) else None


def judge(contests: Sequence[Contest], alpha: float, focus: Sequence[str] = ()) -> tuple[Pair, ...]:
    """Correct a family of tests by Holm's procedure.

    Rules in `focus` are a family of their own. The others are exploratory, and pay for all tests.
    """
    everyone = _adjusted(contests)
    focused = _adjusted([contest for contest in contests if contest.rule in focus])
    standing = [sum(p >= alpha for p in family.values()) for family in (everyone, focused)]
    pairs = []
    for contest in contests:
        in_focus = contest.rule in focus
        p_holm = (focused if in_focus else everyone).get(contest)
        pairs.append(
            Pair(
                **vars(contest),
                alpha=alpha,
                p_holm=p_holm,
                rivals=standing[in_focus] + (p_holm is None or p_holm < alpha),
                exploratory=bool(focus) and not in_focus,
            )
        )
    return tuple(pairs)


def _adjusted(contests: Sequence[Contest]) -> dict[Contest, float]:
    tested = {contest: p for contest in contests if (p := contest.evidence.p) is not None}
    return dict(zip(tested, holm(list(tested.values())), strict=True))
