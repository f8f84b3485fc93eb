"""Renaming classes, and refusing a target that has none."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from aggbench.data import numerals
from aggbench.data.columns import categorical
from aggbench.data.table import tidy
from aggbench.data.wording import listed, quoted
from aggbench.errors import InputError, unknown

Labels = Mapping[Any, Any] | Sequence[str]

_MOST_FRACTIONAL_CLASSES = 10
_MOST_NUMBERED_CLASSES = 30


def _same(label: object) -> object:
    text = tidy(str(label))
    return text if (number := numerals.parse(text)) is None else number


def relabelled(y: pd.Categorical, labels: Labels, notices: list[str]) -> pd.Categorical:
    if not isinstance(labels, Mapping):
        pairs = [
            str(pair).rpartition("=") for pair in ([labels] if isinstance(labels, str) else labels)
        ]
        if malformed := [new for old, _, new in pairs if not old]:
            raise InputError(f"--label takes OLD=NEW, not {quoted(malformed[0])}")
        labels = {old: new for old, _, new in pairs}
    present = {_same(label) for label in y.categories}
    absent = [old for old in labels if _same(old) not in present]
    if len(absent) == len(labels):
        raise unknown("label", absent[0], y.categories, "to map")
    if absent:
        notices.append(f"labels to map that no row has: {listed(map(quoted, absent))}")
    mapping = {_same(old): new for old, new in labels.items()}
    words = [tidy(str(mapping.get(_same(label), label))) for label in y.categories]
    known = [word for word in words if word not in numerals.ALWAYS_MISSING]
    whole = all(word.removeprefix("-").isdecimal() and len(word) < 19 for word in known)
    levels = [(int(word) if whole else word) if word in known else None for word in words]
    return categorical(levels, y.codes)


def check_target(y: pd.Series, declared: bool) -> None:
    """Refuse a target that is constant or continuous. `declared` numbers are taken as classes."""
    levels = y.cat.categories
    called = "the target" if y.name is None else f"the target {quoted(y.name)}"
    advice = "Name the class column with --target"
    if len(levels) < 2:
        held = f"every row is {quoted(levels[0])}" if len(levels) else "no row has a label"
        raise InputError(f"{called} is constant: {held}, so there is nothing to predict. {advice}")
    mostly_single = len(levels) > max(len(y) / 2, 5)
    if levels.dtype.kind in "iuf":
        fractional = bool((levels.to_numpy() % 1).any())
        most = _MOST_FRACTIONAL_CLASSES if fractional else _MOST_NUMBERED_CLASSES
        if mostly_single or (len(levels) > most and (fractional or not declared)):
            insist = f", or give --categorical {quoted(y.name)} if these are classes"
            raise InputError(
                f"{called} looks continuous: {len(levels)} different numbers from {levels[0]:g} to "
                f"{levels[-1]:g} in {len(y)} rows, and aggbench compares classifiers. {advice}"
                + ("" if fractional or mostly_single else insist)
            )
    if mostly_single:
        raise InputError(
            f"{called} has {len(levels)} different values in {len(y)} rows, like an id or free "
            f"text and unlike a class. {advice}"
        )
