"""Giving each column of a table its role: target, group, feature, or none."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aggbench.arrays import Array
from aggbench.data import numerals
from aggbench.data.columns import categorical, categories, typed
from aggbench.data.table import Table, tidy
from aggbench.data.wording import counted, listed, quoted
from aggbench.errors import InputError, unknown

Columns = str | int | Sequence[str | int]
Marks = str | float | Sequence[str | float]
Labels = Mapping[Any, Any] | Sequence[str]

_MOST_FRACTIONAL_CLASSES = 10
_MOST_NUMBERED_CLASSES = 30


@dataclass(frozen=True)
class Roles:
    target: str | int | None = None
    drop: Columns = ()
    categorical: Columns = ()
    missing: Marks = ()
    labels: Labels = ()
    group: str | int | None = None


@dataclass(frozen=True, eq=False)
class Assigned:
    X: pd.DataFrame
    y: pd.Series
    groups: Array | None
    notices: tuple[str, ...]


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | float) else list(given)


def _found(table: Table, columns: Columns, flag: str) -> set[str]:
    names = set()
    for column in _several(columns):
        try:
            names.add(table.find(column, f"in {flag}"))
        except InputError:
            if "," not in str(column):
                raise
            names |= _found(table, [part for part in column.split(",") if part.strip()], flag)
    return names


def _marks(table: Table, missing: Marks, target: str) -> dict[str, list[str]]:
    """Each column's marks. `COLUMN=MARK` is for that column alone."""
    marks: dict[str, list[str]] = {name: [] for name in table.columns}
    for given in map(str, _several(missing)):
        column, _, mark = given.rpartition("=")
        if any(map(str.isalnum, column)):
            marks[table.find(column, "in --missing")].append(tidy(mark))
            continue
        for name in marks:
            # Where 0 or -1 stands for an unknown measurement, it is still a class.
            if name != target or numerals.parse(given) not in (0, -1):
                marks[name].append(tidy(given))
    return marks


def _same(label: object) -> object:
    text = tidy(str(label))
    return text if (number := numerals.parse(text)) is None else number


def _relabelled(y: pd.Categorical, labels: Labels, notices: list[str]) -> pd.Categorical:
    if not isinstance(labels, Mapping):
        pairs = [str(pair).rpartition("=") for pair in _several(labels)]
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


def _is_saved_index(table: Table, name: str) -> bool:
    """pandas and R write row names as a first column with no name of its own."""
    nameless = name == "Unnamed: 0" or table.unnamed & set(list(table.columns)[:2]) == {name}
    if not nameless:
        return False
    cells = table.text(name)
    return len(set(cells)) == len(cells) and not any("." in cell for cell in cells)


def _groups(table: Table, name: str, missing: Sequence[str]) -> Array:
    codes = categories(table, name, missing).codes
    for row in np.flatnonzero(codes < 0)[:1]:
        raise InputError(f"the group column {quoted(name)} has no value at {table.where(row)}")
    return np.asarray(codes, dtype=np.int64)


def _target(table: Table, roles: Roles, spoken_for: set[str], notices: list[str]) -> str:
    if roles.target is not None:
        target = table.find(roles.target, "as the target")
        if target in spoken_for:
            raise InputError(f"the target {quoted(target)} cannot also be dropped or the group")
        if target != str(roles.target):
            notices.append(f"the target is {quoted(target)}")
        return target
    left = [name for name in table.columns if name not in spoken_for]
    if not left:
        raise InputError("every column is dropped")
    last = "last column" if left[-1] == list(table.columns)[-1] else "last column in use"
    notices.append(f"the target is the {last}, {quoted(left[-1])}; --target names another")
    return left[-1]


def assign(table: Table, roles: Roles) -> Assigned:
    notices = list(table.notices)
    unused = _found(table, roles.drop, "--drop")
    group = None if roles.group is None else table.find(roles.group, "as the group")
    unused |= {group} if group else set()
    target = _target(table, roles, unused, notices)
    declared = _found(table, roles.categorical, "--categorical")
    marks = _marks(table, roles.missing, target)

    y = categories(table, target, marks[target])
    if len(roles.labels):
        y = _relabelled(y, roles.labels, notices)
    labelled = y.codes >= 0
    if not labelled.all():
        places = listed(table.where(row) for row in np.flatnonzero(~labelled))
        notices.append(f"left out {counted(int((~labelled).sum()), 'row')} with no label: {places}")
        table, y = table.keep(labelled), y[labelled]
    labels = pd.Series(y, name=target)
    check_target(labels, target in declared | table.declared)

    features = {}
    for position, name in enumerate(table.columns):
        if name == target or name in unused:
            continue
        if position == 0 and _is_saved_index(table, name):
            notices.append("left out the first column, which has no name and numbers the rows")
        elif name in table.unnamed and not any(table.text(name)):
            notices.append(f"left out column {position}, which is empty and has no name")
        elif name in declared:
            features[name] = categories(table, name, marks[name])
        else:
            column = typed(table, name, marks[name])
            features[name] = column.values
            notices += column.notices
    if not features:
        raise InputError(f"no column besides the target {quoted(target)} is left as a feature")
    groups = _groups(table, group, marks[group]) if group else None
    return Assigned(pd.DataFrame(features, copy=False), labels, groups, tuple(notices))


def roles_among(options: dict[str, Any]) -> Roles:
    """Take the options that give roles out of `options`. None stands for the default."""
    given = {field.name: options.pop(field.name, None) for field in dataclasses.fields(Roles)}
    return Roles(**{key: value for key, value in given.items() if value is not None})
