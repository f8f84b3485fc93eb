"""The two unweighted rules."""

import numpy as np

import aggbench


@aggbench.rule
def majority(pool: aggbench.Pool) -> aggbench.Vote:
    """Hard vote with equal weights: the baseline."""
    return aggbench.Vote(np.ones(pool.n_trees))


@aggbench.rule
def soft(pool: aggbench.Pool) -> aggbench.Vote:
    """The mean of the trees' leaf probabilities: scikit-learn's forest."""
    return aggbench.Vote(np.ones(pool.n_trees), soft=True)
