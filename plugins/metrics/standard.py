"""The classification metrics. Macro averages are over the classes that the test rows have.

All metrics of a split share one batch, which is not copied for these: never write to its arrays.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

import aggbench
from aggbench import ScoreBatch

LOG_LOSS_FLOOR = 1e-6
ECE_BINS = 10


@aggbench.metric(higher_is_better=True, batched=True, row_test="mcnemar")
def accuracy(batch: ScoreBatch) -> NDArray:
    """The share of rows classified correctly."""
    return _mean(batch.correct)


@aggbench.metric(higher_is_better=True, batched=True)
def balanced_accuracy(batch: ScoreBatch) -> NDArray:
    """The mean recall of the classes."""
    support, hits, _ = _class_counts(batch)
    present = support > 0
    return _mean(hits[:, present] / support[present])


@aggbench.metric(higher_is_better=True, batched=True, row_test="delong")
def auc(batch: ScoreBatch) -> NDArray:
    """ROC area, each class against the rest, averaged."""
    present = batch.truth.any(axis=1)
    if present.sum() < 2:
        raise aggbench.NotApplicable("the test rows have only one class")
    scores = batch.scores if present.all() else batch.scores.compress(present, axis=1)
    return _mean(_roc_area(scores, batch.truth[present]))


@aggbench.metric(higher_is_better=True, batched=True)
def auc_micro(batch: ScoreBatch) -> NDArray:
    """ROC area over all pairs of row and class."""
    return _roc_area(batch.scores.reshape(len(batch.scores), -1), batch.truth.ravel())


@aggbench.metric(higher_is_better=True, batched=True)
def f1_macro(batch: ScoreBatch) -> NDArray:
    """The mean F1 score of the classes."""
    support, hits, predicted = _class_counts(batch)
    present = support > 0
    return _mean(2 * hits[:, present] / (support + predicted)[:, present])


@aggbench.metric(higher_is_better=True, margin=0.004, batched=True)
def mcc(batch: ScoreBatch) -> NDArray:
    """Matthews' correlation coefficient."""
    support, hits, predicted = _class_counts(batch)
    m = len(batch.y)
    covariance = hits.sum(axis=1) * m - (predicted * support).sum(axis=1)
    spread = (m * m - (predicted**2).sum(axis=1)) * float(m * m - (support**2).sum())
    return np.divide(
        covariance, np.sqrt(np.maximum(spread, 0)), out=np.zeros_like(spread), where=spread > 1e-6
    )


@aggbench.metric(higher_is_better=False, margin=0.004, batched=True, points=False)
def log_loss(batch: ScoreBatch) -> NDArray:
    """Cross-entropy, with scores clipped at 1e-6."""
    B, _, m = batch.scores.shape
    true_class_scores = batch.scores.reshape(B, -1).take(batch.y * np.intp(m) + np.arange(m), 1)
    return 0.0 - _mean(np.log(np.maximum(true_class_scores, LOG_LOSS_FLOOR)))


@aggbench.metric(higher_is_better=False, batched=True, points=True)
def brier(batch: ScoreBatch) -> NDArray:
    """Squared error of the scores, halved for two classes."""
    errors = batch.scores - batch.truth.astype(np.float64)
    total = _mean(np.square(errors, out=errors).sum(axis=1))
    return total / 2 if len(batch.truth) == 2 else total


@aggbench.metric(higher_is_better=False, batched=True)
def ece(batch: ScoreBatch) -> NDArray:
    """Calibration error of the top class, in ten bins."""
    B, m = batch.confidence.shape
    bins = np.ceil(batch.confidence * ECE_BINS - 1e-9).astype(np.intp)  # (0, 0.1], (0.1, 0.2], ...
    bins += np.arange(B)[:, None] * ECE_BINS - 1
    gaps = np.bincount(bins.ravel(), (batch.correct - batch.confidence).ravel(), B * ECE_BINS)
    return np.abs(gaps).reshape(B, ECE_BINS).sum(axis=1) / m


def _mean(values: NDArray) -> NDArray:
    """The mean along the last axis, summed in one order whatever the size of the batch."""
    return np.add.reduce(np.ascontiguousarray(values), axis=-1) / values.shape[-1]


@lru_cache(maxsize=1)  # three metrics in a row need the counts of the same batch
def _class_counts(batch: ScoreBatch) -> tuple[NDArray, NDArray, NDArray]:
    """Each class's support, (K), true positives, (B, K), and predicted positives, (B, K)."""
    hits = np.vecdot(batch.predicted, batch.truth.astype(np.float64))
    return np.bincount(batch.y, minlength=len(batch.truth)), hits, batch.predicted.sum(axis=2)


def _roc_area(scores: NDArray, positive: NDArray) -> NDArray:
    """The Mann-Whitney statistic along the last axis, with tied pairs counting half.

    Scores from 0 to 1 sort as their bits do, and leave one bit to carry the label. So a plain sort
    serves the whole batch, and puts positives after the negatives that they tie with. With that bit
    flipped, a second sort puts them before.
    """
    keys = scores.astype(np.float64, copy=False).view(np.int64) << 1
    keys |= positive
    size, n_positive = keys.shape[-1], positive.sum(axis=-1)
    positions, n_negative = np.arange(size), size - n_positive
    keys.sort()
    won_or_tied = (keys & 1) @ positions - n_positive * (n_positive - 1) // 2
    keys ^= 1
    keys.sort()
    lost_or_tied = (keys & 1) @ positions - n_negative * (n_negative - 1) // 2
    return (won_or_tied + n_positive * n_negative - lost_or_tied) / (2 * n_positive * n_negative)
