"""How often the verdicts are wrong, and how often they are reached, in seeded simulations.

python benchmarks/error_rates.py [--differences] [--no-gain] [--rows] [--groups] [--conditions]
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from aggbench._base.arrays import Array
from aggbench.comparison import Comparison
from aggbench.comparison.conditions import ConditionScores
from aggbench.comparison.matrix import MetricSpec, ScoreMatrix
from aggbench.comparison.paired_tests import PairedTest
from aggbench.comparison.pairs import holm_verdicts
from aggbench.stats.evidence import Evidence, corrected_t, delong, mcnemar, wilcoxon

SIMULATIONS, MORE_SIMULATIONS = 2000, 10_000
POINT, MARGIN, ALPHA = 0.01, 0.002, 0.05
ACCURACY = MetricSpec("accuracy", True, MARGIN)
RULES, CONDITIONS = 6, 4
ROWS, REPEATS, FOLDS = 500, 5, 5  # Of the single dataset with conditions.
DIFFERS, UNDER_MARGIN = ("better", "worse"), ("equivalent", "no gain")
Gains = Callable[[np.random.Generator], Array]


def percent(hits: Array | np.bool_) -> str:
    """A rate, with its Monte Carlo standard error."""
    rate = np.mean(hits)
    return f"{rate:.1%} ±{100 * np.sqrt(rate * (1 - rate) / np.size(hits)):.1f}"


def show(title: str, rows: dict[str, dict[Any, str]]) -> None:
    print(f"{title}\n\n{pd.DataFrame(rows).T.to_markdown()}\n", flush=True)


def verdicts(suites: Array) -> Array:
    """What `aggbench.compare` says of (suites, rules, datasets) gains, less reading a table."""
    families = (
        [PairedTest(ACCURACY, str(r), "0", gains, wilcoxon(gains)) for r, gains in enumerate(suite)]
        for suite in suites
    )
    pairs = (holm_verdicts(family, ALPHA, (), {}) for family in families)
    return np.array([[pair.verdict for pair in family] for family in pairs])


def no_difference(shape: tuple[int, int, int], zeros: float = 0.0) -> Array:
    """A rule fixes as many rows as it breaks, on average; a share of `zeros` changes nothing."""
    rng = np.random.default_rng(0)
    rows = rng.choice([150, 300, 1000, 5000], size=(shape[0], 1, shape[2]))
    fixed, broken = rng.poisson(0.003 * rows, size=(2, *shape))
    return (fixed - broken) / rows * (rng.random(shape) >= zeros)


def rare_gains(shape: tuple[int, ...], one_in: int, sd: float, mean: float, others: float) -> Array:
    """Most datasets gain `others`, and one in so many gains enough to make the true `mean`."""
    rng = np.random.default_rng(shape[-1])
    rare = rng.random(shape) < 1 / one_in
    return others + one_in * (mean - others) * rare + rng.normal(0, sd * POINT, shape)


def normal_gains(shape: tuple[int, ...], mean: float, sd: float, outliers: float = 0.0) -> Array:
    """In points. A share of `outliers` gains or loses another 1 to 2."""
    rng = np.random.default_rng(0)
    jumps = rng.choice([-1, 1], shape) * rng.uniform(1, 2, shape) * (rng.random(shape) < outliers)
    return POINT * (rng.normal(mean, sd, shape) + jumps)


def differences() -> None:
    cases: dict[str, Callable[[int], Array]] = {
        "False: 1 rule": lambda n: no_difference((SIMULATIONS, 1, n)),
        "False: 6 rules, half zeros": lambda n: no_difference((SIMULATIONS, RULES, n), 0.5),
        "False: mean 0, one in 10 gains 1.8 and the rest lose 0.2, SD 0.3": lambda n: rare_gains(
            (SIMULATIONS, 1, n), 10, 0.3, 0, -MARGIN
        ),
        "Power: gain 0.2, SD 0.25": lambda n: normal_gains((SIMULATIONS, 1, n), 0.2, 0.25),
        "Power: gain 0.2, SD 0.5": lambda n: normal_gains((SIMULATIONS, 1, n), 0.2, 0.5),
    }
    rates = {
        name: {n: percent(np.isin(verdicts(gains(n)), DIFFERS).any(axis=1)) for n in (10, 36, 100)}
        for name, gains in cases.items()
    }
    show("Any better or worse, by the number of datasets", rates)


def under_margin(suites: Array) -> Array:
    """For each row of gains, whether the verdict is `equivalent` or `no gain`.

    It is worked out only where the mean is a standard error under the margin. It needs about two.
    """
    hits = suites.mean(axis=1) + stats.sem(suites, axis=1) < MARGIN
    if hits.any():
        hits[hits] = np.isin(verdicts(suites[hits, None])[:, 0], UNDER_MARGIN)
    return hits


def exact_false_rate(datasets: int, one_in: int) -> float:
    """Without noise only the number of gains matters, so the rate is a sum and needs no sample."""
    counts = np.arange(datasets + 1)
    suites = one_in * MARGIN * (np.arange(datasets) < counts[:, None])
    return float(stats.binom.pmf(counts, datasets, 1 / one_in) @ under_margin(suites))


def no_gain() -> None:
    # At 29, 46 and 61 datasets the binomial test lets one more gain pass, and so errs most.
    sizes = (29, 36, 46, 61, 100)
    rates: dict[str, dict[Any, str]] = {}
    for one_in in (5, 10, 20):
        exact = {n: exact_false_rate(n, one_in) for n in range(29, 101)}
        rates[f"one in {one_in}, exact"] = {n: f"{exact[n]:.2%}" for n in sizes}
        rates[f"one in {one_in}, exact"]["worst, 29 to 100"] = f"{max(exact.values()):.2%}"
    for sd, others in ((0.1, 0), (0.5, 0), (0.3, -0.1)):
        rates[f"one in 10, the rest gain {others}, SD {sd}"] = {
            n: percent(
                under_margin(rare_gains((MORE_SIMULATIONS, n), 10, sd, MARGIN, others * POINT))
            )
            for n in sizes
        }
    show("False equivalent or no gain, where the true mean gain is the margin", rates)

    power = {
        f"SD {sd}, outliers {outliers:.0%}": {
            n: percent(verdicts(normal_gains((500, 1, n), 0, sd, outliers))[:, 0] != "undecided")
            for n in (36, 100)
        }
        for sd, outliers in ((0.3, 0), (0.3, 0.05), (0.5, 0.05), (1.0, 0))
    }
    show("Any verdict, where there is no true gain", power)


def false_on_rows(rows: int, broken: float, folds: bool, runs: int = SIMULATIONS) -> Array:
    """One dataset, on which a rule breaks a share of the rows and fixes the margin's share more.

    With `folds` it is tested by 2 repeats of cross-validation, and otherwise as one test set.
    """
    rng, hits = np.random.default_rng(0), []
    for counts in rng.multinomial(rows, [broken, 1 - 2 * broken - MARGIN, broken + MARGIN], runs):
        by_row = np.repeat([-1.0, 0.0, 1.0], counts)
        if folds:
            by_fold = rng.permuted(np.tile(by_row, (2, 1)), axis=1).reshape(2 * FOLDS, -1)
            evidence = corrected_t(by_fold.mean(axis=1), 1 / (FOLDS - 1))
        else:
            evidence = mcnemar(by_row)
        hits.append(_verdict_within(evidence, rows) in UNDER_MARGIN)
    return np.array(hits)


def _verdict_within(evidence: Evidence, rows: int) -> str:
    test = PairedTest(ACCURACY, "1", "0", np.array([evidence.gain]), evidence, (), "d", rows=rows)
    return holm_verdicts([test], ALPHA, (), {})[0].verdict


def within_one_dataset() -> None:
    rates = {
        f"{'2 x 5 folds' if folds else 'one split'}, {broken:.2%} broken": {
            rows: percent(false_on_rows(rows, broken, folds))
            for rows in (1500, 2000, 2400, 3200, 5000)
        }
        for folds, broken in product((True, False), (0, 0.0005, 0.003))
    }
    show("False equivalent or no gain within one dataset, by its rows", rates)


def false_on_groups(groups: int, uneven: bool, runs: int = SIMULATIONS) -> dict[str, Array]:
    """Two equally good rules on one split. A group's rows share a label and most of a score."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(runs):
        sizes = rng.lognormal(2, 1, groups).astype(int) + 1 if uneven else np.full(groups, 10)
        group = np.repeat(np.arange(groups), sizes)
        y = group % 2 == 1
        ours, theirs = y + rng.normal(size=(2, groups))[:, group] + rng.normal(0, 0.3, (2, len(y)))
        gains = ((ours > 0.5) == y).astype(float) - ((theirs > 0.5) == y)
        tests = [mcnemar(gains, group), delong(y, ours, theirs, group)]
        tests += [mcnemar(gains), delong(y, ours, theirs)]
        p_values.append([(test and test.p) or 1.0 for test in tests])
    names = "McNemar", "DeLong", "McNemar, counting rows", "DeLong, counting rows"
    return dict(zip(names, np.transpose(p_values) < ALPHA, strict=True))


