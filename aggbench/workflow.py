"""The whole flow, from a suite to a report.

What needs pandas, SciPy or Jinja is imported late, when the workers are already at their jobs.
"""

import contextlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aggbench._base.text import counted, listed
from aggbench.execution.running import Executor, start_executor
from aggbench.experiment.experiment import Experiment, key_of
from aggbench.experiment.jobs import Job, jobs_of
from aggbench.experiment.settings import canonical
from aggbench.experiment.suites import combine
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.plugin import plain_value
from aggbench.results.manifest import write_manifest
from aggbench.results.provenance import command_for, manifest_of
from aggbench.results.recording import Recorder
from aggbench.results.records import JobResult
from aggbench.results.staging import check_replaceable, output_folder
from aggbench.results.tables import safe_name

if TYPE_CHECKING:
    from aggbench.publishing import Published
    from aggbench.runs import Run

_log = logging.getLogger("aggbench")
_MAX_NOTICES = 20

Folder = str | os.PathLike[str]
Progress = Callable[[int, int, float], None]  # jobs done, jobs in all, and the share of work done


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
) -> "Run":
    """Train one pool per split, apply every rule to it, and return the results.

    `what` is a suite's name or file, a data file or folder, a reference such as `"openml:31"`, an
    `openml` task, dataset or suite, a DataFrame, `(X, y)`, a `Dataset`, or a list of these.
    `settings` are the flags of `aggbench run`, such as `rules=["tlwrf", my_rule]`, `trees=200` or
    `target="class"`.

    With `out` the run folder and its report are written there; without, the results last as long
    as the returned object. `cache` is a folder, or False to store no pool. `jobs` defaults to all
    cores, and 0 works in this process, where a debugger can follow. A rule that fails raises
    nothing: it is logged, and listed in `manifest.failures`.
    """
    from aggbench.publishing import ReportError
    from aggbench.results.run import read_run
    from aggbench.runs import Run

    are_names = isinstance(what, tuple) and all(isinstance(n, str | os.PathLike) for n in what)
    inputs = list(what) if are_names or isinstance(what, list) else [what]
    scratch = tempfile.TemporaryDirectory(prefix="aggbench-") if out is None else None
    folder = scratch.name if scratch else out
    try:
        with executor_for(cache, jobs, timeout, scheduler) as executor:
            stored = execute(
                inputs, settings, executor, folder, report and not scratch, controls
            ).run
    except ReportError as error:
        if scratch is None:
            raise
        _log.warning("%s", error)  # to raise would be to lose the only copy of the scores
        stored = read_run(scratch.name)
    if stored.manifest.failures:
        _log.warning("some rules or datasets failed; the first: %s", stored.manifest.failures[0])
    return Run(**vars(stored), _scratch=scratch)


def executor_for(
    cache: Folder | bool, jobs: int | None, timeout: float | None, scheduler: str | None
) -> contextlib.AbstractContextManager[Executor]:
    """From the keywords of `run` and `rerun`."""
    folder = None if isinstance(cache, bool) else cache
    return start_executor(folder, cache is not False, plain_value(jobs), timeout, scheduler)


def execute(
    inputs: Sequence[Any],
    arguments: Mapping[str, Any],
    executor: Executor,
    out: Folder | None,
    report: bool,
    controls: bool,
    progress: Progress | None = None,
) -> "Published":
    """`out=None` means `runs/<the suite's name>`."""
    suite, catalogue = combine(inputs, arguments)
    folder = Path("runs", safe_name(suite.name)) if out is None else Path(out).expanduser()
    check_replaceable(folder, "run")
    experiment = Experiment.resolve(suite, catalogue, controls, executor.cache, executor)
    command = command_for(inputs, canonical(arguments) | ({} if controls else {"controls": False}))
    score(experiment, catalogue, command, executor, folder, progress, report)
    from aggbench.publishing import publish_new

    return publish_new(folder, catalogue if report else None)


