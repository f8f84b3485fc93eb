"""A dataset as arrays, with its splits, and how the cache keeps both.

Reading a file or importing scikit-learn takes as long as the rest of a run on cached pools.
"""

import functools
import importlib.metadata
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aggbench._base.arrays import Arrays, ArrayStore, digest, narrow
from aggbench._base.errors import InputError
from aggbench._base.versions import library_versions
from aggbench.data.decisions import Decisions
from aggbench.data.encoding import NumericData
from aggbench.data.split import Design, Split, splits_of, validation_split
from aggbench.experiment.loading import Reader, code_hash

if TYPE_CHECKING:
    from aggbench.data.dataset import Dataset

_TEXT_FIELDS = ("name", "credit", "features", "labels", "notices", "warnings")


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """A dataset as arrays, with its splits and all that a run says about it."""

    name: str
    credit: str
    features: int  # before encoding
    labels: list[str]
    notices: list[str]
    warnings: list[str]
    data: NumericData
    splits: Sequence[Split] = ()
    own_splits: bool = False  # whether they came with the dataset
    validation_splits: Sequence[Split | None] = ()  # each split's training rows, divided again
    default_repeats: int | None = None

    @classmethod
    def of(cls, dataset: "Dataset", reader: Reader, is_split: bool = False) -> "EncodedDataset":
        """After the guards, whose open questions are an error. `is_split` is as in `guard`."""
        from aggbench.data.guards import guard

        decisions = Decisions.of(reader.spec.options)
        guarded = guard(dataset, decisions, reader.origin, is_split)
        if guarded.questions:
            raise InputError("\n".join(f"{dataset.name}: {text}" for text in guarded.questions))
        dataset = guarded.dataset
        data = NumericData.of(dataset, guarded.grouped_by)
        return cls(
            name=dataset.name,
            credit=dataset.credit,
            features=len(data.names) or data.values.shape[1],
            labels=[str(label) for label in dataset.classes],
            notices=[*dataset.notices, *data.scaling_notices(dataset.X.columns, decisions.checks)],
            warnings=list(guarded.warnings),
            data=data,
            splits=dataset.splits or (),
            default_repeats=dataset.default_repeats,
        )

    def splits_hash(self) -> str:
        splits = filter(None, (*self.splits, *self.validation_splits))
        return digest(*(np.asarray(rows, np.int64) for s in splits for rows in (s.train, s.test)))


@functools.cache
def _reading_hash() -> str:
    """A hash of the code and the libraries that turn a file into arrays and splits."""
    names = ("pandas", "pyarrow", "charset-normalizer", "python-calamine")
    readers = map(importlib.metadata.version, names)
    return digest(code_hash(Path(__file__).parents[1]), library_versions(), *readers)


def cached_dataset(
    encode: Callable[[], EncodedDataset], hash_inputs: Callable[[], str], cache: ArrayStore
) -> EncodedDataset:
    """For a dataset with a cache key, which has no splits or posterior of its own."""
    inputs = hash_inputs()

    def read() -> Arrays:
        dataset = encode()
        assert not dataset.splits and dataset.data.posterior is None
        if hash_inputs() != inputs:
            raise InputError(f"the file of {dataset.name} changed while it was read")
        data = dataset.data
        texts = {name: getattr(dataset, name) for name in _TEXT_FIELDS}
        texts |= {"task": data.task, "grouped_by": data.grouped_by}
        arrays = {"values": data.values, "categorical": data.categorical, "y": data.y}
        arrays |= {} if data.groups is None else {"groups": data.groups}
        arrays |= {str(j): column for j, column in data.to_scale.items()}
        return arrays | {"texts": np.frombuffer(json.dumps(texts).encode(), np.uint8)}

    # It has the suffix of the splits, with which it is trimmed and cleared.
    stored = cache.get_or_compute(digest(inputs, _reading_hash()) + ".splits", read)
    texts = json.loads(stored["texts"].tobytes())
    data = NumericData(
        stored["values"],
        stored["categorical"],
        stored["y"],
        len(texts["labels"]),
        stored.get("groups"),
        to_scale={int(name): stored[name] for name in stored if name.isdecimal()},
        task=texts.pop("task"),
        grouped_by=texts.pop("grouped_by"),
    )
    return EncodedDataset(**texts, data=data)


def cached_splits(
    data: NumericData, design: Design, own: Sequence[Split] | None, cache: ArrayStore | None
) -> tuple[list[Split], Sequence[Split | None]]:
    """The splits that a design gives, and the validation split of each."""

    def divide() -> list[Split]:
        outer = splits_of(data, design, own)
        inner = (validation_split(split, i, data, design) for i, split in enumerate(outer))
        return [*outer, *filter(None, inner)]

    def as_arrays() -> Arrays:
        splits = divide()
        index = np.array([(s.repeat, s.fold, len(s.train), len(s.test)) for s in splits])
        rows = np.concatenate([rows for split in splits for rows in (split.train, split.test)])
        return {"index": index, "rows": narrow(rows)}

    if own or cache is None:
        splits = divide()
    else:
        key = digest(_reading_hash(), design, data.y, data.groups, data.grouped_by) + ".splits"
        stored = cache.get_or_compute(key, as_arrays)
        index = stored["index"]
        rows = iter(np.split(stored["rows"].astype(np.intp), index[:, 2:].cumsum()))
        splits = [
            Split(repeat, fold, next(rows), next(rows)) for repeat, fold, *_ in index.tolist()
        ]
    if design.validation:
        return splits[: len(splits) // 2], splits[len(splits) // 2 :]
    return splits, [None] * len(splits)
