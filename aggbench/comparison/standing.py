"""Where a user's rule stands among the stored scores, and the leaderboard of those alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import get_args

import numpy as np
import pandas as pd

from aggbench._base.arrays import Array
from aggbench.comparison.matrix import ScoreMatrix
from aggbench.comparison.paired_tests import PairedTest, over_suite
from aggbench.comparison.pairs import Pair, holm_verdicts
from aggbench.comparison.result import Comparison
from aggbench.comparison.stored_scores import (
    Family,
    StoredRule,
    StoredScores,
    development_suite,
    matrix_of_means,
    read_scores,
    stored_suites,
)
from aggbench.results.manifest import Manifest
from aggbench.stats.ranks import ZERO

TOLERANCE = 1e-6  # Within which two means are the same.
# Those that a rule may depend on, although the baseline does not; and the usual causes.
SAME_SETTINGS = ("seed", "folds", "repeats", "holdout", "ties", "validation", "transductive")
_OF_PAIRS = ("ci_low", "ci_high", "p", "p_holm")


@dataclass(frozen=True, eq=False)
class Place:
    """One row of a ranking."""

    rule: str
    stored: StoredRule | None  # None for the user's rule.
    score: float
    gains: Array  # Over the baseline, on each dataset of the board. NaN where it has no score.
    rank: int | None = None  # None unless it has a score on every dataset.
    # The user's rule against this one. For the user's own, and on a leaderboard, this one against
    # the baseline.
    pair: Pair | None = None

    @property
    def gain(self) -> float:
        return float(np.nanmean(self.gains))

    @property
    def datasets(self) -> int:
        return int(np.isfinite(self.gains).sum())


@dataclass(frozen=True, eq=False)
class Board:
    """The stored rules of one condition, best first, with one rule of the user's or none."""

    condition: str
    places: tuple[Place, ...]
    baseline_score: float
    default_score: float  # The stored baseline's, in the suite's first condition.

    @property
    def users(self) -> Place | None:
        """The place of the user's rule."""
        return next((place for place in self.places if not place.stored), None)

    @property
    def soft(self) -> Place | None:
        """The plain mean of probabilities, whose gain no soft rule is to be credited with."""
        return next((place for place in self.among("control") if place.rule == "soft"), None)

    @property
    def ranked(self) -> list[Place]:
        return [place for place in self.places if place.rank]

    @property
    def better(self) -> list[Place]:
        """The stored rules that are shown to be better than the user's."""
        return [p for p in self.places if p.stored and p.pair and p.pair.verdict == "worse"]

    def among(self, *families: Family) -> list[Place]:
        """The ranked stored rules of these families, best first. By default, all but references."""
        families = families or tuple(f for f in get_args(Family) if f != "reference")
        return [p for p in self.ranked if p.stored and p.stored.family in families]

    @property
    def correlations(self) -> dict[str, float]:
        """Of the user's gains with those of each ranked stored rule, the highest first."""
        varying = [p for p in self.ranked if p.datasets > 2 and p.gains.std() > ZERO]
        if not self.users or self.users not in varying:
            return {}
        values = {p.rule: np.corrcoef(self.users.gains, p.gains)[0, 1] for p in varying if p.stored}
        return {rule: float(values[rule]) for rule in sorted(values, key=lambda r: -values[r])}


@dataclass(frozen=True, eq=False)
class Standing:
    """A board for each condition and rule of the user's, or else why there is none."""

    comparison: Comparison
    stored: StoredScores
    boards: tuple[Board, ...] = ()
    mismatch: str = ""  # What the run does not share with the stored scores.

    @property
    def table(self) -> pd.DataFrame:
        """standing.csv, or the rows of a leaderboard."""
        rows = [
            {
                "metric": self.comparison.metric,
                "rule": place.rule,
                "stored": bool(place.stored),
                "score": place.score,
                "gain": place.gain,
                "rank": place.rank,
                "verdict": pair.verdict if pair else None,
                **{column: getattr(pair, column, None) for column in _OF_PAIRS},
                "datasets": place.datasets,
                **{k: getattr(place.stored, k, None) for k in ("family", "ours", "interpretation")},
                **({"under_test": board.users.rule} if board.users else {}),
                **({"condition": board.condition} if board.condition else {}),
            }
            for board in self.boards
            for place in board.places
            for pair in [place.pair if place.stored else None]
        ]
        return pd.DataFrame(rows).astype({"rank": "Int64"} if rows else {})


def leaderboard(suite: str | None, metric: str | None = None) -> Standing:
    """The stored rules alone, each with its verdict against the baseline."""
    stored = read_scores(suite or development_suite())
    comparison = stored.comparison(metric)
    matrices, boards = comparison.matrices_of(comparison.metric), []
    column = comparison.rules.index(comparison.baseline)
    for label, matrix in zip(comparison.conditions, matrices, strict=True):
        pairs = {pair.rule: pair for pair in comparison.under(label).headline}
        baseline, default = matrix.means[:, column], matrices[0].means[:, column]
        board = _board(label, matrix, stored.rules, baseline, default)
        places = tuple(replace(place, pair=pairs.get(place.rule)) for place in board.places)
        boards.append(replace(board, places=places))
    return Standing(comparison, stored, tuple(boards))


