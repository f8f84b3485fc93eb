"""Named columns of cells, before it is decided which are numbers and which are categories."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aggbench._base.arrays import Array
from aggbench._base.errors import InputError, unknown
from aggbench._base.text import listed
from aggbench.io import numerals
from aggbench.io.limits import check_limit, check_shape
from aggbench.io.wording import Origin, quoted

TEXT = pa.large_string()
_INVISIBLE = "\ufeff\u200b\u200e\u200f\x1a"
_BLANKS = " \t\r\n\v\f\xa0\u2007\u2009\u202f\u3000" + _INVISIBLE
_DECIMAL_SAMPLE_ROWS = 1000
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Table:
    """Each column is an Arrow array of trimmed text, or of numbers where the format has them."""

    columns: dict[str, pa.Array]
    lines: Array  # (n) each row's line or row number in its file
    places: Array  # (n) how a message names that number: "line {} of b.csv"
    declared: frozenset[str] = frozenset()  # columns that the format types as categorical
    unnamed: frozenset[str] = frozenset()  # columns without a header, named by position
    decimal: str | None = "."  # the decimal mark, or None if the cells do not settle it
    notices: tuple[str, ...] = ()
    stored_as_text: frozenset[str] = frozenset()  # text columns of a format that has numbers too
    quoted_marks: frozenset[str] = frozenset()  # columns where ? is a value, and missing is null
    sparse: bool = False  # whether a column that the file lacks is all zeros
    margin: int = 0  # blank columns to the left of the table in its file
    origin: Origin = Origin.FILE
    index: tuple[str, ...] = ()  # leading columns made of a DataFrame's index; positions skip them

    def where(self, row: int) -> str:
        """A row's place in its file, for a message: "line 12"."""
        return str(self.places[row]).replace("{}", str(self.lines[row]), 1)

    def find(self, column: str | int, where: str = "") -> str:
        """The name of a column given by name, in any letter case, or by position from 0."""
        names = list(self.columns)
        if isinstance(column, str):
            if column in self.columns:
                return column
            matches = [name for name in names if _name_key(name) == _name_key(column)]
            if len(matches) > 1:
                raise InputError(f"{quoted(column)} could be {' or '.join(map(quoted, matches))}")
            if matches:
                return matches[0]
            if not re.fullmatch(r"-?\d{1,9}", column.strip()):
                raise unknown("column", column, names, where)
        names = names[len(self.index) :]
        if not -len(names) <= int(column) < len(names):
            raise InputError(
                f"there is no column {column} {where}".strip()
                + f": positions run from 0 to {len(names) - 1}"
            )
        return names[int(column)]

    def keep(self, rows: Array) -> "Table":
        """The rows where a mask is true."""
        columns = {name: cells.filter(pa.array(rows)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows], places=self.places[rows])

    def text(self, column: str) -> list[str]:
        """A column's cells as written, with "" for an empty one."""
        return list(self.columns[column].cast(TEXT).fill_null("").to_pylist())

    def with_missing(self, column: str, missing: Array) -> "Table":
        """A copy in which a column is null where `missing` is true, and any `?` left is a value."""
        cells = null_where(pa.array(missing), self.columns[column])
        return replace(
            self, columns=self.columns | {column: cells}, quoted_marks=self.quoted_marks | {column}
        )


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]


@dataclass(frozen=True, eq=False)
class RawColumns:
    cells: list[pa.Array]
    lines: Array


def tidy(text: str) -> str:
    """Text without surrounding blanks, in Unicode's composed form."""
    return unicodedata.normalize("NFC", text.strip(_BLANKS))


def tidy_cells(cells: Sequence[str]) -> list[str]:
    text = "".join(cells)
    return list(map(str.strip if text.isascii() and text.isprintable() else tidy, cells))


def tidy_name(name: str) -> str:
    return " ".join(tidy(name).split())


def _name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", tidy(name)).casefold()


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _BLANKS)


def null_where(mask: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, cells.type), cells)


