"""Supervising one worker process, so that a step that hangs or crashes costs only itself."""

import contextlib
import pickle
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from aggbench._base.errors import InputError, how_ended
from aggbench._base.locations import cache_folder
from aggbench.data.encoding import NumericData
from aggbench.execution.cache import Cache
from aggbench.execution.controls import DRAWS
from aggbench.execution.process import Process, kill, spawn
from aggbench.execution.progress import StepWatch
from aggbench.execution.shipping import Payload
from aggbench.execution.steps import ends_job
from aggbench.experiment.jobs import Job, Step
from aggbench.pool.folds import INNER_FOLDS
from aggbench.results.records import JobResult, StepResult

# The timeout is meant for a rule. Training is far slower, and may first import and compile.
_START_SECONDS = 30
_TRAINING_TIMEOUTS = 20
_CELLS_PER_SECOND = 100_000  # rows × columns × trees; a forest does some twenty times as many
_EXIT_SECONDS = 5


@dataclass(frozen=True)
class WorkerConfig:
    """The settings that all jobs of a run share."""

    payload: Payload
    cache: Cache | None
    timeout: float | None
    trees: int
    calls: Mapping[str, int | None]  # how often each rule is fitted; None for a reference

    def time_limit(self, step: Step, job: Job) -> float | None:
        """Return the seconds after which a step is taken to hang."""
        if not self.timeout:
            return None
        if calls := self.calls.get(step.rule):
            return self.timeout * (calls if step.kind == "rule" else 2 * DRAWS)
        size_seconds = job.data.values.size * self.trees // _CELLS_PER_SECOND
        pools = 1 if step.kind == "pool" else 1 + INNER_FOLDS
        return _START_SECONDS + pools * (_TRAINING_TIMEOUTS * self.timeout + size_seconds)


class WorkerClosedError(Exception):
    """The run ended while the worker had a job."""


class _ProcessLostError(Exception):
    """The process ended before it answered."""

    def __init__(self, cause: str, timed_out: bool) -> None:
        self.cause, self.timed_out = cause, timed_out


class Worker:
    """A process that is restarted as needed. One thread calls `run`, and any may call `close`."""

    def __init__(self, process: Process | None = None) -> None:
        self._process = process
        self._cache_folder = cache_folder()  # now, since other threads do not see the run's
        self._lock = threading.Lock()
        self._closed = False
        self._ready = False  # whether this process has loaded the experiment
        self._is_lent = False
        self._data: NumericData | None = None  # the dataset that it holds

    def run(self, job: Job, config: WorkerConfig, watch: StepWatch | None = None) -> JobResult:
        """Run a job's steps. After a hang or crash, a new process does the remaining ones."""
        results: dict[Step, StepResult] = {}
        crashed_once: set[Step] = set()
        pool = job.steps[0]
        while remaining := [step for step in job.steps[1:] if step not in results]:
            if not self._ready:
                self._load(config, config.time_limit(pool, job))
            try:
                for step in (pool, *remaining):
                    timing = watch.timing(job, step) if watch else contextlib.nullcontext()
                    with timing, self._supervised(config.time_limit(step, job), config.timeout):
                        if step == pool:
                            self._send_job(replace(job, steps=(pool, *remaining)))
                        result: StepResult = self._receive()
                    first = results.setdefault(step, result)
                    if first.pool_hash != result.pool_hash:
                        self._stop()
                        result.error = result.error or "the trainer does not repeat its pool"
                    if ends_job(result):
                        return JobResult(job, [result])
            except _ProcessLostError as lost:
                # The process may have been killed from outside, so a step gets a second chance.
                if lost.timed_out or step in crashed_once:
                    results[step] = StepResult(step, error=lost.cause)
                    if step == pool:
                        return JobResult(job, [results[step]])
                elif step.kind == "rule controls":  # they need the rule's combiner again
                    results.pop(Step("rule", step.rule), None)
                crashed_once.add(step)
        return JobResult(job, [results[step] for step in job.steps])

    def prepare(self, function: Callable[[], None]) -> None:
        """Have a process that was started early call a function, while it waits for the run."""
        if self._process and not (self._ready or self._is_lent):
            self._send(function)

    def lend(self, function: Callable[[], None]) -> None:
        """The same, but the run gets a new process, and so neither waits nor keeps its memory."""
        if self._process and not self._ready:
            self._is_lent = True
            self._send(function)

    def close(self) -> None:
        """Kill the process, and start no other."""
        with self._lock:
            self._closed = True
            if self._process:
                kill(self._process)

    def release(self) -> None:
        """Close the pipes and collect the process, once no thread is in `run`."""
        if self._process:
            self._stop()

    def _load(self, config: WorkerConfig, limit: float | None, last_try: bool = False) -> None:
        """Send the experiment to the process. A failure ends the run: no split could succeed."""
        if self._is_lent:
            self._is_lent = False
            self._stop()
        with self._lock:
            if self._closed:
                raise WorkerClosedError
            self._process = self._process or spawn(self._cache_folder)
        loading = "aggbench"
        try:
            with self._supervised(limit, config.timeout):
                self._send((config.payload, config.cache))
                while isinstance(reply := self._receive(), str):
                    loading = reply
        except _ProcessLostError as lost:
            if lost.timed_out or last_try:
                raise InputError(f"a worker cannot load {loading}: {lost.cause}") from None
            return self._load(config, limit, last_try=True)
        if isinstance(reply, InputError):
            self._stop()
            raise reply
        self._ready = True
        return None

    def _send_job(self, job: Job) -> None:
        """A dataset is sent once for as long as its splits follow each other."""
        self._send({**vars(job), "data": None if job.data is self._data else job.data})
        self._data = job.data

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # a dead process is noticed when its reply is due
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process and self._process.stdout
        return pickle.load(self._process.stdout)

    @contextlib.contextmanager
    def _supervised(self, limit: float | None, timeout: float | None) -> Iterator[None]:
        """Raise `_ProcessLostError` if the process ends in this block, or exceeds the limit."""
        process, timed_out, ended = self._process, False, False
        assert process

        def time_out() -> None:
            nonlocal timed_out
            timed_out = True
            kill(process)

        timer = threading.Timer(min(limit, threading.TIMEOUT_MAX), time_out) if limit else None
        if timer:
            timer.start()
        try:
            yield
        except (EOFError, pickle.UnpicklingError):
            ended = True
        finally:
            if timer:
                timer.cancel()
                timer.join()
        if not (ended or timed_out):
            return
        # The pipe closes before the process exits, and killing it now would hide its exit status.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        status = process.returncode
        self._stop()
        if self._closed:
            raise WorkerClosedError
        if not timed_out:
            cause = "it closed its pipe" if status is None else how_ended(status)
            raise _ProcessLostError(cause, timed_out=False)
        within = f"the timeout of {timeout:g} s"
        if limit != timeout:
            within = f"{limit:g} s, this step's limit under {within}"
        raise _ProcessLostError(f"no answer within {within}", timed_out=True)

    def _stop(self) -> None:
        with self._lock:
            process, self._process, self._ready, self._data = self._process, None, False, None
        assert process
        with contextlib.suppress(OSError), process:  # closes the pipes, and waits
            kill(process)
        process.wait()
