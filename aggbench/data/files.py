"""Reading a file of any supported format to a table."""

import contextlib
import dataclasses
import gzip
import io
import os
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from aggbench.data.decoding import DECODING
from aggbench.data.formats import arff, delimited, parquet, workbook
from aggbench.data.formats.cells import check_extent
from aggbench.data.formats.layout import Layout
from aggbench.data.limits import MOST, check_limit
from aggbench.data.table import Table, joined
from aggbench.errors import InputError, unknown

__all__ = ["Layout", "bare_name", "naming", "table_of_file"]

_BINARY_FORMATS = {
    b"PAR1": parquet.read,
    b"PK\3\4": workbook.read,
    b"\xd0\xcf\x11\xe0": workbook.read,
}


@contextlib.contextmanager
def naming(what: object) -> Iterator[None]:
    """Say in an error which file or column it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def bare_name(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def table_of_file(
    path: str | os.PathLike[str], *, parts: Sequence[str | os.PathLike[str]] = (), **layout: Any
) -> Table:
    """One file's table, with the rows of further `parts` below it. See `Layout` for the rest."""
    paths = [path, *([parts] if isinstance(parts, str | os.PathLike) else parts)]
    files, how = [Path(each).expanduser() for each in paths], Layout(**layout)
    if len({file.resolve() for file in files}) < len(files):
        raise InputError(f"{path}: a file is given twice among its parts")
    tables = []
    for file in files:
        with naming(file):
            tables.append(_read(file, how))
    table = joined(tables, [file.name for file in files]) if parts else tables[0]
    return dataclasses.replace(table, decimal=how.decimal or table.decimal)


def _read(file: Path, layout: Layout) -> Table:
    content = _unpacked(file)
    if reader := _BINARY_FORMATS.get(content[:4]):
        return reader(content, layout)
    text, encoding = _decoded(content, layout.encoding)
    del content
    table = (arff.read if arff.is_arff(text) else delimited.read)(text, layout)
    if encoding == "cp1252" and not layout.encoding:
        notice = "read as Windows text (cp1252); if letters look wrong, give its --encoding"
        return dataclasses.replace(table, notices=(notice, *table.notices))
    return table


def _unpacked(file: Path) -> bytes:
    if not file.exists():
        beside = sorted(p.name for p in file.parent.iterdir()) if file.parent.is_dir() else []
        raise unknown("file", file.name, beside)
    if file.is_dir():
        raise InputError("this is a folder, where one data file is needed")
    try:
        check_limit("bytes unpacked", file.stat().st_size)
        with file.open("rb") as raw:
            whole = raw if raw.seekable() else io.BytesIO(raw.read(MOST["bytes unpacked"] + 1))
            stream = gzip.open(whole) if _start(whole).startswith(b"\x1f\x8b") else whole  # noqa: SIM115
            # Measured first and kept afterwards, so that refusing a huge file takes no memory.
            if _start(stream) in _BINARY_FORMATS:
                deque(_chunks(stream), maxlen=0)
            else:
                check_extent(_chunks(stream))
            stream.seek(0)
            return stream.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def _start(stream: io.BufferedIOBase) -> bytes:
    start = stream.read(4)
    stream.seek(0)
    return start


def _chunks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    while chunk := stream.read(2**20):
        check_limit("bytes unpacked", stream.tell())
        yield chunk


def _decoded(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and its encoding."""
    import charset_normalizer

    if encoding:
        try:
            return content.decode(encoding), encoding
        except LookupError:
            raise InputError(f"unknown --encoding {encoding!r}; try utf-8 or cp1252") from None
        except UnicodeError as error:
            raise InputError(
                f"this is not {encoding} text ({error}); try another --encoding"
            ) from None
    best = charset_normalizer.from_bytes(content, **DECODING).best()
    if best is None:
        raise InputError(
            "this is not CSV, ARFF, Parquet or Excel; if it is text, give its --encoding"
        )
    return str(best), best.encoding
