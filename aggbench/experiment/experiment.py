"""An experiment: everything that a run will do, resolved and checked before any training."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

from aggbench._base.arrays import ArrayStore
from aggbench._base.errors import InputError
from aggbench._base.tasks import Task
from aggbench._base.text import listed
from aggbench.data.votes import Ledger
from aggbench.experiment.conditions import Condition, conditions_of
from aggbench.experiment.methods import Method, methods_of
from aggbench.experiment.metrics import Metric
from aggbench.experiment.settings import (
    CONFIDENCE_RULES,
    DEFAULT_RULES,
    FOR_REGRESSION,
    MOST_POOLS,
    OPEN_RULES,
    STOPPING_RULES,
    Settings,
    validated,
)
from aggbench.pool.folds import INNER_FOLDS
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.decorators import declaration_of
from aggbench.registry.fingerprint import fingerprint
from aggbench.registry.plugin import BoundPlugin

if TYPE_CHECKING:  # a worker reads no data, and starts faster without these
    from aggbench.experiment.encoded import EncodedDataset
    from aggbench.experiment.loading import Reader
    from aggbench.experiment.suites import DatasetSpec, Suite


class IdleWorkers(Protocol):
    """The workers, while the data is read."""

    def warm_up(self, trainer: BoundPlugin, task: Task) -> None: ...

    def share_out(self, calls: Iterable[Callable[[], None]]) -> None: ...


@dataclass(frozen=True)
class Experiment:
    """The methods, metrics and conditions of a run, and the datasets that they are applied to."""

    name: str
    description: str
    settings: Settings
    task: Task
    conditions: tuple[Condition, ...]  # at least one
    leaking: BoundPlugin | None  # a perturbation of whole datasets, before they are split
    rules: dict[str, Method]  # by label, the baseline first
    focus: tuple[str, ...]
    headline: str
    metrics: tuple[Metric, ...]
    controls: bool
    notices: tuple[str, ...]
    # By `key_of`, the hash of each trainer and reference whose results can safely be cached.
    fingerprints: Mapping[str, str]

    datasets: Sequence["EncodedDataset"] = ()
    sources: Sequence["DatasetSpec"] = ()  # also of the datasets that were left out
    readers: Sequence["Reader"] = ()  # one for each source, if the run keeps its data
    left_out: Sequence[tuple[str, str]] = ()  # name and reason
    unavailable: Mapping[str, str] = field(default_factory=dict)  # name to cause

    @classmethod
    def resolve(
        cls,
        suite: "Suite",
        catalogue: Catalogue,
        controls: bool,
        cache: ArrayStore | None,
        workers: IdleWorkers | None = None,
    ) -> "Experiment":
        """Names and parameters are checked first, and then every dataset is read and split.

        `workers` get ready, and help to read, once several datasets have proved not to be cached.
        """
        from aggbench.experiment.datasets import DatasetCollector
        from aggbench.experiment.loading import Loader
        from aggbench.experiment.reading_ahead import read_ahead_calls

        experiment = cls._bind(suite, catalogue, controls, suite.task or "classification")
        if suite.task:
            experiment._check_task()
        loader = Loader(catalogue, experiment.trainers[0].declaration.holds)
        collector = DatasetCollector(experiment.settings, cache, experiment.perturbations)
        sources, readers = [], []
        for reader in loader.readers(suite.datasets):
            name = collector.add(reader)
            if workers and collector.n_read > 1 and collector.datasets:
                if cache and loader.holds == "features":
                    workers.share_out(read_ahead_calls(loader.known, experiment.settings, cache))
                if collector.datasets[0].data.task == experiment.task:
                    workers.warm_up(experiment.trainers[0], experiment.task)
                workers = None
            # A copy of a file, kept in the run folder, may be called otherwise.
            sources.append(replace(reader.spec, name=name) if reader.spec.files else reader.spec)
            if experiment.settings.keep_data:
                readers.append(reader)
        if not collector.datasets:
            raise InputError(f"no dataset passes the filters; {': '.join(collector.left_out[0])}")
        ledgers = [dataset.data.ledger for dataset in collector.datasets if dataset.data.ledger]
        if (task := _task_of(collector.datasets)) != experiment.task or ledgers:
            experiment = cls._bind(suite, catalogue, controls, task, ledgers)
        experiment._check_task()
        experiment = replace(
            experiment,
            datasets=collector.datasets,
            sources=sources,
            readers=readers,
            left_out=collector.left_out,
            unavailable=loader.unavailable,
        )
        if experiment.n_pools > MOST_POOLS:
            raise InputError(
                f"a run trains at most {MOST_POOLS:,} pools, and this needs {experiment.n_pools:,}"
            )
        return experiment

    @classmethod
    def _bind(
        cls,
        suite: "Suite",
        catalogue: Catalogue,
        controls: bool,
        task: Task,
        ledgers: Sequence[Ledger] = (),
    ) -> "Experiment":
        settings = validated({**(FOR_REGRESSION if task == "regression" else {}), **suite.settings})
        for function in settings.functions:  # so that a label may name one
            if declaration := declaration_of(function):
                catalogue.add(declaration.kind, function)
        if isinstance(settings.metric, str):
            headline = catalogue.entry("metric", settings.metric)
        else:
            headline = catalogue.add("metric", settings.metric)
        if settings.study:
            catalogue.entry("study", settings.study)
        conditions, leaking = conditions_of(settings, catalogue, task)
        trainers = [condition.trainer for condition in conditions]
        defaults = [name for t in trainers for name in t.declaration.rules or DEFAULT_RULES]
        if ledgers and all(ledger.open_answers for ledger in ledgers):
            defaults = [*OPEN_RULES]
        if any(ledger.open_answers or ledger.has_cost for ledger in ledgers):
            defaults += STOPPING_RULES
        if any(ledger.has_confidence for ledger in ledgers):
            defaults += CONFIDENCE_RULES
        holds = trainers[0].declaration.holds
        methods, focus = methods_of(settings, catalogue, task, holds != "features", defaults)
        experiment = cls(
            name=suite.name,
            description=suite.description,
            settings=settings,
            task=task,
            conditions=tuple(conditions),
            leaking=leaking,
            rules={method.label: method for method in methods},
            focus=tuple(focus),
            headline=headline.name,
            metrics=tuple(
                Metric(plugin.declaration, plugin.function)
                for plugin in catalogue.entries["metric"].values()
                if plugin.declaration.takes(task) or plugin is headline
                if holds == "votes" or not plugin.declaration.for_votes or plugin is headline
            ),
            controls=controls,
            notices=tuple(dict.fromkeys([*catalogue.notices, *_notices(settings, conditions)])),
            fingerprints={},
        )
        # A function from Python may no longer be what its file says.
        in_files = [m for m in experiment.learners if m.plugin.function not in settings.functions]
        return replace(experiment, fingerprints=fingerprints_of(in_files))

    def _check_task(self) -> None:
        """Any other rule or reference of the wrong task is merely not applicable."""
        required = [
            *(("pool", trainer.declaration) for trainer in self.trainers),
            *(("perturbation", bound.declaration) for bound in self.perturbations),
            ("baseline", self.rules[self.baseline].choice.declaration),
            *(("metric", m.declaration) for m in self.metrics if m.name == self.headline),
        ]
        for role, declaration in required:
            if not declaration.takes(self.task):
                raise InputError(
                    f"the {role} {declaration.name} does not apply to {self.task}: "
                    f"{declaration.refusal(self.task)}"
                )

    def for_workers(self) -> "Experiment":
        """Without the data, which travels with each job, and without unused functions."""
        plain = {key: getattr(self.settings, key) for key in _WORKER_SETTINGS}
        return replace(self, settings=Settings(**plain), datasets=(), sources=(), readers=())

    @property
    def baseline(self) -> str:
        return next(iter(self.rules))

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def leak(self) -> str | None:
        return self.leaking.declaration.leak if self.leaking else None

    @property
    def tunes(self) -> bool:
        return any(rule.role == "tuned" for rule in self.rules.values())

    @property
    def trainers(self) -> list[BoundPlugin]:
        return list({condition.pool: condition.trainer for condition in self.conditions}.values())

    @property
    def learners(self) -> list[BoundPlugin]:
        """The trainers and references."""
        references = [rule.choice for rule in self.rules.values() if rule.role == "reference"]
        return [*self.trainers, *references]

    @property
    def perturbations(self) -> list[BoundPlugin]:
        bound = [self.leaking, *(p for c in self.conditions for p in c.perturbations)]
        return list({p.label: p for p in bound if p}.values())

    @property
    def functions(self) -> set[Callable[..., Any]]:
        """Every plugin that a worker calls."""
        bound = [*self.learners, *self.perturbations, *(r.choice for r in self.rules.values())]
        return {*(b.plugin.function for b in bound), *(metric.function for metric in self.metrics)}

    @property
    def n_splits(self) -> int:
        return sum(len(dataset.splits) for dataset in self.datasets)

    @property
    def n_pools(self) -> int:
        """In all conditions, with the pools for tuning and for the controls."""
        per_job = 1 + INNER_FOLDS * self.tunes
        if self.controls and self.settings.validation:
            per_job += 1 + INNER_FOLDS * (self.rules[self.baseline].role == "tuned")
        return self.n_splits * len(self.conditions) * per_job


_WORKER_SETTINGS = ("seed", "ties", "validation", "transductive", "pool_sizes")


def key_of(learner: BoundPlugin) -> str:
    return learner.spec.label


def fingerprints_of(learners: Sequence[BoundPlugin]) -> dict[str, str]:
    return {key_of(learner): sha for learner in learners if (sha := fingerprint(learner))}


def _task_of(datasets: Sequence["EncodedDataset"]) -> Task:
    names: dict[Task, list[str]] = {}
    for dataset in datasets:
        names.setdefault(dataset.data.task, []).append(dataset.name)
    if len(names) > 1:
        raise InputError(
            "a run has one task, and this has both. "
            f"Classification: {listed(names['classification'], 100)}. "
            f"Regression: {listed(names['regression'], 100)}. Run them apart"
        )
    return datasets[0].data.task


def _notices(settings: Settings, conditions: Sequence[Condition]) -> Iterator[str]:
    for condition in conditions:
        yield from (p.declaration.notice for p in condition.perturbations if p.declaration.notice)
    if settings.transductive:
        yield (
            "Transductive: rules saw the test rows, without their truth, among the unlabelled. The "
            "scores are for labelling these items, and may be too high for new ones."
        )
    trees = min(condition.trees for condition in conditions)
    if max(settings.pool_sizes, default=0) > trees:
        yield f"Pool sizes above {trees} are skipped: for those, raise --trees."
