"""The pools and reference models of one split: their rows, their training, and their caching."""

import contextlib
import copy
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aggbench._base.arrays import Array, Arrays, digest
from aggbench._base.errors import NotApplicable
from aggbench._base.tasks import Task
from aggbench.data.folds import dealt_folds
from aggbench.data.votes import SparseVotes
from aggbench.execution.cache import Cache, Damaged
from aggbench.experiment.experiment import Experiment, key_of
from aggbench.experiment.jobs import Job
from aggbench.experiment.perturbations import Perturber, Sample
from aggbench.pool import models
from aggbench.pool.fitted import FittedPool, Rows, StoredPool
from aggbench.pool.folds import Folds, inner_folds
from aggbench.pool.members import encode_target, spread
from aggbench.pool.pool import InnerPools, Pool
from aggbench.pool.query import SAME_CLASSES
from aggbench.pool.scores import normalised
from aggbench.pool.seeding import keeping_global_generators, kept_generators, seeded
from aggbench.pool.sharing import Watch
from aggbench.pool.training_side import NO_LABELS
from aggbench.registry.fingerprint import estimator_fingerprint
from aggbench.registry.plugin import BoundPlugin
from aggbench.results.records import PoolSummary

# Raise this when a stored pool's arrays, or their meaning, change.
_LAYOUT = 6
_WARM_UP_ROWS = 40

_warmed_up: set[tuple[str, str]] = set()  # The trainers that this process has run, with their task.


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a pool is trained on, after the condition's perturbations."""

    rows: Rows
    groups: Array | None
    real: Sample  # the training rows before any perturbation that adds synthetic ones
    remaining: Perturber  # the perturbations from there on, which each inner fold repeats
    n_hidden: int  # training rows whose labels are hidden, and which count as unlabelled
    transductive: bool  # whether the test rows count as unlabelled too
    has_copies: bool  # whether the groups are copies of rows, and so many and small

    @classmethod
    def of(cls, experiment: Experiment, job: Job) -> "Inputs":
        """New arrays at each call, since a pool keeps them and a rule may change them."""
        data, train, condition = job.data, job.split.train, experiment.conditions[job.condition]
        hidden = train[:0]
        if condition.gold is not None:
            # One order for every amount, so that the labelled rows along a sweep are nested.
            rng = np.random.default_rng([experiment.seed, job.number, 3])
            order = rng.permutation(np.sort(train))
            train, hidden = map(np.sort, np.split(order, [condition.gold]))
        sizes = data.class_sizes(train)
        train = job.validation.train if job.validation else train
        sample = Sample(data.encoded(learn_on=train), data.y, data.groups)
        perturber = Perturber(
            condition.perturbations, sizes, experiment.seed, job.number, task=data.task
        )
        validation = None
        if job.validation:
            held_out = perturber.held_out(sample.take(job.validation.test))
            validation = held_out.X, held_out.y
        test = sample.X[job.split.test]
        transductive, has_copies = experiment.settings.transductive, data.grouped_by == "copies"
        unlabelled = _unlabelled([sample.X[hidden], data.unlabelled], test, transductive)
        final, real, remaining = perturber.training(sample.take(train))
        rows = Rows(
            final.X, final.y, data.task, data.n_classes, test, validation, unlabelled, data.names
        )
        return cls(rows, final.groups, real, remaining, len(hidden), transductive, has_copies)

    def _inner_folds(self, seed: int, n_folds: int) -> Folds:
        y, groups, task = self.real.y, self.real.groups, self.rows.task
        if self.has_copies and groups is not None and len(np.unique(groups)) >= n_folds:
            return dealt_folds(y if task == "classification" else 0 * y, groups, n_folds, seed)
        return inner_folds(y, groups, task, seed, n_folds)

    def inner(self, seed: int, n_folds: int) -> list[tuple["Inputs", Array]]:
        """Inner folds, each with the labels of its held-out rows."""
        folds = []
        for train, test in self._inner_folds(seed, n_folds):
            held_out = self.remaining.held_out(self.real.take(test))
            final, real, remaining = self.remaining.training(self.real.take(train))
            rows = replace(
                self.rows,
                X=final.X,
                y=final.y,
                test=held_out.X,
                # A copy, or a rule's change to one pool would reach the others unnoticed.
                validation=copy.deepcopy(self.rows.validation),
                unlabelled=_unlabelled([self.rows.unlabelled], held_out.X, self.transductive),
            )
            inputs = replace(self, rows=rows, groups=final.groups, real=real, remaining=remaining)
            folds.append((inputs, held_out.y))
        return folds


def _unlabelled(tables: list[Any], test: Any, transductive: bool) -> Any:
    """The tables' rows in a new table, or None. It is dense if `test` is, unless it has gaps."""
    if transductive:
        tables = [*tables, test]
    tables = [table for table in tables if table is not None and len(table)]
    if not any(isinstance(table, SparseVotes) for table in tables):
        return np.concatenate(tables) if tables else None
    votes = SparseVotes.stacked(tables)
    return votes if votes.has_gaps or isinstance(test, SparseVotes) else votes.dense()


