"""The criteria that scikit-learn lacks, against a search of every split by the textbook formula."""

import functools

import numpy as np
import pytest

import aggbench
from aggbench_plugins.pools.forests import bagging, extra_trees, random_forest

OWN = ["gain-ratio", "chi-square", "twoing"]


def entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return -np.sum(shares * np.log2(shares))


def gain_ratio(table):
    sizes = table.sum(axis=1)
    gain = entropy(table.sum(axis=0)) - np.average([entropy(row) for row in table], weights=sizes)
    return gain / entropy(sizes)


def chi_square(table):
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return np.sum((table - expected) ** 2 / expected)


def twoing(table):
    left, right = table / table.sum(axis=1, keepdims=True)
    return np.prod(table.sum(axis=1) / table.sum()) / 4 * np.abs(left - right).sum() ** 2


FORMULAS = dict(zip(OWN, (gain_ratio, chi_square, twoing), strict=True))


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    X = random.normal(size=(70, 4)).round(1).astype(np.float32)
    X[:, 0], X[:, 3] = X[:, 0].round(), X[:, 3] > 0
    X[::6, 1] = np.nan
    return X, random.choice(5, len(X), p=[0.4, 0.25, 0.15, 0.1, 0.1])


def every_split(X, least):
    for column in X.T:
        for value in np.unique(column[~np.isnan(column)]):
            for left in (column <= value, ~(column > value)):  # the missing go right, then left
                if least <= left.sum() <= len(X) - least:
                    yield left


@pytest.mark.parametrize("criterion", OWN)
@pytest.mark.parametrize(
    ("least", "class_weight"), [(1, None), (3, None), (1, "balanced_subsample")]
)
def test_each_node_has_the_best_split_there_is(data, criterion, least, class_weight):
    X, y = data
    pool = random_forest(
        X, y, 1, 0, criterion, min_samples_leaf=least, max_features=None, class_weight=class_weight
    )
    nodes, weights = pool.nodes, pool.counts[0].astype(float)
    if class_weight:
        weights /= np.bincount(y, weights)[y]

    def score(rows, left):
        sides = (rows[left], rows[~left])
        return FORMULAS[criterion](np.array([np.bincount(y[s], weights[s], 5) for s in sides]))

    waiting = [(0, np.flatnonzero(weights))]
    for node, rows in waiting:
        scores = [score(rows, left) for left in every_split(X[rows], least)]
        if nodes.left[node] < 0:
            assert len(set(y[rows])) == 1 or not scores
            continue
        values = X[rows, nodes.feature[node]]
        left = np.where(np.isnan(values), nodes.missing_left[node], values <= nodes.threshold[node])
        assert len(set(y[rows])) > 1
        assert score(rows, left) == pytest.approx(max(scores), rel=1e-9)
        waiting += [(nodes.left[node], rows[left]), (nodes.right[node], rows[~left])]
    assert len(waiting) == len(nodes) > 15


@pytest.mark.parametrize("trainer", [random_forest, extra_trees, bagging])
def test_each_tree_of_a_mixed_forest_is_that_of_one_criterion(data, trainer):
    grow = functools.partial(trainer, *data, random_state=0, max_features=1.0)
    mixed = grow(40, criterion="mixed")
    pure = [grow(40, criterion=criterion) for criterion in ("gini", "entropy", *OWN)]
    same = np.array([(leaves(pool) == leaves(mixed)).all(axis=1) for pool in pure])  # (5, T)
    assert same.any(axis=0).all()
    assert same[:, same.sum(axis=0) == 1].any(axis=1).all()  # each criterion has a tree to itself
    np.testing.assert_array_equal(mixed.counts, pure[0].counts)
    np.testing.assert_array_equal(grow(5, criterion="mixed").leaves, mixed.leaves[:5])


def leaves(pool):
    return pool.leaves - pool.nodes.root[:, None]


@pytest.mark.parametrize(
    "setting", [{"engine": "sklearn"}, {"ccp_alpha": 0.1}, {"max_leaf_nodes": 4}]
)
def test_a_setting_that_needs_scikit_learn_is_refused_by_name(data, setting):
    with pytest.raises(aggbench.InputError, match=f"twoing.*{next(iter(setting))}"):
        random_forest(*data, 2, 0, "twoing", **setting)
