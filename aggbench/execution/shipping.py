"""Sending an experiment and the user's code to a process that may be on another machine."""

import functools
import inspect
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from aggbench._base.errors import InputError, explain, is_library
from aggbench._base.versions import install_of
from aggbench.execution.cache import Cache
from aggbench.experiment.experiment import Experiment, fingerprints_of, key_of
from aggbench.registry.files import Snapshot, module_paths
from aggbench.registry.fingerprint import Imports, dependencies_of, known_imports, source_hash

_BY_HASH = "code "  # starts a "version" that is a hash of source files


@dataclass(frozen=True)
class Payload:
    snapshots: Sequence[Snapshot]
    experiment: bytes  # can be unpickled only after the snapshots are loaded
    required: Mapping[str, str]  # for another machine, the versions of packages that are not sent
    imports: Mapping[bytes, Imports]  # so that a worker need not parse a trainer's files again

    @classmethod
    def pack(
        cls,
        experiment: Experiment,
        snapshots: Sequence[Snapshot],
        functions: Iterable[Callable[..., Any]],
        remote: bool,
    ) -> "Payload":
        """`functions` were passed from Python. They and their modules are pickled by value."""
        import cloudpickle

        registered = cloudpickle.list_registry_pickle_by_value()
        modules = {m for f in functions for m in _user_modules(f) if m.__name__ not in registered}
        sent = {*registered, *(module.__name__ for module in modules)}
        sent |= {name for snapshot in snapshots for name in (snapshot.package, *snapshot.sources)}
        required = _required_versions(experiment, sent) if remote else {}
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cls(snapshots, cloudpickle.dumps(experiment), required, dict(known_imports))
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"a function cannot be sent to the workers ({explain(error)}); "
                "with jobs=0 everything runs in this process"
            ) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def unpack(self, announce: Callable[[str], None]) -> Experiment:
        """`announce` gets the name of each thing before it is loaded, in case that crashes."""
        known_imports.update(self.imports)
        installed = {
            name: version_of(name, by_hash=version.startswith(_BY_HASH))
            for name, version in self.required.items()
            if module_paths(name)  # a missing one fails when it is imported, if it ever is
        }
        check_versions(installed, self.required)
        for snapshot in self.snapshots:
            for name in snapshot.plugins:
                announce(f"plugin {snapshot.file_of(name)}")
                snapshot.load(name)
        announce("the run's rules, trainer and metrics")
        experiment: Experiment = pickle.loads(self.experiment)
        if self.required:  # a key depends on the installs of the machine that has the cache
            return replace(experiment, fingerprints=_current_fingerprints(experiment))
        return experiment


def version_of(name: str, by_hash: bool) -> str:
    """Return a package's version or, where a version says too little, a hash of its files."""
    paths = module_paths(name)
    if by_hash:
        return _BY_HASH + "+".join(map(source_hash, paths))
    return install_of(name, paths[0]).version or "of no known version"


def check_versions(on_worker: Mapping[str, str], required: Mapping[str, str]) -> None:
    differences = [
        f"it has {name} {on_worker[name]}, and this machine {version}"
        for name, version in required.items()
        if on_worker.get(name, version) != version
    ]
    if differences:
        raise InputError("; ".join(differences))


def guard_against_edits(
    cache: Cache | None, experiment: Experiment, outdated: bool = False
) -> Cache | None:
    """Return a cache that stores nothing if a trainer's code has changed since it was hashed.

    Modules outside a snapshot are imported from disk, as late as the first training.
    """

    @functools.cache
    def is_unchanged() -> bool:
        unchanged = not outdated and _current_fingerprints(experiment) == experiment.fingerprints
        if not unchanged:
            message = "its code changed after it was imported, so new pools are not cached"
            warnings.warn(message, stacklevel=1)
        return unchanged

    return cache and replace(cache, may_store=is_unchanged)


def _current_fingerprints(experiment: Experiment) -> dict[str, str]:
    cached = experiment.fingerprints
    return fingerprints_of([item for item in experiment.learners if key_of(item) in cached])


def _required_versions(experiment: Experiment, sent: set[str]) -> dict[str, str]:
    by_hash, by_version = set[str](), set[str]()
    for function in experiment.functions:
        by_hash.add(function.__module__.partition(".")[0])
        if code := dependencies_of(function):
            by_hash.update(code.modules)
            by_version.update(code.packages)
    names = (by_hash | by_version) - {name.partition(".")[0] for name in sent} - {"__main__"}
    return {name: version_of(name, name in by_hash) for name in sorted(names) if module_paths(name)}


def _user_modules(function: Callable[..., Any]) -> Iterator[ModuleType]:
    """Yield the imported modules in and below a function's folder, other than installed ones."""
    home = getattr(inspect.getmodule(inspect.unwrap(function)), "__file__", None)
    folder = Path(home).parent if home else Path.cwd()
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not file or module.__name__ != name or name.startswith("aggbench"):
            continue
        if file.endswith(".py") and not is_library(file) and Path(file).is_relative_to(folder):
            yield module
