"""Studies: what a suite adds to the general report, to set a run beside a paper."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from aggbench.errors import unknown

if TYPE_CHECKING:
    from aggbench.runfolder.reading import Run

_MODULES = {"tlwrf": "aggbench.studies.tlwrf"}
NAMES = tuple(_MODULES)


def write_study(name: str, run: "Run", folder: Path) -> str:
    """Write a study's files into `folder`, and return its text for the terminal."""
    if name not in _MODULES:
        raise unknown("study", name, NAMES)
    return str(import_module(_MODULES[name]).write(run, folder))
