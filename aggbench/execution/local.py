"""Running jobs on this machine."""

import contextlib
import itertools
import os
import queue
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from aggbench._base.locations import cache_folder
from aggbench.execution.cache import Cache
from aggbench.execution.process import ONE_THREAD, THREAD_VARIABLES, spawn
from aggbench.execution.progress import StepWatch
from aggbench.execution.shipping import guard_against_edits
from aggbench.execution.steps import perform
from aggbench.execution.worker import Worker, WorkerConfig
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.jobs import Job
from aggbench.pool.seeding import keeping_global_generators
from aggbench.registry.fingerprint import is_outdated
from aggbench.results.records import JobResult, StepResult

STARTED_EARLY = 4


def in_this_process(
    jobs: Sequence[Job], experiment: Experiment, cache: Cache | None, watch: StepWatch
) -> Generator[JobResult, None, None]:
    outdated = bool(cache) and any(map(is_outdated, experiment.learners))
    cache = guard_against_edits(cache, experiment, outdated)
    with keeping_global_generators(), _one_thread():
        for job in jobs:
            results = perform(experiment, job, cache)
            outcomes: list[StepResult] = []
            for step in job.steps:
                with watch.timing(job, step):
                    outcomes += itertools.islice(results, 1)
            yield JobResult(job, outcomes)


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, as in a worker, and restore them afterwards."""
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    previous = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    os.environ.update(ONE_THREAD)  # for the libraries that are yet to be loaded
    try:
        with loaded.limit(limits=1):
            yield
    finally:
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(previous)
        # A library that was loaded meanwhile has no earlier setting to go back to.
        known = {library["filepath"] for library in loaded.info()}
        now = ThreadpoolController()
        for library in now.info():
            if library["filepath"] not in known:
                now.select(filepath=library["filepath"]).limit(limits=_default_threads(library))


def _default_threads(library: dict[str, Any]) -> int:
    """Return the number of threads with which a library starts in this environment."""
    for api in (library["internal_api"], "openmp"):
        first = os.environ.get(THREAD_VARIABLES.get(api, ""), "").partition(",")[0]
        if first.isdecimal() and int(first):
            return int(first)
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


@contextlib.contextmanager
def start_workers(count: int) -> Iterator[list[Worker]]:
    """Create workers. The first few start now, to do their imports while the data is read."""
    with contextlib.ExitStack() as stack:
        workers = []
        for number in range(count):
            workers.append(Worker(spawn(cache_folder()) if number < STARTED_EARLY else None))
            stack.callback(workers[-1].release)
        yield workers


@contextlib.contextmanager
def in_workers(
    jobs: Sequence[Job], workers: Sequence[Worker], config: WorkerConfig, watch: StepWatch
) -> Iterator[Iterator[JobResult]]:
    """Start the jobs, and give their results as they finish. Leaving ends every worker."""
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> JobResult:
        worker = idle.get()
        try:
            return worker.run(job, config, watch)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(len(workers))
    try:
        # Only `as_completed` holds the futures, and it drops each result after its turn.
        finished = as_completed([threads.submit(run, job) for job in jobs])
        yield (future.result() for future in finished)
    finally:
        for worker in workers:
            worker.close()
        threads.shutdown(cancel_futures=True)
