import itertools

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, train_test_split
from support.runs import noisy, small_run
from support.tables import prepared

import aggbench
from aggbench._base import arrays
from aggbench.data.encoding import NumericData
from aggbench.data.folds import grouped_folds
from aggbench.data.split import Design, splits_of
from aggbench.io.limits import MOST
from aggbench_plugins.perturbations.smote import smote


def sites(count=12):
    """Groups of uneven size, each with its own share of the classes."""
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(count), 9 + 4 * np.arange(count))
    y = rng.random(len(groups)) < rng.uniform(0.1, 0.7, count)[groups]
    return aggbench.Dataset(rng.normal(size=(len(y), 2)), y.astype(int), groups=groups)


@pytest.mark.parametrize("stratify", [True, False])
def test_a_holdout_is_train_test_split(stratify):
    X, y = noisy()
    splits = prepared(aggbench.Dataset(X, y), holdout=0.3, repeats=2, stratify=stratify).splits
    for seed, split in enumerate(splits):
        train, test = train_test_split(
            np.arange(90), test_size=0.3, random_state=seed, stratify=y if stratify else None
        )
        assert (split.train.tolist(), split.test.tolist()) == (train.tolist(), test.tolist())


@pytest.mark.parametrize("settings", [{}, {"stratify": False}, {"holdout": 0.3}])
def test_a_group_stays_on_one_side(settings):
    groups = np.arange(90) // 3
    data = prepared(aggbench.Dataset(*noisy(), groups=groups), validation=0.2, **settings)
    for split, aside in zip(data.splits, data.validation_splits, strict=True):
        sides = [set(groups[rows]) for rows in (aside.train, aside.test, split.test)]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 30


def test_grouped_repeats_differ_and_follow_the_recipe_in_the_docs():
    dataset = sites()
    y, groups = dataset.y.to_numpy(int), dataset.groups
    made = prepared(dataset, folds=4, repeats=3, seed=2)
    tests = [tuple(split.test) for split in made.splits]
    assert len(set(tests)) == 12 and not made.notices

    def folds(kind, seed):
        return [tuple(t) for _, t in kind(4, shuffle=True, random_state=seed).split(y, y, groups)]

    def imbalance(folds):
        shares = [np.bincount(y[list(test)], minlength=2) / np.bincount(y) for test in folds]
        return ((np.array(shares) - 1 / 4) ** 2).sum()

    assert tests[:4] == folds(StratifiedGroupKFold, 2)
    assert {*tests[:4]} & {*folds(StratifiedGroupKFold, 3)}
    candidates = [folds(GroupKFold, seed) for seed in range(600, 800)]
    assert tests[4:8] == min((c for c in candidates if not {*c} & {*tests[:4]}), key=imbalance)
    assert imbalance(tests[8:]) < np.median([*map(imbalance, candidates)]) / 3


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(40))
def test_grouped_folds_are_scikit_learns(seed, monkeypatch):
    """Small groups tie often, and one large class brings values within the tolerance."""
    rng = np.random.default_rng(seed)
    n, folds = rng.choice([60, 150, 3000]), int(rng.choice([2, 3, 5, 10]))
    groups = 3 * (rng.random(n) ** rng.choice([1, 6]) * rng.integers(25, 60)).astype(int)
    y = 2 * rng.choice(9, n, p=rng.dirichlet(np.full(9, rng.choice([0.05, 1]))))
    if seed % 2:
        monkeypatch.setattr(arrays, "BLOCK", 50)
    for kind, classes in ((StratifiedGroupKFold, y), (GroupKFold, None)):
        (fold,) = grouped_folds(classes, groups, folds, [seed])
        for k, (_, test) in enumerate(
            kind(folds, shuffle=True, random_state=seed).split(y, y, groups)
        ):
            assert np.flatnonzero(fold == k).tolist() == test.tolist()


def test_grouped_repeats_that_differ_anyway_are_scikit_learns():
    X, y = noisy()
    groups = np.arange(90) // 2
    splitters = (StratifiedGroupKFold(5, shuffle=True, random_state=seed) for seed in range(2))
    expected = [test.tolist() for each in splitters for _, test in each.split(X, y, groups)]
    splits = prepared(aggbench.Dataset(X, y, groups=groups)).splits
    assert [split.test.tolist() for split in splits] == expected


