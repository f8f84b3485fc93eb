"""Small forests, kept beside their pools so that oracles can read scikit-learn's own trees."""

import functools
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import aggbench


@functools.cache
def grown(classes=3, leaf=1, trees=8, rows=90, noise=0.2):
    X, y = make_classification(
        rows + 25, 6, n_informative=4, n_classes=classes, flip_y=noise, random_state=classes
    )
    X = X.astype(np.float32)
    forest = RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=0)
    forest.fit(X[:rows], y[:rows])
    pool = aggbench.Pool.from_sklearn(forest, X[:rows], y[:rows])
    unseen = [np.setdiff1d(np.arange(rows), drawn) for drawn in forest.estimators_samples_]
    return SimpleNamespace(
        forest=forest, pool=pool, X=X[:rows], y=y[:rows], new=X[rows:], unseen=unseen
    )


def scores(rule, pool, X, **params):
    raw = aggbench.get_rule(rule)(pool, **params)(pool.query(X))
    return raw / raw.sum(axis=1, keepdims=True)


def path(tree, x):
    nodes = [0]
    while tree.children_left[node := nodes[-1]] >= 0:
        left = x[tree.feature[node]] <= tree.threshold[node]
        nodes.append(tree.children_left[node] if left else tree.children_right[node])
    return nodes


def shrunk(model, x, strength):
    tree = model.tree_
    said = tree.value[0, 0].copy()
    for parent, child in pairwise(path(tree, x)):
        step = tree.value[child, 0] - tree.value[parent, 0]
        said += step / (1 + strength / tree.weighted_n_node_samples[parent])
    return said


def out_of_bag(case, forecast):
    """The mean of `forecast(model, x)` over the models that did not draw x, and those rows."""
    said = {}
    for model, rows in zip(case.forest.estimators_, case.unseen, strict=True):
        for row in rows:
            said.setdefault(row, []).append(forecast(model, case.X[row]))
    return np.array([np.mean(each, axis=0) for each in said.values()]), list(said)
