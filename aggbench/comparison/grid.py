"""Scores as arrays: for each metric, a row per split and a column per rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aggbench.arrays import Array
from aggbench.comparison.signrank import ZERO
from aggbench.errors import InputError

MOST_DATASETS = 10_000
MOST_RULES = 200
_MOST_CELLS = 50_000_000
_LAST_BITS = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Measure:
    """What the statistics need to know of a metric."""

    name: str
    higher_is_better: bool
    margin: float

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def gains(self, ours: Array, theirs: Array) -> Array:
        """Differences that are positive where `ours` is better, and zero where negligible."""
        gains = self.sign * (ours - theirs)
        return np.where(np.abs(gains) < np.maximum(ZERO, _LAST_BITS * np.abs(ours)), 0.0, gains)


@dataclass(frozen=True, eq=False)
class Grid:
    """One metric's scores. NaN marks a missing cell here, and goes no further than a mask."""

    measure: Measure
    datasets: tuple[str, ...]
    rules: tuple[str, ...]
    cells: Array  # (S, R), the splits of one dataset next to each other
    owner: Array  # (S) Each split's dataset.
    overlaps: Array  # (D) n_test / n_train, NaN where unknown.

    @cached_property
    def split_counts(self) -> Array:  # (D)
        return np.bincount(self.owner, minlength=len(self.datasets))

    @cached_property
    def means(self) -> Array:
        """(D, R) The mean over splits, where the rule has every split that any rule has."""
        sums = np.zeros((len(self.datasets), len(self.rules)))
        np.add.at(sums, self.owner, self.cells)
        counts = self.split_counts[:, None]
        return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)

    @cached_property
    def complete(self) -> Array:  # (D, R)
        return ~np.isnan(self.means)

    def splits_of(self, dataset: int) -> Array:
        """(splits, R) The cells of one dataset."""
        return self.cells[slice(*self.owner.searchsorted([dataset, dataset + 1]))]


def grids_of(
    scores: pd.DataFrame, measures: list[Measure], datasets: list[str], rules: list[str]
) -> dict[str, Grid]:
    """From a long table with the columns of scores.parquet; `n_train` and `n_test` may lack."""
    for kind, names, most in (("datasets", datasets, MOST_DATASETS), ("rules", rules, MOST_RULES)):
        if len(names) > most:
            raise InputError(f"a comparison takes at most {most:,} {kind}, not {len(names):,}.")
    dataset = _positions(scores["dataset"], datasets)
    rule = _positions(scores["rule"], rules)
    metric = _positions(scores["metric"], [measure.name for measure in measures])
    repeat, fold = (pd.factorize(scores[name], sort=True)[0] for name in ("repeat", "fold"))
    key = (dataset * (repeat.max(initial=0) + 1) + repeat) * (fold.max(initial=0) + 1) + fold
    _, first, split = np.unique(key, return_index=True, return_inverse=True)
    owner = dataset[first]
    shape = (len(measures), len(first), len(rules))
    if np.prod(shape, dtype=float) > _MOST_CELLS:
        raise InputError(f"metrics × splits × rules may be at most {_MOST_CELLS:,}, not {shape}.")
    cells = np.full(shape, np.nan)
    cells[metric, split, rule] = scores["value"].to_numpy(dtype=float)

    overlaps = np.full(len(datasets), np.nan)
    if {"n_train", "n_test"} <= set(scores.columns):
        train, test = (
            np.bincount(owner, scores[name].to_numpy(dtype=float)[first], len(datasets))
            for name in ("n_train", "n_test")
        )
        np.divide(test, train, out=overlaps, where=train > 0)
    grids = {}
    for measure, plane in zip(measures, cells, strict=True):
        used = ~np.isnan(plane).all(axis=1)
        grids[measure.name] = Grid(
            measure, tuple(datasets), tuple(rules), plane[used], owner[used], overlaps
        )
    return grids


def _positions(column: pd.Series, names: list[str]) -> Array:
    codes, found = pd.factorize(column)
    place = {name: position for position, name in enumerate(names)}
    return np.array([place[name] for name in found], dtype=np.int64)[codes]
