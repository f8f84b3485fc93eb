"""Pools of scikit-learn's trees. Parameters have scikit-learn's names, meanings and defaults."""

from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le
from numpy.typing import NDArray

import aggbench

Count = Annotated[int, Ge(1)]
Share = Annotated[float, Gt(0), Le(1)]
Criterion = Literal["gini", "entropy", "log_loss"]
Features = Count | Share | Literal["sqrt", "log2"] | None
Weighting = Literal["balanced", "balanced_subsample"] | None


@aggbench.trainer
def random_forest(
    X: NDArray[Any],
    y: NDArray[Any],
    n_trees: int,
    random_state: int,
    criterion: Criterion = "gini",
    max_depth: Count | None = None,
    min_samples_split: Annotated[int, Ge(2)] | Share = 2,
    min_samples_leaf: Count | Share = 1,
    max_features: Features = "sqrt",
    max_leaf_nodes: Annotated[int, Ge(2)] | None = None,
    bootstrap: bool = True,
    max_samples: Count | Share | None = None,
    class_weight: Weighting = None,
    ccp_alpha: Annotated[float, Ge(0)] = 0.0,
) -> aggbench.Pool:
    """Breiman's random forest: scikit-learn's RandomForestClassifier."""
    arguments = dict(locals())
    from sklearn.ensemble import RandomForestClassifier

    return _grow(RandomForestClassifier, **arguments)


@aggbench.trainer
def extra_trees(
    X: NDArray[Any],
    y: NDArray[Any],
    n_trees: int,
    random_state: int,
    criterion: Criterion = "gini",
    max_depth: Count | None = None,
    min_samples_split: Annotated[int, Ge(2)] | Share = 2,
    min_samples_leaf: Count | Share = 1,
    max_features: Features = "sqrt",
    max_leaf_nodes: Annotated[int, Ge(2)] | None = None,
    bootstrap: bool = True,
    max_samples: Count | Share | None = None,
    class_weight: Weighting = None,
    ccp_alpha: Annotated[float, Ge(0)] = 0.0,
) -> aggbench.Pool:
    """Extremely randomised trees, on bootstrap samples so that there are out-of-bag rows."""
    arguments = dict(locals())
    from sklearn.ensemble import ExtraTreesClassifier

    return _grow(ExtraTreesClassifier, **arguments)


@aggbench.trainer
def bagging(
    X: NDArray[Any],
    y: NDArray[Any],
    n_trees: int,
    random_state: int,
    criterion: Criterion = "gini",
    max_depth: Count | None = None,
    min_samples_leaf: Count | Share = 1,
    max_features: Count | Share = 1.0,
    max_samples: Count | Share = 1.0,
    bootstrap: bool = True,
    bootstrap_features: bool = False,
) -> aggbench.Pool:
    """Bagged decision trees. `max_features` is drawn once per tree, not at every node."""
    from sklearn.ensemble import BaggingClassifier
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        criterion=criterion, max_depth=max_depth, min_samples_leaf=min_samples_leaf
    )
    return _grow(
        BaggingClassifier,
        X,
        y,
        n_trees,
        estimator=tree,
        random_state=random_state,
        max_features=max_features,
        max_samples=max_samples,
        bootstrap=bootstrap,
        bootstrap_features=bootstrap_features,
    )


def _grow(
    kind: Any, X: NDArray[Any], y: NDArray[Any], n_trees: int, **params: Any
) -> aggbench.Pool:
    return aggbench.Pool.from_sklearn(kind(n_estimators=n_trees, **params).fit(X, y), X, y)
