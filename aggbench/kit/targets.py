"""Which rules a name, a label, a function or a file stands for."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aggbench.errors import InputError
from aggbench.registry import decorators
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.choice import Choice, Entry, choice_with, choices


def rule_choices(rule: str | Callable[..., Any], params: dict[str, Any]) -> list[Choice]:
    """What a name, a label or a function stands for, given further parameters from Python."""
    if isinstance(rule, functools.partial) and not rule.args:  # as get_rule gives for a label
        return rule_choices(rule.func, rule.keywords | params)
    if isinstance(rule, str) and ":" in rule:
        chosen = Catalogue().choose("rule", rule)
        return [choice_with(each.entry, {**each.params, **params}) for each in chosen]
    if isinstance(rule, str):
        return [choice_with(Catalogue().entry("rule", rule.strip()), params)]
    function = rule if decorators.mark_of(rule) else decorators.rule(rule)
    mark = decorators.mark_of(function)
    if mark is None or mark.kind != "rule":
        raise InputError(f"{rule!r} is no rule: decorate it with @aggbench.rule")
    return [choice_with(Entry(mark, function), params)]


def rules_to_check(whats: Sequence[str]) -> list[Choice]:
    """The rules of the files and folders, those named, and with `all` every known one.

    A label, as in `my-rule:power=2`, takes the place of that rule with its defaults.
    """
    installed = Catalogue().entries["rule"]
    paths = [what for what in whats if what not in (*installed, "all") and _is_path(what)]
    catalogue = Catalogue(paths)
    if paths and not catalogue.file_rules:
        raise InputError(f"{', '.join(paths)} defines no rule, and only rules are checked")
    labels = [what for what in whats if what not in (*paths, "all")]
    for name in (label.partition(":")[0] for label in labels):
        file = Path(f"{name.replace('-', '_')}.py")
        if name.replace("_", "-") not in catalogue.entries["rule"] and file.is_file():
            raise InputError(f"no rule {name!r} is installed. Give its file: aggbench check {file}")
    chosen = [choice for label in labels for choice in catalogue.choose("rule", label)]
    named = {choice.entry.name for choice in chosen}
    for name in catalogue.entries["rule"] if "all" in whats else catalogue.file_rules:
        if name not in named:
            chosen += choices(catalogue.entry("rule", name))
    return list({choice.label: choice for choice in chosen}.values())


def _is_path(what: str) -> bool:
    name = what.partition(":")[0]
    return what.endswith(".py") or Path(name).name != name or Path(what).exists()
