"""A pool whose members were made elsewhere, or are synthetic."""

from typing import Any

from numpy.typing import NDArray

import aggbench


@aggbench.trainer(reads_votes=True)
def votes(X: NDArray[Any], y: NDArray[Any], n_trees: int, random_state: int) -> aggbench.Pool:
    """Train nothing: each column is one voter's label, and every training row is out-of-bag."""
    return aggbench.Pool.from_votes(X.T, y, random_state)
