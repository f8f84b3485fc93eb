"""Finding the table among the rows of a text file or a sheet: title, header, data, footnotes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from aggbench._base.errors import InputError
from aggbench._base.text import listed
from aggbench.io.limits import check_limit
from aggbench.io.numerals import is_missing_number, is_number, is_word
from aggbench.io.table import Row, Table, table_of, tidy, tidy_cells, transpose
from aggbench.io.wording import quoted

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SAMPLE_COLUMNS = 200
_SAMPLE_ROWS = 500
_SAMPLE_CELLS = 100_000
_MAX_TITLE_ROWS = 30
_MAX_FOOTER_ROWS = 10
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Layout:
    """What the user says about a file's layout. A field that is None is detected."""

    header: bool | None = None  # whether the table's first row names the columns
    skip_rows: int = 0  # lines, or rows of a sheet, to skip first
    sheet: str | int | None = None  # by name, or by position from 0
    encoding: str | None = None
    delimiter: str | None = None  # " " stands for any run of spaces and tabs
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.casefold(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter takes one character, 'tab' or 'space', not {self.delimiter!r}"
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        if self.skip_rows < 0:
            raise InputError(f"--skip-rows cannot be negative, and is {self.skip_rows}")


def find_table(rows: Iterable[Row], header: bool | None, unit: str, detect_decimal: bool) -> Table:
    """The table among `rows`. `unit` is what the format calls a row: "line" or "row"."""
    rows = iter(row for row in rows if tidy("".join(row.cells)))
    sample = _first_rows(rows)
    width = _mode(len(row.cells) for row in sample if not _is_comment(row) or row is sample[-1])
    start = _title_length(sample, width)
    skipped, (first, *below) = sample[:start], sample[start:]

    top = _padded(first, len(first.cells))
    if len(top) == width - 1 and header is not False and all(map(is_word, top)):
        # One name is missing: either rows end in a delimiter, or they start with R's row names.
        trailing = all(not tidy(row.cells[-1]) for row in below if len(row.cells) == width)
        top = [*top, ""] if trailing else ["", *top]
    while len(top) > width and not top[-1]:
        top.pop()
    body = [_padded(row, width) for row in below] if header is not False else []
    notices, names = [], None
    if header is None:
        header = _is_header([*top, *[""] * width][:width], body, f"{unit} {first.line}")
        if not header:
            notices.append(f"{unit} {first.line} is data, so columns go by position from 0")
        elif not any(map(is_word, top)):
            notices.append(f"{unit} {first.line} names the columns; --no-header makes it data")
    if header:
        while len(top) < width and not any(row[len(top)] for row in body):
            top.append("")
        if len(top) > width:
            notices.append(
                f"cells that most rows lack are empty: {listed(map(quoted, top[width:]))}"
            )
            below = [_lengthened(row, width, len(top)) for row in below]
            rows = map(_lengthened, rows, itertools.repeat(width), itertools.repeat(len(top)))
        names, width = top, len(top)
        if body and _is_units(body[0], body[1:]):
            skipped.append(below.pop(0))

    data = itertools.chain(below if header else [first, *below], rows)
    columns = transpose(_data_rows(data, width, names, unit, skipped), width)
    if skipped:
        shown = (f"{unit} {row.line} ({quoted(' '.join(_filled_cells(row)))})" for row in skipped)
        notices.append(f"left out text that is not part of the table: {listed(shown)}")
    names = names or [""] * width
    used = _without_margins(names, columns.cells)
    table = table_of(
        names[used],
        columns.cells[used],
        columns.lines,
        unit + " {}",
        notices=notices,
        detect_decimal=detect_decimal,
    )
    return replace(table, margin=used.start)


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to detect the layout from."""
    sample, n_cells = [], 0
    for row in itertools.islice(rows, _SAMPLE_ROWS):
        check_limit("columns", len(row.cells))
        sample.append(row)
        n_cells += len(row.cells)
        if n_cells > _SAMPLE_CELLS and len(sample) > _MAX_TITLE_ROWS:
            break
    if not sample:
        raise InputError("there are no rows of data")
    return sample


def _without_margins(names: Sequence[str], columns: Sequence[pa.Array]) -> slice:
    """The columns from the first to the last that has a name or a value."""

    def in_use(position: int) -> bool:
        return bool(names[position] or pc.any(pc.not_equal(columns[position], "")).as_py())

    positions = range(len(names))
    return slice(next(filter(in_use, positions), 0), next(filter(in_use, positions[::-1]), 0) + 1)


def _filled_cells(row: Row) -> list[str]:
    return list(filter(None, tidy_cells(row.cells)))


def _mode(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]


def _padded(row: Row, width: int) -> list[str]:
    return tidy_cells(row.cells[:width]) + [""] * (width - len(row.cells))


def _lengthened(row: Row, usual: int, width: int) -> Row:
    """Some exports, such as Mechanical Turk's, omit the empty cells at the end of every row."""
    return Row(row.line, _padded(row, width)) if usual <= len(row.cells) < width else row


def _is_comment(row: Row) -> bool:
    return row.cells[0].lstrip().startswith("#")


def _title_length(sample: Sequence[Row], width: int) -> int:
    """How many rows come before the table: those with words, and far fewer cells than it has."""
    usual = _mode(len(_filled_cells(row)) for row in sample[:100])
    for index, (row, next_row) in enumerate(itertools.pairwise(sample)):
        filled, following = _filled_cells(row), _filled_cells(next_row)
        # R and pandas give no name to the row names in the first column.
        if len(row.cells) == width == 2 and not tidy(row.cells[0]):
            return index
        if _is_comment(row) and (len(row.cells) != width or _header_follows(sample, index, width)):
            continue
        if _is_column_numbering(filled, following) and not _looks_like_data(sample, index + 1):
            continue
        is_short = (
            len(filled) <= max(1, (usual - 1) // 2) < usual
            or len(row.cells) < width - 1
            or (len(filled) < min(usual, len(following)) and _header_follows(sample, index, width))
        )
        is_title = is_short and is_word(filled[0]) and index < _MAX_TITLE_ROWS
        if not is_title or _looks_like_data(sample, index):
            return index
    return len(sample) - 1


def _is_column_numbering(filled: list[str], following: list[str]) -> bool:
    """Whether a row only counts the columns, from 0 or 1, above a row of their names."""
    counting = [[str(n + start) for n in range(len(filled))] for start in (0, 1)]
    names = len(following) >= len(filled) > 2 and all(map(is_word, following))
    return names and filled in counting


def _looks_like_data(sample: Sequence[Row], index: int) -> bool:
    """Whether every cell of this row occurs at least twice further down its column."""
    return all(
        sum(row.cells[position : position + 1] == [cell] for row in sample[index + 1 :]) > 1
        for position, cell in enumerate(sample[index].cells)
        if tidy(cell)
    )


def _header_follows(sample: Sequence[Row], index: int, width: int) -> bool:
    """Whether the row after this one is all words, and stands above some numbers."""
    following = _filled_cells(sample[index + 1])
    if len(following) < width - 1 or not all(map(is_word, following)):
        return False
    return bool(_numeric_columns([_padded(row, width) for row in sample[index + 2 : index + 22]]))


def _is_units(row: list[str], body: Sequence[list[str]]) -> bool:
    """Whether a row gives units, such as kg: it has words, and no number, in numeric columns."""
    cells = [row[position] for position in _numeric_columns(body)]
    return sum(map(is_word, cells)) > 1 and not any(map(is_number, cells))


def _is_footnote(row: Row, width: int) -> bool:
    """Whether a row is a total, or a remark that fills few of the columns."""
    filled = _filled_cells(row)
    if filled[0].casefold().rstrip(":") in _TOTALS:
        return not any(map(is_word, filled[1:]))
    lone = len(filled) == 1 and (width > 2 or len(row.cells) == 1)
    prose = len(row.cells) < width and " " in filled[0] and not any(map(is_number, filled))
    return is_word(filled[0]) and (lone or prose)


def _data_rows(
    rows: Iterator[Row], width: int, names: list[str] | None, unit: str, skipped: list[Row]
) -> Iterator[Row]:
    """The rows of data, each of `width` cells. Other rows go to `skipped`, or are refused."""
    buffer: list[Row] = []
    for row in rows:
        buffer.append(row)
        if len(buffer) > _MAX_FOOTER_ROWS + 1000:
            yield from _fit_to_width(buffer[:1000], width, names, unit, skipped)
            del buffer[:1000]
    end = len(buffer)
    while end > 1 and _is_footnote(buffer[end - 1], width):
        end -= 1
    # So long a run of such rows is data, not a footer.
    end = end if len(buffer) - end <= _MAX_FOOTER_ROWS else len(buffer)
    yield from _fit_to_width(buffer[:end], width, names, unit, skipped)
    skipped += buffer[end:]


def _fit_to_width(
    rows: list[Row], width: int, names: list[str] | None, unit: str, skipped: list[Row]
) -> Iterator[Row]:
    for row in rows:
        cells = row.cells
        if names and tidy(cells[0]) == names[0] and _padded(row, width) == names:
            skipped.append(row)
        elif len(cells) == width:
            yield row
        elif _is_comment(row):
            skipped.append(row)
        elif len(cells) > width and not tidy("".join(cells[width:])):
            yield Row(row.line, cells[:width])
        elif len(cells) < width and names and not any(names[len(cells) :]):
            yield Row(row.line, _padded(row, width))
        else:
            raise InputError(
                f"{unit} {row.line} has {len(cells)} cells where the table has {width}: "
                f"{listed(map(quoted, cells))}. Correct it, or see --delimiter and --skip-rows"
            )


def _sampled_positions(width: int) -> list[int]:
    half = _SAMPLE_COLUMNS // 2
    return sorted({*range(min(half, width)), *range(max(0, width - half), width)})


def _numeric_columns(body: Sequence[Sequence[str]]) -> list[int]:
    """The positions at which the first rows are mostly numbers."""
    numeric = []
    for position in _sampled_positions(len(body[0])) if body else []:
        cells = [row[position] for row in body[:20] if not is_missing_number(row[position])]
        if sum(map(is_number, cells)) > 0.75 * len(cells):
            numeric.append(position)
    return numeric


def _is_default_header(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row is the names 0, 1, 2 and so on, as pandas writes them for an array."""
    numbers = [cell for cell in first if is_number(cell)]
    if len(numbers) < 2 or len(first) < 3 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    if any(is_word(cell) and any(row[i] == cell for row in body) for i, cell in enumerate(first)):
        return False
    # A row of small codes can count up by chance; then each of them turns up again below.
    return any(all(row[i] != cell for row in body) for i, cell in enumerate(first))


def _names_voters(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether distinct cells, such as workers' numbers, stand above a few other values."""
    columns = {first[j]: {row[j] for row in body} for j in _sampled_positions(len(first))}
    new = sum(name not in cells and len(cells) <= len(body) / 4 for name, cells in columns.items())
    fewest = max(2 if is_word(first[0]) else 3, len(columns) / 2)
    return len(set(first)) == len(first) and new >= fewest


def _is_header(first: Sequence[str], body: Sequence[Sequence[str]], where: str) -> bool:
    """Whether `first` is a header: it has words above numbers, and new words above categories."""
    body = [row for row in body if row != first]
    if not body:
        return any(map(is_word, first))
    if _is_default_header(first, body) or _names_voters(first, body):
        return True
    numeric = _numeric_columns(body)
    names = numbers = 0  # of the cells above numeric columns
    new_words = repeated = 0  # of the cells above other columns
    for position in _sampled_positions(len(first)):
        cell, below = first[position], {row[position] for row in body}
        if position in numeric:
            names += is_word(cell) and cell not in below
            numbers += is_number(cell) or cell == "?"
        elif cell and cell in below:
            repeated += 1
        elif is_word(cell) and len(below) <= len(body) / 2:
            new_words += 1
    if names > numbers or (not numbers and names + new_words >= repeated):
        return True
    if not names and (not new_words or new_words <= repeated):
        return False
    raise InputError(
        f"cannot tell whether {where} ({listed(map(quoted, first))}) names the columns or is data. "
        "Say which with --header or --no-header"
    )
