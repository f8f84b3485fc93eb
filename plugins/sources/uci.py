"""The UCI Machine Learning Repository."""

import dataclasses
from pathlib import Path
from typing import Any

import aggbench

from ._downloads import Server, number, stored
from ._options import Column, Columns, Labels, Marks


@aggbench.source
def uci(
    reference: str,
    *,
    target: Column = None,
    drop: Columns = None,
    categorical: Columns = None,
    missing: Marks = None,
    labels: Labels = None,
    group: Column = None,
) -> "aggbench.Dataset":
    """A dataset of the UCI repository by its id, with the roles and types that UCI gives."""
    given = dict(locals())
    label = f"uci:{number('uci', given.pop('reference'), 53)}"
    server = Server.of("uci", "https://archive.ics.uci.edu/api/dataset")

    def fetch(folder: Path) -> Any:
        from ._uci_client import fetch_dataset

        return fetch_dataset(server, int(reference), label, folder)

    data = stored(server, f"dataset-{int(reference)}", label, fetch)
    dataset = data.dataset(
        label,
        given,
        target=data.target(label, target),
        ignore=[*data.about["ignore"], *data.about["targets"]],
        categorical=data.about["categorical"],
        missing=data.about["missing"],
        header=True,
        delimiter=",",
        encoding="utf-8",
    )
    return _without_full_stops(dataset)


def _without_full_stops(dataset: "aggbench.Dataset") -> "aggbench.Dataset":
    """Adult joins two files, and the labels of one of them end in a full stop."""
    classes = list(map(str, dataset.y.cat.categories))
    twins = {f"{label}.": label for label in classes if f"{label}." in classes}
    if not twins:
        return dataset
    notice = "merged the classes " + ", ".join(f"{a!r} and {b!r}" for a, b in twins.items())
    y = dataset.y.astype(str).replace(twins)
    return dataclasses.replace(dataset, y=y, notices=(*dataset.notices, notice))
