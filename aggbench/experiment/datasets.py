"""Datasets made ready for a run: filtered, encoded, counted once, capped and split.

The arrays and the splits are cached, since reading a file or importing scikit-learn takes as long
as the rest of a run on cached pools.
"""

import functools
import importlib.metadata
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aggbench._base.arrays import Array, Arrays, ArrayStore, digest, narrow
from aggbench._base.errors import InputError
from aggbench._base.versions import library_versions
from aggbench.data.copies import CopyFinder, Fingerprint
from aggbench.data.decisions import Decisions
from aggbench.data.encoding import NumericData
from aggbench.data.split import Design, Split, hold_out, small_classes, splits_of, validation_split
from aggbench.experiment.loading import Reader, code_hash
from aggbench.experiment.perturbations import Perturber, Sample
from aggbench.experiment.settings import MOST_DATASETS, Settings
from aggbench.io.limits import MOST
from aggbench.registry.plugin import BoundPlugin

if TYPE_CHECKING:
    from aggbench.data.dataset import Dataset

_FILTERS = ("min_rows", "max_rows", "max_features", "max_classes")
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


class _FilteredError(Exception):
    """The settings leave out a dataset of this size. The arguments are its name and the reason."""


@dataclass
class DatasetCollector:
    """Takes a run's datasets one by one, and keeps those that count."""

    settings: Settings
    cache: ArrayStore | None = None
    perturbations: Sequence[BoundPlugin] = ()
    datasets: list[EncodedDataset] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # name and reason
    n_read: int = 0  # datasets that the cache did not hold
    _names: set[str] = field(default_factory=set)
    _copies: CopyFinder = field(default_factory=CopyFinder)

    def add(self, reader: Reader) -> str:
        """Return the name that the dataset was read with, whether or not it is kept."""
        if "test_rows" in reader.spec.options:
            _check_not_split_again(self.settings, Decisions.of(reader.spec.options))
        try:
            dataset = self._read(reader)
        except _FilteredError as filtered:
            self.left_out.append(filtered.args)
            return str(filtered.args[0])
        self._keep_once(dataset, reader)
        return dataset.name

    def _read(self, reader: Reader) -> EncodedDataset:
        def encode() -> EncodedDataset:
            table = reader.read()
            self.n_read += 1
            self._check_size(table.name, table.shape, len(table.classes))
            return EncodedDataset.of(
                table, reader, bool(table.splits) and not self._overrules_splits
            )

        if not (self.cache and (hash_inputs := reader.cache_key)):
            return encode()
        filters = [getattr(self.settings, name) for name in _FILTERS]
        return _through_cache(encode, lambda: digest(hash_inputs(), filters), self.cache)

    def _keep_once(self, dataset: EncodedDataset, reader: Reader) -> None:
        decisions = Decisions.of(reader.spec.options)
        dataset = replace(dataset, name=_unique_name(name := dataset.name, self._names))
        fingerprint = Fingerprint(dataset.name, dataset.data)
        # Slots may be the same where the answers are not.
        is_apart = dataset.data.open_answers and "by" in reader.spec.options
        if not is_apart and (likeness := self._likeness(fingerprint, decisions)):
            # Counted twice, a dataset would pass for independent evidence.
            self.left_out.append((name, f"{likeness}, which counts once"))
            return
        if len(self.datasets) == MOST_DATASETS:
            raise InputError(f"a run takes at most {MOST_DATASETS:,} datasets, and this has more")
        self._names.add(dataset.name)
        self._copies.add(fingerprint)
        self.datasets.append(self._split(dataset, decisions))

    @property
    def _overrules_splits(self) -> bool:
        return bool(self.settings.folds or self.settings.holdout or not self.settings.stratify)

    def _likeness(self, dataset: Fingerprint, decisions: Decisions) -> str | None:
        if earlier := self._copies.copied_by(dataset):
            exact = earlier.data.content_hash() == dataset.data.content_hash()
            how = "" if exact else ", in another order or under other names"
            return f"the same data as {earlier.name}{how}"
        may_overlap = decisions.guards and not dataset.data.open_answers
        if may_overlap and (earlier := self._copies.overlapping(dataset)):
            return f"mostly the same rows and labels as {earlier.name}"
        return None

    def _check_size(self, name: str, shape: tuple[int, int], classes: int) -> None:
        sizes = {"rows": shape[0], "features": shape[1], "classes": classes}
        if sizes["rows"] < (least := self.settings.min_rows or 0):
            raise _FilteredError(name, f"{sizes['rows']} rows, under min_rows = {least}")
        for noun, size in sizes.items():
            if (limit := getattr(self.settings, f"max_{noun}")) and size > limit:
                raise _FilteredError(name, f"{size} {noun}, over max_{noun} = {limit}")

    def _design(self, data: NumericData) -> Design:
        settings = self.settings
        return Design(
            n_folds=settings.n_folds,
            n_repeats=1 if data.grouped_by == "time" else settings.repeats_for(len(data.y)),
            repeats=settings.repeats if isinstance(settings.repeats, int) else None,
            holdout=settings.holdout,
            stratify=settings.stratify and _has_classes(data),
            validation=settings.validation,
            seed=settings.seed,
        )

    def _split(self, dataset: EncodedDataset, decisions: Decisions) -> EncodedDataset:
        whole, notices = dataset.data, list(dataset.notices)
        try:
            data = self._with_leak(_capped(whole, self.settings, notices), notices)
            design = self._design(data)
            own = None if data is not whole or self._overrules_splits else dataset.splits or None
            if dataset.splits and not own:
                notices.append("its own splits are not used, because of the run's settings")
            if data.grouped_by == "time":
                notices.append(
                    "it is split by time, once: every test row follows the training rows"
                )
            if own and not design.repeats:
                design = replace(design, repeats=dataset.default_repeats)
            splits, validation = _splits(data, design, own, self.cache)
        except ValueError as error:
            raise InputError(f"{dataset.name} cannot be split as asked: {error}") from None
        if len(splits) < (planned := design.n_splits(own)):
            notices.append(
                f"only {len(splits):,} of its {planned:,} splits differ; a split that repeats an "
                "earlier one is no new evidence, and is not run"
            )
        fitted_on = (inner or outer for outer, inner in zip(splits, validation, strict=True))
        notices += data.one_hot_notices(split.train for split in fitted_on)
        warnings = list(dataset.warnings)
        inside_folds = all(len(s.train) + len(s.test) < len(data.y) for s in splits)
        folds_may_leak = not (own and (len(splits) == 1 or inside_folds))
        if data.holds == "predictions" and folds_may_leak and decisions.guards:
            from aggbench.data.leaks import some_model_beats_chance

            data = replace(data, weights_only=not some_model_beats_chance(data))
        folds = len({split.fold for split in splits})
        labels = {k: label for k, label in enumerate(dataset.labels) if decisions.checks(label)}
        if not data.open_answers:
            warnings += small_classes(whole.y, whole.groups, labels, folds if folds > 1 else None)
        return replace(
            dataset,
            data=data,
            splits=splits,
            validation_splits=validation,
            own_splits=bool(own),
            notices=notices,
            warnings=warnings,
        )

    def _with_leak(self, data: NumericData, notices: list[str]) -> NumericData:
        """The data after the perturbation, if any, that comes before the split on purpose."""
        rows = np.arange(len(data.y))
        applicable = [p for p in self.perturbations if p.declaration.takes(data.task)]
        for perturbation in applicable:
            if perturbation.declaration.synthetic and data.task == "classification":
                _check_balanced_size(perturbation.plugin.name, data.y, data.encoded_width(rows))
        if not (leaking := next((p for p in applicable if p.declaration.leak), None)):
            return data
        if data.groups is not None and data.grouped_by != "copies":
            raise InputError(
                f"a synthetic row belongs to no group, so {leaking.label} cannot come first"
            )
        notices += data.one_hot_notices([rows])
        perturber = Perturber([leaking], data.class_sizes(), self.settings.seed, task=data.task)
        changed = perturber.training(Sample(data.encoded(rows), data.y))[0]
        notices.append(f"{leaking.label} added {len(changed.y) - len(rows)} rows before the split")
        categorical = np.zeros(changed.X.shape[1], bool)
        return replace(
            data,
            values=changed.X,
            categorical=categorical,
            y=changed.y,
            groups=None,
            posterior=None,
            to_scale={},
        )


