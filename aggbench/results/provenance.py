"""Putting a run's manifest together, from its experiment and its results."""

import functools
import os
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aggbench._base.versions import library_versions
from aggbench.experiment.conditions import Condition
from aggbench.experiment.encoded import EncodedDataset
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.settings import SETTINGS
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.plugin import plain_value
from aggbench.results import manifest as m
from aggbench.results.recording import DatasetResults, Recorder
from aggbench.results.tables import predictions_file


def manifest_of(
    experiment: Experiment,
    catalogue: Catalogue,
    command: str,
    recorder: Recorder,
    archive: m.Archive,
) -> m.Manifest:
    results = recorder.all_results()
    pools = [pool for result in results for pool in result.pools]
    trained = sum(pool.trained for pool in pools)
    perturbations = {bound.plugin.name: bound.plugin for bound in experiment.perturbations}
    study = experiment.settings.study
    not_fetched = [
        m.Failure(dataset=name, rule="", error=cause, splits=0)
        for name, cause in experiment.unavailable.items()
    ]
    return m.Manifest(
        command=command,
        suite=m.SuiteInfo(name=experiment.name, description=experiment.description),
        settings=_settings(experiment),
        versions=versions(),
        plugins=[
            m.PluginFile.of(snapshot.paths[name], source)
            for snapshot in catalogue.snapshots
            for name, source in snapshot.sources.items()
        ],
        rules=[
            m.RuleInfo(**rule.description(), soft=recorder.soft.get(label))
            for label, rule in experiment.rules.items()
        ],
        metrics={metric.name: m.MetricInfo.of(metric.declaration) for metric in experiment.metrics},
        conditions=[
            _condition(condition, [by_condition[position] for by_condition in recorder.results])
            for position, condition in enumerate(experiment.conditions)
        ],
        perturbations=[
            m.PluginInfo(name=name, summary=plugin.summary, paper=plugin.paper)
            for name, plugin in perturbations.items()
        ],
        study_page=catalogue.entry("study", study).declaration.page if study else None,
        notices=list(experiment.notices),
        leak=experiment.leak,
        left_out=[m.LeftOut(dataset=name, reason=reason) for name, reason in experiment.left_out],
        datasets=[
            _dataset(position, dataset, recorder.results[position])
            for position, dataset in enumerate(experiment.datasets)
        ],
        pools=m.PoolCounts(trained=trained, reused=len(pools) - trained),
        failures=[gap for result in results for gap in result.gaps(m.Failure)] + not_fetched,
        not_applicable=[gap for result in results for gap in result.gaps(m.Inapplicable)],
        undefined=[gap for result in results for gap in result.gaps(m.Undefined)],
        experiment=archive,
    )


def versions() -> dict[str, str]:
    return {**library_versions(), "python": platform.python_version()}


def _settings(experiment: Experiment) -> m.RunSettings:
    settings, conditions = experiment.settings, experiment.conditions
    leaking = [experiment.leaking.label] if experiment.leaking else []
    perturb = [
        [label for label in (*leaking, *condition.perturb) if label != settings.oversample]
        for condition in conditions
    ]
    listed_conditions = [
        {"pool": condition.pool, "trees": condition.trees, "perturb": labels}
        | ({"name": condition.name} if condition.name else {})
        for condition, labels in zip(conditions, perturb, strict=True)
    ]
    resolved: dict[str, Any] = {
        "rules": list(experiment.rules),
        "plugins": [os.path.normpath(plugin) for plugin in settings.plugins],
        "references": [r.choice.label for r in experiment.rules.values() if r.role == "reference"],
        "baseline": experiment.baseline,
        "focus": list(experiment.focus),
        "metric": experiment.headline,
        "pool": m.one_or_all([condition.pool for condition in conditions]),
        "trees": m.one_or_all([condition.trees for condition in conditions]),
        "perturb": list(dict.fromkeys(label for labels in perturb for label in labels)),
        "conditions": listed_conditions if settings.conditions else [],
        "folds": settings.n_folds,
        "repeats": settings.repeats or settings.n_repeats,
        "controls": experiment.controls,
        "task": experiment.task,
    }
    return m.RunSettings(**vars(settings) | resolved)


def _condition(condition: Condition, results: Sequence[DatasetResults]) -> m.ConditionInfo:
    pools = [pool for result in results for pool in result.pools]
    nouns = {pool.members for pool in pools}
    return m.ConditionInfo(
        label=condition.label,
        name=condition.name,
        pool=condition.pool,
        trees=condition.trees,
        perturb=condition.perturb,
        factors=condition.factors,
        trainer=m.TrainerInfo(
            members=nouns.pop() if len(nouns) == 1 else "members",
            sizes=sorted({pool.size for pool in pools}),
            engines=sorted({pool.engine for pool in pools if pool.engine}),
            paper=condition.trainer.plugin.paper,
            given=condition.trainer.declaration.holds != "features",
        ),
        pools={result.dataset: result.hash for result in results},
    )


def _dataset(
    position: int, dataset: EncodedDataset, results: Sequence[DatasetResults]
) -> m.DatasetInfo:
    return m.DatasetInfo(
        name=dataset.name,
        credit=dataset.credit,
        rows=len(dataset.data.y),
        features=dataset.features,
        classes=dict(zip(dataset.labels, dataset.data.class_sizes().tolist(), strict=True)),
        splits=len(dataset.splits),
        own_splits=dataset.own_splits,
        grouped=dataset.data.groups is not None,
        hashes=m.Hashes(
            content=dataset.data.content_hash(),
            splits=dataset.splits_hash(),
            pools=m.pools_hash([result.hash for result in results]),
        ),
        notices=[*dataset.notices, *dict.fromkeys(text for r in results for text in r.notices)],
        warnings=dataset.warnings,
        predictions=predictions_file(position, dataset.name),
    )


def command_for(inputs: Sequence[Any], arguments: Mapping[str, Any], verb: str = "run") -> str:
    """The command that repeats a run, or the Python call where no command can."""
    lists = [_as_list(value) for value in arguments.values()]
    words = [*inputs, *(item for values in lists for item in values)]
    # An empty list overrules a suite's, which leaving out the flag does not.
    if all(lists) and all(isinstance(item, str | os.PathLike | int | float) for item in words):
        flags = (word for key, value in arguments.items() for word in _flag(key, value))
        return shlex.join(["aggbench", verb, *map(str, inputs), *flags])
    what = [_as_python(item) if isinstance(item, str | os.PathLike) else "data" for item in inputs]
    first = what[0] if len(what) == 1 else f"[{', '.join(what)}]"
    keywords = "".join(f", {key}={_as_python(value)}" for key, value in arguments.items())
    return f"aggbench.{verb}({first}{keywords})"


def _as_list(value: Any) -> list[Any]:
    return list(map(plain_value, value)) if isinstance(value, list | tuple | range) else [value]


def _flag(key: str, value: Any) -> Iterator[str]:
    name = ((key in SETTINGS and SETTINGS[key].flag) or key).replace("_", "-")
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
        return
    for item in _as_list(value):
        yield from (f"--{name}", str(item))


def _as_python(value: Any) -> str:
    value = plain_value(value)
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_as_python, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_as_python(k)}: {_as_python(v)}" for k, v in value.items()) + "}"
    if isinstance(value, str | int | float | None):
        return repr(value)
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, functools.partial):
        keywords = "".join(f", {key}={_as_python(item)}" for key, item in value.keywords.items())
        return f"functools.partial({_as_python(value.func)}{keywords})"
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    return " ".join(repr(value).split()) if hasattr(value, "fit") else "data"