def with_groups() -> None:
    rates = {
        f"{groups} groups of {'uneven sizes' if uneven else '10 rows'}": {
            test: percent(hits) for test, hits in false_on_groups(groups, uneven).items()
        }
        for groups, uneven in product((12, 30, 100), (False, True))
    }
    show("False p under alpha, on one split of grouped rows", rates)


def swept(gains: Array, one_dataset: bool) -> Comparison:
    """From (conditions, datasets, rules) gains along one sweep; or splits, for one dataset."""
    n = gains.shape[1]
    datasets = ("0",) if one_dataset else tuple(map(str, range(n)))
    rules = tuple(map(str, range(gains.shape[2] + 1)))
    index = np.zeros(n, dtype=int) if one_dataset else np.arange(n)
    ratios, names = np.full(len(datasets), 1 / (FOLDS - 1)), np.c_[np.zeros(n), np.arange(n)]
    conditions = []
    for value, by_rule in enumerate(gains):
        cells = 0.8 - 0.05 * value + np.c_[np.zeros(n), by_rule]
        matrix = ScoreMatrix(ACCURACY, datasets, rules, cells, index, ratios, names)
        conditions.append(ConditionScores(f"x={value}", {"x": value}, {"accuracy": matrix}))
    return Comparison(tuple(conditions), "0", "accuracy", 0.05)


