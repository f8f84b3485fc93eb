import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from aggbench_plugins.pools.leaf_tuned import leaf_tuned_forest


@pytest.mark.parametrize("by", ["brier", "accuracy"])
@pytest.mark.parametrize("noise", [0.0, 0.6])
def test_the_forest_is_the_best_by_scikit_learns_own_oob_estimate(by, noise):
    X, y = make_classification(150, 6, n_informative=4, flip_y=noise, random_state=0)
    forests = [
        RandomForestClassifier(30, min_samples_leaf=size, oob_score=True, random_state=3).fit(X, y)
        for size in (1, 2, 5, 10, 20)
    ]
    losses = {
        "brier": lambda forest: np.mean((forest.oob_decision_function_[:, 1] - y) ** 2),
        "accuracy": lambda forest: -forest.oob_score_,
    }
    best = min(forests, key=losses[by])
    pool = leaf_tuned_forest(X, y, 30, 3, by)
    np.testing.assert_allclose(pool.proba.mean(axis=0), best.predict_proba(X))
    assert best.min_samples_leaf > 1 or not noise


def test_rows_that_every_tree_drew_leave_the_plain_forest():
    assert leaf_tuned_forest(np.zeros((1, 1)), np.zeros(1, int), 3, 0).n_trees == 3
