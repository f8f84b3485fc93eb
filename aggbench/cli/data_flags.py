"""The flags that say how to read data. Each goes to the source as the option of that name."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer


def _flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


@dataclass(frozen=True)
class DataFlags:
    target: Annotated[
        str | None, _flag("COLUMN", "The class column, by name or position from 0. [last]")
    ] = None
    drop: Annotated[list[str] | None, _flag("COLUMN", "A column to leave out.")] = None
    categorical: Annotated[
        list[str] | None, _flag("COLUMN", "A column whose numbers are category codes.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _flag("MARK", "What stands for a missing cell, as -999, or in one column, as chol=0."),
    ] = None
    labels: Annotated[
        list[str] | None, _flag("OLD=NEW", "Rename or merge a class.", "--label", "--labels")
    ] = None
    group: Annotated[
        str | None, _flag("COLUMN", "Rows with one value here stay on one side of every split.")
    ] = None
    parts: Annotated[
        list[str] | None, _flag("FILE", "More rows of the same dataset.", "--part", "--parts")
    ] = None
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether the first row names the columns."),
    ] = None
    skip_rows: Annotated[int | None, _flag("N", "Lines to pass over above the table.")] = None
    sheet: Annotated[str | None, _flag("NAME", "The sheet, by name or position from 0.")] = None
    encoding: Annotated[str | None, _flag("NAME", "The text's encoding, such as cp1252.")] = None
    delimiter: Annotated[
        str | None, _flag("CHAR", "What stands between cells: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, _flag("MARK", "The decimal mark: a point or a comma.")] = None
    time: Annotated[str | None, _flag("COLUMN", "survival: the column of follow-up times.")] = None
    event: Annotated[str | None, _flag("COLUMN", "survival: the column that says who died.")] = None
    cuts: Annotated[
        str | None,
        _flag("TIMES", "survival: class boundaries in the time column's unit, as 36,60,120."),
    ] = None
    among: Annotated[
        str | None,
        _flag("WHO", "survival: known (everyone whose class is known) or deceased. [known]"),
    ] = None
    died: Annotated[
        str | None,
        _flag("VALUES", "survival: what the event column has for a death. [1, true, yes or dead]"),
    ] = None
