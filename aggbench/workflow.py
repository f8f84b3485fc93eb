"""The whole flow, from a suite to a report."""

import contextlib
import dataclasses
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aggbench.cache import Cache
from aggbench.comparison import Comparison, compare, write_comparison
from aggbench.engine.jobs import Done, Recipe
from aggbench.engine.plan import recipe_for
from aggbench.engine.running import Resources, results
from aggbench.errors import InputError, unknown
from aggbench.locations import cache_folder, using_cache
from aggbench.registry.choice import plain_value
from aggbench.runfolder.merging import merge
from aggbench.runfolder.provenance import command_for, provenance
from aggbench.runfolder.reading import Run, open_run
from aggbench.runfolder.recording import Recorder
from aggbench.runfolder.staging import DATA_FILES, check_replaceable, staged
from aggbench.runfolder.tables import safe_name, write_manifest
from aggbench.splitting.prepared import Selection, prepare
from aggbench.suite.loading import load
from aggbench.suite.request import Request, request
from aggbench.suite.settings import canonical

_log = logging.getLogger("aggbench")
_MOST_NOTICES = 20
Folder = str | os.PathLike[str]
Progress = Callable[[int, int], None]  # splits done, and splits in all


@dataclass(frozen=True)
class Finished:
    run: Run
    comparison: Comparison
    study: str = ""  # what the suite's study has to say


def run(
    what: Any,
    *,
    out: Folder | None = None,
    cache: Folder | bool = True,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    report: bool = True,
    controls: bool = True,
    **settings: Any,
) -> Run:
    """Train one pool per split, apply every rule to it, and return the results.

    `what` is a suite's name or file, a data file or folder, a reference such as `"openml:31"`, a
    DataFrame, `(X, y)`, a `Dataset`, or a list of these. `settings` are the flags of
    `aggbench run`, such as `rules=["tlwrf", my_rule]`, `trees=200` or `target="class"`.

    With `out` the run folder and its report are written there; without, the results last as long
    as the returned object. `cache` is a folder, or False to store no pool. `jobs` defaults to all
    cores, and 0 works in this process, where a debugger can follow. Cells that fail raise nothing:
    they are logged, and listed in `manifest["failures"]`.
    """
    names = isinstance(what, tuple) and all(isinstance(each, str | os.PathLike) for each in what)
    whats = list(what) if names or isinstance(what, list) else [what]
    scratch = tempfile.TemporaryDirectory(prefix="aggbench-") if out is None else None
    with using_cache(None if isinstance(cache, bool) else cache):
        pools = None if cache is False else Cache.under(cache_folder())
        finished = carry_out(
            whats,
            settings,
            Resources(pools, plain_value(jobs), timeout, scheduler),
            out=scratch.name if scratch else out,
            report=report and scratch is None,
            controls=controls,
        )
    if failures := finished.run.manifest["failures"]:
        _log.warning("some cells failed; the first: %s", failures[0])
    return dataclasses.replace(finished.run, _keep_alive=scratch)


def carry_out(
    whats: Sequence[Any],
    given: Mapping[str, Any],
    resources: Resources,
    *,
    out: Folder | None,
    report: bool,
    controls: bool,
    progress: Progress = lambda done, total: None,
) -> Finished:
    """`out=None` means `runs/<the suite's name>`."""
    asked = request(whats, given)
    recipe = recipe_for(asked, controls)
    _check_study(asked.settings.study)
    folder = Path("runs", safe_name(asked.name)) if out is None else Path(out).expanduser()
    check_replaceable(folder, "run")
    command = command_for(whats, canonical(given) | ({} if controls else {"controls": False}))
    with resources.workers() as workers:
        selection, unavailable = _read(asked, recipe, resources.cache)
        manifest = provenance(asked, recipe, command) | {"left_out": selection.left_out}
        _announce(selection, manifest)
        finishing = results(asked, recipe, selection.datasets, resources, workers)
        with staged(folder) as staging:
            with contextlib.closing(finishing):
                manifest |= _record(finishing, recipe, selection, staging, progress)
            manifest["failures"] += unavailable
            write_manifest(manifest, staging)
            finished = _publish(open_run(staging), staging, report, {})
    return _moved(finished, folder)


