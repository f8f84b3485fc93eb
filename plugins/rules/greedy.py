"""Ensemble selection with replacement."""

import numpy as np

import aggbench

from ._rows import Unseen, held_out
from ._weights import Count


@aggbench.rule
def greedy(pool: aggbench.Pool, steps: Count = 100, on: Unseen = "oob") -> aggbench.Vote:
    """Again and again, add the tree that most improves the ensemble; repeats are allowed.

    Formula: soft vote, w_t = the number of `steps` at which tree t was added. Each step takes
    the tree that gives the lowest Brier score, where a row's forecast is the mean of p_t over the
    added trees for which it is OOB.

    Paper: Caruana et al. 2004.

    Needs: probabilities, OOB rows.

    Choices: the paper allows any metric. Every row's mean starts with the class shares π, counted
    as one tree, so that it exists from the first step. Equally good trees share a step. The
    paper's sorted start and bagged selection are left out. `on=validation` uses the validation
    rows.
    """
    from scipy.sparse import csr_array, hstack, vstack

    held = held_out(pool, on)
    truth, proba = held.truth().astype(np.float64), held.sparse_proba()  # (K, n), (T, K·n)
    K, n = truth.shape
    aggbench.require_memory(96 * proba.nnz + 48 * K * n, "the terms of the Brier score")
    same_row = csr_array((np.ones(n), np.arange(n), np.arange(n + 1)))
    squares = proba.power(2) @ vstack([same_row] * K, format="csr")  # (T, n)
    # What a tree adds to the Brier score is linear in these three, so one product tries them all.
    terms = hstack([proba, squares, csr_array(held.unseen, dtype=np.float64)], format="csr")

    prior = np.bincount(pool.y, minlength=K) / len(pool.y)
    total, size = np.repeat(prior[:, None], n, axis=1), np.ones(n)
    counts = np.zeros(pool.n_trees)
    for _ in range(steps):
        old, new = 1 / size, 1 / (size + 1)
        length, right = np.einsum("kn,kn->n", total, total), np.einsum("kn,kn->n", total, truth)
        linear = (total * new - truth) * (2 * new)
        constant = (new - old) * (length * (new + old) - 2 * right)
        change = terms @ np.concatenate([linear.ravel(), new**2, constant]) / n
        best = np.flatnonzero(change <= change.min() + 1e-12)
        for t in best:
            cells = slice(proba.indptr[t], proba.indptr[t + 1])
            total.reshape(-1)[proba.indices[cells]] += proba.data[cells] / len(best)
            size += held.unseen[t] / len(best)
        counts[best] += 1 / len(best)
    return aggbench.Vote(counts, soft=True)
