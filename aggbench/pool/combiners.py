"""Combiners: callables from a `Query` to class scores, (m, K)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from aggbench.arrays import Array, blocks, frozen
from aggbench.pool.query import Query

Combiner: TypeAlias = Callable[[Query], Array]


class Vote:
    """A weighted vote, with a weight per tree, (T), or per tree and class, (T, K).

    A class scores the sum of the weights of the trees that vote for it. With `soft=True` each
    tree spreads its weight by its leaf probabilities.
    """

    def __init__(self, weights: ArrayLike, soft: bool = False) -> None:
        self.weights = frozen(_checked(weights).copy())
        self.soft = soft
        if self.weights.ndim not in (1, 2):
            raise ValueError(f"weights must have the shape (T) or (T, K), not {self.weights.shape}")

    def __call__(self, query: Query) -> Array:
        _check_query(query)
        T, K = query.n_trees, query.n_classes
        if self.weights.shape not in ((T,), (T, K)):
            got = in_letters(self.weights.shape, K=K, T=T)
            raise ValueError(f"weights must have the shape (T) or (T, K), not {got}")
        if self.weights.ndim == 1:
            return tally(query, np.broadcast_to(self.weights[:, None], (T, len(query))), self.soft)
        if self.soft:
            return _in_blocks(query, lambda _, proba: np.einsum("tk,tmk->mk", self.weights, proba))
        return tally(query, np.take_along_axis(self.weights, query.votes, axis=1), soft=False)


@dataclass(frozen=True)
class LocalVote:
    """A vote whose weights depend on the row: `weigh(query)` gives them, (T, m)."""

    weigh: Callable[[Query], ArrayLike]
    soft: bool = False

    def __call__(self, query: Query) -> Array:
        _check_query(query)
        return tally(query, local_weights(self, query), self.soft)


def local_weights(vote: LocalVote, query: Query) -> Array:
    weights = _checked(vote.weigh(query))
    if weights.shape != (query.n_trees, len(query)):
        got = in_letters(weights.shape, m=len(query), T=query.n_trees)
        raise ValueError(f"local weights must have the shape (T, m), not {got}")
    return weights


def tally(query: Query, weights: Array, soft: bool) -> Array:
    """(m, K) Scores from a weight per tree and row, (T, m)."""
    if soft:
        return _in_blocks(query, lambda rows, p: np.einsum("tm,tmk->mk", weights[:, rows], p))
    m, K = len(query), query.n_classes
    cells = query.votes + np.arange(m) * K
    return np.bincount(cells.ravel(), weights.ravel(), minlength=m * K).reshape(m, K)


def _in_blocks(query: Query, combine: Callable[[slice, Array], Array]) -> Array:
    """Combine probabilities without ever holding them for many rows."""
    scores = np.empty((len(query), query.n_classes))
    for rows, part in in_blocks(query):
        scores[rows] = combine(rows, part.proba)
    return scores


def in_blocks(query: Query) -> Iterator[tuple[slice, Query]]:
    """A query in parts whose `proba` is small. A small query is its own only part."""
    for rows in blocks(len(query), query.n_trees * query.n_classes):
        yield rows, query if rows.stop - rows.start == len(query) else query[rows]


def in_letters(shape: tuple[int, ...], **sizes: int) -> str:
    """A shape as `(K, T)`, so that one fault reads alike on every dataset."""
    letters = {size: letter for letter, size in sizes.items()}
    return f"({', '.join(letters.get(size, str(size)) for size in shape)})"


def _check_query(query: object) -> None:
    if not isinstance(query, Query):
        raise TypeError(f"a combiner takes pool.query(X), not a {type(query).__name__}")


def _checked(weights: ArrayLike) -> Array:
    array = np.asarray(weights, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("weights must be finite, and some are NaN or infinite")
    if (array < 0).any():
        raise ValueError("weights must not be negative")
    return array
