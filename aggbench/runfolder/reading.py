"""A run folder, opened."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from aggbench.errors import InputError, unknown
from aggbench.runfolder.staging import settle

FORMAT = 1
_NEEDED = ("settings", "datasets", "metrics", "rules", "failures", "not_applicable")


@dataclass(frozen=True, eq=False)
class Run:
    """The results of a run. `docs/run-folder.md` describes each table."""

    folder: Path
    manifest: dict[str, Any] = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    controls: pd.DataFrame = field(repr=False)
    timings: pd.DataFrame = field(repr=False)
    _keep_alive: object = field(default=None, repr=False)  # a temporary folder's owner

    def predictions(self, dataset: str) -> pd.DataFrame:
        """Each test row's class, and each rule's scores for it."""
        files = {each["name"]: each["predictions"] for each in self.manifest["datasets"]}
        if dataset not in files:
            raise unknown("dataset", dataset, files)
        return _table(self.folder / files[dataset])


def open_run(folder: str | os.PathLike[str]) -> Run:
    """Read a run folder."""
    folder = Path(folder).expanduser()
    settle(folder)
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        again = "; to compare a table again, use aggbench compare"
        hint = again if (folder / "comparison.csv").exists() else ""
        raise InputError(f"{folder} is not a run folder: it has no manifest.json{hint}") from None
    except ValueError as error:
        raise InputError(f"{folder / 'manifest.json'} is damaged: {error}") from None
    if not isinstance(manifest, dict) or "format" not in manifest:
        raise InputError(f"{folder} is not a run folder: its manifest.json is not aggbench's")
    if manifest["format"] != FORMAT:
        raise InputError(
            f"{folder} has format {manifest['format']}, and this aggbench reads format {FORMAT}: "
            "install a newer one"
        )
    for key in (key for key in _NEEDED if key not in manifest):
        raise InputError(f"{folder / 'manifest.json'} is damaged: it lacks {key!r}")
    tables = (_table(folder / f"{name}.parquet") for name in ("scores", "controls", "timings"))
    return Run(folder.absolute(), manifest, *tables)


def _table(file: Path) -> pd.DataFrame:
    try:
        with pyarrow.parquet.ParquetFile(file, page_checksum_verification=True) as stored:
            return stored.read().to_pandas()
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{file} is missing or damaged: {error}") from None
