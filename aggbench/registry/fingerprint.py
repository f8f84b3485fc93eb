"""Hashes of code: the cache key of a trainer or reference, and the identity of a package."""

import functools
import hashlib
import io
import os
import pickle
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aggbench._base.arrays import digest
from aggbench._base.errors import is_library
from aggbench._base.versions import Install, install_of, library_versions
from aggbench.registry.files import MODULE_SUFFIXES, Snapshot, find_imports, module_paths
from aggbench.registry.plugin import BoundPlugin

# Raise this when the stored arrays, their meaning or their files change.
_LAYOUT = 4
_CLOCK_SLACK = 2  # seconds; the system gives a process's start time to about a second
# Imports of these are not followed: `library_versions` stands for them in every key.
_NOT_FOLLOWED = {*sys.stdlib_module_names, "__main__", "aggbench", "numpy", "scipy", "sklearn"}
_LOADS_LIBRARIES = re.compile(rb"\b(ctypes|ctypeslib|cffi)\b")
_SHARED_LIBRARIES = ("*.so", "*.so.*", "*.dylib", "*.dll")

Imports = list[tuple[int, list[str]]]
known_imports: dict[bytes, Imports] = {}  # by the hash of a source, which is slow to parse


@dataclass(frozen=True)
class Dependencies:
    """The code that a function's file imports, directly or through the user's other files."""

    files: dict[Path, bytes] = field(default_factory=dict)  # source and compiled
    packages: dict[str, Install] = field(default_factory=dict)  # installed ones, by import name
    modules: set[str] = field(default_factory=set)  # the top-level names that `files` belong to


def fingerprint(learner: BoundPlugin) -> str | None:
    """Hash a trainer's or reference's parameters, files, and the packages that those import.

    Return None, for "do not cache", unless it is declared pure and all its code can be found.
    """
    plugin = learner.plugin
    if not (plugin.declaration.pure and (code := dependencies_of(plugin.function))):
        return None
    # Spelling out a default does not change the key.
    defaults = {key: parameter.default for key, parameter in plugin.parameters.items()}
    default_texts = {key: repr(value) for key, value in {**defaults, **learner.defaults}.items()}
    params = sorted((k, v) for k, v in learner.params.items() if repr(v) != default_texts.get(k))
    contents = (*code.files.values(), *code.packages.values())
    return digest(_LAYOUT, library_versions(), plugin.name, params, learner.defaults, *contents)


