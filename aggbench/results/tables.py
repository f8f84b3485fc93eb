"""The columns of a run folder's tables, and their files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet

from aggbench._base.errors import InputError
from aggbench._base.tasks import Task

if TYPE_CHECKING:
    import pandas as pd

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_SPLIT = {"dataset": _TEXT, "repeat": _WHOLE, "fold": _WHOLE}
_CELL = {"rule": _TEXT, "metric": _TEXT}
_SECONDS = ("seconds", "fit_seconds", "predict_seconds")


def _schema(columns: dict[str, pa.DataType]) -> pa.Schema:
    return pa.schema({**columns, "condition": _TEXT})


SCHEMAS = {
    "scores": _schema({**_SPLIT, **_CELL, "value": _REAL, "n_train": _WHOLE, "n_test": _WHOLE}),
    "controls": _schema({**_SPLIT, "control": _TEXT, **_CELL, "trees": _WHOLE, "value": _REAL}),
    "timings": _schema({"dataset": _TEXT, "rule": _TEXT, **dict.fromkeys(_SECONDS, _REAL)}),
    "choices": _schema({**_SPLIT, "rule": _TEXT, "parameter": _TEXT, "value": _TEXT}),
    "members": _schema(
        {"dataset": _TEXT, "member": _TEXT, "rule": _TEXT, "quantity": _TEXT, "value": _REAL}
    ),
}


def predictions_schema(task: Task, n_classes: int, grouped: bool) -> pa.Schema:
    scores = {"y": _WHOLE, **{f"score_{k}": _REAL for k in range(n_classes)}}
    outputs = scores if task == "classification" else {"y": _REAL, "prediction": _REAL}
    group = {"group": _WHOLE} if grouped else {}
    return _schema({**_SPLIT, "row": _WHOLE, "rule": _TEXT, **outputs, **group})


def predictions_file(position: int, name: str) -> str:
    """A file name that is safe on every system, whatever the dataset is called."""
    return f"predictions/{position + 1:03}-{safe_name(name)}.parquet"


def safe_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_+-]+", "-", name).strip("-")[:60] or "data"


def from_rows(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    if not rows:
        return schema.empty_table()
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)


def write_table(table: pa.Table, file: Path, n_conditions: int) -> None:
    """The file has the column `condition` only if the run has several."""
    if n_conditions == 1:
        table = table.drop_columns("condition")
    file.parent.mkdir(exist_ok=True)
    repetitive = [column.name for column in table.schema if column.type != _REAL]
    with file.open("wb") as opened:
        pyarrow.parquet.write_table(
            table,
            opened,
            compression="zstd",
            use_dictionary=repetitive,
            write_statistics=False,
            write_page_checksum=True,
        )


def read_table(file: Path) -> "pd.DataFrame":
    try:
        with file.open("rb") as opened:  # Arrow itself takes only paths that are UTF-8
            stored = pyarrow.parquet.ParquetFile(opened, page_checksum_verification=True)
            return stored.read().to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file} is missing or damaged: {error}") from None
