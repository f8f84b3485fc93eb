"""Assigning rows, or whole groups of them, to folds.

Where a function names a splitter of scikit-learn, it gives that splitter's folds. To import
scikit-learn takes longer than to read and split a folder of files.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import RandomState

from aggbench._base.arrays import Array, blocks

_CANDIDATES = 200  # shuffles tried by `_best_shuffle`


def sides_of(fold: Array, folds: int) -> list[tuple[Array, Array]]:
    """The training and test rows of each fold, from each row's fold."""
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def shuffled_folds(n: int, y: Array | None, folds: int, random: RandomState) -> Array:
    """(n) Each row's fold, as in a shuffled `StratifiedKFold`, or without `y` `KFold`."""
    fold, dealt = np.empty(n, np.intp), np.arange(n) % folds
    if y is None:
        fold[random.permutation(n)] = np.sort(dealt)
        return fold
    for first_row in np.sort(np.unique(y, return_index=True)[1]):
        rows = np.flatnonzero(y == y[first_row])
        fold[rows], dealt = random.permutation(np.sort(dealt[: len(rows)])), dealt[len(rows) :]
    return fold


def dealt_folds(y: Array, groups: Array, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Folds for many small groups, for which `StratifiedGroupKFold` is too slow.

    The groups are shuffled, sorted by their first row's class and by size, and dealt out in turn.
    """
    _, first, group, size = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((RandomState(seed).permutation(len(size)), size, y[first]))
    return sides_of((np.argsort(order) % folds)[group], folds)


def grouped_folds(
    y: Array | None, groups: Array, folds: int, seeds: Sequence[int]
) -> Iterator[Array]:
    """(n) Each row's fold, by seed: a shuffled `StratifiedGroupKFold`, or without `y` `GroupKFold`.

    The former shuffles only to break ties, and groups of uneven size have few. Where it would
    repeat a test set, the best of many `GroupKFold`s takes its place.
    """
    names, group = np.unique(groups, return_inverse=True)
    if len(names) < folds:
        raise ValueError(f"it has {len(names)} groups for {folds} folds; lower --folds")
    used: set[bytes] = set()
    for seed in seeds:
        if y is None:
            fold = shuffled_folds(len(names), None, folds, RandomState(seed))
        else:
            fold = _stratified_groups(y, group, folds, seed)
            if used.intersection(_test_sets(fold, folds)):
                fold = _best_shuffle(y, group, folds, seed, used)
            used.update(_test_sets(fold, folds))
        yield fold[group]


def _test_sets(fold: Array, folds: int) -> list[bytes]:
    return [np.flatnonzero(fold == k).tobytes() for k in range(folds)]


def _stratified_groups(y: Array, group: Array, folds: int, seed: int) -> Array:
    """(G) Each group's fold. The most lopsided groups choose first, and each evens the classes."""
    _, y, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    counts = np.zeros((group.max() + 1, len(class_sizes)))
    np.add.at(counts, (group, y), 1)
    shuffled = RandomState(seed).permutation(len(counts))
    fold, held = np.empty(len(counts), np.intp), np.zeros((folds, len(class_sizes)))
    every = np.arange(folds)
    for next_group in shuffled[np.argsort(-counts[shuffled].std(axis=1), kind="stable")]:
        unevenness: list[float] = []  # were the group to join each fold
        for some in blocks(folds, held.size):
            trials = held + (every[some, None] == every)[..., None] * counts[next_group]
            unevenness += (trials / class_sizes).std(axis=1).mean(axis=1).tolist()
        fold[next_group] = chosen = _evenest(unevenness, held.sum(axis=1).tolist())
        held[chosen] += counts[next_group]
    return fold


def _evenest(unevenness: list[float], sizes: list[float]) -> int:
    """A later fold wins by a lower value, or by fewer rows if `np.isclose` calls it a tie."""
    best = 0
    for k, value in enumerate(unevenness):
        excess = value - unevenness[best]
        if excess < 0 or (excess <= 1e-8 + 1e-5 * unevenness[best] and sizes[k] < sizes[best]):
            best = k
    return best


def _best_shuffle(y: Array, group: Array, folds: int, seed: int, used: set[bytes]) -> Array:
    """(G) The `GroupKFold` that repeats the fewest `used` test sets, and then stratifies best."""
    shares = np.zeros((group.max() + 1, y.max() + 1))  # (G, K) a group's share of each class
    np.add.at(shares, (group, y), 1 / np.bincount(y)[y])

    def penalty(fold: Array) -> tuple[int, float]:
        gaps = (shares[fold == k].sum(axis=0) - 1 / folds for k in range(folds))
        imbalance = sum((gap**2).sum() for gap in gaps)
        return sum(test in used for test in _test_sets(fold, folds)), round(imbalance, 12)

    seeds = (number % 2**32 for number in range(seed * _CANDIDATES, (seed + 1) * _CANDIDATES))
    shuffles = (shuffled_folds(len(shares), None, folds, RandomState(each)) for each in seeds)
    return min(shuffles, key=penalty)
