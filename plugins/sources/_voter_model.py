"""Voters with known confusion matrices, and a known correlation."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import aggbench


@dataclass(frozen=True, eq=False)
class Voters:
    prior: NDArray[Any]  # (K)
    confusion: NDArray[Any]  # (V, K, K) P(voter votes j | class i)
    correlation: float
    rows: int
    seed: int

    def posterior(self, votes: NDArray[Any]) -> NDArray[Any]:
        """(n, K) P(class | votes), which holds for uncorrelated voters only."""
        with np.errstate(divide="ignore"):  # a vote that a class never gets rules it out
            log_confusion = np.log(self.confusion)
        total = np.tile(np.log(self.prior), (len(votes), 1))
        for voter, column in zip(log_confusion, votes.T, strict=True):
            total += voter.T[column]
        odds = np.exp(total - total.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def simulate(model: Voters) -> tuple[NDArray[Any], NDArray[Any]]:
    """Votes, (n, V), and classes, (n).

    Each voter turns a uniform number into a vote. With probability √ρ it takes the row's shared
    number in place of its own. So its confusion matrix stays as it is, and two voters use the same
    number with probability ρ.
    """
    V, K, _ = model.confusion.shape
    # Settings of one sweep get unrelated rows, as different datasets would have.
    setting = np.concatenate([model.prior, model.confusion.ravel(), [model.correlation]])
    digest = zlib.crc32(np.rint(setting * 1e9).astype("<i8").tobytes())
    rng = np.random.default_rng([model.seed, digest])
    y = rng.choice(K, model.rows, p=model.prior)
    if len(np.unique(y)) < K:
        raise aggbench.InputError(f"{model.rows} rows left a class empty; ask for more rows")
    shared = rng.random(model.rows)
    # The true class comes first, so that a small number is a right vote for every voter.
    order = (np.arange(K)[:, None] + np.arange(K)) % K  # (K, K)
    votes = np.empty((model.rows, V), dtype=np.intp)
    for t, confusion in enumerate(model.confusion):
        copies = rng.random(model.rows) < np.sqrt(model.correlation)
        number = np.where(copies, shared, rng.random(model.rows))
        bounds = np.take_along_axis(confusion, order, axis=1).cumsum(axis=1)[:, :-1]
        votes[:, t] = (y + (number[:, None] >= bounds[y]).sum(axis=1)) % K
    return votes, y
