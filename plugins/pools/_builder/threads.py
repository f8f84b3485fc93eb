"""Spreading work over the threads that the caller has granted."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

T = TypeVar("T")
R = TypeVar("R")


def n_threads() -> int:
    """As many as the active `joblib.parallel_config` has jobs."""
    return int(joblib.effective_n_jobs(None))


def in_threads(work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """Each task's result."""
    count = min(len(tasks), n_threads())
    if count <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, tasks))