@dataclass(frozen=True, eq=False)
class Store:
    """One job's access to the cache. A cache error becomes a notice, not a failure."""

    cache: Cache | None
    notices: list[str] = field(default_factory=list)
    pools: list["CheckedPool"] = field(default_factory=list)  # all that the job has opened

    def get_or_compute(self, key: str | None, compute: Callable[[], Arrays]) -> Arrays:
        if not (self.cache and key):
            return compute()
        try:
            if (arrays := self.cache.get(key)) is not None:
                return arrays
        except Damaged as damage:
            self.notices.append(str(damage))
        arrays = compute()
        try:
            self.cache.put(key, arrays)
        except OSError as error:
            self.notices.append(f"pools cannot be cached in {self.cache.folder}: {error.strerror}")
        return arrays


class CheckedPool:
    """A pool whose arrays are checked after each rule, and rebuilt if the rule changed them."""

    def __init__(
        self,
        experiment: Experiment,
        job: Job,
        store: Store,
        inputs: Inputs,
        fresh_inputs: Callable[[], Inputs],
    ) -> None:
        self._experiment, self._job, self._store = experiment, job, store
        self._fresh_inputs = fresh_inputs
        self._seed = experiment.seed + job.number
        self._condition = experiment.conditions[job.condition]
        self._inner: dict[int, list[tuple[CheckedPool, Array]]] = {}
        self._fitted: FittedPool | None
        self._fitted, self.summary = self._open(inputs)
        self._watch = self._fitted.watch()
        self.used = False  # since `begin`
        self.seconds_on_inner = 0.0  # spent on opening its inner pools, in this run
        store.pools.append(self)

    def begin(self) -> None:
        """Call before each rule."""
        self.used = False
        self._watch.begin()

    def get(self) -> FittedPool:
        self.used = True
        if self._fitted is None:
            fitted, summary = self._open(self._fresh_inputs())
            if summary.hash != self.summary.hash:
                raise ValueError(
                    "another rule changed the pool, and the trainer does not repeat it"
                )
            self._fitted, self._watch = fitted, fitted.watch()
        return self._fitted

    def check(self) -> list[str]:
        """The names of the arrays that the last rule changed. If any, `get` rebuilds the pool."""
        if names := self._watch.changed():
            self._fitted, self._watch = None, Watch()
        return names

    def inner(self, n_folds: int) -> list[tuple["CheckedPool", Array]]:
        """Its inner pools, each with its held-out labels."""

        def folds() -> list[tuple[Inputs, Array]]:
            return self._fresh_inputs().inner(self._seed, n_folds)

        def open_fold(fold: int, inputs: Inputs) -> CheckedPool:
            experiment, job, store = self._experiment, self._job, self._store
            return CheckedPool(experiment, job, store, inputs, lambda: folds()[fold][0])

        if n_folds not in self._inner:
            started = time.perf_counter()
            self._inner[n_folds] = [
                (open_fold(fold, inputs), y) for fold, (inputs, y) in enumerate(folds())
            ]
            self.seconds_on_inner += time.perf_counter() - started
        return self._inner[n_folds]

    def _inner_pools(self, n_folds: int) -> InnerPools:
        return [pool.get().as_inner_pool(y) for pool, y in self.inner(n_folds)]

    def _open(self, inputs: Inputs) -> tuple[FittedPool, PoolSummary]:
        experiment, rows = self._experiment, inputs.rows
        groups = inputs.groups if self._condition.trainer.wants("groups") else None
        trained: list[StoredPool] = []  # empty while the cache suffices

        def train() -> Arrays:
            warm_up(self._condition.trainer, rows.task)
            started = time.perf_counter()
            pool = self._train(rows, groups, self._condition.trees)
            fitted = time.perf_counter()
            trained.append(StoredPool.of(pool, rows))
            seconds = np.array([fitted - started, time.perf_counter() - fitted])
            return {**trained[0].arrays, "seconds": seconds}

        def with_members() -> StoredPool:
            if not trained:
                train()
            return trained[0]

        stored = StoredPool(self._store.get_or_compute(self._cache_key(rows, groups), train))
        seed = experiment.seed, self._job.number
        fitted = stored.open(rows, experiment.settings.ties, seed, with_members, self._inner_pools)
        fit_seconds, predict_seconds = stored.arrays["seconds"].tolist()
        return fitted, PoolSummary(
            stored.text("hash"),
            bool(trained),
            stored.text("noun"),
            fitted.pool.n_members,
            # Synthetic rows add no evidence, so the corrected t-test must not count them.
            min(len(fitted.pool.train), len(inputs.real.y)) + inputs.n_hidden,
            stored.text("engine"),
            fit_seconds,
            predict_seconds,
        )

    def _cache_key(self, rows: Rows, groups: Array | None) -> str | None:
        if not (fingerprint := self._experiment.fingerprints.get(key_of(self._condition.trainer))):
            return None
        queried = (rows.test, rows.validation[0] if rows.validation else None, rows.unlabelled)
        content = (rows.X, rows.y, rows.n_classes, groups, *queried)
        return digest(_LAYOUT, fingerprint, self._condition.trees, self._seed, *content) + ".pool"

    def _train(self, rows: Rows, groups: Array | None, n_trees: int) -> Pool:
        import joblib

        trainer = self._condition.trainer
        extras = trainer.supplied(
            groups=copy.copy(groups), n_classes=rows.n_classes, task=rows.task
        )
        with (
            joblib.parallel_config(backend="threading", n_jobs=self._job.threads),
            keeping_global_generators(),  # a rule may be in the middle of its own draws
            seeded(self._seed, kept_generators(trainer.function)),
        ):
            pool = trainer.function(rows.X.copy(), rows.y.copy(), n_trees, self._seed, **extras)
        if not isinstance(pool, Pool):
            raise TypeError(f"a trainer must return an aggbench.Pool, not {type(pool).__name__}")
        return pool