def score(
    experiment: Experiment,
    catalogue: Catalogue,
    command: str,
    executor: Executor,
    folder: Path,
    progress: Progress | None,
    report: bool = False,
) -> None:
    """Run an experiment's jobs, and store their results in a run folder.

    If a `report` is to follow, its libraries are imported while the workers are busy.
    """
    _announce(experiment, bool(executor.cache))
    if executor.timeout:  # a slow import could hold up a worker's reply until it seemed late
        import aggbench.report.view
    with output_folder(folder) as staging:
        with executor.map(experiment, catalogue.snapshots) as job_results:
            from aggbench.results.archive import write_archive

            _announce_limits(experiment)
            if report and executor.workers and not executor.timeout:
                import aggbench.report.outline  # noqa: F401
            archive = write_archive(experiment, catalogue, staging)
            recorder = Recorder(staging, experiment)
            _record(job_results, recorder, jobs_of(experiment), progress)
        recorder.write_tables()
        manifest = manifest_of(experiment, catalogue, command, recorder, archive)
        write_manifest(manifest, staging, folder)


def _record(
    job_results: Iterable[JobResult],
    recorder: Recorder,
    jobs: Sequence[Job],
    progress: Progress | None,
) -> None:
    total_cost, cost_done = sum(job.cost for job in jobs), 0.0
    notices: set[str] = set()
    if progress:
        progress(0, len(jobs), 0)
    for count, job_result in enumerate(job_results, 1):
        for notice in {text for step in job_result.outcomes for text in step.notices} - notices:
            notices.add(notice)
            if len(notices) <= _MAX_NOTICES:
                _log.warning("%s", notice)
        recorder.add(job_result)
        cost_done += job_result.job.cost
        if progress:
            progress(count, len(jobs), cost_done / total_cost)
    if len(notices) > _MAX_NOTICES:
        _log.warning("and %d more warnings", len(notices) - _MAX_NOTICES)


def _announce(experiment: Experiment, caching: bool) -> None:
    uncached = [t.label for t in experiment.trainers if key_of(t) not in experiment.fingerprints]
    if caching and uncached:
        _log.info(
            "pools of %s are not cached. If a trainer depends on its arguments and code alone, "
            "declare it with pure=True, in a plugin file",
            listed(uncached),
        )
    for dataset in experiment.datasets:
        for notice in dataset.notices:
            _log.info("%s: %s", dataset.name, notice)
        for warning in dataset.warnings:
            _log.warning("%s: %s", dataset.name, warning)
    for name, reason in experiment.left_out:
        _log.info("%s is left out: %s", name, reason)
    for notice in experiment.notices:
        _log.info("%s", notice)
    if experiment.leak:
        _log.warning("%s", experiment.leak)
    splits, conditions = experiment.n_splits, len(experiment.conditions)
    size = counted(splits, "split")
    if conditions > 1:
        size += f" x {conditions} conditions"
    if extra := experiment.n_pools - splits * conditions:
        size += f", and {extra:,} for {'tuning' if experiment.tunes else 'the controls'}"
    unless = ", less any in the cache" if caching else ""
    _log.info("to train: %s (%s)%s", counted(experiment.n_pools, "pool"), size, unless)


def _announce_limits(experiment: Experiment) -> None:
    from aggbench.report.view import announce_limits

    headline = next(metric for metric in experiment.metrics if metric.name == experiment.headline)
    single_splits = experiment.n_splits == len(experiment.datasets)
    untestable = single_splits and not headline.declaration.row_test
    announce_limits(
        identities={label: rule.identity for label, rule in experiment.rules.items()},
        baseline=experiment.baseline,
        references=[label for label, rule in experiment.rules.items() if rule.role == "reference"],
        focus=experiment.focus,
        datasets=len(experiment.datasets),
        conditions=1 if experiment.settings.per_condition else len(experiment.conditions),
        alpha=experiment.settings.alpha,
        per_dataset=experiment.settings.per_dataset,
        untestable_metric=headline.name if untestable else None,
    )
