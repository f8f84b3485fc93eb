"""The interface of a splitter, which holds the training rows and finds where to cut them.

A splitter is a named tuple of arrays, made for one thread. It keeps the rows of each node next to
each other, and has `total` and `left`, (K): each class's weight in the node and in its left part.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import by_type, compiled, inlined

Array = NDArray[Any]

# Neighbouring values that are no further apart than this, in float32, cannot be split between.
TOLERANCE = np.float32(1e-7)
# Where a split sends missing values. It is UNSEEN if the node has none.
RIGHT, LEFT, UNSEEN = range(3)
MAX_DRAW = 2**31 - 1


class Node(NamedTuple):
    """The rows from `start` to `end`, and how they are to be split."""

    start: int
    end: int
    weight: float
    classes: Array  # the classes present, sorted
    criterion: int
    min_leaf: int
    place: int  # in the stack of waiting nodes


class Split(NamedTuple):
    score: float  # the greater the better; -inf while none is found
    feature: int
    threshold: float
    missing: int
    cut: int  # a position among the rows, or a rank, depending on the splitter


@by_type
def take_rows(splitter: Any, weights: Array) -> Any:
    """Start a tree on the rows whose weight is not 0. Returns their number."""


@by_type
def tally(splitter: Any, start: int, end: int) -> Any:
    """Add these rows' weights to `total`, by class. Returns their sum."""


@by_type
def search(splitter: Any, node: Node, feature: int, best: Split, random: Array) -> Any:
    """Whether the feature varies in the node, and its best split if that beats `best`."""


@by_type
def divide(splitter: Any, node: Node, split: Split, last_searched: int) -> Any:
    """Move the left child's rows to the front and fill `left`. Returns their end and weight."""


@by_type
def mark_rows(splitter: Any, node: Node, leaf: int, leaves: Array) -> Any:
    """Note in `leaves`, (n), that the node's rows have reached `leaf`."""


@inlined
def whole_lanes(count: int) -> int:
    """Rounded up to a length at which a loop becomes vector instructions alone."""
    return (count + 7) & ~7


@compiled
def draw(random: Array) -> int:
    """The next number of scikit-learn's 32-bit xorshift generator, from 0 to MAX_DRAW."""
    state = random[0]
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    state ^= (state << 5) & 0xFFFFFFFF
    random[0] = state
    return state & MAX_DRAW