def estimator_fingerprint(estimator: object) -> str | None:
    """Hash an unfitted estimator. Return None unless all its classes are in installed packages."""
    import joblib

    packages: set[str] = set()

    class PackageRecorder(pickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            packages.add(str(getattr(obj, "__module__", None) or "builtins").partition(".")[0])
            return NotImplemented

    try:
        PackageRecorder(io.BytesIO()).dump(estimator)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None
    installs = []
    for name in sorted(packages - sys.stdlib_module_names):
        paths = module_paths(name)
        if not (paths and is_library(str(paths[0]))):
            return None
        installs.append(_cached_install_of(name, paths[0]))
    return digest(_LAYOUT, library_versions(), joblib.hash(estimator), *installs)


_cached_install_of = functools.cache(install_of)


def source_hash(path: Path) -> str:
    """Hash a file, or the Python files under a folder, whatever their location and line ends."""
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*.py")} or {"": path}
    sha = hashlib.sha256()
    for name, file in sorted(files.items()):
        content = file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else b""
        sha.update(name.encode() + hashlib.sha256(content).digest())
    return sha.hexdigest()[:16]


def is_outdated(learner: BoundPlugin) -> bool:
    """Whether this process may have imported one of the learner's modules before its last edit."""
    import psutil

    code = dependencies_of(learner.plugin.function)
    started = psutil.Process().create_time() + _CLOCK_SLACK
    modules = (vars(module) for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    loaded = {m.get("__file__") for m in modules if not isinstance(m.get("__loader__"), Snapshot)}
    files = [file for file in (code.files if code else ()) if str(file) in loaded]
    return any(started < file.stat().st_mtime <= time.time() for file in files if file.exists())


def dependencies_of(function: Callable[..., Any]) -> Dependencies | None:
    """Find a function's code without running it. Return None if some of it cannot be found."""
    layers = [function]  # its decorators' wrappers, and last the function as it was written
    while hasattr(layers[-1], "__wrapped__"):
        layers.append(layers[-1].__wrapped__)
    if not (layers := [layer for layer in layers if hasattr(layer, "__code__")]):
        return None
    inner = layers[-1]
    # A library's decorator is covered by its version, as one of the file's imports.
    layers = [f for f in layers if f is inner or not is_library(f.__code__.co_filename)]
    files = [Path(layer.__code__.co_filename) for layer in layers]
    # The arguments of a factory in one file may come from any other.
    is_global = any(value is function for value in inner.__globals__.values())
    from_factory = "<locals>" in inner.__qualname__ and not is_global
    frozen: dict[Path, bytes] = {}
    for layer in layers:
        if isinstance(snapshot := layer.__globals__.get("__loader__"), Snapshot):
            frozen |= snapshot.files
            plugins = [snapshot.file_of(name) for name in snapshot.plugins]
            if from_factory or files[0] not in plugins:
                files += plugins
    if (from_factory and not frozen) or not all(file in frozen or file.is_file() for file in files):
        return None
    packages = {str(layer.__globals__.get("__name__", "")).partition(".")[0] for layer in layers}
    return _follow_imports(files, frozen, packages)


def _follow_imports(
    files: list[Path], frozen: dict[Path, bytes], home_packages: set[str]
) -> Dependencies | None:
    """`frozen` files are a snapshot's. `home_packages` are followed even if they are installed."""
    code, any_missing = Dependencies(modules=set(home_packages)), False
    plugin_folders = sorted({file.parent for file in files if file in frozen})

    @functools.cache
    def listing(folder: Path) -> set[str]:
        on_disk = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
        return {*on_disk, *(file.name for file in frozen if file.parent == folder)}

    def resolve(folder: Path, dotted: Sequence[str]) -> Iterator[Path]:
        """Yield the files that are executed when a dotted name is imported from a folder."""
        for name in dotted:
            candidates = (name + suffix for suffix in MODULE_SUFFIXES)
            yield from (folder / file for file in candidates if file in listing(folder))
            folder = folder / name
            if "__init__.py" in listing(folder):
                yield folder / "__init__.py"

    for file in files:  # grows as imports are found
        if file in code.files:
            continue
        content = code.files[file] = frozen[file] if file in frozen else file.read_bytes()
        is_source = file.suffix == ".py"
        if _LOADS_LIBRARIES.search(content) if is_source else file.name.endswith(MODULE_SUFFIXES):
            files += _shared_libraries(file.parent)
        for level, (top, *inner) in _imports_of(content) if is_source else ():
            if level:
                files += resolve(file.parents[level - 1], ["__init__"])
                files += resolve(file.parents[level - 1], [top, *inner])
                continue
            if top in _NOT_FOLLOWED or top in code.packages:
                continue
            folders = plugin_folders if file in frozen else []
            helpers = [f for at in folders for f in resolve(at, [top, *inner]) if f in frozen]
            files += helpers
            paths = module_paths(top)
            any_missing |= not paths and not helpers
            for path in paths:
                if is_library(str(path)) and top not in home_packages:
                    code.packages[top] = install_of(top, path)
                else:
                    code.modules.add(top)
                    files += resolve(path.parent, [path.name, *inner]) if path.is_dir() else [path]
    # A missing module is an optional one, unless the code extends the path when it runs.
    if any_missing and any(b"sys.path" in content for content in code.files.values()):
        return None
    return code


def _imports_of(source: bytes) -> Imports:
    if (key := hashlib.sha256(source).digest()) not in known_imports:
        known_imports[key] = list(find_imports(source))
    return known_imports[key]


def _shared_libraries(folder: Path) -> list[Path]:
    """Return those in a folder and one level below. No import statement names them."""
    patterns = (depth + pattern for depth in ("", "*/") for pattern in _SHARED_LIBRARIES)
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
