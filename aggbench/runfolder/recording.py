"""Turning finished splits, in whatever order they arrive, into a run folder's data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from aggbench.arrays import digest
from aggbench.engine.jobs import Done, Outcome
from aggbench.errors import InputError
from aggbench.runfolder import tables
from aggbench.splitting.prepared import Prepared

# Each list in the manifest of what has no score, with the keys of its entries.
GAPS = {
    "failures": ("rule", "error"),
    "not_applicable": ("rule", "reason"),
    "undefined": ("metric", "reason"),
}


@dataclass
class _Record:
    """What is kept of one dataset once its predictions are on disk."""

    scores: list[tuple[Any, ...]] = field(default_factory=list)
    controls: list[tuple[Any, ...]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    pool_hashes: list[str] = field(default_factory=list)
    gaps: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # list, name, cause
    notices: dict[str, None] = field(default_factory=dict)


class Recorder:
    def __init__(self, folder: Path, datasets: Sequence[Prepared], rules: Sequence[str]) -> None:
        self._folder, self._datasets, self._rules = folder, datasets, rules
        self._waiting: dict[int, list[Done]] = {}
        self._records = [_Record() for _ in datasets]
        self._pools = Counter({"trained": 0, "reused": 0})

    def add(self, done: Done) -> None:
        position = done.job.dataset
        self._waiting.setdefault(position, []).append(done)
        if len(self._waiting[position]) == len(self._datasets[position].splits):
            splits = sorted(self._waiting.pop(position), key=lambda each: each.job.number)
            for each in splits:
                self._record(each)
            self._write_predictions(position, splits)

    def finish(self) -> dict[str, Any]:
        """Write the tables, and return the manifest's entries about the results."""
        if not any(any(record.pool_hashes) for record in self._records):
            # An earlier run in the folder is worth more than an empty one.
            _, _, cause = next(iter(self._records[0].gaps))
            raise InputError(f"every split has {cause}")
        pairs = list(zip(self._datasets, self._records, strict=True))
        rows = {
            "scores": [row for record in self._records for row in record.scores],
            "controls": [row for record in self._records for row in record.controls],
            "timings": [(d.name, *item) for d, record in pairs for item in record.seconds.items()],
        }
        for name, schema in tables.SCHEMAS.items():
            tables.write_table(
                tables.from_rows(rows[name], schema), self._folder / f"{name}.parquet"
            )
        gaps = {
            kind: [
                {"dataset": dataset.name, keys[0]: name, keys[1]: cause, "splits": count}
                for dataset, record in pairs
                for (its_kind, name, cause), count in record.gaps.items()
                if its_kind == kind
            ]
            for kind, keys in GAPS.items()
        }
        described = [self._describe(position) for position in range(len(pairs))]
        return {"datasets": described, "pools": dict(self._pools), **gaps}

    def _record(self, done: Done) -> None:
        job, record = done.job, self._records[done.job.dataset]
        where = (self._datasets[job.dataset].name, job.split.repeat, job.split.fold)
        sizes = (len((job.aside or job.split).train), len(job.split.test))
        record.pool_hashes.append(done.outcomes[0].pool_hash)
        undefined: set[tuple[str, str]] = set()
        for outcome in done.outcomes:
            rule = outcome.step.rule
            record.scores += [(*where, rule, *item, *sizes) for item in outcome.values.items()]
            record.controls += [
                (*where, c.control, c.rule, c.metric, c.trees, c.value) for c in outcome.controls
            ]
            if outcome.step.kind in ("pool", "rule"):
                record.seconds[rule] = record.seconds.get(rule, 0.0) + outcome.seconds
            if outcome.trained is not None and outcome.pool_hash:
                self._pools["trained" if outcome.trained else "reused"] += 1
            undefined.update(outcome.undefined.items())
            self._note_gap(outcome, record)
        record.gaps.update(("undefined", *item) for item in sorted(undefined))

    def _note_gap(self, outcome: Outcome, record: _Record) -> None:
        step, cause = outcome.step, outcome.error or outcome.not_applicable
        if not cause:
            return
        kind = "failures" if outcome.error else "not_applicable"
        if step.kind == "rule":
            record.gaps[kind, step.rule, cause] += 1
        elif step.kind == "pool":
            record.gaps.update((kind, rule, f"no pool: {cause}") for rule in self._rules)
        else:
            whose = step.rule or "the pool"
            record.notices[f"some controls of {whose} are missing: {cause}"] = None

    def _write_predictions(self, position: int, splits: list[Done]) -> None:
        dataset = self._datasets[position]
        schema = tables.predictions_schema(dataset.data.n_classes)
        cells = [
            (done.job.split, self._rules.index(outcome.step.rule), outcome.scores)
            for done in splits
            for outcome in done.outcomes
            if outcome.scores is not None
        ]
        table = schema.empty_table()
        if cells:
            sizes = [len(split.test) for split, _, _ in cells]
            rows = np.concatenate([split.test for split, _, _ in cells])
            columns = [
                pa.repeat(dataset.name, len(rows)),
                np.repeat([split.repeat for split, _, _ in cells], sizes),
                np.repeat([split.fold for split, _, _ in cells], sizes),
                rows,
                pa.array(self._rules).take(np.repeat([rule for _, rule, _ in cells], sizes)),
                dataset.data.y[rows],
                *np.concatenate([scores.T for _, _, scores in cells], axis=1),
            ]
            table = pa.table(columns, schema=schema)
        tables.write_table(table, self._folder / tables.predictions_file(position, dataset.name))

    def _describe(self, position: int) -> dict[str, Any]:
        dataset, record = self._datasets[position], self._records[position]
        counts = np.bincount(dataset.data.y, minlength=dataset.data.n_classes)
        return {
            "name": dataset.name,
            "credit": dataset.credit,
            "rows": len(dataset.data.y),
            "features": dataset.features,
            "classes": dict(zip(dataset.labels, counts.tolist(), strict=True)),
            "splits": len(dataset.splits),
            "own_splits": dataset.own_splits,
            "grouped": dataset.data.groups is not None,
            "hashes": {
                "content": dataset.data.content_hash(),
                "splits": dataset.splits_hash(),
                "pools": digest(*record.pool_hashes),
            },
            "notices": [*dataset.notices, *record.notices],
            "warnings": dataset.warnings,
            "predictions": tables.predictions_file(position, dataset.name),
        }