def warm_up(trainer: BoundPlugin, task: Task) -> None:
    """Grow one tree off the clock, since a trainer's first call also loads its code.

    A user's trainer may be slow or have effects, so it is called no more than it must be.
    """
    trains = trainer.plugin.built_in and trainer.declaration.holds == "features"
    if not trains or (trainer.label, task) in _warmed_up:
        return
    _warmed_up.add((trainer.label, task))
    X, n_classes = np.eye(_WARM_UP_ROWS, dtype=np.float32), 0 if task == "regression" else 2
    y = encode_target(np.arange(_WARM_UP_ROWS) % 2, np.arange(n_classes), task)
    # The real call reports any fault.
    with (
        contextlib.suppress(Exception),
        warnings.catch_warnings(action="ignore"),
        keeping_global_generators(),
    ):
        extras = trainer.supplied(groups=None, n_classes=n_classes, task=task)
        trainer.function(X, y, 1, 0, **extras)


def reference_scores(
    experiment: Experiment, reference: BoundPlugin, inputs: Inputs, seed: int, store: Store
) -> tuple[Array, list[float]]:
    """A reference model's test scores, (m, K), and its seconds of fitting and of predicting."""
    rows, declaration = inputs.rows, reference.declaration
    if not declaration.takes(rows.task):
        raise NotApplicable(declaration.refusal(rows.task))
    if not len(rows.y):
        raise NotApplicable(NO_LABELS)
    if isinstance(rows.X, SparseVotes):
        if (ledger := rows.X.ledger) and ledger.open_answers:
            raise NotApplicable(SAME_CLASSES)
        if not (ledger and ledger.is_full):
            raise NotApplicable("the votes have gaps, and a reference needs a full table")
        rows = replace(rows, X=rows.X.dense(), test=rows.test.dense())
    groups = inputs.groups if reference.wants("groups") else None
    extras = reference.supplied(groups=copy.copy(groups), task=rows.task)

    def fit() -> Arrays:
        model = reference.function(**extras)
        models.check_task(models.by_name({reference.label: model}), rows.task)
        return _fit_reference(model, rows, seed)

    fingerprint = experiment.fingerprints.get(key_of(reference))
    if not fingerprint and store.cache and declaration.pure:
        fingerprint = estimator_fingerprint(reference.function(**extras))
    content = (rows.X, rows.y, rows.n_classes, groups, rows.test)
    key = digest(fingerprint, seed, *content) + ".scores" if fingerprint else None
    arrays = store.get_or_compute(key, fit)
    return arrays["scores"], arrays["seconds"].tolist()


def _fit_reference(model: Any, rows: Rows, seed: int) -> Arrays:
    started, present = time.perf_counter(), models.classes_of([], rows.y, rows.task)
    if len(present) == 1:  # most estimators refuse to fit one class
        scores = spread(np.ones((len(rows.test), 1)), present, rows.n_classes)
        return {"scores": scores, "seconds": np.zeros(2)}
    # Some libraries need the classes that they see to be numbered without a gap.
    model = models.fit_copy(model, rows.X.copy(), encode_target(rows.y, present, rows.task), seed)
    fitted = time.perf_counter()
    members = models.members_of([model], np.arange(len(present)), rows.task, rows.X)
    (outputs,) = members.outputs(rows.test.copy())
    if rows.task == "regression":
        scores = outputs[:, None]
    else:
        scores = normalised(spread(outputs, present, rows.n_classes))
    return {"scores": scores, "seconds": np.array([fitted - started, time.perf_counter() - fitted])}
