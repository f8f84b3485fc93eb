"""For rules that look at the rows themselves, and not only at what the trees say of them."""

import numpy as np

import aggbench

from ._weights import Array


def features_of(pool: aggbench.Pool) -> Array:
    """(n, d) The training rows. Not applicable to bare voters, whose `X` is only their votes."""
    try:
        drew_nothing = pool.oob.all()
    except aggbench.NotApplicable:  # every tree drew every row
        drew_nothing = np.False_
    if drew_nothing:
        raise aggbench.NotApplicable("the pool has votes alone, and no features")
    return pool.X
