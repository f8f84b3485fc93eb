"""OpenML's datasets, tasks and suites."""

import re
from pathlib import Path
from typing import Any

import aggbench

from ._downloads import Download, Server, number, stored
from ._options import Column, Columns, Labels, Marks


def _stored(kind: str, reference: int | str, label: str) -> Download:
    server = Server.of("openml", "https://www.openml.org/api/v1/xml")

    def fetch(folder: Path) -> Any:
        from . import _openml_client  # it takes two seconds to import

        return getattr(_openml_client, f"fetch_{kind}")(server, reference, label, folder)

    return stored(server, f"{kind}-{reference}", label, fetch)


def _ignored(data: Download) -> list[str]:
    """With several targets, each tells something of the others."""
    targets = data.about["targets"]
    return [*data.about["ignore"], *(targets if len(targets) > 1 else [])]


@aggbench.source
def openml(
    reference: str,
    *,
    target: Column = None,
    drop: Columns = None,
    categorical: Columns = None,
    missing: Marks = None,
    labels: Labels = None,
    group: Column = None,
) -> "aggbench.Dataset":
    """An OpenML dataset by its id, without the columns that OpenML marks as row id or ignored."""
    given = dict(locals())
    label = f"openml:{number('openml', given.pop('reference'), 31)}"
    data = _stored("dataset", int(reference), label)
    return data.dataset(label, given, target=data.target(label, target), ignore=_ignored(data))


@aggbench.source
def openml_task(
    reference: str,
    *,
    target: Column = None,
    drop: Columns = None,
    categorical: Columns = None,
    missing: Marks = None,
    labels: Labels = None,
    group: Column = None,
) -> "aggbench.Dataset":
    """An OpenML classification task by its id, with the task's own target and splits."""
    given = dict(locals())
    label = f"openml-task:{number('openml-task', given.pop('reference'), 31)}"
    task = _stored("task", int(reference), label)
    if kind := task.about.get("other_kind"):
        raise aggbench.DataUnavailable(f"{label} is a task of {kind}, not of classification")
    data = _stored("dataset", task.about["dataset"], label)
    return data.dataset(
        label, given, target=task.about["target"], ignore=_ignored(data), splits=_splits(task)
    )


def _splits(task: Download) -> "list[aggbench.Split]":
    import numpy as np

    with np.load(task.folder / "splits.npz") as rows:
        return [
            aggbench.Split(r, f, rows[f"train-{r}-{f}"], rows[f"test-{r}-{f}"])
            for r, f in task.about["splits"]
        ]


@aggbench.source
def openml_suite(reference: str, **options: Any) -> list[str]:
    """The tasks of an OpenML benchmark suite, by its id or alias."""
    reference = reference.strip()
    if not re.fullmatch(r"\w[\w.-]{0,80}", reference, re.ASCII):
        raise aggbench.InputError(
            f"openml-suite: takes an id or an alias, as in openml-suite:99, not {reference!r}"
        )
    suite = _stored("suite", reference, f"openml-suite:{reference}")
    return [f"openml-task:{task}" for task in suite.about["tasks"]]
