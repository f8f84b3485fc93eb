"""Running jobs on this machine."""

import contextlib
import queue
import random
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

from aggbench.cache import Cache
from aggbench.engine.jobs import Done, Job, Recipe
from aggbench.engine.steps import perform
from aggbench.engine.worker import Terms, Worker

_STARTED_EARLY = 4


def in_this_process(
    jobs: Sequence[Job], recipe: Recipe, cache: Cache | None
) -> Generator[Done, None, None]:
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        for job in jobs:
            yield Done(job, list(perform(recipe, job, cache)))
    finally:  # every step seeds the caller's global generators
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])


@contextlib.contextmanager
def standing_by(count: int, imports: Sequence[str]) -> Iterator[list[Worker]]:
    """Workers, of which the first few start now and do their imports while the data is read."""
    workers = [Worker() for _ in range(count)]
    try:
        for worker in workers[:_STARTED_EARLY]:
            worker.start(imports)
        yield workers
    finally:
        for worker in workers:
            worker.release()


def in_workers(
    jobs: Sequence[Job], workers: Sequence[Worker], terms: Terms
) -> Generator[Done, None, None]:
    """Jobs as they finish. Closing the generator ends every worker."""
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> Done:
        worker = idle.get()
        try:
            return worker.run(job, terms)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(len(workers))
    try:
        for future in as_completed(threads.submit(run, job) for job in jobs):
            yield future.result()
    finally:
        for worker in workers:
            worker.close()
        threads.shutdown(cancel_futures=True)