def transpose(rows: Iterable[Row], width: int) -> RawColumns:
    """Rows of `width` cells as columns, converted in blocks to save memory."""
    check_limit("columns", width)
    rows, lines = iter(rows), list[int]()
    pieces = [[pa.array([], TEXT)] for _ in range(width)]
    while block := list(itertools.islice(rows, _CELLS_AT_ONCE // width)):
        lines += [row.line for row in block]
        check_shape(len(lines), width)
        cells = pa.array(list(itertools.chain.from_iterable(row.cells for row in block)), TEXT)
        by_column = trimmed(cells).take(np.arange(len(cells)).reshape(-1, width).T.ravel())
        for position, piece in enumerate(pieces):
            piece.append(by_column.slice(position * len(block), len(block)))
    return RawColumns([pa.concat_arrays(piece) for piece in pieces], np.array(lines))


def table_of(
    names: Sequence[str],
    columns: Sequence[pa.Array],
    lines: Array,
    place: str,
    *,
    declared: Sequence[int] = (),
    notices: Sequence[str] = (),
    detect_decimal: bool = True,
) -> Table:
    """A table with distinct column names. A column without a name is named by its position."""
    check_shape(len(lines), len(columns))
    if not len(lines) or not columns:
        raise InputError("there are no rows of data")
    headers = [tidy_name(name) for name in names]
    in_use = set(headers)
    names = [
        header or (f"unnamed {position}" if str(position) in in_use else str(position))
        for position, header in enumerate(headers)
    ]
    distinct = _deduplicated(names)
    if renamed := [quoted(new) for old, new in zip(names, distinct, strict=True) if old != new]:
        notices = [*notices, f"columns that repeat a name are called {listed(renamed)}"]
    return Table(
        columns=dict(zip(distinct, columns, strict=True)),
        lines=lines,
        places=np.broadcast_to(np.array(place, dtype=object), len(lines)),
        declared=frozenset(distinct[position] for position in declared),
        unnamed=frozenset(name for name, old in zip(distinct, headers, strict=True) if not old),
        decimal=_detect_decimal(columns) if detect_decimal else ".",
        notices=tuple(notices),
    )


def _deduplicated(names: Sequence[str]) -> list[str]:
    """Repeats get a suffix, as in pandas: x, x.1, x.2."""
    taken, uses, distinct = set(names), Counter[str](), []
    for name in names:
        candidate = name
        while uses[name] and candidate in taken:
            candidate = f"{name}.{uses[name]}"
            uses[name] += candidate in taken
        uses[name] += 1
        taken.add(candidate)
        distinct.append(candidate)
    return distinct


def _detect_decimal(columns: Sequence[pa.Array]) -> str | None:
    texts = [cells[:_DECIMAL_SAMPLE_ROWS] for cells in columns if cells.type == TEXT]
    words = pa.chunked_array(texts, TEXT).unique()
    marked = words.filter(pc.match_substring_regex(words, r"[.,]\d"))
    return numerals.decimal_mark(marked[:20_000].to_pylist())


def cell_text(value: Any) -> str:
    """A cell of a spreadsheet, or of a column of mixed Python objects, as text."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, float):
        return str(value)
    text = str(value).removesuffix(".0")
    # Beside cells with decimal commas, 1.234 could be read as 1234; 1.2340 cannot.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _series_to_cells(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"column {quoted(column.name)} holds complex numbers")
    if kind == "m":
        return pa.array(column / pd.Timedelta(days=1))
    if kind in "iuf" and isinstance(column.dtype, np.dtype):
        # Arrow takes neither half nor extended precision, nor another machine's byte order.
        size = 4 if column.dtype == np.float32 else 8
        return pa.array(np.asarray(column, f"{kind}{size}"), from_pandas=True)
    if kind in "iuf":
        return pa.array(column)
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise InputError(
            f"column {quoted(column.name)} holds lists or records, not single values"
        ) from None
    words = trimmed(pa.array([cell_text(value) for value in values], TEXT))
    return words.take(pa.array(codes, mask=codes < 0))


def table_of_frame(frame: pd.DataFrame, origin: Origin = Origin.FRAME) -> Table:
    check_shape(*frame.shape)
    series = [column for _, column in frame.items()]
    columns = map(_series_to_cells, series)
    table = table_of(
        [str(name) for name in frame.columns],
        [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns],
        np.arange(len(frame)),
        "row {} (from 0)",
        declared=[i for i, kind in enumerate(frame.dtypes) if kind == "category"],
    )
    kinds = dict(zip(table.columns, map(pd.api.types.infer_dtype, series), strict=True))
    return replace(
        table,
        stored_as_text=frozenset(name for name in kinds if kinds[name] in ("string", "bytes")),
        # In a categorical column that has real nulls, ? is a level of its own.
        quoted_marks=frozenset(name for name in table.declared if table.columns[name].null_count),
        origin=origin,
    )
