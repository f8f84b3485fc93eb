"""Minimising a smooth function of weights that sum to 1."""

from collections.abc import Callable

import numpy as np

from ._weights import Array, softmax


def minimise(objective: Callable[[Array], tuple[float, Array]], size: int) -> Array:
    """The weights at a local minimum, starting from equal ones.

    `objective(weights)` gives the value and its gradient. The weights stay positive.
    """
    from scipy.optimize import minimize

    def of_logs(logs: Array) -> tuple[float, Array]:
        weights = softmax(logs).clip(min=1e-100)
        value, gradient = objective(weights)
        # Times the size, so that the tolerance means the same for any number of weights.
        return size * value, size * weights * (gradient - weights @ gradient)

    options = {"maxiter": 200, "ftol": 0, "gtol": 1e-5}
    return softmax(
        minimize(of_logs, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x
    )


def divergence(weights: Array) -> tuple[float, Array]:
    """The Kullback-Leibler divergence from equal weights, and its gradient on the simplex."""
    logs = np.log(weights * len(weights))
    return float(weights @ logs), logs
