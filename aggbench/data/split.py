"""Training and test rows: checking a dataset's own splits, and making others.

`docs/splits.md` has the recipe of each kind, so that a reader can reproduce it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aggbench._base.arrays import Array, digest
from aggbench._base.errors import InputError
from aggbench._base.text import counted, listed
from aggbench.data.encoding import NumericData
from aggbench.data.folds import dealt_folds, grouped_folds, shuffled_folds, sides_of
from aggbench.io.limits import MOST
from aggbench.io.wording import quoted


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers, from 0, of the training and test rows of one fold of one repeat."""

    repeat: int
    fold: int
    train: Array
    test: Array


def check_splits(splits: Sequence[Split], n_rows: int) -> tuple[Split, ...]:
    """The splits with their rows as arrays. Refuses any that could not be run, or would leak."""
    by_fold: dict[tuple[int, int], Split] = {}
    for split in splits:
        fold = f"fold {split.fold} of repeat {split.repeat}"
        train, test = np.asarray(split.train), np.asarray(split.test)
        for side, rows in (("training", train), ("test", test)):
            if rows.ndim != 1 or not rows.size or rows.dtype.kind not in "iu":
                raise InputError(f"{fold} needs a list of row numbers as its {side} rows")
            if rows.min() < 0 or rows.max() >= n_rows:
                raise InputError(f"{fold} has {side} rows outside 0 to {n_rows - 1}")
        if shared := np.isin(test, train, kind="table").sum():
            raise InputError(f"{fold} has {shared} rows on both its training and its test side")
        if (split.repeat, split.fold) in by_fold:
            raise InputError(f"{fold} is given twice")
        by_fold[split.repeat, split.fold] = Split(split.repeat, split.fold, train, test)
    return tuple(by_fold.values())


def marked_split(test: Array, groups: Array | None) -> Split:
    """The one split whose test rows are those where the mask `test` is true."""
    if test.all() or not test.any():
        raise InputError(f"{'every' if test.any() else 'no'} row with a label is marked as test")
    if groups is not None and np.isin(groups[test], groups[~test]).any():
        raise InputError("a group has rows both in the marked test set and outside it")
    return Split(0, 0, np.flatnonzero(~test), np.flatnonzero(test))


def restrict_splits(splits: Sequence[Split], kept: Array) -> list[Split]:
    """The same splits, for a table that has only the rows where the mask `kept` is true."""
    number = np.cumsum(kept) - 1
    return [
        Split(s.repeat, s.fold, number[s.train[kept[s.train]]], number[s.test[kept[s.test]]])
        for s in check_splits(splits, len(kept))
    ]


@dataclass(frozen=True)
class Design:
    """The settings that determine the splits."""

    n_folds: int | None
    n_repeats: int
    repeats: int | None  # as the user gave it; it limits predefined splits too
    holdout: float | None
    stratify: bool
    validation: float | None
    seed: int

    def n_splits(self, predefined: Sequence[Split] | None) -> int:
        """The number of splits requested, before duplicates are removed."""
        if predefined:
            return len(_first_repeats(predefined, self.repeats))
        return self.n_repeats * (self.n_folds or 1)


def splits_of(data: NumericData, design: Design, predefined: Sequence[Split] | None) -> list[Split]:
    """The `predefined` splits, or else those of the design, without duplicates."""
    if predefined:
        splits = _first_repeats(predefined, design.repeats)
        if data.groups is not None and data.grouped_by == "copies":
            splits = [_without_copies_of_test_rows(split, data.groups) for split in splits]
    elif (count := design.n_splits(None)) * len(data.y) > MOST["cells"]:
        raise ValueError(
            f"{count:,} splits of {len(data.y):,} rows pass the limit of {MOST['cells']:,} row "
            "numbers; lower --folds or --repeats"
        )
    else:
        splits = list(_holdouts(data, design) if design.holdout else _folds(data, design))
    distinct: dict[tuple[str, str], Split] = {}
    for split in splits:
        distinct.setdefault((_set_hash(split.test), _set_hash(split.train)), split)
    return list(distinct.values())


def _without_copies_of_test_rows(split: Split, groups: Array) -> Split:
    train = split.train[~np.isin(groups[split.train], groups[split.test])]
    if not len(train):
        raise ValueError("every training row copies a test row; see --duplicates")
    return replace(split, train=train)


def _set_hash(rows: Array) -> str:
    """A hash of a set of rows, whatever their order."""
    return digest(np.sort(rows).astype(np.int64, copy=False))


