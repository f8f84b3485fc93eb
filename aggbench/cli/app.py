"""The `aggbench` program: its commands, and how an error becomes an exit status."""

import gc
import importlib.metadata
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import aggbench
from aggbench._base.errors import InputError, explain
from aggbench.cli.commands import (
    aggregate,
    cache,
    check,
    compare,
    describe,
    leaderboard,
    listing,
    new,
    rerun,
    run,
)
from aggbench.cli.flags import Flag, SectionedCommand, source_flags, with_flag_groups
from aggbench.cli.messages import say, showing_notices


def program(of_sources: Sequence[Flag] = ()) -> typer.Typer:
    """`of_sources` are further flags for the commands that read data."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    app.command(cls=SectionedCommand)(with_flag_groups(run.run, of_sources))
    app.command(cls=SectionedCommand)(with_flag_groups(rerun.rerun))
    app.command()(with_flag_groups(run.report))
    app.command(cls=SectionedCommand)(with_flag_groups(compare.compare))
    app.command(cls=SectionedCommand)(with_flag_groups(describe.describe, of_sources))
    app.command(cls=SectionedCommand)(with_flag_groups(aggregate.aggregate))
    app.command()(leaderboard.leaderboard)
    app.command()(new.new)
    app.command()(check.check)
    app.command("list")(listing.listing)
    app.add_typer(cache.commands, name="cache")
    taken = {c.name or getattr(c.callback, "__name__", "") for c in app.registered_commands}
    for point in importlib.metadata.entry_points(group="aggbench.commands"):
        if point.name not in (*taken, "cache"):
            app.command(point.name)(_plugin_command(point))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"aggbench {aggbench.__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True),
) -> None:
    """Does this way of combining an ensemble's votes really beat majority voting?

    Exit status: 0 done; 1 a rule or dataset failed, or a rerun differs; 2 bad call or input.
    """


def _plugin_command(point: importlib.metadata.EntryPoint) -> Callable[..., None]:
    try:
        return point.load()
    except (Exception, SystemExit) as error:
        message = f"the command {point.name!r} ({point.module}) does not import: {explain(error)}"

    def broken(arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
        """Its plugin does not import."""
        raise InputError(message)

    return broken


def main() -> None:
    gc.set_threshold(50_000)  # imports make most objects, and none of those is garbage
    sys.setswitchinterval(0.0005)  # a worker is idle until its thread here gets a turn
    # This process does no large product, and BLAS's idle threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what is freed
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that its encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    reads_data = sys.argv[1:2] in (["run"], ["describe"])
    try:
        with showing_notices():
            program(source_flags(sys.argv[2:]) if reads_data else ())(prog_name="aggbench")
    except (InputError, OSError, MemoryError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        sys.exit(2)
    finally:
        gc.freeze()  # or Python searches all modules for garbage several times as it exits
