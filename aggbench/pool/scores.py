"""A combiner's scores: checked, normalised, and in batches for metrics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from aggbench._base.arrays import Array
from aggbench._base.tasks import Task
from aggbench.pool.combiners import Combiner, in_blocks, symbolic_shape
from aggbench.pool.query import Query, score_columns

DECIMALS = 12
Ties = Literal["share", "first"]


@dataclass(frozen=True, eq=False)
class ScoreBatch:
    """B sets of scores for the same m test rows, as a metric with `batched=True` is given them.

    Attributes:
        y: (m) Each row's class, from 0 to K − 1. A rare class may be absent.
            For regression, its target.
        scores: (B, K, m) Each row's scores, which sum to 1. Classes come before rows, so that
            sums over classes are fast. For regression, use `values`.
        ties: The run's `--ties`, which `predicted` follows.
        task: "classification" or "regression".
        cost: (B, m) What each row's votes cost. Only a metric with `for_votes=True` is sure of it.
        open_answers: Whether a class is only a slot for one of a row's own answers.
    """

    y: Array
    scores: Array
    ties: Ties = "share"
    task: Task = "classification"
    cost: Array | None = None
    open_answers: bool = False

    @classmethod
    def of(
        cls,
        y: Array,
        scores: Array,
        ties: Ties,
        task: Task,
        cost: Array | None = None,
        open_answers: bool = False,
    ) -> "ScoreBatch":
        """A batch of one rule's scores, (m, K)."""
        costs = None if cost is None else cost[None]
        return cls(y, np.ascontiguousarray(scores.T)[None], ties, task, costs, open_answers)

    @property
    def values(self) -> Array:
        """(B, m) For regression, each row's prediction."""
        return self.scores[:, 0]

    @cached_property
    def truth(self) -> Array:
        """(K, m) Whether each row is of each class."""
        return self.y == np.arange(self.scores.shape[1])[:, None]

    @cached_property
    def confidence(self) -> Array:
        """(B, m) Each row's highest score."""
        return self.scores.max(axis=1)

    @cached_property
    def predicted(self) -> Array:
        """(B, K, m) The share of each row that goes to each class: 1 or 0, unless classes tie."""
        best = self.scores == self.confidence[:, None]
        if np.count_nonzero(best) == self.confidence.size:
            return best.astype(np.float64)
        if self.ties == "first":
            return (best & (best.cumsum(axis=1) == 1)).astype(np.float64)
        shares = best.astype(np.float64)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    @cached_property
    def correct(self) -> Array:
        """(B, m) The share of each row that goes to its true class."""
        B, _, m = self.scores.shape
        return self.predicted.reshape(B, -1).take(self.y * np.intp(m) + np.arange(m), axis=1)


def scores_of(combiner: Combiner, query: Query) -> Array:
    """(m, K) A combiner's scores, computed in blocks of rows, checked and normalised.

    For regression they are (m, 1) predictions, and are not normalised.
    """
    if not callable(combiner):
        raise TypeError(
            "a rule must return a combiner, such as aggbench.Vote(weights), "
            f"not {type(combiner).__name__}"
        )
    scores = np.empty((len(query), score_columns(query)))
    for rows, part in in_blocks(query):
        scores[rows] = _checked(combiner(part), part)
    return scores if query.task == "regression" else normalised(given_answers(query, scores.T).T)


def given_answers(query: Query, scores: Array) -> Array:
    """Scores, (..., K, m), of which open answers keep only the slots that some vote filled.

    So no rule can predict a truth that nobody gave. A row with no score left has "no answer",
    the last slot but one, which is never true.
    """
    if not query.open_answers:
        return scores
    given = np.zeros(scores.shape[-2:], bool)
    given[query.cast[2], query.cast[1]] = True
    scores = np.where(given, scores, 0.0)
    scores[..., -2, :] += ~scores.any(axis=-2)
    return scores


def normalised(scores: Array, axis: int = -1) -> Array:
    """Scores that sum to 1 over the classes, rounded; all zeros become uniform.

    Without the rounding, merely rescaling equal weights would break ties and move AUC.
    """
    top = scores.max(axis=axis, keepdims=True)
    if top.all():  # the usual case, in which NumPy divides several times as fast
        scaled = scores / top
    else:
        scaled = np.divide(scores, top, out=np.ones_like(scores), where=top > 0)
    scaled /= scaled.sum(axis=axis, keepdims=True)
    return scaled.round(DECIMALS, out=scaled)


def _checked(returned: object, query: Query) -> Array:
    scores, m, K = np.asarray(returned, dtype=np.float64), len(query), score_columns(query)
    if query.task == "regression":
        if scores.shape != (m,):
            got = symbolic_shape(scores.shape, T=query.n_members, m=m)
            raise ValueError(f"predictions must have the shape (m), for m rows, not {got}")
        if not np.isfinite(scores).all():
            raise ValueError("predictions must be finite, and some are NaN or infinite")
        return scores[:, None]
    if scores.shape != (m, K):
        got = symbolic_shape(scores.shape, K=K, m=m)
        raise ValueError(f"scores must have the shape (m, K), for m rows and K classes, not {got}")
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite, and some are NaN or infinite")
    if (scores < 0).any():
        raise ValueError("scores must not be negative")
    return scores
