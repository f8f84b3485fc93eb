"""Data files, and folders of them."""

from pathlib import Path

import aggbench

from ._options import Column, Columns, Labels, Marks

_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".data", ".dat", ".txt", ".train", ".test", ".arff"}
_DATA_SUFFIXES |= {".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_NOT_DATA = (".", "~$", "readme", "license", "licence", "requirements.")


def _is_data(path: Path) -> bool:
    name = path.name.casefold().removesuffix(".gz")
    return path.is_file() and Path(name).suffix in _DATA_SUFFIXES and not name.startswith(_NOT_DATA)


@aggbench.source
def file(
    reference: str,
    *,
    target: Column = None,
    drop: Columns = None,
    categorical: Columns = None,
    missing: Marks = None,
    labels: Labels = None,
    group: Column = None,
    parts: list[str] | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> "aggbench.Dataset | list[str]":
    """A CSV, TSV, ARFF, Parquet or Excel file, or the data files directly in a folder."""
    options = dict(locals())
    path = Path(options.pop("reference")).expanduser()
    if not path.is_dir():
        return aggbench.Dataset.from_file(path, **options)
    if parts:
        raise aggbench.InputError(f"{path} is a folder, and only a file can have further parts")
    files = sorted(filter(_is_data, path.iterdir()))
    if not files:
        raise aggbench.InputError(
            f"{path} has no data files directly in it ({', '.join(sorted(_DATA_SUFFIXES))})"
        )
    return [f"file:{found}" for found in files]
