"""The part of a manifest that says how a run was asked for."""

import functools
import hashlib
import os
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aggbench.cache import library_versions
from aggbench.engine.jobs import Recipe
from aggbench.runfolder.reading import FORMAT
from aggbench.splitting import smote
from aggbench.suite.request import Request

_FLAGS = {"rules": "rule", "plugins": "plugin", "parts": "part"}


def provenance(asked: Request, recipe: Recipe, command: str) -> dict[str, Any]:
    settings = asked.settings
    resolved = {
        "rules": list(recipe.rules),
        "plugins": [os.path.relpath(plugin) for plugin in settings.plugins],
        "baseline": recipe.baseline,
        "focus": list(recipe.focus),
        "metric": recipe.headline,
        "pool": recipe.trainer.label,
        "folds": settings.n_folds,
        "repeats": settings.n_repeats,
        "controls": recipe.controls,
    }
    return {
        "format": FORMAT,
        "command": command,
        "suite": {"name": asked.name, "description": asked.description},
        "settings": {**dict(settings), **resolved},
        "versions": {**library_versions(), "python": platform.python_version()},
        "plugins": [
            {"file": snapshot.paths[name], "sha256": hashlib.sha256(source).hexdigest()}
            for snapshot in asked.catalogue.snapshots
            for name, source in snapshot.sources.items()
        ],
        "rules": [{"name": n, "summary": rule.entry.summary} for n, rule in recipe.rules.items()],
        "metrics": {
            metric.name: {"higher_is_better": metric.higher_is_better, "margin": metric.margin}
            for metric in recipe.metrics
        },
        "notices": list(_notices(recipe)),
        "leak": smote.LEAK if settings.oversample == "smote-before-split-leaks" else None,
    }


def _notices(recipe: Recipe) -> Iterator[str]:
    if recipe.smote:
        yield smote.NOTICE
    if max(recipe.pool_sizes, default=0) > recipe.trees:
        yield f"Pool sizes above {recipe.trees} are skipped: for those, raise --trees."


def command_for(whats: Sequence[Any], given: Mapping[str, Any]) -> str:
    """The command that repeats a run, or the Python call where no command can."""
    values = [each for value in given.values() for each in _listed(value)]
    if all(isinstance(each, str | os.PathLike | int | float) for each in (*whats, *values)):
        flags = (word for key, value in given.items() for word in _flag(key, value))
        return shlex.join(["aggbench", "run", *map(str, whats), *flags])
    keywords = "".join(f", {key}={_python(value)}" for key, value in given.items())
    return f"aggbench.run({_python(whats[0] if len(whats) == 1 else list(whats))}{keywords})"


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _flag(key: str, value: Any) -> Iterator[str]:
    name = _FLAGS.get(key, key).replace("_", "-")
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
        return
    for each in _listed(value):
        yield from (f"--{name}", str(each))


def _python(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    if isinstance(value, str | int | float | dict):
        return repr(value)
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, functools.partial):
        keywords = "".join(f", {key}={each!r}" for key, each in value.keywords.items())
        return f"functools.partial({_python(value.func)}{keywords})"
    return value.__name__ if callable(value) and hasattr(value, "__name__") else "data"
