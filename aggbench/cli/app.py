"""The `aggbench` program: its commands, and how an error becomes an exit status."""

import importlib
import pkgutil
import sys

import typer

import aggbench
from aggbench.cli import commands
from aggbench.cli.messages import say, showing_notices
from aggbench.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"aggbench {aggbench.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True),
) -> None:
    """Does this way of combining an ensemble's votes really beat majority voting?

    Exit status: 0 done; 1 done, but some cells failed; 2 wrong call or unreadable input.
    """


for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}").register(app)


def main() -> None:
    try:
        with showing_notices():
            app(prog_name="aggbench")
    except (InputError, OSError, MemoryError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        sys.exit(2)
