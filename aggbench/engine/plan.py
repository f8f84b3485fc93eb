"""From a request to a recipe, with every name checked before any data is read."""

from collections.abc import Callable, Iterable
from typing import Any

from aggbench.engine.fingerprint import fingerprint
from aggbench.engine.jobs import Recipe
from aggbench.errors import InputError, unknown
from aggbench.registry.choice import Choice
from aggbench.scoring.metrics import with_plugins
from aggbench.suite.request import Request
from aggbench.suite.settings import DEFAULT_RULES, Named


def recipe_for(asked: Request, controls: bool) -> Recipe:
    settings, catalogue = asked.settings, asked.catalogue
    metrics = with_plugins(catalogue.entries["metric"])
    if settings.metric not in metrics:
        raise unknown("metric", settings.metric, metrics)
    trainer = catalogue.choose_one("trainer", settings.pool)
    if trainer.entry.mark.reads_votes and settings.oversample:
        raise InputError("SMOTE makes rows between rows, and there is no vote between two votes")
    rules = _rules(asked)
    return Recipe(
        trainer=trainer,
        # A function from Python may no longer be what its file says.
        trainer_fingerprint=fingerprint(trainer) if isinstance(settings.pool, str) else None,
        rules=rules,
        baseline=next(iter(rules)),
        metrics=tuple(metrics.values()),
        trees=settings.trees,
        seed=settings.seed,
        ties=settings.ties,
        smote=settings.oversample == "smote",
        controls=controls,
        pool_sizes=tuple(settings.pool_sizes),
    )


def focus_labels(asked: Request) -> list[str]:
    return list(dict.fromkeys(choice.label for choice in _chosen(asked, asked.settings.focus)))


def functions_given(asked: Request) -> list[Callable[..., Any]]:
    """The rules and trainer that came as Python objects."""
    s = asked.settings
    return [each for each in (*s.rules, *s.focus, s.baseline, s.pool) if not isinstance(each, str)]


def _rules(asked: Request) -> dict[str, Choice]:
    """The baseline first, then the rules asked for, those under test, and those of plugin files."""
    settings = asked.settings
    baseline = asked.catalogue.choose_one("rule", settings.baseline)
    chosen = [baseline, *_chosen(asked, [*(settings.rules or DEFAULT_RULES), *settings.focus])]
    named = {choice.entry.name for choice in chosen}
    chosen += _chosen(asked, [name for name in asked.catalogue.file_rules if name not in named])
    return {choice.label: choice for choice in chosen}


def _chosen(asked: Request, wanted: Iterable[Named]) -> list[Choice]:
    every = [*DEFAULT_RULES, *sorted(asked.catalogue.entries["rule"])]
    names = [name for each in wanted for name in (every if each == "all" else [each])]
    return [choice for name in names for choice in asked.catalogue.choose("rule", name)]