@pytest.mark.parametrize(
    ("groups", "settings", "distinct", "asked"),
    [
        (np.arange(12) // 3, {"folds": 4, "repeats": 3}, 4, 12),
        (None, {"folds": 12, "repeats": 2, "stratify": False}, 12, 24),
        (np.arange(12) // 4, {"holdout": 0.3, "repeats": 20, "validation": 0.5}, 3, 20),
    ],
)
def test_where_few_splits_exist_each_is_run_once(groups, settings, distinct, asked):
    made = prepared(aggbench.Dataset(*noisy(rows=12), groups=groups), **settings)
    assert len({frozenset(split.test) for split in made.splits}) == len(made.splits) == distinct
    assert len(made.validation_splits) == distinct
    assert f"only {distinct} of its {asked} splits differ" in made.notices[0]


def test_a_datasets_own_splits_count_once_in_any_order():
    low, high = np.arange(45), np.arange(45, 90)
    parts = [(low, high), (low[::-1], high[::-1]), (low[:30], high), (high, low)]
    own = list(itertools.starmap(aggbench.Split, ((r, 0, *each) for r, each in enumerate(parts))))
    run = small_run(aggbench.Dataset(*noisy(), splits=own), folds=None, repeats=None)
    assert sorted(run.scores.repeat.unique()) == [0, 2, 3]


def test_a_dataset_may_use_fewer_of_its_repeats_than_it_has():
    own = [aggbench.Split(r, 0, np.arange(40 + r), np.arange(50, 90)) for r in range(4)]
    dataset = aggbench.Dataset(*noisy(), splits=own, default_repeats=2)
    counts = [len(prepared(dataset, **each).splits) for each in ({}, {"repeats": 4}, {"folds": 3})]
    assert counts == [2, 4, 6]


def test_splits_and_synthetic_rows_past_the_limit_are_refused(monkeypatch):
    dataset = aggbench.Dataset(noisy()[0], np.arange(90) < 9)
    monkeypatch.setitem(MOST, "cells", 600)
    with pytest.raises(aggbench.InputError, match="10 splits of 90 rows pass the limit"):
        prepared(dataset)
    with pytest.raises(aggbench.InputError, match="smote would make 162 rows of 4 columns"):
        aggbench.run(dataset, repeats=1, oversample="smote", jobs=0)


def test_too_few_rows_for_the_folds():
    with pytest.raises(aggbench.InputError, match="enough for 4 folds, not 10; lower --folds"):
        prepared(aggbench.Dataset(*noisy(rows=8), name="tiny"), folds=10)
    with pytest.raises(aggbench.InputError, match="2 groups for 5 folds"):
        prepared(aggbench.Dataset(*noisy(), groups=np.arange(90) // 45))


def test_smote_fills_each_class_with_rows_between_its_own():
    y = np.repeat([0, 1, 2, 3], [20, 8, 2, 1])
    X = (np.random.default_rng(0).random((31, 2)) + 10 * y[:, None]).astype(np.float32)
    more_X, more_y = smote(X, y, None, random_state=0)
    assert np.bincount(more_y).tolist() == [20, 20, 20, 1]
    np.testing.assert_array_equal(more_X[:31], X)
    assert (more_X // 10 == more_y[:, None]).all()


@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_shuffled_folds_are_scikit_learns(seed, stratify):
    rng = np.random.default_rng(seed)
    n, folds, n_classes = rng.integers([60, 2, 2], [200, 8, 7]).tolist()
    y = rng.choice(n_classes, n, p=rng.dirichlet(np.ones(n_classes)))
    data = NumericData(np.zeros((n, 1), np.float32), np.zeros(1, bool), y, n_classes)
    ours = splits_of(data, Design(folds, 3, None, None, stratify, None, seed), None)
    kind = model_selection.RepeatedStratifiedKFold if stratify else model_selection.RepeatedKFold
    theirs = kind(n_splits=folds, n_repeats=3, random_state=seed).split(y, y)
    for split, (train, test) in zip(ours, theirs, strict=True):
        assert (split.train.tolist(), split.test.tolist()) == (train.tolist(), test.tolist())
