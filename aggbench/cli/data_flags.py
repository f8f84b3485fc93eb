"""The flags that say how to read data. Each goes to the source as the option of that name."""

from dataclasses import dataclass
from typing import Annotated

import typer


@dataclass(frozen=True)
class DataFlags:
    target: Annotated[
        str | None, typer.Option(help="The class column, by name or position from 0. [last]")
    ] = None
    drop: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None
