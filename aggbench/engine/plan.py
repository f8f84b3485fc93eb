"""From a request to a recipe, with every name checked before any data is read."""

from collections.abc import Callable, Iterable
from typing import Any

from aggbench.engine.fingerprint import fingerprint
from aggbench.engine.jobs import Recipe
from aggbench.errors import InputError, unknown
from aggbench.registry.choice import Choice
from aggbench.registry.decorators import mark_of
from aggbench.scoring.metrics import with_plugins
from aggbench.suite.request import Request
from aggbench.suite.settings import DEFAULT_RULES, Named


def recipe_for(asked: Request, controls: bool) -> Recipe:
    settings, catalogue = asked.settings, asked.catalogue
    for function in functions_given(asked):  # so that a label beside it may name it
        if mark := mark_of(function):
            catalogue.add(mark.kind, function)
    headline = _metric_name(asked)
    metrics = with_plugins(catalogue.entries["metric"])
    if headline not in metrics:
        raise unknown("metric", headline, metrics)
    trainer = catalogue.choose_one("trainer", settings.pool)
    if trainer.entry.mark.reads_votes and settings.oversample:
        raise InputError("SMOTE makes rows between rows, and there is no vote between two votes")
    rules, focus = _rules(asked)
    return Recipe(
        trainer=trainer,
        # A function from Python may no longer be what its file says.
        trainer_fingerprint=fingerprint(trainer) if isinstance(settings.pool, str) else None,
        rules=rules,
        baseline=next(iter(rules)),
        focus=tuple(focus),
        headline=headline,
        metrics=tuple(metrics.values()),
        trees=settings.trees,
        seed=settings.seed,
        ties=settings.ties,
        smote=settings.oversample == "smote",
        controls=controls,
        pool_sizes=tuple(settings.pool_sizes),
    )


def functions_given(asked: Request) -> list[Callable[..., Any]]:
    """The rules, trainer and metric that came as Python objects."""
    s = asked.settings
    given = (*s.rules, *s.focus, s.baseline, s.pool, s.metric)
    return [getattr(each, "func", each) for each in given if not isinstance(each, str)]


def _metric_name(asked: Request) -> str:
    metric = asked.settings.metric
    if not isinstance(metric, str):
        return asked.catalogue.add("metric", metric).name
    return metric if metric in asked.catalogue.entries["metric"] else metric.replace("_", "-")


def _rules(asked: Request) -> tuple[dict[str, Choice], list[str]]:
    """The rules, and the labels of those under test.

    The baseline comes first, then the rules asked for, those under test, and plugin files' rules.
    """
    settings = asked.settings
    baseline = asked.catalogue.choose_one("rule", settings.baseline)
    chosen = [baseline, *_chosen(asked, settings.rules or DEFAULT_RULES)]
    focus = [same for each in _chosen(asked, settings.focus) for same in _among(each, chosen[1:])]
    labels = [label for label in dict.fromkeys(c.label for c in focus) if label != baseline.label]
    if focus and not labels:
        raise InputError(f"{baseline.label} is the baseline, so it cannot be the rule under test")
    chosen += focus
    named = {choice.entry.name for choice in chosen}
    chosen += _chosen(asked, [name for name in asked.catalogue.file_rules if name not in named])
    return {choice.label: choice for choice in chosen}, labels


def _among(wanted: Choice, chosen: list[Choice]) -> list[Choice]:
    """What a rule under test stands for: itself however spelt, or as a bare name its sweep."""
    kin = [choice for choice in chosen if choice.entry.name == wanted.entry.name]
    same = [choice for choice in kin if choice.params == wanted.params]
    return same[:1] or ([] if wanted.params else kin) or [wanted]


def _chosen(asked: Request, wanted: Iterable[Named]) -> list[Choice]:
    every = [*DEFAULT_RULES, *sorted(asked.catalogue.entries["rule"])]
    names = [name for each in wanted for name in (every if each == "all" else [each])]
    return [choice for name in names for choice in asked.catalogue.choose("rule", name)]
