"""Carrying out the steps of one split, in the process that holds its pool."""

import random
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from aggbench.arrays import Array
from aggbench.cache import Cache
from aggbench.engine import controls
from aggbench.engine.jobs import Control, Job, Outcome, Recipe, Step
from aggbench.engine.pools import Grown, grow
from aggbench.errors import NotApplicable, explain
from aggbench.pool.combiners import Combiner
from aggbench.scoring.metrics import Batch, Metric
from aggbench.scoring.scores import normalised, scores_of


def perform(recipe: Recipe, job: Job, cache: Cache | None) -> Iterator[Outcome]:
    """One outcome per step, in order. If the pool cannot be made, its outcome is the only one."""
    bench = _Bench(recipe, job, cache)
    for step in job.steps:
        outcome = bench.attempt(step)
        yield outcome
        if ends_job(outcome):
            return


def ends_job(outcome: Outcome) -> bool:
    return outcome.step.kind == "pool" and bool(outcome.error or outcome.not_applicable)


@dataclass(eq=False)
class _Bench:
    recipe: Recipe
    job: Job
    cache: Cache | None
    grown: Grown = field(init=False)
    # The latest rule, if it worked, kept for its controls: label, combiner, its defined metrics.
    latest: tuple[str, Combiner, list[Metric]] | None = None

    @property
    def y(self) -> Array:
        return self.job.data.y[self.job.split.test]

    def attempt(self, step: Step) -> Outcome:
        outcome = Outcome(step)
        author = self.recipe.rules.get(step.rule, self.recipe.trainer)
        action = getattr(self, "_" + step.kind.replace(" ", "_"))
        started = time.perf_counter()
        _seed_globals(self.recipe.seed + self.job.number)
        try:
            with warnings.catch_warnings(record=True) as caught:
                action(outcome)
        except NotApplicable as reason:
            outcome.not_applicable = str(reason) or "no reason given"
        except (Exception, SystemExit) as error:
            outcome.error = explain(error, author.entry.file)
        for each in caught:  # the run says each once, not once per split
            place = f"{Path(each.filename).name}, line {each.lineno}"
            outcome.notices.append(f"{author.label}: {each.message} ({place})")
        outcome.seconds = time.perf_counter() - started
        return outcome

    def _pool(self, outcome: Outcome) -> None:
        self.grown = grow(self.recipe, self.job, self.cache, outcome)
        if self.job.data.posterior is not None:
            best = normalised(np.asarray(self.job.data.posterior[self.job.split.test], float))
            values = self._measure(best, Outcome(outcome.step))
            outcome.controls += [Control("bayes-optimal", v, "", m) for m, v in values.items()]

    def _rule(self, outcome: Outcome) -> None:
        self.latest = None
        combiner = self.recipe.rules[outcome.step.rule].function(self.grown.pool)
        outcome.scores = scores_of(combiner, self.grown.test)
        outcome.values = self._measure(outcome.scores, outcome)
        defined = [metric for metric in self.recipe.metrics if metric.name in outcome.values]
        self.latest = (outcome.step.rule, combiner, defined)

    def _rule_controls(self, outcome: Outcome) -> None:
        if self.latest is None or self.latest[0] != outcome.step.rule:
            return
        recipe, (label, combiner, metrics) = self.recipe, self.latest
        rule, seed = recipe.rules[label].function, (recipe.seed, self.job.number)
        of = controls.Controls(
            label, rule, combiner, self.grown, self.y, metrics, recipe.ties, seed
        )
        if recipe.controls:
            outcome.controls += of.of_weights()
        if recipe.controls and label == recipe.baseline:
            outcome.controls += of.noise()
        if recipe.pool_sizes:
            T = self.grown.pool.n_trees
            for size in sorted({T, *(size for size in recipe.pool_sizes if size < T)}):
                outcome.controls += of.pool_size(size)

    def _pool_controls(self, outcome: Outcome) -> None:
        outcome.controls += controls.of_pool(self.grown.test, self.y)

    def _all_rows(self, outcome: Outcome) -> None:
        """The baseline on the pool that the run would have had without validation rows."""
        baseline = self.recipe.baseline
        grown = grow(self.recipe, replace(self.job, aside=None), self.cache, outcome)
        scores = scores_of(self.recipe.rules[baseline].function(grown.pool), grown.test)
        values = self._measure(scores, Outcome(outcome.step))
        outcome.controls += [Control("all-rows", v, baseline, m) for m, v in values.items()]

    def _measure(self, scores: Array, outcome: Outcome) -> dict[str, float]:
        batch = Batch(self.y, np.ascontiguousarray(scores.T)[None], self.recipe.ties)
        values = {}
        for metric in self.recipe.metrics:
            try:
                values[metric.name] = float(metric.measure(batch)[0])
            except NotApplicable as reason:
                outcome.undefined[metric.name] = str(reason)
            except Exception as error:
                outcome.error = f"metric {metric.name}: {explain(error)}"
        return values


def _seed_globals(seed: int) -> None:
    """A plugin that draws from the global generators gets the same numbers in any order of work."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
