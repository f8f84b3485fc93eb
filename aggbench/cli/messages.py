"""What a command says on standard error: notices, progress and failures."""

import contextlib
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import typer

_MOST_NAMES = 4


def say(text: str) -> None:
    """Print to standard error, with control characters from users' files made visible."""
    typer.echo(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda c: repr(c[0])[1:-1], text), err=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextlib.contextmanager
def showing_notices() -> Iterator[None]:
    logger, handler = logging.getLogger("aggbench"), _Notices()
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line at every quarter in a log."""
    if not sys.stderr.isatty():

        def line(done: int, total: int) -> None:
            if done == 0 or 4 * done // total > 4 * (done - 1) // total:
                say(f"splits: {done}/{total}")

        yield line
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    task = bar.add_task("splits")

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        (bar.stop if done == total else bar.start)()

    try:
        yield advance
    finally:
        bar.stop()


def say_gaps(manifest: Mapping[str, Any]) -> None:
    """What failed or was not applicable, one paragraph per cause."""
    for heading, key, cause in (
        ("not applicable", "not_applicable", "reason"),
        ("FAILED", "failures", "error"),
    ):
        groups: dict[str, list[Mapping[str, Any]]] = {}
        for gap in manifest[key]:
            # A cause is one cause whatever sizes its message quotes.
            groups.setdefault(re.sub(r"(?<!line )\b\d+", "", gap[cause]), []).append(gap)
        for gaps in groups.values():
            rules, datasets = (
                _some([gap[k] for gap in gaps if gap[k]]) for k in ("rule", "dataset")
            )
            cells = sum(gap["splits"] for gap in gaps)
            what = (
                f"{rules} on {datasets} ({cells} cell{'s' * (cells != 1)})" if rules else datasets
            )
            say(f"{heading}: {what}\n    {gaps[0][cause]}")


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMES
    return ", ".join(distinct[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
