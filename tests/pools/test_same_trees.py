"""The tree builder's pools are scikit-learn's, bit for bit."""

from dataclasses import replace

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_classification

from aggbench_plugins.pools._builder import binary, entries, forest, introsort, ranks, routing
from aggbench_plugins.pools._builder.bootstrap import bootstrap
from aggbench_plugins.pools._builder.forest import grow_pool
from aggbench_plugins.pools._ensemble import Ensemble

# scikit-learn warns of few rows, of many classes, and when it adds up huge values.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

COLUMNS = {
    "continuous": lambda random, n: random.normal(size=n),
    "tied": lambda random, n: random.integers(-2, 3, n) * 0.1,
    "binary": lambda random, n: random.random(n) < 0.2,
    "binary, too close to split": lambda random, n: (random.random(n) < 0.5) * 5e-8,
    "constant": lambda random, n: np.full(n, 3.0),
    "all missing": lambda random, n: np.full(n, np.nan),
    "constant or missing": lambda random, n: random.choice([1.0, np.nan], n),
    "some missing": lambda random, n: random.choice([*range(9), np.nan, np.nan], n),
    "nearly tied": lambda random, n: random.integers(0, 30, n) * 5e-8,
    "neighbouring floats": lambda random, n: 1 + random.integers(-4, 4, n) * 2.0**-24,
    "signed zeros": lambda random, n: random.choice([-0.0, 0.0, -1.0, 1e-45], n),
    "huge": lambda random, n: random.uniform(-3e38, 3e38, n),
}


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([1, 2, 3, 7, 20, 70, 300]))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=9))
    X = np.column_stack([COLUMNS[kind](random, n) for kind in kinds]).astype(np.float32)
    y = random.permutation(n) % draw(st.sampled_from([2, 2, 3, 7, 200, 1]))
    if draw(st.booleans()):
        y[0] = 1000  # a class of one row
    return X, y


def sizes(least, most):
    return st.integers(least, most) | st.sampled_from([0.01, 0.1, 0.3, 0.7, 1.0])


@st.composite
def ensembles(draw, kind, class_weight, X):
    bootstrap, (n, d) = draw(st.booleans()), X.shape
    optional = {
        "criterion": st.sampled_from(["gini", "entropy", "log_loss"]),
        "max_depth": st.integers(1, 8),
        "min_samples_leaf": st.integers(1, 5) | st.sampled_from([0.01, 0.1, 0.6]),
    }
    if kind == "bagging":
        needed = {"max_features": sizes(1, d), "max_samples": sizes(1, n)}
        optional["bootstrap_features"] = st.booleans()
    else:
        needed = {"max_features": sizes(1, 12) | st.sampled_from(["sqrt", "log2", None])}
        optional["min_samples_split"] = sizes(2, 10)
        if bootstrap:
            optional["max_samples"] = sizes(1, 2 * n)
    chosen = draw(st.fixed_dictionaries(needed, optional=optional))
    seed = draw(st.integers(0, 2**32 - 1))
    return Ensemble(kind, 3, seed, bootstrap=bootstrap, class_weight=class_weight, **chosen)


def assert_same(ensemble, X, y):
    ours, fitted = grow_pool(ensemble, X, y), ensemble.estimator().fit(X, y)
    theirs = type(ours).from_sklearn(fitted, X, y)
    for name in ("root", "left", "right", "feature", "threshold", "missing_left", "class_counts"):
        np.testing.assert_array_equal(getattr(ours.nodes, name), getattr(theirs.nodes, name), name)
    for name in ("classes", "counts", "leaves", "votes", "proba"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), name)
    random = np.random.default_rng(0)
    new = np.where(random.random(X.shape) < 0.2, np.nan, random.permuted(X, axis=0))
    np.testing.assert_array_equal(ours.query(new).leaves, theirs.query(new).leaves)
    return ours


