"""The rows, features and seed that scikit-learn would give each tree."""

import warnings
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

import aggbench

from .._ensemble import Ensemble
from .bootstrap import bootstrap
from .splitter import MAX_DRAW, Array


class Samples(NamedTuple):
    """For B trees."""

    counts: Array  # (B, n) how often each row was drawn
    weights: Array  # (B, n)
    features: Array  # (B, features)
    seeds: Array  # (B) of the splitter's generator


def tree_seeds(ensemble: Ensemble) -> Array:
    return RandomState(ensemble.random_state).randint(MAX_DRAW, size=ensemble.n_trees)


def has_whole_weights(ensemble: Ensemble) -> bool:
    """With a bootstrap, `balanced` changes the rows' chances of a draw and not their weights."""
    return ensemble.class_weight is None or (
        ensemble.class_weight == "balanced" and ensemble.bootstrap
    )


def absolute_size(size: float, total: float) -> int:
    """An integer `size` is a count, and a float is a share of `total`."""
    return int(size) if isinstance(size, Integral) else max(1, int(size * total))


class Sampler:
    def __init__(self, ensemble: Ensemble, y: Array, n_features: int) -> None:
        self._ensemble, self._y, self._features = ensemble, y, np.arange(n_features)
        self._balanced = _balanced(y, np.ones(len(y))) if ensemble.class_weight else np.ones(len(y))
        self.n_rows = self._rows_per_tree()
        self.n_features = self._features_per_tree()

    def samples(self, seeds: Array) -> Samples:
        ensemble, is_forest = self._ensemble, self._ensemble.kind != "bagging"
        if is_forest and ensemble.bootstrap and ensemble.class_weight != "balanced":
            counts, draws = bootstrap(seeds, len(self._y), self.n_rows)
            features = np.tile(self._features, (len(seeds), 1))
        else:
            random = RandomState(0)  # to reseed it is far quicker than to make another
            each = [self._sample(seed, random) for seed in seeds.tolist()]
            counts, features, draws = (np.array(part, np.int64) for part in zip(*each, strict=True))
        # A xorshift generator that started from 0 would stay there.
        return Samples(counts, self._weights(counts), features, np.maximum(draws, 1))

    def _sample(self, seed: int, random: RandomState) -> tuple[Array, Array, int]:
        """One tree's counts, its features and its splitter's seed."""
        if self._ensemble.kind != "bagging":
            return self._forest_counts(seed, random), self._features, _first_draw(seed, random)
        features, counts = self._bag(seed, random)
        return counts, features, _first_draw(_first_draw(seed, random), random)  # the tree's own

    def _forest_counts(self, seed: int, random: RandomState) -> Array:
        """Without a bootstrap, or with a balanced one."""
        n = len(self._y)
        if not self._ensemble.bootstrap:
            return np.ones(n, np.int64)
        random.seed(seed)
        rows = random.choice(n, self.n_rows, p=self._balanced / self._balanced.sum())
        return np.bincount(rows, minlength=n)

    def _bag(self, seed: int, random: RandomState) -> tuple[Array, Array]:
        ensemble, n, d = self._ensemble, len(self._y), len(self._features)
        random.seed(seed)
        features = _draw(random, self.n_features, d, ensemble.bootstrap_features)
        return features, np.bincount(_draw(random, self.n_rows, n, ensemble.bootstrap), minlength=n)

    def _weights(self, counts: Array) -> Array:
        if has_whole_weights(self._ensemble):
            return counts.astype(np.float64)
        return np.array([drawn * _balanced(self._y, drawn) for drawn in counts])

    def _rows_per_tree(self) -> int:
        ensemble, n = self._ensemble, len(self._y)
        size = ensemble.max_samples
        if size is None:
            return n
        if not ensemble.bootstrap and ensemble.kind != "bagging":
            raise aggbench.InputError("max_samples cannot be used with bootstrap=false")
        count = absolute_size(
            size, self._balanced.sum() if ensemble.class_weight == "balanced" else n
        )
        if not ensemble.bootstrap and count > n:
            raise aggbench.InputError(f"max_samples={size} needs a bootstrap: there are {n} rows")
        if not isinstance(size, Integral) and count < min(n, 10):
            warnings.warn(f"max_samples={size} leaves a tree fewer than 10 rows", stacklevel=1)
        return count

    def _features_per_tree(self) -> int:
        size, d = self._ensemble.max_features, len(self._features)
        if self._ensemble.kind != "bagging" or size is None or isinstance(size, str):
            return d
        if size > d:
            raise aggbench.InputError(f"max_features={size} is more than the {d} features")
        return absolute_size(size, d)


def _first_draw(seed: int, random: RandomState) -> int:
    random.seed(seed)
    return random.randint(MAX_DRAW)


def _balanced(y: Array, counts: Array) -> Array:
    """(n) The weights with which each class that was drawn weighs the same."""
    by_class = np.bincount(y, counts)
    return (by_class.sum() / (np.count_nonzero(by_class) * np.maximum(by_class, 1)))[y]


def _draw(random: RandomState, size: int, population: int, replace: bool) -> Array:
    if replace:
        return random.randint(0, population, size)
    if size == population:
        return np.arange(population)
    from sklearn.utils.random import sample_without_replacement

    return sample_without_replacement(population, size, random_state=random)
