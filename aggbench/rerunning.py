"""Running a run folder again, whole or with further rules. This alone executes stored code."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aggbench._base.errors import InputError, unknown
from aggbench._base.text import listed
from aggbench.execution.running import Executor
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.methods import NO_FOCUS, bind_methods, bind_references, methods_of
from aggbench.experiment.settings import SETTINGS, Settings, canonical, validated
from aggbench.experiment.suites import Suite
from aggbench.publishing import Folder, Published, publish_new
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.discovery import discover
from aggbench.registry.files import Snapshot
from aggbench.registry.plugin import Plugin
from aggbench.registry.spec import Spec, tuned_label
from aggbench.results.archive import stored_code, stored_datasets
from aggbench.results.manifest import Manifest
from aggbench.results.matching import MergeError, leaking
from aggbench.results.merging import merge
from aggbench.results.provenance import command_for, versions
from aggbench.results.run import StoredRun, read_run
from aggbench.results.staging import check_replaceable, output_folder
from aggbench.results.upgrades import content_hashes
from aggbench.runs import Run
from aggbench.workflow import Progress, executor_for, score

_log = logging.getLogger("aggbench")
ADDITIONS = ("rules", "plugins", "tune", "references", "keep_data")
_PluginKey = tuple[str, str]  # a plugin's kind, and its name


@dataclass(frozen=True, eq=False)
class Rerun:
    """A new run folder, and how its scores compare with the stored ones."""

    run: Run
    compared: int  # how many of the stored scores were computed again
    differences: pd.DataFrame = field(repr=False)  # those that differ, as `before` and `after`
    not_repeated: dict[str, str]  # each rule or metric whose code is missing, with the reason
    added: list[str]  # the labels of the new rules that the folder holds beside the old
    versions: dict[str, tuple[str, str]]  # each library that differs: then and now

    @property
    def same(self) -> bool:
        return self.differences.empty and not self.not_repeated


def rerun(
    folder: Folder,
    *,
    out: Folder,
    data: Any = None,
    cache: Folder | bool = True,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    report: bool = True,
    **additions: Any,
) -> Rerun:
    """Repeat the run in `folder`, with the code that it stored, and compare the scores.

    With new `rules`, `plugins`, `tune` or `references`, only those and the baseline are computed,
    and `out` holds old and new. They also supply what the folder could not keep. `data` is a file
    or folder in which to look for data that has moved, data that was given in memory, or a list
    of these. `keep_data` and the rest are as in `run`.
    """
    places = [] if data is None else data if isinstance(data, list) else [data]
    with executor_for(cache, jobs, timeout, scheduler) as executor:
        result, _ = repeat(folder, additions, places, executor, out, report)
    if not result.same:
        _log.warning("not every score of %s came out the same: %r", folder, result)
    return result


def repeat(
    folder: Folder,
    arguments: Mapping[str, Any],
    data: Sequence[Any],
    executor: Executor,
    out: Folder,
    report: bool,
    progress: Progress | None = None,
) -> tuple[Rerun, Published]:
    arguments = canonical(arguments)
    for key in sorted(arguments.keys() - ADDITIONS):
        raise unknown("keyword", key, ADDITIONS, "for a rerun")
    old, target, additions = read_run(folder), Path(out).expanduser(), validated(arguments)
    if target.resolve() == old.folder.resolve():
        raise InputError(f"a rerun leaves {folder} as it is: choose another --out")
    check_replaceable(target, "run")

    manifest, code, datasets = old.manifest, stored_code(old), stored_datasets(old, data)
    catalogue, supplied = _catalogue(manifest, code, additions)
    missing = _missing_code(manifest, catalogue, supplied)
    added = _new_labels(manifest, catalogue, additions)
    # When rules are added, an old one is computed again only if its code was given anew.
    repeated = [
        rule.name
        for rule in manifest.rules
        if rule.name not in missing and (not added or _key(rule.spec) in supplied)
    ]
    settings = _settings(manifest, repeated, additions, catalogue)
    suite = Suite(manifest.suite.name, manifest.suite.description, settings, tuple(datasets))
    controls = manifest.settings.controls
    experiment = Experiment.resolve(suite, catalogue, controls, executor.cache, executor)
    experiment = _on_stored_datasets(experiment, manifest, bool(added))
    _announce_changed_defaults(manifest, experiment)

    if added:
        with tempfile.TemporaryDirectory(prefix="aggbench-") as scratch:
            command = command_for([folder], arguments, "rerun")
            score(experiment, catalogue, command, executor, Path(scratch), progress)
            new = read_run(scratch)
            added, missing = added if _merge(old, new, supplied, target) else [], {}
    else:
        for name, reason in missing.items():
            _log.warning("%s cannot be repeated, as %s; --plugin can supply it", name, reason)
        score(experiment, catalogue, manifest.command, executor, target, progress)
        new = read_run(target)
    published = publish_new(target, catalogue if report else None)
    compared, differences = _differences(old, new, experiment)
    run = Run(**vars(published.run))
    return Rerun(run, compared, differences, missing, added, _changed_versions(manifest)), published


def _key(plugin: Spec | Plugin) -> _PluginKey:
    return plugin.kind, plugin.name


def _catalogue(
    manifest: Manifest, stored: Sequence[Snapshot], additions: Settings
) -> tuple[Catalogue, set[_PluginKey]]:
    """The stored plugins, overridden by any that are supplied now; and which those are."""
    if files := [str(file) for snapshot in stored for file in snapshot.files]:
        _log.warning("running the code that the folder stored: %s", ", ".join(files))
    catalogue, fresh = Catalogue(), Catalogue(additions.plugins)
    # Of files that come twice, the last place counts.
    latest_first = reversed([*stored, *fresh.snapshots])
    catalogue.snapshots = list({tuple(sorted(s.sources.items())): s for s in latest_first}.values())
    catalogue.snapshots.reverse()
    for snapshot in catalogue.snapshots:
        snapshot.check_survivable()
        for function in discover(snapshot.modules()).functions:
            catalogue.override(Plugin.of(function))

    modules = [module for snapshot in fresh.snapshots for module in snapshot.modules()]
    supplied = {_key(Plugin.of(function)) for function in discover(modules).functions}
    references = additions.references
    if not isinstance(references, Mapping):
        references = list(filter(callable, references))
    from_python = bind_methods(filter(callable, additions.rules), Catalogue())
    for method in (*from_python, *bind_references(references, Catalogue())):
        supplied.add(_key(method.spec))
        catalogue.override(method.choice.plugin)
    in_run = {_key(rule.spec) for rule in manifest.rules}
    catalogue.file_rules = [name for name in fresh.file_rules if ("rule", name) not in in_run]
    return catalogue, supplied


def _missing_code(
    manifest: Manifest, catalogue: Catalogue, supplied: set[_PluginKey]
) -> dict[str, str]:
    """The rules and metrics that cannot be repeated. Any other missing plugin is an error."""
    unkept = {(item.kind, item.name): item.reason for item in manifest.experiment.unkept}
    absent = "its code is neither in the folder nor installed"
    if manifest.plugins:
        absent += f" (the run had {listed(plugin.file for plugin in manifest.plugins)})"

    def reason(spec: Spec) -> str | None:
        if spec.parameters and (spec.kind, spec.label) in unkept:
            return unkept[spec.kind, spec.label]
        if _key(spec) in supplied:
            return None
        return unkept.get(_key(spec)) or (None if catalogue.find(spec.kind, spec.name) else absent)

    essential = [s for c in manifest.conditions for s in (c.trainer_spec, *c.perturbation_specs)]
    essential += [Spec.parse(label, "perturbation") for label in leaking(manifest)]
    essential += [Spec.parse(manifest.settings.baseline), Spec("metric", manifest.settings.metric)]
    for spec in essential:
        if cause := reason(spec):
            raise InputError(
                f"the run cannot be repeated without the {spec.kind} {spec.label}, and {cause}; "
                "supply it with --plugin"
            )
    reasons = {rule.name: reason(rule.spec) for rule in manifest.rules}
    reasons |= {f"the metric {name}": reason(Spec("metric", name)) for name in manifest.metrics}
    return {name: cause for name, cause in reasons.items() if cause}


def _new_labels(manifest: Manifest, catalogue: Catalogue, additions: Settings) -> list[str]:
    settings = replace(additions, baseline=manifest.settings.baseline, focus=[NO_FOCUS])
    is_panel = any(condition.trainer.given for condition in manifest.conditions)
    methods, _ = methods_of(settings, catalogue, manifest.settings.task, is_panel)
    return [method.label for method in methods if method.label not in manifest.settings.rules]


def _settings(
    manifest: Manifest, rules: Sequence[str], additions: Settings, catalogue: Catalogue
) -> dict[str, Any]:
    """Every stored value is spelt out, so that no default has a say."""
    stored = manifest.settings
    settings = {key: stored[key] for key in SETTINGS} | {
        "rules": [stored.baseline, *rules, *additions.rules],
        "plugins": [*stored.plugins, *additions.plugins],
        "tune": [*(t for t in stored.tune if tuned_label(t) in rules), *additions.tune],
        "references": additions.references,
        "focus": [label for label in stored.focus if label in rules] or [NO_FOCUS],
        "keep_data": stored.keep_data or additions.keep_data,
    }
    if stored.conditions:  # each of which lists all its perturbations
        settings["perturb"] = []
    if any(dataset.own_splits for dataset in manifest.datasets):  # naming folds would overrule them
        settings |= {"folds": None, "repeats": manifest.experiment.repeats}
    if stored.study and not catalogue.find("study", stored.study):
        settings["study"] = None
    return canonical(settings)


def _on_stored_datasets(experiment: Experiment, manifest: Manifest, adding: bool) -> Experiment:
    """Check the data against the manifest, and drop any that a suite has gained since.

    Other splits only make a rerun differ, but they make added rules useless.
    """
    now, problems = {dataset.name: dataset for dataset in experiment.datasets}, []
    for then in manifest.datasets:
        if not (dataset := now.get(then.name)):
            causes = "; ".join(dict.fromkeys(experiment.unavailable.values()))
            problems.append(f"{then.name} is missing" + (f" ({causes})" if causes else ""))
        elif then.hashes.content not in content_hashes(dataset.data):
            decided = "; ".join(text for text in dataset.notices if text not in then.notices)
            cause = f" (now {decided})" if decided else ""
            problems.append(f"{then.name} has other rows than the run had{cause}")
        elif adding and dataset.splits_hash() != then.hashes.splits:
            problems.append(f"{then.name} has other splits than the run had")
    if problems:
        problems += [f"{n} was {a} and is {b}" for n, (a, b) in _changed_versions(manifest).items()]
        raise InputError(f"the run cannot be repeated: {'; '.join(problems)}")
    return replace(experiment, datasets=[now[dataset.name] for dataset in manifest.datasets])


def _announce_changed_defaults(manifest: Manifest, experiment: Experiment) -> None:
    """Only an installed plugin's can have changed, since the folder has the others' code."""
    changes = {}
    for rule in manifest.rules:
        method = experiment.rules.get(rule.name)
        if method and rule.identity not in (rule.name, method.identity):
            changes[rule.identity] = method.identity
    for then, now in zip(manifest.conditions, experiment.conditions, strict=False):
        for key, value in then.factors.items():
            if now.factors.get(key, value) != value:
                changes[f"{key}={value}"] = str(now.factors[key])
    for before, after in changes.items():
        _log.warning("a plugin's default has changed since the run: %s is now %s", before, after)
    is_upgraded = any(source.former_options for source in manifest.experiment.datasets)
    has_tuned = any(rule.choice.plugin.name == "tuned" for rule in experiment.rules.values())
    if is_upgraded and has_tuned and experiment.trainers[0].declaration.holds == "votes":
        _log.warning("tuned has been redesigned for votes since the run, so its scores differ")


def _changed_versions(manifest: Manifest) -> dict[str, tuple[str, str]]:
    then = manifest.versions
    return {n: (then[n], now) for n, now in versions().items() if then.get(n, now) != now}


def _merge(old: StoredRun, new: StoredRun, supplied: set[_PluginKey], target: Path) -> bool:
    """Write both runs as one. If they disagree, write the new one alone and return False."""
    archive = old.manifest.experiment
    unkept = [item for item in archive.unkept if (item.kind, item.name) not in supplied]
    archive = replace(archive, unkept=unkept)
    old = replace(old, manifest=replace(old.manifest, experiment=archive, pools=new.manifest.pools))
    try:
        with output_folder(target) as staging:
            merge([old, new], staging)
    except MergeError as error:
        _log.warning("%s will hold the new scores without the old: %s", target, error.cause)
        with output_folder(target) as staging:
            merge([new], staging)
        return False
    return True


def _differences(
    old: StoredRun, new: StoredRun, experiment: Experiment
) -> tuple[int, pd.DataFrame]:
    """How many scores were compared, and those that differ or are now missing."""
    keys = [key for key in old.scores if key not in ("value", "n_train", "n_test")]
    rules, metrics = list(experiment.rules), [metric.name for metric in experiment.metrics]
    before = old.scores[old.scores["rule"].isin(rules) & old.scores["metric"].isin(metrics)]
    both = before[[*keys, "value"]].rename(columns={"value": "before"})
    both = both.merge(new.scores[[*keys, "value"]].rename(columns={"value": "after"}), "left", keys)
    same = np.isclose(both["before"], both["after"], rtol=0, atol=1e-9, equal_nan=True)
    return len(both), both[~same].reset_index(drop=True)
