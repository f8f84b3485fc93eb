"""Where a run's processor time goes: python benchmarks/stages.py ARGUMENTS OF `aggbench run`

The run works in this one process, whose stack is sampled every 2 ms of processor time. A sample
counts for the innermost function that STAGES names. Time in a rule is also listed by rule.
"""

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from types import FrameType

from aggbench.execution.process import WORKER_ENVIRONMENT

INTERVAL = 0.002
STAGES = {
    "_find_and_load": "imports",
    "Kernel._compile": "imports",
    "Experiment.resolve": "reading and checking the data",
    "Inputs.of": "encoding each split, and hashing it",
    "CheckedPool._cache_key": "encoding each split, and hashing it",
    "Kernel.__call__": "the tree builder's compiled code",
    "rank": "the tree builder's compiled code",
    "CheckedPool._open": "making pools of arrays, and checking them",
    "Cache.put": "the cache: its files, and compression",
    "Cache.get": "the cache: its files, and compression",
    "_PackedArrays.__getitem__": "the cache: its files, and compression",
    "apply_rule": "rules",
    "_Runner._measure": "metrics",
    "_Runner._rule_controls": "controls",
    "_Runner._pool_controls": "controls",
    "write_table": "writing Parquet",
    "write_report": "the report",
}


class Sampler:
    def __init__(self) -> None:
        self.by_stage: dict[str, float] = defaultdict(float)
        self.by_rule: dict[str, float] = defaultdict(float)
        self._last = time.process_time()

    def __call__(self, signum: int, frame: FrameType | None) -> None:
        """A signal waits for compiled code to return, so a sample has the time since the last."""
        seconds, frames = time.process_time() - self._last, list(_outwards(frame))
        names = (frame.f_code.co_qualname for frame in frames)
        stage = next(filter(None, map(STAGES.get, names)), "the rest")
        self.by_stage[stage] += seconds
        if stage == "rules":
            step = next(f for f in frames if f.f_code.co_qualname == "_Runner.attempt")
            self.by_rule[step.f_locals["step"].rule] += seconds
        self._last = time.process_time()

    def lines(self) -> Iterator[str]:
        total = sum(self.by_stage.values())
        yield f"{total:.1f} s of processor time"
        for indent, times in (("", self.by_stage), ("    ", self.by_rule)):
            for name in sorted(times, key=times.__getitem__, reverse=True):
                if times[name] > total / 200:
                    yield f"{indent}{times[name] / total:6.1%}  {name}"


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


if __name__ == "__main__":
    if not WORKER_ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | WORKER_ENVIRONMENT)
    sampler = Sampler()
    sys.argv = ["aggbench", "run", "--jobs=0", *sys.argv[1:]]
    signal.signal(signal.SIGPROF, sampler)
    signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
    try:
        from aggbench.cli.app import main

        main()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(*sampler.lines(), sep="\n")
