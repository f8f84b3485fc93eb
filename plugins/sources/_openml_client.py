"""Fetching from OpenML through its client, into folders of aggbench's own.

The client's cache is not kept: it holds pickles, is written in place, and deletes itself on an
error. Nor does the client parse the data, as it cannot read sparse files under pandas 3.
"""

import contextlib
import gzip
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import openml
import requests

import aggbench

from . import _transfer
from ._downloads import Server

_NAMESPACE = "{http://openml.org/openml}"
_SKIP_PARQUET = "OPENML_SKIP_PARQUET"


@contextlib.contextmanager
def _client(server: Server, label: str, scratch: Path) -> Iterator[None]:
    """The client, set to one server and an empty cache. Its user's settings are put back."""

    def get(session: requests.Session, url: str, **options: Any) -> requests.Response:
        try:
            return _transfer.get(server, url, label, **options)
        except _transfer.Refused as refusal:
            if b"<oml:error" in refusal.response.content[:1000]:
                return refusal.response
            raise

    config, quiet = openml.config, logging.NullHandler()
    with (
        # The client has no setting for a timeout, a session, or the addresses that replies name.
        _transfer.replaced(requests.Session, "get", get),
        tempfile.TemporaryDirectory(dir=scratch) as cache,
        contextlib.ExitStack() as undo,
    ):
        # The client would prefer Parquet, fetched over plain HTTP and with no checksum.
        if _SKIP_PARQUET in os.environ:
            undo.callback(os.environ.update, {_SKIP_PARQUET: os.environ[_SKIP_PARQUET]})
        os.environ[_SKIP_PARQUET] = "true"
        undo.callback(os.environ.pop, _SKIP_PARQUET)
        before = config.get_config_as_dict()
        undo.callback(setattr, config, "server", before["server"])
        undo.callback(setattr, config, "apikey", before["apikey"])
        undo.callback(config.set_root_cache_directory, before["cachedir"])
        undo.callback(
            config.set_retry_policy, before["retry_policy"], before["connection_n_retries"]
        )
        config.server = server.api
        if before["server"].rstrip("/") != server.api:
            config.apikey = ""  # a key is for the server that it was configured with
        config.set_root_cache_directory(cache)
        config.set_retry_policy("human", 2)
        # The client logs to the root logger, which starts to print if it has no handler.
        logging.getLogger().addHandler(quiet)
        undo.callback(logging.getLogger().removeHandler, quiet)
        try:
            yield
        except openml.exceptions.OpenMLHashException:
            raise aggbench.DataUnavailable("the file is corrupt: its checksum is wrong") from None
        except openml.exceptions.OpenMLServerException as error:
            raise aggbench.DataUnavailable(f"OpenML says {error.message} ({error.code})") from None
        except openml.exceptions.OpenMLPrivateDatasetError as error:
            raise aggbench.DataUnavailable(f"it is private; OpenML says {error.message}") from None


def fetch_dataset(server: Server, number: int, label: str, folder: Path) -> dict[str, Any]:
    with _client(server, label, folder):
        dataset = openml.datasets.get_dataset(number)
        description = Path(
            openml.config.get_cache_directory(), f"datasets/{number}/description.xml"
        )
        fields = ElementTree.parse(description)
        status = fields.findtext(_NAMESPACE + "status") or "active"
        notices = [] if status == "active" else [f"OpenML marks this dataset as {status}"]
        parquet = fields.findtext(_NAMESPACE + "parquet_url")
        try:
            whole = openml.datasets.get_dataset(number, download_data=True)
            file = _pack(str(whole.data_file), folder)
        except _transfer.Refused as refusal:
            file = _parquet_instead(server, parquet, label, folder, refusal)
            notices.append("its ARFF file was not to be had; the Parquet copy has no checksum")
    creators = dataset.creator if isinstance(dataset.creator, list) else [dataset.creator]
    licence = f", {dataset.licence}" if dataset.licence else ""
    credit = [", ".join(filter(None, creators)), f"OpenML {number}{licence}"]
    return {
        "file": file,
        "name": dataset.name,
        "credit": "; ".join(filter(None, credit)),
        "targets": _names([dataset.default_target_attribute]),
        "ignore": _names([dataset.row_id_attribute, *(dataset.ignore_attribute or [])]),
        "notices": notices,
    }


def _names(fields: list[str | None]) -> list[str]:
    """Uploaders list several columns in one field, with commas and at times with quotes."""
    return [name.strip(" \"'") for field in fields if field for name in field.split(",")]


def _pack(arff: str, folder: Path) -> str:
    with Path(arff).open("rb") as source:
        if not re.search(rb"(?i)@attribute\s", source.read(2**20)):
            raise aggbench.DataUnavailable("the file that the server sent is not ARFF")
        source.seek(0)
        with gzip.open(folder / "data.arff.gz", "wb", compresslevel=1) as packed:
            shutil.copyfileobj(source, packed)
    return "data.arff.gz"


def _parquet_instead(
    server: Server, url: str | None, label: str, folder: Path, refusal: Exception
) -> str:
    with contextlib.suppress(aggbench.DataUnavailable):
        content = _transfer.get(server, url, label).content if url else b""
        if content[:4] == content[-4:] == b"PAR1":
            (folder / "data.parquet").write_bytes(content)
            return "data.parquet"
    raise refusal


def fetch_task(server: Server, number: int, label: str, folder: Path) -> dict[str, Any]:
    with _client(server, label, folder):
        task = openml.tasks.get_task(number)
        if type(task) is not openml.tasks.OpenMLClassificationTask:
            return {"other_kind": task.task_type}
        repeats, folds, _ = task.get_split_dimensions()
        splits = {
            (repeat, fold): task.get_train_test_split_indices(fold=fold, repeat=repeat)
            for repeat in range(repeats)
            for fold in range(folds)
        }
    _check_whole(task.estimation_procedure, splits)
    arrays: dict[str, Any] = {
        f"{side}-{repeat}-{fold}": rows
        for (repeat, fold), sides in splits.items()
        for side, rows in zip(("train", "test"), sides, strict=True)
    }
    np.savez_compressed(folder / "splits.npz", **arrays)
    return {"dataset": task.dataset_id, "target": task.target_name, "splits": list(splits)}


def _check_whole(procedure: Any, splits: dict[tuple[int, int], Any]) -> None:
    """A file of splits has no checksum, and one that is cut short still parses."""
    stated = procedure["parameters"]
    count = int(stated.get("number_repeats") or 1) * int(stated.get("number_folds") or 1)
    covered = {np.sort(np.concatenate(sides)).tobytes() for sides in splits.values()}
    if len(splits) < count or (procedure["type"] == "crossvalidation" and len(covered) > 1):
        raise aggbench.DataUnavailable("the file of its splits is cut short or corrupt")


def fetch_suite(server: Server, reference: str, label: str, folder: Path) -> dict[str, Any]:
    with _client(server, label, folder):
        if not (tasks := openml.study.get_suite(reference).tasks):
            raise aggbench.DataUnavailable("the suite has no tasks")
    return {"tasks": tasks}