@pytest.mark.parametrize(
    ("kind", "class_weight"),
    [
        ("random-forest", None),
        ("random-forest", "balanced"),
        ("random-forest", "balanced_subsample"),
        ("extra-trees", None),
        ("extra-trees", "balanced_subsample"),
        ("bagging", None),
    ],
)
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_setting_on_awkward_data(kind, class_weight, data):
    X, y = data.draw(tables())
    assert_same(data.draw(ensembles(kind, class_weight, X)), X, y)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("class_weight", [None, "balanced_subsample"])
def test_nodes_large_enough_for_every_way_of_sorting(criterion, class_weight):
    X, y = make_classification(5000, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
    X[:, 0], X[:, 1], X[::7, 1:3] = X[:, 0] > 0, X[:, 1].round(1), np.nan
    assert_same(Ensemble("random-forest", 2, 0, criterion, class_weight=class_weight), X, y)


LABELS = {
    "noise": lambda random, x: random.integers(2, size=len(x)),
    "five classes": lambda random, x: (x * 4 + random.random(len(x)) * 4).astype(int) % 5,
    "a rare class": lambda random, x: random.random(len(x)) < 0.02,
    "a few rows at each end": lambda random, x: abs(x - 0.5) > 0.49,
    "a few rows at one end": lambda random, x: (x < 0.005) | (random.random(len(x)) < 0.01),
    "stripes, whose cuts tie": lambda random, x: (x.argsort().argsort() // 50) % 2,
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("scale", [1, 1e-4, 1e-5])  # down to where few values can be split between
@pytest.mark.parametrize("bootstrap", [True, False])
def test_no_bin_that_holds_the_best_cut_is_ruled_out(labels, scale, bootstrap):
    random = np.random.default_rng(0)
    X = random.random((2000, 3))
    y = LABELS[labels](random, X[:, 0]).astype(int)
    ensemble = Ensemble("random-forest", 10, 0, max_features=2, bootstrap=bootstrap)
    assert_same(ensemble, X * scale, y)
    assert_same(replace(ensemble, n_trees=2, min_samples_leaf=30), X * scale, y)


def test_more_distinct_values_than_16_bits_can_rank():
    random = np.random.default_rng(0)
    X = random.permutation(70_000)[:, None]
    y = (X[:, 0] + random.integers(500, size=len(X))) // 1000 % 2
    assert_same(Ensemble("random-forest", 1, 0), np.column_stack([X, X % 2]), y)


def test_a_rare_level_gets_no_leaf_under_the_least_size():
    random = np.random.default_rng(0)
    X, y = np.eye(30)[random.integers(30, size=200)], random.integers(2, size=200)
    assert_same(Ensemble("random-forest", 4, 0, min_samples_leaf=4), X, y)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_places", [0, 1, 2, 5, 1000])
def test_one_hot_columns_in_trees_deeper_than_their_sums_have_room_for(
    monkeypatch, n_places, criterion
):
    random = np.random.default_rng(0)
    levels = [np.eye(count)[random.integers(count, size=600)] for count in (2, 7, 66)]
    X = np.column_stack([random.normal(size=600), *levels, random.integers(3, size=600)])
    monkeypatch.setattr(binary, "_MAX_SUMS", n_places * 4 * 80)  # 4 classes; 75 columns, padded
    assert_same(Ensemble("random-forest", 4, 0, criterion), X, random.integers(4, size=600))


def test_200_classes_with_every_kind_of_column():
    random = np.random.default_rng(0)
    X = np.column_stack([column(random, 700) for column in COLUMNS.values()])
    assert_same(Ensemble("random-forest", 3, 0), X, np.arange(700) % 200)


def test_a_useless_split_is_made_or_not_as_the_rounding_has_it():
    sizes = set()
    ensemble = Ensemble("random-forest", 1, 0, "entropy", bootstrap=False)
    for n_classes in range(2, 40):
        X, y = np.repeat([[0], [1], [1], [1], [1]], n_classes, 0), np.tile(range(n_classes), 5)
        sizes.add(len(assert_same(ensemble, X, y).nodes))
    assert sizes == {1, 3}


@pytest.mark.parametrize("n", [1, 2, 255, 256, 257, 70_000])
@pytest.mark.parametrize("seed", [0, 2**31 - 2])
def test_the_bootstrap_is_numpys(seed, n):
    for size in (1, 624, 625, 5000):
        expected = np.bincount(np.random.RandomState(seed).randint(0, n, size), minlength=n)
        (_, counts), (_, first_draw) = bootstrap(np.array([5, seed]), n, size)
        np.testing.assert_array_equal(counts, expected)
        assert first_draw == np.random.RandomState(seed).randint(2**31 - 1)


def test_text_labels_and_whole_numbers_as_features():
    X, y = load_digits(return_X_y=True)
    assert_same(Ensemble("random-forest", 2, 0), X.astype(int), np.array(list("jihgfedcba"))[y])


def test_continuous_binary_and_nearly_tied_columns_with_two_classes_and_ten():
    X, y = load_digits(return_X_y=True)
    X[:, ::2] += np.random.default_rng(0).normal(size=X[:, ::2].shape)
    X[:, 1::4] = X[:, 1::4] > 4
    X[:, ::6] *= 1e-6  # so that some neighbouring values are too close to split
    for labels in (y, y % 2):
        assert_same(Ensemble("random-forest", 2, 0), X, labels)


def test_the_trees_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(forest, "_ROWS_PER_BATCH_IN_THREADS", 4000)
    monkeypatch.setattr(routing, "_PER_TASK", 4000)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert_same(Ensemble("random-forest", 7, 1), *load_digits(return_X_y=True))


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced_subsample"}])
def test_the_trees_do_not_depend_on_how_many_grow_in_a_call(monkeypatch, settings):
    X, y = load_digits(return_X_y=True)
    monkeypatch.setattr(forest, "_ROWS_PER_CALL", 2 * len(y))
    monkeypatch.setattr(forest, "_ROWS_PER_BATCH", 5 * len(y))
    assert_same(Ensemble("random-forest", 9, 1, **settings), X, y)


def test_ranks_and_safe_steps_are_those_of_a_plain_loop(monkeypatch):
    random = np.random.default_rng(0)
    columns = np.array([column(random, 90) for column in COLUMNS.values()], np.float32)
    monkeypatch.setattr(ranks, "_CELLS_PER_BLOCK", 5 * 90)
    table = ranks.rank(columns.copy())
    for j, column in enumerate(np.where(np.isnan(columns), np.inf, columns)):
        values, expected = np.unique(column, return_inverse=True)
        np.testing.assert_array_equal(table.ranks[j], expected)
        np.testing.assert_array_equal(table.values[j, : table.top[j] + 1], values)
        close = [np.sum((low <= values) & (values <= low + np.float32(1e-7))) for low in values]
        assert table.safe_step[j] == max(close)


def test_more_draws_than_an_entry_can_hold():
    X, y = np.zeros((1, 1)), np.zeros(1, int)
    ensemble = Ensemble("random-forest", 1, 0, max_samples=entries.MAX_WEIGHT + 1)
    pool = grow_pool(ensemble, X, y)
    assert pool.nodes.class_counts.tolist() == [[entries.MAX_WEIGHT + 1]]


def test_an_order_that_drives_quicksort_to_heapsort(monkeypatch):
    n = 200
    values, rows = np.full(n, np.inf), np.arange(n)
    x, start = np.full(n, float(n)), 0
    for level in range(14):  # give each pivot the least value that is left
        for at in (start, start + (n - start) // 2):
            values[at] = x[rows[at]] = level
        start += introsort._partition(values[start:], rows[start:])[1]
    x[x == n] += np.random.default_rng(0).integers(0, 12, (x == n).sum())

    lengths = []
    with monkeypatch.context() as patch:
        patch.setattr(introsort, "_heapsort", lambda values, rows: lengths.append(len(values)))
        introsort.sort(x.copy(), np.arange(n), np.empty((introsort.MAX_STACK, 3), int))
    assert lengths == [n - 28]
    for seed in range(10):
        y = np.random.default_rng(seed).choice(3, n, p=[0.6, 0.3, 0.1])
        ensemble = Ensemble("random-forest", 1, 0, bootstrap=False, class_weight="balanced")
        assert_same(ensemble, x[:, None], y)