@lru_cache(maxsize=1)  # The terminal, the report and standing.csv all ask.
def standing_of(comparison: Comparison) -> Standing | None:
    """In the headline metric. None unless a rule of the user's ran on a suite that is stored."""
    if not comparison.run or not comparison.suite_wide or comparison.whole:
        return None
    manifest = comparison.run.manifest
    users = {r.name for r in manifest.rules if r.built_in is False and r.role != "reference"}
    if not users or manifest.suite.name not in stored_suites():
        return None
    stored = read_scores(manifest.suite.name)
    if mismatch := next(mismatches(comparison, manifest, stored), ""):
        return Standing(comparison, stored, mismatch=mismatch)
    labels = zip(comparison.conditions, map(stored.label_of, manifest.conditions), strict=True)
    conditions = [(comparison.under(label), str(stored_label)) for label, stored_label in labels]
    families = [[c] for c in conditions] if comparison.per_condition else [conditions]
    rules = [rule for rule in comparison.distinct_rules if rule in users]
    boards = (board for family in families for board in _boards(family, rules, stored))
    return Standing(comparison, stored, tuple(boards))


def mismatches(comparison: Comparison, manifest: Manifest, stored: StoredScores) -> Iterator[str]:
    """Why the stored scores may not be those of this run's pools. Take the first alone."""
    for key in SAME_SETTINGS:
        if manifest.settings[key] != stored.settings[key]:
            yield f"{key} is {manifest.settings[key]} and not {stored.settings[key]}"
    if None in (labels := [stored.label_of(condition) for condition in manifest.conditions]):
        yield "its pool, its number of trees or a perturbation differs"
    for dataset in sorted({*comparison.datasets} - {*stored.datasets}):
        yield f"{dataset} is not a stored dataset"
    if comparison.metric not in stored.metrics:
        yield f"{comparison.metric} is not a stored metric"
    built_in = [r.name for r in manifest.rules if r.built_in is not False and r.role == "rule"]
    candidates = (stored.settings["baseline"], *built_in)
    if not (shared := [rule for rule in candidates if rule in built_in and rule in stored.rules]):
        yield f"it lacks the built-in {candidates[0]}, by which its pools are checked"
    for scores, label in zip(comparison.condition_scores, labels, strict=True):
        for metric in (metric for metric in scores.matrices if metric in stored.metrics):
            both = scores.matrices[metric], stored.matrix(metric, str(label), comparison.datasets)
            ours, theirs = (matrix.means[:, matrix.rules.index(shared[0])] for matrix in both)
            for at in np.flatnonzero(~np.isclose(ours, theirs, 0, TOLERANCE, equal_nan=True)):
                yield (
                    f"{shared[0]} has another {metric} on {comparison.datasets[at]}, so the data, "
                    "a setting or a library differs"
                )


def _boards(
    conditions: Sequence[tuple[Comparison, str]], rules: Sequence[str], stored: StoredScores
) -> Iterator[Board]:
    """Of one Holm family. Each condition comes with the label under which it is stored."""
    boards: list[Board] = []
    tests: dict[Place, PairedTest] = {}
    for part, label in conditions:
        run, metric = part.matrix, part.matrix.metric
        known = replace(stored.matrix(metric.name, label, run.datasets), metric=metric)
        first = stored.matrix(metric.name, next(iter(stored.conditions)), run.datasets)
        default = first.means[:, first.rules.index(stored.settings["baseline"])]
        # The user's rule has the empty label here, since it may have taken a built-in's name.
        means = pd.DataFrame(known.means, run.datasets, known.rules)
        for rule in rules:
            ours, baseline = (run.means[:, run.rules.index(r)] for r in (rule, part.baseline))
            if np.isnan(ours + baseline).all():
                continue
            matrix = matrix_of_means(metric, means.assign(**{"": ours}))
            baseline = np.where(np.isnan(ours), np.nan, baseline)
            board = _board(part.conditions[0] or label, matrix, stored.rules, baseline, default)
            verdict = next((pair for pair in part.headline if pair.rule == rule), None)
            places = [p if p.stored else replace(p, rule=rule, pair=verdict) for p in board.places]
            boards.append(replace(board, places=tuple(places)))
            for place in (place for place in places if place.stored):
                test = over_suite(matrix, "", place.rule)
                tests[place] = replace(test, rule=rule, condition=part.condition)
    alpha = conditions[0][0].alpha
    pairs = dict(zip(tests, holm_verdicts([*tests.values()], alpha, (), {}), strict=True))
    for board in boards:
        tested = (replace(place, pair=pairs.get(place, place.pair)) for place in board.places)
        yield replace(board, places=tuple(tested))


def _board(
    condition: str,
    matrix: ScoreMatrix,
    stored: Mapping[str, StoredRule],
    baseline: Array,
    default: Array,
) -> Board:
    """Rank the rules by their mean, over the datasets on which `baseline` has a score."""
    used = ~np.isnan(baseline)
    places = [
        Place(rule, stored.get(rule), float(np.nanmean(x)), matrix.metric.gains(x, baseline[used]))
        for rule, x in zip(matrix.rules, matrix.means[used].T, strict=True)
        if not np.isnan(x).all()
    ]
    complete = {place: place.gain for place in places if place.datasets == used.sum()}
    for at, place in enumerate(places):
        if place in complete:
            ahead = sum(gain > complete[place] + ZERO for gain in complete.values())
            places[at] = replace(place, rank=1 + ahead)
    places.sort(key=lambda place: (place.rank or len(complete) + 1, -round(place.gain, 9)))
    levels = (float(np.nanmean(scores[used])) for scores in (baseline, default))
    return Board(condition, tuple(places), *levels)