def rebuild(folders: Sequence[Folder], out: Folder | None, choices: Mapping[str, Any]) -> Finished:
    """Compare and report again, on one run folder or on several merged. Nothing is trained."""
    runs = [open_run(folder) for folder in folders]
    if out is None and len(runs) > 1:
        raise InputError("merging run folders needs --out, a folder for the result")
    target = Path(folders[0] if out is None else out).expanduser()
    in_place = len(runs) == 1 and target.resolve() == runs[0].folder.resolve()
    stored = {*DATA_FILES, *(dataset["predictions"] for dataset in runs[0].manifest["datasets"])}
    with staged(target, keep=lambda file: in_place and file in stored) as staging:
        if not in_place:
            merge(runs, staging)
        finished = _publish(runs[0] if in_place else open_run(staging), staging, True, choices)
    return _moved(finished, target)


def _read(
    asked: Request, recipe: Recipe, cache: Cache | None
) -> tuple[Selection, list[dict[str, Any]]]:
    """The datasets with their splits, and a failure for each one that could not be had."""
    unavailable: dict[str, str] = {}
    as_votes = recipe.trainer.entry.mark.reads_votes
    selection = prepare(load(asked, unavailable), asked.settings, as_votes=as_votes, cache=cache)
    if cache and not recipe.trainer_fingerprint:
        _log.info(
            "pools of %s are not cached: it comes from Python, or reads files or the environment",
            recipe.trainer.label,
        )
    return selection, [
        {"dataset": name, "rule": "", "error": cause, "splits": 0}
        for name, cause in unavailable.items()
    ]


def _record(
    finishing: Iterable[Done],
    recipe: Recipe,
    selection: Selection,
    folder: Path,
    progress: Progress,
) -> dict[str, Any]:
    recorder = Recorder(folder, selection.datasets, list(recipe.rules))
    total = sum(len(dataset.splits) for dataset in selection.datasets)
    said: set[str] = set()
    progress(0, total)
    for count, done in enumerate(finishing, 1):
        for notice in {text for each in done.outcomes for text in each.notices} - said:
            said.add(notice)
            if len(said) <= _MOST_NOTICES:
                _log.warning("%s", notice)
        recorder.add(done)
        progress(count, total)
    if len(said) > _MOST_NOTICES:
        _log.warning("and %d more warnings", len(said) - _MOST_NOTICES)
    return recorder.finish()


def _publish(run: Run, folder: Path, report: bool, choices: Mapping[str, Any]) -> Finished:
    comparison = compare(run, **choices)
    write_comparison(comparison, folder)
    if not report:
        return Finished(run, comparison)
    from aggbench.report import write_report

    write_report(run, comparison, folder)
    if not (study := run.manifest["settings"].get("study")):
        return Finished(run, comparison)
    from aggbench.studies import write_study

    return Finished(run, comparison, write_study(study, run, folder))


def _moved(finished: Finished, folder: Path) -> Finished:
    run = dataclasses.replace(finished.run, folder=folder.absolute())
    return dataclasses.replace(finished, run=run)


def _check_study(study: str | None) -> None:
    if study:
        from aggbench.studies import NAMES

        if study not in NAMES:
            raise unknown("study", study, NAMES)


def _announce(selection: Selection, manifest: Mapping[str, Any]) -> None:
    for dataset in selection.datasets:
        for notice in dataset.notices:
            _log.info("%s: %s", dataset.name, notice)
        for warning in dataset.warnings:
            _log.warning("%s: %s", dataset.name, warning)
    for each in selection.left_out:
        _log.info("%s is left out: %s", each["dataset"], each["reason"])
    for notice in manifest["notices"]:
        _log.info("%s", notice)
    if manifest["leak"]:
        _log.warning("%s", manifest["leak"])