def _check_not_split_again(settings: Settings, decisions: Decisions) -> None:
    others = [key for key in ("folds", "holdout", "cap_rows") if getattr(settings, key)]
    if decisions.time_order not in (None, "none"):
        others.append("time_order")
    if others or not settings.stratify:
        raise InputError(
            "test_rows marks the one test set, so the rows are not split again: leave out "
            f"{others[0] if others else 'no_stratify'}"
        )


def _has_classes(data: NumericData) -> bool:
    return data.task == "classification" and not data.open_answers


def _unique_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _capped(data: NumericData, settings: Settings, notices: list[str]) -> NumericData:
    n, cap = len(data.y), settings.cap_rows
    if not cap or n <= cap:
        return data
    # Groups are drawn whole, so for them the cap is a share and is met roughly.
    size = cap if data.groups is None else cap / n
    kept = hold_out(np.arange(n), data, size, settings.seed, _has_classes(data))[1]
    notices.append(f"cap_rows: a random {len(kept)} of its {n} rows are used")
    return data.take(np.sort(kept))


def _check_balanced_size(name: str, y: Array, columns: int) -> None:
    sizes = np.bincount(y)
    rows = int(sizes.max() * (sizes > 1).sum())
    if rows * columns > MOST["cells"]:
        raise InputError(
            f"to balance the classes, {name} would make {rows:,} rows of {columns:,} columns, and "
            f"the limit is {MOST['cells']:,} cells; see --cap-rows"
        )


@functools.cache
def _reading_hash() -> str:
    """A hash of the code and the libraries that turn a file into arrays and splits."""
    names = ("pandas", "pyarrow", "charset-normalizer", "python-calamine")
    readers = map(importlib.metadata.version, names)
    return digest(code_hash(Path(__file__).parents[1]), library_versions(), *readers)


def _through_cache(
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


def _splits(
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
