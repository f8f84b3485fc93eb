"""A worker's process: how it is started and killed, and the loop that it runs.

The process calls any functions that come on its standard input, until a payload and a cache come.
It replies with the name of each thing that it is about to load, and then with None or an error.
After that it reads jobs, and replies once per step. This module imports only the standard library,
so that it loads quickly.
"""

import contextlib
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

Process = subprocess.Popen[bytes]

# A sum's last bits depend on how many threads share it, and a set's order on the hash seed.
THREAD_VARIABLES = {
    "openmp": "OMP_NUM_THREADS",
    "openblas": "OPENBLAS_NUM_THREADS",
    "mkl": "MKL_NUM_THREADS",
    "blis": "BLIS_NUM_THREADS",
    "accelerate": "VECLIB_MAXIMUM_THREADS",
}
ONE_THREAD = dict.fromkeys(THREAD_VARIABLES.values(), "1")
# glibc would hand each large temporary array back to the system, and fault its pages in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
WORKER_ENVIRONMENT = {**ONE_THREAD, **_KEEP_FREED_MEMORY, "PYTHONHASHSEED": "0"}
_PR_SET_PDEATHSIG = 1


def spawn(cache_folder: Path) -> Process:
    """Start a new interpreter, in its own session so that Ctrl-C reaches only the run.

    Forking a process with threads is unsafe, and multiprocessing would run the user's script again.
    """
    paths = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "AGGBENCH_CACHE": str(cache_folder)}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **WORKER_ENVIRONMENT, **paths},
        start_new_session=True,
    )


def kill(process: Process) -> None:
    """Kill a worker, and any process that a rule started in it."""
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def restart_like_a_worker() -> None:
    """Restart the `aggbench` command with a worker's hash seed, which is fixed at start-up.

    This does nothing under a debugger or inside another program, which would be restarted too.
    """
    launcher = [Path(word).name for word in sys.orig_argv[1 : 1 - len(sys.argv)]]
    is_plain_command = launcher in (["aggbench"], ["-m", "aggbench"]) and os.name == "posix"
    hash_seed = WORKER_ENVIRONMENT["PYTHONHASHSEED"]
    if is_plain_command and os.environ.get("PYTHONHASHSEED") != hash_seed:
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, {**os.environ, **WORKER_ENVIRONMENT})


def _main() -> None:
    if sys.platform == "linux":
        import ctypes

        # Die with the parent. `_listen` cannot act while a rule is stuck in compiled code.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A plugin prints to standard error, and has no input to read.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform != "win32":
        # If a rule's fork kept the pipe open, the run would not see this process end.
        os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno(), inheritable=False))

    def reply(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    with contextlib.suppress(BrokenPipeError):
        _serve(requests, reply)


def _serve(requests: IO[bytes], reply: Callable[[object], None]) -> None:
    gc.disable()  # imports make many objects and no garbage
    import pyarrow  # noqa: F401  (the cache needs it; load it while the run reads its data)

    from aggbench._base.errors import InputError, explain
    from aggbench.execution.shipping import guard_against_edits
    from aggbench.execution.steps import perform
    from aggbench.experiment.jobs import Job

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while callable(request := inbox.get()):
        request()
        gc.collect(0)  # reading a table does leave garbage, which must not be frozen
    gc.freeze()
    gc.enable()
    payload, cache = request
    try:
        experiment = payload.unpack(announce=reply)
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else explain(error)
        reply(InputError(f"a worker cannot load the run's code: {cause}"))
        return
    reply(None)
    cache, data = guard_against_edits(cache, experiment), None
    while True:
        fields = inbox.get()
        data = fields["data"] = fields["data"] or data  # None stands for the last job's dataset
        for result in perform(experiment, Job(**fields), cache):
            reply(result)


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """Queue each request, and end the process when the run closes the pipe."""
    real_exit = os._exit  # which is replaced while a plugin is imported
    try:
        while True:
            inbox.put(pickle.load(requests))
    except (EOFError, pickle.UnpicklingError):
        real_exit(0)
    except BaseException:
        traceback.print_exc(limit=0)
        real_exit(1)


if __name__ == "__main__":
    _main()
