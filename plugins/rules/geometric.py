"""The product rule."""

import numpy as np

import aggbench

from ._rows import probabilities
from ._weights import Array, Positive, log_prior, softmax


@aggbench.rule
def geometric(pool: aggbench.Pool, epsilon: Positive = 0.01) -> aggbench.Combiner:
    """The geometric mean of the trees' smoothed probabilities.

    Formula: class k scores in proportion to Π_t (p_t(k|x) + ε)^(1/T).

    Paper: none in particular; it is the product rule, or logarithmic opinion pool.

    Needs: probabilities.

    Choices: without ε, one pure leaf would veto every other class. Where all leaves are pure, the
    labels are those of `majority`. A class with no training row scores 0.
    """
    absent = np.isinf(log_prior(pool))

    def combine(query: aggbench.Query) -> Array:
        logs = np.empty((len(query), query.n_classes))
        for rows, proba in probabilities(query):
            logs[rows] = np.log(proba + epsilon).mean(axis=0)
        logs[:, absent] = -np.inf
        return softmax(logs)

    return combine
