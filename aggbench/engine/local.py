"""Running jobs on this machine."""

import queue
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from aggbench.cache import Cache
from aggbench.engine.jobs import Done, Job, Recipe
from aggbench.engine.shipping import Parcel
from aggbench.engine.steps import perform
from aggbench.engine.worker import Worker


def in_this_process(
    jobs: Sequence[Job], recipe: Recipe, cache: Cache | None
) -> Generator[Done, None, None]:
    for job in jobs:
        yield Done(job, list(perform(recipe, job, cache)))


def in_workers(
    jobs: Sequence[Job], parcel: Parcel, cache: Cache | None, timeout: float | None, count: int
) -> Generator[Done, None, None]:
    """Jobs as they finish. Closing the generator ends every worker."""
    workers = [Worker(parcel, cache, timeout) for _ in range(min(count, len(jobs)))]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> Done:
        worker = idle.get()
        try:
            return worker.run(job)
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
        for worker in workers:
            worker.release()
