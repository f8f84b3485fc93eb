"""Joining the rules of several runs that were made on the same splits and pools."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aggbench.errors import InputError
from aggbench.runfolder import tables
from aggbench.runfolder.reading import Run

_HASHES = {
    "content": ("rows", ("cap_rows", "oversample")),
    "splits": ("splits", ("seed", "folds", "repeats", "holdout", "stratify", "validation")),
    "pools": ("pools", ("pool", "trees", "seed", "oversample")),
}
_CELL = ["dataset", "repeat", "fold", "rule", "metric"]


def merge(runs: Sequence[Run], folder: Path) -> None:
    """Write the data of one run that has every rule of `runs`. The first gives the settings."""
    for position, run in enumerate(runs):
        for earlier in runs[:position]:
            _check_same_pools(earlier, run)
            _check_same_rules(earlier, run)
    # A rule that several runs have is taken from the one in which it is most complete.
    labels = list(dict.fromkeys(rule["name"] for run in runs for rule in run.manifest["rules"]))
    owner = {label: max(runs, key=lambda run: _cells(run, label)) for label in labels}

    def joined(frames: list[pd.DataFrame], schema: pa.Schema) -> pa.Table:
        own = [
            frame[frame["rule"].isin([label for label in labels if owner[label] is run])]
            for run, frame in zip(runs, frames, strict=True)
        ]
        of_pools = max((frame[frame["rule"] == ""] for frame in frames), key=len)
        return pa.Table.from_pandas(pd.concat([*own, of_pools]), schema, preserve_index=False)

    for name, schema in tables.SCHEMAS.items():
        table = joined([getattr(run, name) for run in runs], schema)
        tables.write_table(table, folder / f"{name}.parquet")
    manifest = _manifest(runs, owner)
    for dataset in manifest["datasets"]:
        schema = tables.predictions_schema(len(dataset["classes"]))
        table = joined([run.predictions(dataset["name"]) for run in runs], schema)
        tables.write_table(table, folder / dataset["predictions"])
    tables.write_manifest(manifest, folder)


def _cells(run: Run, label: str) -> int:
    ran = any(rule["name"] == label for rule in run.manifest["rules"])
    return int((run.scores["rule"] == label).sum()) if ran else -1


def _check_same_pools(first: Run, second: Run) -> None:
    refusal = f"{first.folder} and {second.folder} cannot be merged"
    datasets = [
        {d["name"]: d["hashes"] for d in run.manifest["datasets"]} for run in (first, second)
    ]
    if only := sorted(datasets[0].keys() ^ datasets[1].keys()):
        raise InputError(f"{refusal}: only one of them has {', '.join(only)}")
    one, other = first.manifest["settings"], second.manifest["settings"]

    def differences(*keys: str) -> str:
        return "; ".join(f"{k} {one[k]} against {other[k]}" for k in keys if one[k] != other[k])

    for part, (noun, keys) in _HASHES.items():
        for name in datasets[0]:
            if datasets[0][name][part] != datasets[1][name][part]:
                cause = differences(*keys) or "the data, the trainer or a library changed"
                raise InputError(f"{refusal}: {name} has other {noun} in each ({cause})")
    if cause := differences("ties"):
        raise InputError(f"{refusal}: they score tied votes differently ({cause})")


def _check_same_rules(first: Run, second: Run) -> None:
    both = first.scores.merge(second.scores, on=_CELL)
    differing = both[~np.isclose(both["value_x"], both["value_y"], rtol=0, atol=1e-9)]
    for cell in differing.head(1).itertuples():
        raise InputError(
            f"{first.folder} and {second.folder} cannot be merged: {cell.rule} has another "
            f"{cell.metric} on {cell.dataset} in each, so its code differed; rename and rerun one"
        )


def _manifest(runs: Sequence[Run], owner: dict[str, Run]) -> dict[str, Any]:
    first = runs[0].manifest

    def every(key: str) -> list[Any]:
        items = [item for run in runs for item in run.manifest[key]]
        return [item for position, item in enumerate(items) if item not in items[:position]]

    def of_owners(key: str) -> list[Any]:
        return [
            gap
            for run in runs
            for gap in run.manifest[key]
            if owner.get(gap["rule"], runs[0]) is run
        ]

    focus = [label for run in runs for label in run.manifest["settings"]["focus"]]
    return {
        **first,
        "command": "\n".join(dict.fromkeys(run.manifest["command"] for run in runs)),
        "settings": {
            **first["settings"],
            "rules": list(owner),
            "focus": list(dict.fromkeys(focus)),
        },
        "rules": [
            next(r for r in run.manifest["rules"] if r["name"] == n) for n, run in owner.items()
        ],
        "metrics": {k: v for run in runs for k, v in run.manifest["metrics"].items()}
        | first["metrics"],
        "datasets": [
            {**dataset, "predictions": tables.predictions_file(position, dataset["name"])}
            for position, dataset in enumerate(first["datasets"])
        ],
        **{key: every(key) for key in ("plugins", "notices", "undefined")},
        **{key: of_owners(key) for key in ("failures", "not_applicable")},
    }
