"""`aggbench compare`."""

import dataclasses
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aggbench.cli.flags import given_flags, with_flag_groups
from aggbench.cli.messages import say
from aggbench.cli.run_flags import VerdictFlags
from aggbench.errors import InputError


@dataclasses.dataclass(frozen=True)
class LayoutFlags:
    header: Annotated[
        bool | None, Option("--header", help="The first row names the columns, even in numbers.")
    ] = None
    skip_rows: Annotated[int | None, Option(help="Lines to pass over above the table.")] = None
    sheet: Annotated[str | None, Option(help="The sheet, by name or position from 0.")] = None
    encoding: Annotated[str | None, Option(help="The text's encoding, such as cp1252.")] = None
    delimiter: Annotated[str | None, Option(help="Between cells: a character, tab or space.")] = (
        None
    )
    decimal: Annotated[str | None, Option(help="The decimal mark: a point or a comma.")] = None


def register(app: typer.Typer) -> None:
    app.command()(with_flag_groups(compare))


def compare(
    table: Annotated[
        Path,
        Argument(help="Scores: the columns dataset, rule and value, or a column for each rule."),
    ],
    verdict: VerdictFlags,
    layout: LayoutFlags,
    out: Annotated[
        Path | None, Option(help="Write comparison.csv and the report here. [only print]")
    ] = None,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="The scores are errors.")
    ] = False,
    no_report: Annotated[bool, Option("--no-report", help="Write comparison.csv alone.")] = False,
) -> None:
    """Give verdicts on anyone's table of scores.

    The baseline is majority where the table has it, and otherwise its first rule.
    """
    from aggbench import comparison
    from aggbench.cli.verdicts import print_verdicts
    from aggbench.data.files import table_of_file
    from aggbench.runfolder.staging import staged

    if table.is_dir():
        raise InputError(f"{table} is a folder. For a run folder, use aggbench report.")
    choices = given_flags(verdict)
    if lower_is_better:
        choices["lower_is_better"] = True
    result = comparison.compare(table_of_file(table, **given_flags(layout)), **choices)
    if out is not None:
        with staged(out, kind="comparison") as folder:
            comparison.write_comparison(result, folder)
            if not no_report:
                from aggbench.report import write_report

                flags = choices | given_flags(layout) | {"out": out}
                write_report(None, result, folder, _command(table, flags))
    print_verdicts(result)
    if out is not None:
        say(f"written: {out if no_report else out / 'report.html'}")


def _command(table: Path, flags: dict[str, object]) -> str:
    words = ["aggbench", "compare", str(table)]
    for key, value in flags.items():
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{key.replace('_', '-')}", *([] if each is True else [str(each)])]
    return shlex.join(words)
