"""Spreading an experiment's jobs over this process, local workers or a cluster."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real

from aggbench._base.errors import InputError
from aggbench._base.locations import cache_folder, using_cache
from aggbench._base.tasks import Task
from aggbench.execution import local, pools
from aggbench.execution.cache import Cache
from aggbench.execution.progress import StepWatch
from aggbench.execution.shipping import Payload
from aggbench.execution.worker import Worker, WorkerConfig
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.jobs import Job, jobs_of
from aggbench.experiment.methods import Method
from aggbench.pool.folds import INNER_FOLDS
from aggbench.registry.files import Snapshot
from aggbench.registry.plugin import BoundPlugin
from aggbench.results.records import JobResult


@dataclass(frozen=True)
class Executor:
    """Where the work is done. None of it changes a score."""

    cache: Cache | None
    workers: Sequence[Worker]  # none if the work is done in this process or on a cluster
    timeout: float | None
    scheduler: str | None

    def warm_up(self, trainer: BoundPlugin, task: Task) -> None:
        """Let the workers load a built-in trainer's code, while the rest of the data is read."""
        is_plain = all(isinstance(v, str | int | float | None) for v in trainer.params.values())
        for worker in self.workers if trainer.plugin.built_in and is_plain else ():
            worker.prepare(functools.partial(pools.warm_up, trainer, task))

    def share_out(self, calls: Iterable[Callable[[], None]]) -> None:
        """Deal calls to the workers that have started, but for one, whose core this process has."""
        for worker, call in zip(itertools.cycle(self.workers[1 : local.STARTED_EARLY]), calls):
            worker.lend(call)

    @contextlib.contextmanager
    def map(
        self, experiment: Experiment, snapshots: Sequence[Snapshot]
    ) -> Iterator[Iterator[JobResult]]:
        """The result of every job, as it finishes. `snapshots` are the run's plugin files.

        Local workers begin at once. In this process, nothing runs until a result is asked for.
        """
        jobs, watch = jobs_of(experiment), StepWatch(experiment)
        results: contextlib.AbstractContextManager[Iterator[JobResult]]
        if self.scheduler:
            from aggbench.execution.cluster import on_cluster

            config = self._config(experiment, snapshots)
            results = contextlib.closing(on_cluster(jobs, config, self.scheduler))
        elif self.workers:
            # Threads could change any other trainer's pool, by the order of its sums or its draws.
            if all(trainer.declaration.pure for trainer in experiment.trainers):
                jobs = _with_threads(jobs, len(self.workers))
            config = self._config(experiment, snapshots)
            results = local.in_workers(jobs, self.workers, config, watch)
        else:
            results = contextlib.closing(local.in_this_process(jobs, experiment, self.cache, watch))
        with watch.watching(), results as job_results:
            yield job_results
        if self.cache:
            with contextlib.suppress(OSError):  # a read-only cache is still of use
                self.cache.trim()

    def _config(self, experiment: Experiment, snapshots: Sequence[Snapshot]) -> WorkerConfig:
        functions, remote = experiment.settings.functions, bool(self.scheduler)
        payload = Payload.pack(experiment.for_workers(), snapshots, functions, remote=remote)
        trees = max(condition.trees for condition in experiment.conditions)
        calls = {label: _calls(rule) for label, rule in experiment.rules.items()}
        return WorkerConfig(payload, self.cache, self.timeout, trees, calls)


@contextlib.contextmanager
def start_executor(
    cache: str | os.PathLike[str] | None,
    store_pools: bool,
    jobs: int | None,
    timeout: float | None,
    scheduler: str | None,
) -> Iterator[Executor]:
    """The workers start at once, and do their imports while the caller reads the data."""
    if jobs is not None and not (isinstance(jobs, int) and jobs >= -1):
        raise InputError(f"jobs should be a number of processes, not {jobs!r}")
    if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < 1e7):
        raise InputError(f"timeout should be a positive number of seconds, not {timeout!r}")
    if timeout and jobs == 0 and not scheduler:
        raise InputError("a timeout needs a worker process to stop, and jobs=0 has none")
    if jobs is None or jobs == -1:
        import joblib

        jobs = int(joblib.cpu_count())
    with using_cache(cache):
        store = Cache.under(cache_folder()) if store_pools else None
        with local.start_workers(0 if scheduler else jobs) as workers:
            yield Executor(store, workers, timeout, scheduler)


def _calls(rule: Method) -> int | None:
    return {"rule": 1, "tuned": 1 + INNER_FOLDS * len(rule.choices)}.get(rule.role)


def _with_threads(jobs: Sequence[Job], cores: int) -> list[Job]:
    """More threads for a job that outweighs the rest, and for a last round with idle cores."""
    total, left_over = sum(job.cost for job in jobs), len(jobs) % cores
    shares = [max(1, round(cores * job.cost / total)) for job in jobs]
    for last in range(len(jobs) - left_over, len(jobs)):
        shares[last] = max(shares[last], cores // left_over)
    return [replace(job, threads=share) for job, share in zip(jobs, shares, strict=True)]
