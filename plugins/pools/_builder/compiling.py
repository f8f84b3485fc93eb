"""Compiling with Numba: when first needed, once for all processes, and never from stale code."""

import atexit
import functools
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numba
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

import aggbench

_CONFIG: Any = numba.config
if _CONFIG.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

F = TypeVar("F", bound=Callable[..., Any])

_FILES = sorted(Path(__file__).parent.glob("*.py"))
# Stored code refers to classes by their module's name, so that is part of the source.
_SOURCE_BYTES = b"".join([__name__.encode(), *map(Path.read_bytes, _FILES)])
SOURCE = hashlib.sha256(_SOURCE_BYTES).hexdigest()[:16]

# Compiled code allocates nothing, so it need not count references, which would treble its time.
# `_nrt` is not public, and nothing public does this. If it goes, scikit-learn grows the trees.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: F) -> F:
    """A plain function that compiled code may call too."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: F) -> F:
    """Like `compiled`, but inlined: for a function that costs less to run than to call."""
    return register_jitable(**_OPTIONS, forceinline=True)(function)


def by_type(declaration: Callable[..., Any]) -> Any:
    """`functools.singledispatch` for compiled code, on the class of a named tuple.

    The choice is made while compiling, so a setting pays to compile only what it runs.
    """
    generic = functools.singledispatch(declaration)
    options: Any = _OPTIONS | {"forceinline": True}

    @overload(generic, jit_options=options, strict=False)
    def choose(first: Any, *others: Any) -> Any:
        return generic.dispatch(first.instance_class)

    return generic


class Kernel:
    """A compiled function that Python calls, and that leaves other threads free to run.

    A call raises `ImportError` if Numba cannot compile it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Numba sees edits only in the function's file. Its cache key has this name, so add a hash.
        function.__qualname__ += f"_{SOURCE}"
        self._dispatcher = _cached(function)
        self.folder = Path(self._dispatcher.stats.cache_path)
        self._ready: set[object] = set()
        self._failure = ""

    def __call__(self, first: Any, *others: Any) -> Any:
        # Only the first argument's type varies, and asking Numba for all would take too long.
        variant = _variant(first)
        if variant not in self._ready:
            self._compile(first, *others)
            self._ready.add(variant)
        return self._dispatcher(first, *others)

    def _compile(self, *arguments: Any) -> None:
        """A failure is remembered, since each attempt may take seconds."""
        if not self._failure:
            try:
                # Half a second of imports, for which workers would queue under the lock.
                cpu_target.target_context.refresh()
                with filelock.FileLock(self.folder / f"{self._function.__name__}.lock"):
                    self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
            except Exception as error:
                cause = str(error).strip().partition("\n")[0]
                self._failure = f"it failed to compile: {type(error).__name__}: {cause}"
        if self._failure:
            raise ImportError(self._failure)


def _variant(argument: Any) -> object:
    """A splitter's class, and the type of its ranks."""
    table = getattr(argument, "table", None)
    return type(argument), table and table.ranks.dtype


def _cached(function: Callable[..., Any]) -> Any:
    """Numba's dispatcher, which keeps its code in the first folder that can be written to."""
    default_folder = _CONFIG.CACHE_DIR
    for folder in _folders(default_folder):
        _CONFIG.CACHE_DIR = folder
        try:
            return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        except RuntimeError as error:
            last_error = error
        finally:
            _CONFIG.CACHE_DIR = default_folder
    raise ImportError(last_error)


def _folders(default_folder: str) -> Iterator[str]:
    yield default_folder  # NUMBA_CACHE_DIR, else beside the source, else the user's cache folder
    yield str(aggbench.cache_folder() / "compiled")
    temporary = tempfile.mkdtemp(prefix="aggbench-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    yield temporary
