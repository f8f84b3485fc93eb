"""Settling whether a column of cells is numbers or categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aggbench.arrays import Array
from aggbench.data import dates, numerals
from aggbench.data.table import TEXT, Table, tidy
from aggbench.data.wording import counted, listed, quoted
from aggbench.errors import InputError

# With this many different numbers a column is a measurement, and a word in it is a fault.
_MEASUREMENT = 10
# Trees work in single precision.
LARGEST = float(np.finfo(np.float32).max)
_HOLDS_A_NUMBER = re.compile(r"\W{0,2}\d")


@dataclass(frozen=True, eq=False)
class Typed:
    values: Array | pd.Categorical  # float64 with NaN, or categories
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Words:
    """A column as its distinct cells. Code -1, for a missing cell, picks a lookup's last entry."""

    words: list[str]
    codes: Array

    def first_row(self, word: str) -> int:
        return int(np.argmax(self.codes == self.words.index(word)))


def _without(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    if cells.type != TEXT:
        return cells
    marks = pa.array([*numerals.ALWAYS_MISSING, *missing], TEXT)
    return pc.if_else(pc.is_in(cells, marks), pa.scalar(None, TEXT), cells)


def _words(cells: pa.Array) -> _Words:
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    encoded = cells.dictionary_encode()
    words = [tidy(word) for word in encoded.dictionary.cast(TEXT).to_pylist()]
    return _Words(words, encoded.indices.fill_null(-1).to_numpy())


def _marked_numbers(missing: Sequence[str]) -> list[float]:
    return [value for mark in missing if (value := numerals.parse(mark)) is not None]


def _parsed(table: Table, name: str, column: _Words) -> list[float | None]:
    """Each word's number: NaN for the likes of NA, None for any other word."""
    words = column.words
    mark = table.decimal if table.columns[name].type == TEXT else "."
    mark = mark or numerals.decimal_mark(words)
    if mark is None:
        # 1.480 beside 740: only there does the reading of a point change the order of the values.
        hundreds = any(len(word) == 3 and word.isdigit() for word in words)
        for word in words:
            point, comma = numerals.parse(word, "."), numerals.parse(word, ",")
            if (
                point is not None
                and comma is not None
                and point != comma
                and ("," in word or hundreds)
            ):
                raise InputError(
                    f"column {quoted(name)} has {quoted(word)} at "
                    f"{table.where(column.first_row(word))}, which could be {point:g} or "
                    f"{comma:g}. Give the decimal mark: --decimal . or --decimal ,"
                )
    return [
        np.nan if numerals.is_missing_number(word) else numerals.parse(word, mark or ".")
        for word in words
    ]


def _plain_numbers(table: Table, cells: pa.Array) -> Array | None:
    """The quick way, for the usual column in which every cell is a plain number."""
    if cells.type == TEXT and table.decimal == ",":
        return None
    if cells.type == TEXT and not table.decimal and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    try:
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _checked(table: Table, name: str, values: Array, missing: Sequence[str]) -> Array:
    if missing:
        values = np.where(np.isin(values, _marked_numbers(missing)), np.nan, values)
    for row in np.flatnonzero(np.abs(values) > LARGEST)[:1]:
        raise InputError(
            f"column {quoted(name)} has {values[row]} at {table.where(row)}, which is too large "
            f"for a tree. Correct it, or use --missing={values[row]} or --drop {quoted(name)}"
        )
    return values


def _stray(table: Table, name: str, column: _Words, strays: list[str]) -> str:
    others = f" (also {listed(map(quoted, strays[1:]))})" if strays[1:] else ""
    return f"{quoted(strays[0])} at {table.where(column.first_row(strays[0]))}{others}"


def categorical(levels: Sequence[Any], codes: Array) -> pd.Categorical:
    """`levels[codes]`, with equal levels merged and sorted. None is a missing level."""
    ordered = sorted({level for level in levels if level is not None})
    position = {level: index for index, level in enumerate(ordered)}
    lookup = np.array([*(position.get(level, -1) for level in levels), -1], dtype=np.int32)
    return pd.Categorical.from_codes(lookup[codes], ordered, validate=False)


def _level(word: str, value: float) -> float | int:
    # A long identifier has more digits than a float keeps.
    if word.isascii() and word.isdigit() and len(word) < 19:
        return int(word)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def categories(table: Table, name: str, missing: Sequence[str] = ()) -> pd.Categorical:
    """A column as categories. Where all are numbers, `1` and `1.0` are one, and 3 precedes 11."""
    column = _words(_without(table.columns[name], missing))
    words = column.words
    if any(map(numerals.is_word, words)) or not any(map(numerals.is_number, words)):
        return categorical(words, column.codes)
    parsed, marked = _parsed(table, name, column), _marked_numbers(missing)
    levels = [
        None if value is None or np.isnan(value) or value in marked else _level(word, value)
        for word, value in zip(words, parsed, strict=True)
    ]
    if name in table.declared:
        # A declared `None` or `NA` beside coded levels is a level too.
        spelled = [word for word in words if numerals.is_missing_number(word)]
        return categorical(words if spelled else levels, column.codes)
    return categorical(levels, column.codes)


def typed(table: Table, name: str, missing: Sequence[str] = ()) -> Typed:
    """Numbers if the cells are, else categories. A mixture is refused, or gets a notice."""
    if name in table.declared:
        return Typed(categories(table, name, missing))
    cells = _without(table.columns[name], missing)
    if (values := _plain_numbers(table, cells)) is not None:
        return Typed(_checked(table, name, values, missing))
    column = _words(cells)
    parsed = _parsed(table, name, column)
    strays = [word for word, value in zip(column.words, parsed, strict=True) if value is None]
    is_number = np.array([value is not None and value == value for value in parsed])
    if not strays and (is_number.any() or len(parsed) == 1):
        return Typed(_checked(table, name, np.array([*parsed, np.nan])[column.codes], missing))
    if not is_number.any() and (days := dates.days(strays)) is not None:
        day = dict(zip(strays, days, strict=True))
        values = np.array([*(day.get(word, np.nan) for word in column.words), np.nan])
        notice = f"column {quoted(name)} holds dates, and is read as days since 1970"
        return Typed(values[column.codes], (notice,))
    counts = np.bincount(column.codes + 1, minlength=len(parsed) + 1)[1:]
    is_stray = np.array([value is None for value in parsed])
    notices: tuple[str, ...] = ()
    levels = counted(len(parsed), "different value")
    if is_number.sum() >= _MEASUREMENT and counts[is_number].sum() >= counts[is_stray].sum():
        raise InputError(
            f"column {quoted(name)} holds numbers, but has {_stray(table, name, column, strays)}. "
            f"Correct it, or use --missing {quoted(strays[0])}, --categorical {quoted(name)} "
            f"or --drop {quoted(name)}"
        )
    if is_number.any():
        notices = (
            f"column {quoted(name)} is read as categories ({levels}), since besides numbers it "
            f"has {_stray(table, name, column, strays)}; --missing marks a missing value",
        )
    elif len(strays) >= _MEASUREMENT and all(map(_HOLDS_A_NUMBER.match, strays)):
        notices = (
            f"column {quoted(name)} is read as categories ({levels}), since cells such as "
            f"{quoted(strays[0])} are not plain numbers",
        )
    return Typed(categorical(column.words, column.codes), notices)
