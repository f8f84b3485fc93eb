"""Downloads, each fetched once and then kept whole, with checksums, under its server's address."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aggbench

_CHECKSUMS = "checksums.json"
_ABOUT = "about.json"
_log = logging.getLogger("aggbench")


@dataclass(frozen=True)
class Server:
    service: str
    api: str
    is_usual: bool

    @classmethod
    def of(cls, service: str, usual: str) -> "Server":
        """The server that AGGBENCH_<SERVICE>_URL names, with or without the path of its API."""
        variable = f"AGGBENCH_{service.upper()}_URL"
        address = os.environ.get(variable, "").strip().rstrip("/") or usual
        if not re.fullmatch(r"https?://([\w.~%:-]+@)?([\w.-]+|\[[\w:]+])(:\d+)?(/\S*)?", address):
            raise aggbench.InputError(f"{variable} should be like {usual}, not {address!r}")
        path = urlsplit(usual).path
        given = urlsplit(address).path
        # The path may stop short, or be that of OpenML's JSON replies; the client reads XML.
        start = re.sub(r"/api(/v1(/json)?)?$", "", given)
        if "/api/" not in start:
            address = address.removesuffix(given) + start + path
        return cls(service, address, address == usual)

    def confined(self, url: str) -> str:
        """A mirror's replies name the original's hosts. Whoever chose the mirror meant it alone."""
        asked, own = urlsplit(url), urlsplit(self.api)
        if self.is_usual or asked.hostname == own.hostname:
            return url
        return asked._replace(scheme=own.scheme, netloc=own.netloc).geturl()

    @property
    def folder(self) -> Path:
        # One id means different data on different servers, such as OpenML's test server.
        key = hashlib.sha256(self.api.encode()).hexdigest()[:8]
        host = re.sub(r"[^\w.-]", "_", urlsplit(self.api).hostname or "")
        return aggbench.cache_folder() / "downloads" / self.service / f"{host}-{key}"


@dataclass(frozen=True)
class Download:
    folder: Path
    about: Mapping[str, Any]

    def dataset(self, label: str, given: Mapping[str, Any], **options: Any) -> "aggbench.Dataset":
        """Its data file, read with the user's options `given` over the publisher's `options`."""
        given = {key: value for key, value in given.items() if value is not None}
        for key in given.keys() & options.keys() & {"categorical", "missing"}:
            more = given[key] if isinstance(given[key], list) else [given[key]]
            given[key] = [*options[key], *more]
        file, about = self.folder / self.about["file"], self.about
        try:
            dataset = aggbench.Dataset.from_file(
                file, name=about["name"], credit=about["credit"], **{**options, **given}
            )
        except aggbench.InputError as error:
            # Without options of the user's, the fault is this dataset's and no reason to stop.
            kind = aggbench.InputError if given else aggbench.DataUnavailable
            raise kind(str(error).replace(str(file), label)) from None
        return dataclasses.replace(dataset, notices=(*about["notices"], *dataset.notices))

    def target(self, label: str, named: str | int | None) -> str | int | None:
        """The user's target, else the publisher's. None leaves it to the last column."""
        targets = self.about["targets"]
        if named is None and len(targets) > 1:
            raise aggbench.DataUnavailable(
                f"{label} has several targets ({', '.join(targets)}); name one with --target"
            )
        return targets[0] if named is None and targets else named


def number(prefix: str, reference: str, example: int) -> int:
    if not re.fullmatch(r"0*[1-9]\d{0,8}", reference.strip(), re.ASCII):
        raise aggbench.InputError(
            f"{prefix}: takes the number in the page's address, as in {prefix}:{example}, "
            f"not {reference!r}"
        )
    return int(reference)


def stored(
    server: Server, name: str, label: str, fetch: Callable[[Path], Mapping[str, Any]]
) -> Download:
    """The download `name`. If it is absent, `fetch` fills a folder and says what is in it."""
    folder = server.folder / name
    if _damaged(folder) is None:
        return _opened(folder)
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{name}.lock")):
        if (file := _damaged(folder)) is None:  # another run has just fetched it
            return _opened(folder)
        if folder.exists():
            _log.warning("the cache file %s is damaged, and is downloaded again", file)
        _log.info("%s: downloading %s from %s", label, name, urlsplit(server.api).hostname)
        with _scratch(folder.with_name(f"{name}.partial")) as partial:
            about = _fetched(fetch, partial, label)
            (partial / _ABOUT).write_text(json.dumps(about, indent=1), encoding="utf-8")
            checksums = {file.name: _checksum(file) for file in partial.iterdir()}
            (partial / _CHECKSUMS).write_text(json.dumps(checksums, indent=1), encoding="utf-8")
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
    return _opened(folder)


def _fetched(
    fetch: Callable[[Path], Mapping[str, Any]], folder: Path, label: str
) -> Mapping[str, Any]:
    try:
        return fetch(folder)
    except aggbench.DataUnavailable as error:
        cause = str(error)
    except aggbench.InputError:
        raise
    except OSError as error:
        cause = str(error)
    except Exception as error:  # the clients meet an odd reply with whatever error it leads to
        cause = f"the server's reply cannot be understood ({type(error).__name__}: {error})"
    _log.info("%s: the download failed", label)
    raise aggbench.DataUnavailable(f"{label}: {' '.join(cause.split())[:400]}")


@contextlib.contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _opened(folder: Path) -> Download:
    return Download(folder, json.loads((folder / _ABOUT).read_bytes()))


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _damaged(folder: Path) -> Path | None:
    """The first file of a download that is absent or not as it was stored."""
    file = folder / _CHECKSUMS
    try:
        checksums = json.loads(file.read_bytes())
        for name in (_ABOUT, *checksums):
            if _checksum(file := folder / name) != checksums[name]:
                return file
    except (OSError, ValueError, KeyError, TypeError):
        return file
    return None
