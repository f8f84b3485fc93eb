"""Dividing rows with scikit-learn's splitters, so that a reader can reproduce each split."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from aggbench.arrays import Array
from aggbench.data.split import Split
from aggbench.splitting.coded import Coded
from aggbench.suite.settings import Settings


def splits_of(data: Coded, settings: Settings, own: Sequence[Split] | None) -> list[Split]:
    """A dataset's splits: its `own`, if given, or else those that the settings describe."""
    if own:
        return _first_repeats(own, settings.repeats)
    return list(_holdouts(data, settings) if settings.holdout else _folds(data, settings))


def _folds(data: Coded, settings: Settings) -> Iterator[Split]:
    from sklearn import model_selection as sk

    folds, repeats, seed = settings.n_folds, settings.n_repeats, settings.seed
    assert folds is not None
    if data.groups is None:
        kind = sk.RepeatedStratifiedKFold if settings.stratify else sk.RepeatedKFold
        splitters = [kind(n_splits=folds, n_repeats=repeats, random_state=seed)]
    else:
        kind = sk.StratifiedGroupKFold if settings.stratify else sk.GroupKFold
        splitters = [kind(folds, shuffle=True, random_state=seed + r) for r in range(repeats)]
    with warnings.catch_warnings():
        # The dataset's own warnings name the classes that are too small.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        pairs = [pair for each in splitters for pair in each.split(data.y, data.y, data.groups)]
    for number, (train, test) in enumerate(pairs):
        if not len(test):
            raise ValueError(f"there are too few groups for {folds} folds")
        yield Split(number // folds, number % folds, train, test)


def _holdouts(data: Coded, settings: Settings) -> Iterator[Split]:
    assert settings.holdout is not None
    for repeat in range(settings.n_repeats):
        rows = np.arange(len(data.y))
        parts = divide(rows, data, settings.holdout, settings.seed + repeat, settings.stratify)
        yield Split(repeat, 0, *parts)


def _first_repeats(own: Sequence[Split], repeats: int | None) -> list[Split]:
    have = sorted({split.repeat for split in own})
    if repeats and repeats > len(have):
        raise ValueError(f"it brings {len(have)} repeats of its own; for more, give --folds too")
    return [split for split in own if split.repeat in have[:repeats]]


def set_aside(split: Split, number: int, data: Coded, settings: Settings) -> Split | None:
    """A split's training rows divided again, with the validation rows as `test`."""
    if not settings.validation:
        return None
    seed = settings.seed + number
    parts = divide(split.train, data, settings.validation, seed, settings.stratify)
    return Split(split.repeat, split.fold, *parts)


def divide(rows: Array, data: Coded, size: float, seed: int, stratify: bool) -> list[Array]:
    """The rows that stay, and a share or number `size` of them that goes. Groups stay whole."""
    from sklearn import model_selection as sk

    if data.groups is not None:
        splitter = sk.GroupShuffleSplit(1, test_size=size, random_state=seed)
        return [rows[part] for part in next(splitter.split(rows, groups=data.groups[rows]))]
    if not stratify:
        return list(sk.train_test_split(rows, test_size=size, random_state=seed))
    # A class of one row cannot be divided, and stays.
    alone = np.bincount(data.y[rows])[data.y[rows]] == 1
    rest = rows[~alone]
    stay, go = sk.train_test_split(rest, test_size=size, random_state=seed, stratify=data.y[rest])
    return [np.concatenate([stay, rows[alone]]), go]