def _folds(data: NumericData, design: Design) -> Iterator[Split]:
    folds, repeats, seed = design.n_folds, design.n_repeats, design.seed
    assert folds is not None
    if folds > (most := np.bincount(data.y).max() if design.stratify else len(data.y)):
        raise ValueError(f"its rows are enough for {most} folds, not {folds}; lower --folds")
    y, seeds = data.y if design.stratify else None, range(seed, seed + repeats)
    if data.groups is None:
        random = np.random.RandomState(seed)
        draws = (shuffled_folds(len(data.y), y, folds, random) for _ in seeds)
        pairs = [pair for fold in draws for pair in sides_of(fold, folds)]
    elif data.grouped_by == "time":
        from sklearn.model_selection import TimeSeriesSplit

        moments = np.unique(data.groups)
        pairs = [
            (_rows_in(data.groups, moments[earlier]), _rows_in(data.groups, moments[later]))
            for earlier, later in TimeSeriesSplit(folds).split(moments)
        ]
    elif data.grouped_by == "copies":
        classes = np.zeros(len(data.y)) if y is None else y
        pairs = [pair for s in seeds for pair in dealt_folds(classes, data.groups, folds, s)]
    else:
        by_repeat = grouped_folds(y, data.groups, folds, seeds)
        pairs = [pair for fold in by_repeat for pair in sides_of(fold, folds)]
    for number, (train, test) in enumerate(pairs):
        if not len(test):
            raise ValueError(f"there are too few groups for {folds} folds")
        yield Split(number // folds, number % folds, train, test)


def _rows_in(groups: Array, chosen: Array) -> Array:
    return np.flatnonzero(np.isin(groups, chosen))


def _holdouts(data: NumericData, design: Design) -> Iterator[Split]:
    assert design.holdout is not None
    for repeat in range(design.n_repeats):
        rows = np.arange(len(data.y))
        parts = hold_out(rows, data, design.holdout, design.seed + repeat, design.stratify)
        yield Split(repeat, 0, *parts)


def _first_repeats(predefined: Sequence[Split], repeats: int | None) -> list[Split]:
    available = sorted({split.repeat for split in predefined})
    if repeats and repeats > len(available):
        raise ValueError(
            f"its own splits have {len(available)} repeats; for more, give --folds too"
        )
    return [split for split in predefined if split.repeat in available[:repeats]]


def validation_split(split: Split, number: int, data: NumericData, design: Design) -> Split | None:
    """A split's training rows divided again, with the validation rows as `test`."""
    if not design.validation:
        return None
    seed = design.seed + number
    parts = hold_out(split.train, data, design.validation, seed, design.stratify)
    return Split(split.repeat, split.fold, *parts)


def hold_out(rows: Array, data: NumericData, size: float, seed: int, stratify: bool) -> list[Array]:
    """Divide `rows` into the rest and a held-out share or count `size`. Groups stay whole."""
    from sklearn import model_selection as sk

    if data.groups is not None:
        groups = data.groups[rows]
        if data.grouped_by == "column":
            splitter = sk.GroupShuffleSplit(1, test_size=size, random_state=seed)
            return [rows[part] for part in next(splitter.split(rows, groups=groups))]
        names, first = np.unique(groups, return_index=True)
        if data.grouped_by == "time":
            sides = sk.train_test_split(names, test_size=size, shuffle=False)
        else:
            parts = hold_out(rows[first], replace(data, groups=None), size, seed, stratify)
            sides = [data.groups[part] for part in parts]
        return [rows[_rows_in(groups, side)] for side in sides]
    if not stratify:
        return list(sk.train_test_split(rows, test_size=size, random_state=seed))
    # A class of one row cannot be stratified, and is never held out.
    singletons = np.bincount(data.y[rows])[data.y[rows]] == 1
    rest = rows[~singletons]
    kept, held = sk.train_test_split(rest, test_size=size, random_state=seed, stratify=data.y[rest])
    return [np.concatenate([kept, rows[singletons]]), held]


def small_classes(
    y: Array, groups: Array | None, labels: Mapping[int, object], folds: int | None
) -> list[str]:
    """A warning of those of `labels` with fewer rows, or groups, than `folds` (None: a holdout)."""
    if not labels:
        return []
    unit = "row"
    if groups is not None:
        y, unit = np.unique([y, groups], axis=1)[0], "group"
    counts = np.bincount(y, minlength=max(labels) + 1).tolist()
    sizes = ((label, counts[k]) for k, label in labels.items())
    small = [f"{quoted(label)} ({counted(n, unit)})" for label, n in sizes if 0 < n < (folds or 2)]
    if not small:
        return []
    purpose = f"for {folds} folds" if folds else "to be on both sides of a split"
    return [f"classes too small {purpose}, so that some test sets lack them: {listed(small)}"]
