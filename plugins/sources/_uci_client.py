"""Fetching from the UCI repository through its client.

The CSV file is kept as it came: the client's own table loses a category spelled `NA` or `None`.
"""

import csv
import email.message
import gzip
import io
import urllib.request
import urllib.response
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ucimlrepo.fetch

import aggbench

from . import _transfer
from ._downloads import Server


def fetch_dataset(server: Server, number: int, label: str, folder: Path) -> dict[str, Any]:
    replies: list[bytes] = []

    def urlopen(request: str | urllib.request.Request, **options: Any) -> Any:
        url = request if isinstance(request, str) else request.full_url
        if not replies:  # the first request is for the description, at the client's fixed address
            url = f"{server.api}?{urlsplit(url).query}"
        replies.append(_transfer.get(server, url, label).content)
        return urllib.response.addinfourl(io.BytesIO(replies[-1]), email.message.Message(), url)

    with (
        # The client has no setting for a timeout or a server.
        _transfer.replaced(urllib.request, "urlopen", urlopen),
        warnings.catch_warnings(action="ignore"),  # pandas's, about a table that is not used
    ):
        try:
            found = ucimlrepo.fetch_ucirepo(id=number)
        except ucimlrepo.fetch.DatasetNotFoundError as error:
            if "not available for import" not in str(error):
                raise aggbench.DataUnavailable(f"UCI says {error}") from None
            raise aggbench.DataUnavailable(
                "UCI has no standard CSV file of it; download its files, and run on those"
            ) from None
    about = found.metadata
    if urlsplit(about["data_url"]).scheme not in ("http", "https"):
        raise aggbench.DataUnavailable("the server names no web address for its file")
    _check_whole(replies[-1])
    (folder / "data.csv.gz").write_bytes(gzip.compress(replies[-1], compresslevel=1))
    return {"file": "data.csv.gz", **_described(number, found)}


def _check_whole(content: bytes) -> None:
    """UCI gives no checksum, but a file that was cut short mostly ends within a row."""
    lines = io.StringIO(content.decode("utf-8"), newline="")
    header, *rows = (len(row) for row in csv.reader(lines) if row)
    if rows[-1] < header:
        raise aggbench.DataUnavailable("its file is cut short or corrupt")


def _described(number: int, found: Any) -> dict[str, Any]:
    about, variables = found.metadata, found.variables.to_dict("records")
    features = [each for each in variables if each["role"] == "Feature"]
    targets = [each["name"] for each in variables if each["role"] == "Target"]
    stated, rows = about.get("num_instances"), len(found.data.original)
    source = f"UCI {number}" + (f", doi:{doi}" if (doi := about.get("dataset_doi")) else "")
    return {
        "name": about.get("name") or f"uci-{number}",
        "credit": "; ".join(filter(None, [", ".join(about.get("creators") or []), source])),
        "targets": targets or about.get("target_col") or [],
        "ignore": [each["name"] for each in variables if each["role"] in ("ID", "Other")],
        "categorical": [each["name"] for each in features if each.get("type") == "Categorical"],
        "missing": [mark] if (mark := about.get("missing_values_symbol")) else [],
        "notices": [f"UCI lists {stated} rows, and its file has {rows}"]
        if stated and stated != rows
        else [],
    }
