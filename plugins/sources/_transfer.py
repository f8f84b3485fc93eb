"""HTTP requests that end in bounded time, for client libraries that set no limit themselves."""

import contextlib
import io
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

import aggbench

from ._downloads import Server

MOST_BYTES = 2**30
PAUSES = (0.5, 1.0)  # seconds before each further try
_DEFAULT_TIMEOUT = 30.0
_SLOWEST = 1000  # bytes a second
_PROGRESS_SECONDS = 3.0
_MOST_REDIRECTS = 5
_BUSY = (429, 500, 502, 503, 504)

_log = logging.getLogger("aggbench")
_replacing = threading.RLock()


class Refused(aggbench.DataUnavailable):
    """The server answered, but with an error."""

    def __init__(self, url: str, response: requests.Response) -> None:
        super().__init__(f"{_shown(url)} answered {response.status_code} {response.reason}")
        self.response = response


class _Broken(Exception):
    """The connection failed, and another try may not."""


@dataclass
class _Watched:
    """What a receiving thread shares with the one that waits for it."""

    received: int = 0
    abandoned: bool = False
    outcome: list[requests.Response | Exception] = field(default_factory=list)


def timeout() -> float:
    typed = os.environ.get("AGGBENCH_DOWNLOAD_TIMEOUT") or str(_DEFAULT_TIMEOUT)
    with contextlib.suppress(ValueError):
        if 0 < float(typed) < math.inf:
            return float(typed)
    raise aggbench.InputError(f"AGGBENCH_DOWNLOAD_TIMEOUT should be seconds, not {typed!r}")


def get(server: Server, url: str, label: str, **options: Any) -> requests.Response:
    """A whole reply with status 200. Raises `DataUnavailable` with the cause otherwise."""
    url = server.confined(url)
    for pause in (*PAUSES, None):
        try:
            response = _watching(server, url, label, options)
        except _Broken as error:
            problem = aggbench.DataUnavailable(f"no whole reply from {_shown(url)}: {error}")
        else:
            if response.status_code == 200:
                return response
            problem = Refused(url, response)
            if response.status_code not in _BUSY:
                break
        if pause is not None:
            time.sleep(pause)
    raise problem


def _shown(url: str) -> str:
    """Without a password or a query, which may hold the user's key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _root(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    if type(error).__name__ == "IncompleteRead":
        return "it was cut short"
    return getattr(error, "strerror", None) or str(error)


def _watching(server: Server, url: str, label: str, options: dict[str, Any]) -> requests.Response:
    # A socket's own timeout covers neither a name lookup nor a reply that trickles in.
    seconds, watched = timeout(), _Watched()

    def receive() -> None:
        try:
            watched.outcome.append(_receive(server, url, options, 2 * seconds, watched))
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # Raised again in the caller's thread, an error would lose its chain of causes.
            watched.outcome.append(_Broken(_root(error)))
        except Exception as error:
            watched.outcome.append(error)

    thread = threading.Thread(target=receive, daemon=True)
    thread.start()
    since, before, said = time.monotonic(), 0, time.monotonic()
    try:
        while not watched.outcome:
            now, received = time.monotonic(), watched.received
            if received - before >= _SLOWEST * seconds:
                since, before = now, received
            if now - since > seconds:
                raise aggbench.DataUnavailable(
                    f"{_shown(url)} stalled for {seconds:g} s; AGGBENCH_DOWNLOAD_TIMEOUT sets "
                    "how long to wait"
                )
            if now - said >= _PROGRESS_SECONDS:
                said = now
                _log.info("%s: %.1f MB so far", label, received / 1e6)
            thread.join(0.05)
    finally:
        watched.abandoned = True
    if isinstance(outcome := watched.outcome[0], Exception):
        raise outcome
    return outcome


def _receive(
    server: Server, url: str, options: dict[str, Any], seconds: float, watched: _Watched
) -> requests.Response:
    with requests.Session() as session:
        for _ in range(_MOST_REDIRECTS + 1):
            response = session.request(
                "GET", url, stream=True, timeout=seconds, allow_redirects=False, **options
            )
            if not response.is_redirect:
                break
            url = server.confined(urljoin(url, response.headers["location"]))
            options = {**options, "params": None}  # the new address has the query that it needs
        else:
            raise aggbench.DataUnavailable(f"{_shown(url)} redirects again and again")
        body = io.BytesIO()
        with response:
            while not watched.abandoned and (piece := response.raw.read1(2**16, True)):
                watched.received += body.write(piece)
                if watched.received > MOST_BYTES:
                    raise aggbench.DataUnavailable(
                        f"{_shown(url)} is too large: the limit is {MOST_BYTES:,} bytes"
                    )
    body.seek(0)
    # OpenML's checksums are of UTF-8, which its replies do not always declare.
    response.raw, response.encoding = body, "utf-8"
    return response


@contextlib.contextmanager
def replaced(owner: Any, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Put `replacement` in the place of a library's function, for calls from this thread."""
    with _replacing:
        original, caller = getattr(owner, name), threading.get_ident()

        def either(*args: Any, **options: Any) -> Any:
            return (replacement if threading.get_ident() == caller else original)(*args, **options)

        setattr(owner, name, either)
        try:
            yield
        finally:
            setattr(owner, name, original)