def suite_gains(rng: np.random.Generator, datasets: int, shared: float, gain: float) -> Array:
    """Rules fix and break rows, a share of them the same ones in all conditions.

    Later conditions are noisier. A true gain varies over datasets, and not over conditions.
    """
    rows = rng.choice([150, 300, 1000, 5000], size=(datasets, 1))
    rates = 0.01 * rows * (1 - shared) * np.arange(1, CONDITIONS + 1)[:, None, None]
    fixed, broken = rng.poisson(rates, size=(2, CONDITIONS, datasets, RULES)) + rng.poisson(
        0.025 * rows * shared, size=(2, 1, datasets, RULES)
    )
    return (fixed - broken) / rows + gain * POINT * rng.normal(1, 0.5, (datasets, RULES))


def split_gains(rng: np.random.Generator, shared: float, gain: float) -> Array:
    """A row is fixed or broken whenever it is tested, so repeats of the folds add nothing new."""
    chances = [0.03, 0.94 - gain * POINT, 0.03 + gain * POINT]
    common, *own = rng.choice([-1, 0, 1], size=(1 + CONDITIONS, ROWS, RULES), p=chances)
    by_row = np.where(rng.random((ROWS, 1)) < shared, common, own)
    tested = np.array([rng.permutation(ROWS) for _ in range(REPEATS)]).reshape(REPEATS * FOLDS, -1)
    return by_row[:, tested].mean(axis=2)


def false_findings(gains: Gains, one_dataset: bool, runs: int) -> Array:
    """(2, runs) Whether any trend rises or falls, and whether any rule is better or worse."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(runs):
        comparison = swept(gains(rng), one_dataset)
        families = [trend.pair for trend in comparison.trend_tests], comparison.headline
        hits.append([any(pair.differs for pair in family) for family in families])
    return np.transpose(hits)


def with_conditions() -> None:
    designs: dict[str, Callable[..., Array]] = {
        "36 datasets": partial(suite_gains, datasets=36),
        "one dataset": split_gains,
    }
    rates = {}
    for design, gains in designs.items():
        trend, verdict = false_findings(
            partial(gains, shared=0.5, gain=0), design == "one dataset", SIMULATIONS // 2
        )
        rates[design] = {"trend": percent(trend), "verdict": percent(verdict)}
    show(f"Any false finding, with {RULES} rules in {CONDITIONS} conditions", rates)


if __name__ == "__main__":
    parts = {
        "--differences": differences,
        "--no-gain": no_gain,
        "--rows": within_one_dataset,
        "--groups": with_groups,
        "--conditions": with_conditions,
    }
    for flag in sys.argv[1:] or parts:
        parts[flag]()
