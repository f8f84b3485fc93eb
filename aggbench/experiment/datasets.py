"""Datasets made ready for a run: filtered, encoded, counted once, capped and split."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aggbench._base.arrays import Array, ArrayStore, digest
from aggbench._base.errors import InputError
from aggbench.data.copies import CopyFinder, Fingerprint
from aggbench.data.decisions import Decisions
from aggbench.data.encoding import NumericData
from aggbench.data.split import Design, hold_out, small_classes
from aggbench.experiment.encoded import EncodedDataset, cached_dataset, cached_splits
from aggbench.experiment.loading import Reader
from aggbench.experiment.perturbations import Perturber, Sample
from aggbench.experiment.settings import MOST_DATASETS, Settings
from aggbench.io.limits import MOST
from aggbench.registry.plugin import BoundPlugin

FILTERS = ("min_rows", "max_rows", "max_features", "max_classes")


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
            dataset = self.read(reader)
        except _FilteredError as filtered:
            self.left_out.append(filtered.args)
            return str(filtered.args[0])
        self._keep_once(dataset, reader)
        return dataset.name

    def read(self, reader: Reader) -> EncodedDataset:
        def encode() -> EncodedDataset:
            table = reader.read()
            self.n_read += 1
            self._check_size(table.name, table.shape, len(table.classes))
            return EncodedDataset.of(
                table, reader, bool(table.splits) and not self._overrules_splits
            )

        if not (self.cache and (hash_inputs := reader.cache_key)):
            return encode()
        filters = [getattr(self.settings, name) for name in FILTERS]
        return cached_dataset(encode, lambda: digest(hash_inputs(), filters), self.cache)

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
            splits, validation = cached_splits(data, design, own, self.cache)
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
