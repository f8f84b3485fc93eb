"""Any grower's trees, held to the pool that scikit-learn's same trees give."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from support.runs import noisy

import aggbench
from aggbench import InputError, Nodes, Pool

STUMP = {
    "root": [0],
    "left": [1, -1, -1],
    "right": [2, -1, -1],
    "feature": [0, -1, -1],
    "threshold": [0.5, 0, 0],
    "class_counts": [[3, 2], [3, 1], [0, 1]],
}
ROWS = ([[0.0], [0], [0], [0], [1]], [0, 0, 0, 1, 1], [[1, 1, 1, 1, 1]])


def flat(forest):
    trees = [each.tree_ for each in forest.estimators_]
    root = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])

    def joined(of):
        return np.concatenate([of(tree, start) for tree, start in zip(trees, root, strict=True)])

    return {
        "root": root,
        "left": joined(lambda t, s: np.where(t.children_left < 0, -1, t.children_left + s)),
        "right": joined(lambda t, s: np.where(t.children_right < 0, -1, t.children_right + s)),
        "feature": joined(lambda t, _: t.feature),
        "threshold": joined(lambda t, _: t.threshold),
        "missing_left": joined(lambda t, _: t.missing_go_to_left),
        "class_counts": joined(
            lambda t, _: t.value[:, 0] * t.weighted_n_node_samples[:, None]
        ).round(),
    }


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_array])
def test_flat_arrays_give_scikit_learn_s_pool(form):
    X, y = noisy(150, classes=3)
    X[::7, 0], y = np.nan, np.array(list("cab"))[y]
    forest = RandomForestClassifier(6, min_samples_leaf=2, random_state=0).fit(X[:100], y[:100])
    arrays = flat(forest)
    nodes = Nodes(**arrays | {"class_counts": form(arrays["class_counts"])})
    counts = [np.bincount(drawn, minlength=100) for drawn in forest.estimators_samples_]
    more = {"validation": (X[100:], y[100:]), "ties": "share"}
    ours = Pool.from_trees(nodes, X[:100], y[:100], counts, **more)
    theirs = Pool.from_sklearn(forest, X[:100], y[:100], **more)
    soft = aggbench.get_rule("soft")(ours)(ours.query(X[100:]))
    np.testing.assert_allclose(soft / 6, forest.predict_proba(X[100:]), atol=1e-12)
    np.testing.assert_array_equal(ours.nodes.class_counts, arrays["class_counts"])
    for name in ("votes", "proba", "leaves", "counts", "classes", "y"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_array_equal(ours.confusion("validation"), theirs.confusion("validation"))


def test_what_is_not_read_may_be_nan():
    stump = {"root": [0], "left": [1, -1, -1], "right": [2, -1, -1], "feature": [0, -2, -2]}
    nan = np.nan
    nodes = Nodes(**stump, threshold=[-0.5, nan, nan], value=[nan, -1, 3], count=[nan, 3, 1])
    assert nodes.threshold.tolist() == [-0.5, 0, 0] and nodes.value.tolist() == [0, -1, 3]


@pytest.mark.parametrize("count", [200, 60_000, 2**33, 2.5])
def test_a_nodes_count_is_exact_however_narrowly_its_leaves_are_stored(count):
    nodes = Nodes(**STUMP | {"class_counts": [[0, 0], [count, 0], [0, count]]})
    assert nodes.count.tolist() == [2 * count, count, count]
    assert nodes.class_counts.tolist() == [[count, count], [count, 0], [0, count]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"root": [1]}, "root must start at 0"),
        ({"root": []}, "root must start at 0"),
        ({"root": [0, 2]}, "node 0 has a child that does not come after it in its own tree"),
        ({"left": [0, -1, -1]}, "node 0 has a child that does not come after"),
        ({"right": [-1, -1, -1]}, "node 0 has one child"),
        ({"right": [1, -1, -1]}, "node 2 is no root, and no node's child"),
        ({"left": [1, 2, -1], "right": [2, 2, -1], "feature": [0, 0, 0]}, "child of two"),
        ({"left": [1.0, -1, -1]}, "left must hold whole numbers"),
        ({"feature": [-1, -1, -1]}, "node 0 has children, but no feature"),
        ({"threshold": [np.nan, 0, 0]}, "threshold is NaN"),
        ({"threshold": [0.5]}, "a value for each of the 3 nodes"),
        ({"class_counts": [1, 2, 3]}, r"shape \(3, K\)"),
        ({"class_counts": [[3, 2], [3, -1], [0, 1]]}, "node 1 has a count that is negative"),
        ({"class_counts": [[3, 2], [3, np.nan], [0, 1]]}, "node 1 has a count"),
        ({"class_counts": [[3, 2], [3, 1], [0, 0]]}, "node 2 is a leaf with no class count"),
        ({"weight": [5, 8, 1]}, "node 1 has a weight that is not the sum"),
    ],
)
def test_arrays_that_are_no_trees_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Nodes(**STUMP | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": STUMP}, "must be an aggbench.Nodes"),
        ({"nodes": Nodes(**STUMP | {"feature": [1, -1, -1]})}, "tests column 1"),
        ({"y": list("aabbc")}, "2 columns for 3 classes"),
        ({"counts": [1, 1, 1, 1, 1]}, r"shape \(1, 5\)"),
        ({"counts": [[1, 1, 0.5, 1, 1]]}, "whole numbers from 0"),
        ({"names": ["a", "b"]}, "1 different name"),
        ({"classes": [1, 0]}, "sorted"),
        ({"apply": lambda X: np.ones((1, len(X)), int)}, "leaves that the nodes lead to"),
    ],
)
def test_rows_that_do_not_fit_the_trees_are_refused(change, message):
    given = {"nodes": Nodes(**STUMP), **dict(zip(["X", "y", "counts"], ROWS, strict=True))}
    with pytest.raises(InputError, match=message):
        Pool.from_trees(**given | change)


def test_a_tree_may_be_one_leaf_and_a_class_may_have_no_row():
    leaf = {"left": [-1], "right": [-1], "feature": [-2], "threshold": [np.nan]}
    nodes = Nodes(root=[0], class_counts=[[3, 0, 1]], **leaf)
    pool = Pool.from_trees(nodes, np.zeros((4, 1)), [0, 0, 0, 2], [[1] * 4], names=["only"])
    assert pool.query([[9.0]]).proba.tolist() == [[[0.75, 0, 0.25]]]
    assert (pool.names.tolist(), pool.n_members, pool.classes.tolist()) == (["only"], 1, [0, 1, 2])


def test_the_caller_s_arrays_are_copied():
    arrays = {key: np.array(value) for key, value in STUMP.items()}
    pool = Pool.from_trees(Nodes(**arrays), *ROWS)
    arrays["threshold"][0] = -5
    assert pool.query([[0.0], [1.0]]).votes.tolist() == [[0, 1]]
