"""Running the steps of one split, in the process that holds its pool."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from aggbench._base.arrays import Array
from aggbench._base.errors import NotApplicable, explain
from aggbench._base.text import listed
from aggbench.data.votes import SparseVotes
from aggbench.execution.cache import Cache
from aggbench.execution.controls import AppliedRule, Controls
from aggbench.execution.pools import CheckedPool, Inputs, Store, reference_scores
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.jobs import Job, Step
from aggbench.experiment.methods import Method
from aggbench.pool.applying import apply_rule, tune
from aggbench.pool.combiners import LocalVote, Vote, member_weights
from aggbench.pool.fitted import FittedPool
from aggbench.pool.folds import INNER_FOLDS
from aggbench.pool.scores import ScoreBatch, normalised, scores_of
from aggbench.pool.seeding import Generator, kept_generators, seeded
from aggbench.pool.sequential import cost_of
from aggbench.registry.plugin import BoundPlugin
from aggbench.results.records import Control, StepResult

_MAY_LEAK = (
    "no model clearly beats chance, and on such out-of-fold predictions a rule that does more than "
    "weight them can gain by a leak. Add their column `fold`, or give --test-rows; if no model saw "
    "any of these rows, give --no-guards"
)


def perform(experiment: Experiment, job: Job, cache: Cache | None) -> Iterator[StepResult]:
    """One result per step, in order. If the pool cannot be trained, no other step runs."""
    runner = _Runner(experiment, job, Store(cache))
    for step in job.steps:
        result = runner.attempt(step)
        yield result
        if ends_job(result):
            return


def ends_job(result: StepResult) -> bool:
    return result.step.kind == "pool" and bool(result.error or result.not_applicable)


@dataclass(eq=False)
class _Runner:
    experiment: Experiment
    job: Job
    store: Store
    latest: AppliedRule | None = None
    latest_controls: Controls | None = None

    def attempt(self, step: Step) -> StepResult:
        """Run a step. Its errors, its warnings and any change to a pool go into the result."""
        result, experiment = StepResult(step), self.experiment
        rule = experiment.rules[step.rule or experiment.baseline].choice
        responsible = rule if step.rule else experiment.conditions[self.job.condition].trainer
        action = getattr(self, "_" + step.kind.replace(" ", "_"))
        generators = self._metric_generators | kept_generators(rule.function)
        pools, n_before = self.store.pools, len(self.store.pools)
        started = time.perf_counter()
        try:
            with warnings.catch_warnings(record=True) as caught, seeded(self.seed, generators):
                action(result)
        except NotApplicable as reason:
            result.not_applicable = str(reason) or "no reason given"
        except (Exception, SystemExit) as error:
            result.error = explain(error, responsible.plugin.file)
        if changed := sorted({name for pool in pools for name in pool.check()}):
            message = f"the rule changed {listed(changed)}, which all rules share; change a .copy()"
            if result.error:
                message += f". It ended in {result.error}"
            result, self.latest = StepResult(step, error=message), None
        result.pools += [pool.summary for pool in pools[n_before:]]
        result.notices += self.store.notices
        self.store.notices.clear()
        for warning in caught:  # as notices, which the run logs once and not once per split
            place = f"{Path(warning.filename).name}, line {warning.lineno}"
            result.notices.append(f"{step.rule or responsible.label}: {warning.message} ({place})")
        result.seconds = time.perf_counter() - started
        return result

    @cached_property
    def y(self) -> Array:
        return self.job.data.y[self.job.split.test]

    @property
    def seed(self) -> int:
        return self.experiment.seed + self.job.number

    @cached_property
    def _metric_generators(self) -> dict[str, Generator]:
        generators: dict[str, Generator] = {}
        for metric in self.experiment.metrics:
            generators |= kept_generators(metric.function)
        return generators

    @cached_property
    def pool(self) -> CheckedPool:
        inputs = partial(Inputs.of, self.experiment, self.job)
        return CheckedPool(self.experiment, self.job, self.store, inputs(), inputs)

    @cached_property
    def _soft(self) -> dict[str, float]:
        """The metrics of an equal soft vote, which a soft rule's gain is set beside."""
        fitted = self.pool.get()
        if fitted.pool.has_gaps or fitted.test.has_gaps:
            return {}
        scores = scores_of(Vote(np.ones(fitted.pool.n_members), soft=True), fitted.test)
        return self._measure(scores, StepResult(self.job.steps[0]))

    def _begin(self) -> FittedPool:
        """The pool, for a step that holds none of its arrays yet."""
        for pool in self.store.pools:
            pool.begin()
        return self.pool.get()

    def _clock(self) -> float:
        """Seconds, without those spent opening inner pools, which depend on the cache."""
        return time.perf_counter() - sum(pool.seconds_on_inner for pool in self.store.pools)

    def _pool(self, result: StepResult) -> None:
        summary = self.pool.summary
        result.fit_seconds, result.predict_seconds = summary.fit_seconds, summary.predict_seconds
        fitted = self._begin()
        if fitted.names and self.experiment.task == "regression":
            result.names, result.predictions = fitted.names, fitted.test.values.copy()
        elif fitted.names:
            member, row, label = fitted.test.cast
            shape = len(fitted.test), len(fitted.names)
            result.names, result.votes = fitted.names, SparseVotes.of(row, member, label, shape)
        if self.job.data.posterior is not None:
            best = normalised(np.asarray(self.job.data.posterior[self.job.split.test], float))
            values = self._measure(best, StepResult(result.step))
            result.controls += [Control("bayes-optimal", v, "", m) for m, v in values.items()]

    def _inner_pools(self, result: StepResult) -> None:
        """A step of its own, so that training does not count against a rule's timeout."""
        self.pool.inner(INNER_FOLDS)

    def _rule(self, result: StepResult) -> None:
        self.latest, method = None, self.experiment.rules[result.step.rule]
        if method.role == "reference":
            inputs = Inputs.of(self.experiment, self.job)
            result.scores, (result.fit_seconds, result.predict_seconds) = reference_scores(
                self.experiment, method.choice, inputs, self.seed, self.store
            )
            result.values = self._measure(result.scores, result)
            return
        fitted, started = self._begin(), self._clock()
        rule = self._tune(method, fitted) if method.role == "tuned" else method.choice
        tuning_seconds = self._clock() - started
        fitted.records.clear()
        output = apply_rule(rule.function, fitted.pool, fitted.test, clock=self._clock)
        if self.job.data.weights_only and not isinstance(output.combiner, Vote | LocalVote):
            raise NotApplicable(_MAY_LEAK)
        # Inner pools count with their time of training, whether or not they were cached.
        inner = [pool for pool in self.store.pools if pool.used and pool is not self.pool]
        inner_seconds = sum(pool.summary.fit_seconds for pool in inner)
        result.fit_seconds = tuning_seconds + output.fit_seconds + inner_seconds
        result.scores, result.predict_seconds = output.scores, output.predict_seconds
        result.choices = fitted.records | {
            key: value
            for key, value in rule.spec.values.items()
            if any(candidate.spec.values[key] != value for candidate in method.choices)
        }
        if isinstance(output.combiner, Vote | LocalVote):
            result.soft = bool(output.combiner.soft)
        if fitted.names:
            result.weights = member_weights(output.combiner, fitted.pool.n_members)
        cost = output.cost
        if cost is not None and self.experiment.settings.transductive:  # it has seen every vote
            cost = cost_of(None, fitted.test)
        result.values = self._measure(output.scores, result, cost)
        if result.soft and self.experiment.task == "classification" and method.label != "soft":
            result.controls += [Control("soft", v, method.label, m) for m, v in self._soft.items()]
        defined = [
            metric
            for metric in self.experiment.metrics
            if metric.name in result.values and not metric.declaration.for_votes
        ]
        self.latest = AppliedRule(method.label, rule.function, output.combiner, defined)

    def _tune(self, method: Method, fitted: FittedPool) -> BoundPlugin:
        experiment = self.experiment
        metric = next(metric for metric in experiment.metrics if metric.name == experiment.headline)

        def merit(batch: ScoreBatch) -> float:
            value = float(metric.measure(batch)[0])
            return value if metric.higher_is_better else -value

        candidates = [candidate.function for candidate in method.choices]
        best = tune(candidates, fitted.pool, merit, experiment.settings.ties, self.seed)
        return method.choices[best]

    def _controls(self, fitted: FittedPool) -> Controls:
        """Made anew only with the pool, after a rule has changed that."""
        if not self.latest_controls or self.latest_controls.fitted is not fitted:
            seed = self.experiment.seed, self.job.number
            self.latest_controls = Controls(fitted, self.y, self.experiment.settings.ties, seed)
        return self.latest_controls

    def _rule_controls(self, result: StepResult) -> None:
        experiment, rule = self.experiment, self.latest
        if rule is None or rule.label != result.step.rule:
            return
        controls = self._controls(self.pool.get())
        if experiment.controls:
            result.controls += controls.of_weights(rule)
        if experiment.controls and rule.label == experiment.baseline:
            result.controls += controls.noise(rule)
        if experiment.settings.pool_sizes:
            T = controls.fitted.pool.n_members
            for size in sorted({T, *(size for size in experiment.settings.pool_sizes if size < T)}):
                result.controls += controls.pool_size(rule, size)

    def _pool_controls(self, result: StepResult) -> None:
        result.controls += self._controls(self._begin()).of_pool()

    def _all_rows(self, result: StepResult) -> None:
        """The baseline as the run would have had it without validation rows."""
        baseline = self.experiment.baseline
        full = StepResult(Step("rule", baseline))
        _Runner(self.experiment, replace(self.job, validation=None), self.store)._rule(full)
        result.controls += [Control("all-rows", v, baseline, m) for m, v in full.values.items()]

    def _measure(
        self, scores: Array, result: StepResult, cost: Array | None = None
    ) -> dict[str, float]:
        data, ties = self.job.data, self.experiment.settings.ties
        batch, values = ScoreBatch.of(self.y, scores, ties, data.task, cost, data.open_answers), {}
        for metric in self.experiment.metrics:
            try:
                values[metric.name] = float(metric.measure(batch)[0])
            except NotApplicable as reason:
                result.undefined[metric.name] = str(reason)
            except Exception as error:
                result.error = f"metric {metric.name}: {explain(error)}"
        return values
