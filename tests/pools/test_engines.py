"""The choice of engine: the tree builder, unless the case is unsupported or its trees differ."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import aggbench
from aggbench_plugins.pools._builder import check
from aggbench_plugins.pools._ensemble import Ensemble
from aggbench_plugins.pools.forests import bagging, extra_trees, random_forest
from aggbench_plugins.pools.leaf_tuned import leaf_tuned_forest

X, y = load_wine(return_X_y=True)
FOREST = {
    "criterion": "log_loss",
    "max_depth": 4,
    "min_samples_split": 12,
    "min_samples_leaf": 2,
    "max_features": 0.4,
    "max_samples": 0.8,
    "class_weight": "balanced_subsample",
}
TREE = {"criterion": "entropy", "max_depth": 3, "min_samples_leaf": 4}
BAG = {"max_features": 5, "max_samples": 0.6, "bootstrap": False, "bootstrap_features": True}


def engine_of(pool):
    return pool._engine


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("engine", ["aggbench", "sklearn"])
@pytest.mark.parametrize(
    ("trainer", "settings", "theirs"),
    [
        (random_forest, {}, RandomForestClassifier()),
        (random_forest, FOREST, RandomForestClassifier(**FOREST)),
        (extra_trees, {}, ExtraTreesClassifier(bootstrap=True)),
        (extra_trees, FOREST, ExtraTreesClassifier(bootstrap=True, **FOREST)),
        (bagging, {}, BaggingClassifier()),
        (bagging, TREE | BAG, BaggingClassifier(DecisionTreeClassifier(**TREE), **BAG)),
    ],
)
def test_either_engine_gives_scikit_learns_probabilities(trainer, settings, theirs, engine):
    pool = trainer(X, y, 5, 3, engine=engine, **settings)
    expected = theirs.set_params(n_estimators=5, random_state=3).fit(X, y).predict_proba(X + 0.1)
    np.testing.assert_allclose(pool.query(X + 0.1).proba.mean(axis=0), expected)
    assert engine_of(pool) == engine


@pytest.mark.parametrize("engine", ["aggbench", "sklearn"])
def test_the_leaf_tuned_forest_has_both_engines(engine):
    assert engine_of(leaf_tuned_forest(X, y, 3, 0, engine=engine)) == engine


@pytest.mark.parametrize("setting", [{"max_leaf_nodes": 3}, {"ccp_alpha": 0.05}])
def test_a_setting_that_is_not_covered_goes_to_scikit_learn(setting):
    pool = random_forest(X, y, 3, 0, **setting)
    expected = RandomForestClassifier(3, random_state=0, **setting).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(pool.proba.mean(axis=0), expected)
    assert engine_of(pool) == "sklearn"


def test_data_that_is_not_covered_gets_scikit_learns_checks():
    assert engine_of(random_forest(pd.DataFrame(X), y, 2, 0)) == "sklearn"
    with pytest.raises(ValueError, match="infinity"):
        random_forest(np.where(X > 1000, np.inf, X), y, 2, 0)
    with pytest.raises(ValueError, match="continuous"):
        random_forest(X, y + 0.5, 2, 0)


@pytest.mark.parametrize(
    ("trainer", "settings", "message"),
    [
        (random_forest, {"bootstrap": False, "max_samples": 9}, "bootstrap=false"),
        (random_forest, {"min_samples_leaf": 0}, "positive"),
        (bagging, {"bootstrap": False, "max_samples": 179}, "178 rows"),
        (bagging, {"max_features": 14}, "13 features"),
    ],
)
def test_what_scikit_learn_refuses_is_refused(trainer, settings, message):
    with pytest.raises(aggbench.InputError, match=message):
        trainer(X, y, 2, 0, **settings)
    with pytest.raises(ValueError):
        trainer(X, y, 2, 0, engine="sklearn", **settings)


def test_a_scikit_learn_that_grows_other_trees_is_found_once_and_then_used(monkeypatch, tmp_path):
    monkeypatch.setattr(check.grow_trees, "folder", tmp_path)
    monkeypatch.setattr(check, "_difference", check._difference.__wrapped__)  # as in a new process
    assert engine_of(random_forest(X, y, 2, 0)) == "aggbench"

    usual, fits = Ensemble.estimator, []

    def changed(ensemble):
        fits.append(ensemble)
        return usual(replace(ensemble, min_samples_split=3))

    monkeypatch.setattr(Ensemble, "estimator", changed)
    assert engine_of(random_forest(X, y, 2, 0)) == "aggbench" and not fits  # the verdict stands
    monkeypatch.setattr(check, "version", lambda name: "99.0")
    for _ in range(2):
        fits.clear()
        with pytest.warns(UserWarning, match="scikit-learn 99.0"):
            assert engine_of(random_forest(X, y, 2, 0)) == "sklearn"
    assert len(fits) == 1  # the forest itself, and no further trial


def test_a_scikit_learn_that_is_known_to_differ_is_used_without_a_trial(monkeypatch):
    monkeypatch.setattr(check, "_difference", check._difference.__wrapped__)
    monkeypatch.setattr(check, "version", lambda name: "1.8rc1")
    with pytest.warns(UserWarning, match="scikit-learn 1.9"):
        assert engine_of(bagging(X, y, 2, 0)) == "sklearn"


def test_without_numba_scikit_learn_grows_the_trees(monkeypatch):
    monkeypatch.setitem(sys.modules, check.__name__, None)
    with pytest.warns(UserWarning, match="Numba"):
        assert engine_of(random_forest(X, y, 2, 0)) == "sklearn"


def test_if_numba_cannot_compile_scikit_learn_grows_the_trees(monkeypatch):
    attempts = []

    def fail(signature):
        attempts.append(signature)
        raise KeyError("Unrecognized options: {'_nrt'}")

    monkeypatch.setattr(check.grow_trees, "_dispatcher", SimpleNamespace(compile=fail))
    monkeypatch.setattr(check.grow_trees, "_ready", set())
    monkeypatch.setattr(check.grow_trees, "_failure", "")
    for target, criterion in ((y, "gini"), (y + 0.5, "squared_error")):
        with pytest.warns(UserWarning, match="Numba.*_nrt.*scikit-learn"):
            assert engine_of(random_forest(X, target, 2, 0, criterion=criterion)) == "sklearn"
    with pytest.raises(aggbench.InputError, match=r"twoing.*Numba"):
        random_forest(X, y, 2, 0, criterion="twoing")
    assert len(attempts) == 1


def test_training_rows_that_were_changed_since_are_routed_anew():
    rows = X.astype(np.float32)
    pool = random_forest(rows, y, 3, 0)
    expected = pool.leaves[:, ::-1].copy()
    rows[:] = rows[::-1].copy()
    np.testing.assert_array_equal(pool.query(rows).leaves, expected)


def test_a_run_uses_the_tree_builder_and_records_that(tmp_path):
    run = aggbench.run((X, y), trees=3, holdout=0.3, jobs=0, report=False, out=tmp_path / "run")
    assert run.manifest["conditions"][0]["trainer"]["engines"] == ["aggbench"]


def test_numba_is_imported_only_to_train_and_scikit_learn_not_even_then():
    random_forest(X, y, 1, 0)  # leaves its verdict
    script = """
import sys, numpy as np
from aggbench_plugins.pools import forests, leaf_tuned
assert "numba" not in sys.modules
forests.random_forest(np.eye(4), np.arange(4), 2, 0)
assert "numba" in sys.modules and "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
