"""Controls and diagnostics of one split. None of them trains a tree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aggbench._base.arrays import Array, blocks
from aggbench._base.errors import NotApplicable
from aggbench.experiment.metrics import Metric
from aggbench.pool.applying import Rule, apply_rule
from aggbench.pool.combiners import (
    Combiner,
    LocalVote,
    Vote,
    in_blocks,
    local_weights,
    tally,
    weighted_mean,
)
from aggbench.pool.fitted import FittedPool
from aggbench.pool.query import Query, hits, score_columns
from aggbench.pool.scores import ScoreBatch, Ties, given_answers, normalised, scores_of
from aggbench.results.records import Control
from aggbench.stats.ranks import midranks

DRAWS = 20


@dataclass(frozen=True)
class AppliedRule:
    """A rule that has succeeded on a split."""

    label: str
    function: Rule
    combiner: Combiner
    metrics: list[Metric]  # those that are defined on this split


@dataclass(frozen=True, eq=False)
class Controls:
    """The controls of one split. What all rules' controls need is computed once."""

    fitted: FittedPool
    y: Array  # of the test rows
    ties: Ties
    seed: tuple[int, ...]

    def of_pool(self) -> Iterator[Control]:
        """The trees' mean accuracy, Breiman's strength, and how their errors correlate."""
        test, y, (n_correct, n_votes) = self.fitted.test, self.y, self._member_records
        if test.task == "regression":
            if np.ptp(y):
                yield Control("tree-r2", float(n_correct.sum() / n_votes.sum()))
            yield from _error_correlation(test.values - y)
            return
        yield Control("tree-accuracy", float(n_correct.sum() / n_votes.sum()))
        shares, rows = scores_of(Vote(np.ones(test.n_members)), test), np.arange(len(y))
        true_share = shares[rows, y]
        shares[rows, y] = 0
        yield Control("strength", float((true_share - shares.max(axis=1)).mean()))
        if not test.has_gaps:
            yield from _error_correlation(test.votes == y)

    def of_weights(self, rule: AppliedRule) -> Iterator[Control]:
        """Effective trees, the weights' rank correlation with accuracy, and the placebo.

        The placebo is the score of the same weights, shuffled among the members.
        """
        test, combiner, label = self.fitted.test, rule.combiner, rule.label
        if isinstance(combiner, Vote):
            weights = combiner.weights.reshape(test.n_trees, -1)
        elif isinstance(combiner, LocalVote) and not test.has_gaps:
            weights = np.hstack([local_weights(combiner, part) for _, part in in_blocks(test)])
        else:
            return
        shares = normalised(weights, axis=0)  # (T, classes or rows)
        yield Control("effective-trees", float(np.mean(1 / (shares**2).sum(axis=0))), label)
        if (shares == shares[0]).all():
            return
        voted = self._member_records[1] > 0
        by_weight = _centred_ranks(shares.mean(axis=1).round(12)[voted])
        by_accuracy = self._accuracy_ranks
        if spread := math.sqrt((by_weight @ by_weight) * (by_accuracy @ by_accuracy)):
            yield Control("weight-accuracy-correlation", by_weight @ by_accuracy / spread, label)

        def shuffled(draws: slice) -> Array:
            orders = self._shuffles[draws]
            if isinstance(combiner, Vote):
                return self._batched_votes(weights[orders], combiner.soft)
            tallies = (tally(test, weights[order], combiner.soft) for order in orders)
            return np.stack([scores.reshape(len(test), -1).T for scores in tallies])

        means = self._measure(rule, shuffled, DRAWS).mean(axis=1).tolist()
        for metric, mean in zip(rule.metrics, means, strict=True):
            yield Control("placebo", mean, label, metric.name)

    def noise(self, rule: AppliedRule) -> Iterator[Control]:
        """How much the rule's scores move when the pool's trees are drawn with replacement."""
        combiner, T = rule.combiner, self.fitted.test.n_trees
        drawn = np.random.default_rng([*self.seed, 2]).integers(T, size=(DRAWS, T))

        def resampled(draws: slice) -> Array:
            if isinstance(combiner, Vote):
                times = np.array([np.bincount(trees, minlength=T) for trees in drawn[draws]])
                weights = times[:, :, None] * combiner.weights.reshape(T, -1)
                return self._batched_votes(weights, combiner.soft)
            return np.stack([self._refit(rule, trees) for trees in drawn[draws]])

        values = self._measure(rule, resampled, DRAWS)
        means, spreads = values.mean(axis=1).tolist(), values.std(axis=1, ddof=1).tolist()
        for metric, mean, spread in zip(rule.metrics, means, spreads, strict=True):
            yield Control("noise-mean", mean, rule.label, metric.name)
            yield Control("noise-sd", spread, rule.label, metric.name)

    def pool_size(self, rule: AppliedRule, size: int) -> Iterator[Control]:
        """The rule, refitted on the pool's first trees."""
        try:
            scores = self._refit(rule, np.arange(size))
        except NotApplicable:
            return
        values = self._measure(rule, lambda _: scores[None], 1)[:, 0].tolist()
        for metric, value in zip(rule.metrics, values, strict=True):
            yield Control("pool-size", value, rule.label, metric.name, size)

    @cached_property
    def _member_records(self) -> Array:
        """(2, T) Each member's right votes and all its votes. For regression their ratio is R²."""
        test, y = self.fitted.test, self.y
        if test.task == "classification":
            return hits(test, y)
        n_votes = np.full(test.n_members, len(y))
        return np.stack([n_votes - ((test.values - y) ** 2).sum(axis=1) / (y.var() or 1), n_votes])

    @cached_property
    def _accuracy_ranks(self) -> Array:
        """Of the members that have a vote."""
        n_correct, n_votes = self._member_records
        return _centred_ranks(n_correct[n_votes > 0] / n_votes[n_votes > 0])

    @cached_property
    def _shuffles(self) -> Array:
        """(DRAWS, T) Orders of the members."""
        members = np.tile(np.arange(self.fitted.test.n_members), (DRAWS, 1))
        return np.random.default_rng([*self.seed, 1]).permuted(members, axis=1)

    @cached_property
    def _hard_support(self) -> Array:
        return _support(self.fitted.test, soft=False)

    def _refit(self, rule: AppliedRule, trees: Array) -> Array:
        subset = self.fitted.select(trees)
        return apply_rule(rule.function, subset.pool, subset.test).scores.T

    def _batched_votes(self, weights: Array, soft: bool) -> Array:
        """(B, K, m) The test scores of B sets of weights, (B, T, 1) or (B, T, K)."""
        test = self.fitted.test
        if test.task == "regression":
            return weighted_mean(test.values, weights)[:, None]
        if test.has_gaps:
            weights = weights[:, :, 0] if weights.shape[2] == 1 else weights
            return np.stack([Vote(draw)(test).T for draw in weights])
        scores = np.empty((len(weights), test.n_classes, len(test)))
        by_class = np.ascontiguousarray(weights.transpose(2, 0, 1))
        for rows, part in in_blocks(test):
            support = self._hard_support if part is test and not soft else _support(part, soft)
            np.matmul(by_class, support, out=scores[:, :, rows].transpose(1, 0, 2))
        return scores

    def _measure(self, rule: AppliedRule, scores: Callable[[slice], Array], count: int) -> Array:
        """(metrics, count) The values of sets of scores, made a few at a time, (B, K, m)."""
        test, values = self.fitted.test, np.empty((len(rule.metrics), count))
        for draws in blocks(count, len(self.y) * score_columns(test)):
            block = np.ascontiguousarray(scores(draws))
            if test.task == "classification":
                block = normalised(given_answers(test, block), axis=1)
            batch = ScoreBatch(self.y, block, self.ties, test.task)
            for row, metric in zip(values, rule.metrics, strict=True):
                row[draws] = metric.measure(batch)
        return values


def _support(query: Query, soft: bool) -> Array:
    """(K, T, m) The share of each member's vote that goes to each class."""
    if soft:
        return np.ascontiguousarray(query.proba.transpose(2, 0, 1))
    return (query.votes == np.arange(query.n_classes)[:, None, None]).astype(np.float64)


def _centred_ranks(values: Array) -> Array:
    return midranks(values) - (len(values) + 1) / 2


def _error_correlation(errors: Array) -> Iterator[Control]:
    z = errors[(errors != errors[:, :1]).any(axis=1)].astype(np.float64, copy=False)
    if (T := len(z)) > 1:
        z -= z.mean(axis=1, keepdims=True)
        total = np.vecdot(z, z) ** -0.5 @ z
        # The square of the sum holds every pair once each way, and each tree with itself.
        yield Control("error-correlation", float(total @ total - T) / (T * (T - 1)))
