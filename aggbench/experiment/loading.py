"""From suites, folders and references to single datasets, through their sources."""

import contextlib
import functools
import hashlib
import inspect
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aggbench._base.arrays import digest
from aggbench._base.errors import DataUnavailable, InputError, explain, unknown
from aggbench._base.tasks import Holds
from aggbench._base.text import listed
from aggbench.experiment.settings import SETTINGS, validated
from aggbench.experiment.suites import DECISIONS, DatasetSpec, combine, find_suite
from aggbench.io.wording import Origin
from aggbench.registry.catalogue import Catalogue
from aggbench.registry.fingerprint import source_hash
from aggbench.registry.plugin import Plugin

if TYPE_CHECKING:
    from aggbench.data.dataset import Dataset

_MAX_DEPTH = 8
_ROLES = ("drop", "group")  # applied after a source that does not take them
# These may bring splits or further files, which the cache does not hold.
_UNCACHED_OPTIONS = {"test_rows", "truth", "normalise", "by"}
_MAX_CACHED_BYTES = 2**28  # hashing a larger file would delay its refusal, if it is past a limit
_SIDE = re.compile(
    r"(?<![a-z])(train(ing)?|trn|tra|test(ing)?|tst|val(id(ation)?)?|dev)(?![a-z])|(?<=\.)data$"
)
code_hash = functools.cache(source_hash)


@dataclass(frozen=True, eq=False)
class Reader:
    """One dataset, which is read only if the cache does not hold it."""

    spec: DatasetSpec
    read: Callable[[], "Dataset"]
    origin: Origin = Origin.FILE
    cache_key: Callable[[], str] | None = None  # hashes its files and options, if it may be cached


@dataclass(frozen=True)
class Loader:
    catalogue: Catalogue
    holds: Holds = "features"  # what the pool needs a table to hold
    unavailable: dict[str, str] = field(default_factory=dict)  # datasets that could not be fetched
    known: list[DatasetSpec] = field(default_factory=list)  # all that it has seen listed

    def readers(self, specs: Sequence[DatasetSpec]) -> Iterator[Reader]:
        """The datasets one by one, so that only one table is in memory at a time."""
        reader = None
        for reader in self._expand_all(specs, _MAX_DEPTH):
            yield reader
        if reader is None:
            causes = dict.fromkeys(self.unavailable.values())
            raise InputError("; ".join(causes) or "there is no dataset")

    def cached_reader(self, spec: DatasetSpec, max_bytes: int = _MAX_CACHED_BYTES) -> Reader | None:
        """The reader of one dataset, if the cache may hold it. Nothing is read or fetched."""
        source, reference = self._source_of(spec)
        if self.holds != "features" or not (key := _cache_key(spec, source, reference, max_bytes)):
            return None
        resolved = _with_files(replace(spec, source=f"{source.name}:{reference}"), reference)
        fetch = functools.partial(self._fetch, spec, source, reference)
        return self._for_pool(Reader(resolved, fetch, cache_key=key))

    def _expand_all(self, specs: Sequence[DatasetSpec], depth: int) -> Iterator[Reader]:
        members = list(self._without_suites(specs, depth))
        self.known.extend(spec for spec, _ in members)
        for member in members:
            yield from self._expand(*member)

    def _without_suites(
        self, specs: Sequence[DatasetSpec], depth: int
    ) -> Iterator[tuple[DatasetSpec, int]]:
        """Each suite is replaced by its members. With each comes how much deeper it may nest."""
        for spec in _with_sides_joined(specs):
            if depth == 0:
                raise InputError(f"{spec.source!r} {spec.where} includes itself")
            if suite := find_suite(spec, self.catalogue):
                members = [member.with_options(spec.options) for member in suite.datasets]
                yield from self._without_suites(members, depth - 1)
            else:
                yield spec, depth

    def _expand(self, spec: DatasetSpec, depth: int) -> Iterator[Reader]:
        if "by" not in spec.options:
            yield from self._readers_of(spec, depth)
            return
        from aggbench.data.roles import SeveralDatasets

        try:
            for reader in self._readers_of(spec, depth):
                dataset = reader.read()
                yield replace(reader, read=lambda dataset=dataset: dataset)  # type: ignore[misc]
        except SeveralDatasets as several:
            for by in several.choices:
                name = spec.name and f"{spec.name} {by.partition('=')[2]}"
                yield from self._expand(replace(spec.with_options({"by": by}), name=name), depth)

    def _readers_of(self, spec: DatasetSpec, depth: int) -> Iterator[Reader]:
        if not isinstance(spec.source, str):
            yield self._for_pool(_in_memory(spec, self.holds))
            return
        if reader := self.cached_reader(spec):
            yield reader
            return
        source, reference = self._source_of(spec)
        try:
            result = self._fetch(spec, source, reference)
        except DataUnavailable as error:
            self.unavailable[spec.name or spec.source] = str(error)
            return
        if isinstance(result, list):
            members = [replace(spec, source=member, name=None) for member in result]
            yield from self._expand_all(members, depth - 1)
            return
        resolved = replace(spec, source=f"{source.name}:{reference}", name=result.name)
        yield self._for_pool(Reader(_with_files(resolved, reference), lambda: result))

    def _for_pool(self, reader: Reader) -> Reader:
        def read() -> "Dataset":
            from aggbench.data.dataset import as_panel

            keep = reader.spec.options.get("keep", ())
            return as_panel(reader.read(), self.holds, reader.origin, keep)

        return replace(reader, read=read)

    def _source_of(self, spec: DatasetSpec) -> tuple[Plugin, str]:
        """The source that reads a dataset, and the reference to give it."""
        typed, sources = spec.source, self.catalogue.entries["source"]
        path = spec.folder / Path(typed).expanduser()
        prefix, colon, reference = typed.partition(":")
        if colon and prefix in sources:
            return self.catalogue.entry("source", prefix), reference
        if path.suffix == ".py":
            raise InputError(f"{typed} is code, not data: try aggbench run quick --plugin {typed}")
        if typed and path.exists():
            return self.catalogue.entry("source", "file"), str(Path(typed).expanduser())
        if colon and len(prefix) > 1:  # one letter is a Windows drive
            raise unknown("source", prefix, sorted(sources), spec.where)
        if path.suffix or len(Path(typed).parts) > 1:
            beside = [Path(typed).parent / file.name for file in sorted(path.parent.glob("[!.]*"))]
            raise unknown("file", typed, beside, spec.where)
        raise unknown("suite", typed, sorted(self.catalogue.suites), spec.where)

    def _fetch(self, spec: DatasetSpec, source: Plugin, reference: str) -> Any:
        """A dataset with the spec's name and credit, or a list of further references."""
        from aggbench.data.dataset import Dataset
        from aggbench.data.guards import with_roles

        options = {key: value for key, value in spec.options.items() if key not in DECISIONS}
        roles = {
            key: options.pop(key) for key in _ROLES if key in options and not source.accepts(key)
        }
        if "keep" in source.parameters and "keep" in spec.options:  # for a panel
            options["keep"] = spec.options["keep"]
        if "holds" in source.parameters:
            options.setdefault("holds", self.holds)
        # A source that cannot be told its task must return that task.
        task = None if source.accepts("task") else options.pop("task", None)
        for key in options:
            if not source.accepts(key):
                raise self._unknown_option(key, spec, source, reference)
        try:
            with contextlib.chdir(spec.folder):
                result = source.function(reference, **source.check(options))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"cannot load {spec.source}: {explain(error, source.file)}") from error
        if isinstance(result, list):
            return result
        if not isinstance(result, Dataset):
            kind = type(result).__name__
            raise InputError(f"source {source.name!r} must return an aggbench.Dataset, not {kind}")
        if task not in (None, result.task):
            raise InputError(f"{spec.source} is for {result.task}, and not for {task}")
        result = with_roles(result, roles)
        name, credit = spec.name or result.name or spec.source, spec.credit or result.credit
        unchanged = (name, credit) == (result.name, result.credit)
        return result if unchanged else replace(result, name=name, credit=credit)

    def _unknown_option(
        self, key: str, spec: DatasetSpec, source: Plugin, reference: str
    ) -> InputError:
        owners = [s.name for s in self.catalogue.entries["source"].values() if key in s.parameters]
        if source.name == "file" and len(owners) == 1:
            return InputError(
                f"{key!r} is an option of the source {owners[0]!r}: write {owners[0]}:{reference}"
            )
        known = [*SETTINGS, *DECISIONS, *source.parameters, "description", "name", "credit"]
        return unknown("key", key, known, spec.where or f"for the source {source.name!r}")


def readers_for_describe(
    inputs: Sequence[Any], options: Mapping[str, Any], plugins: Sequence[Any] = ()
) -> list[Reader]:
    """The datasets that a run would read. Here, one that cannot be fetched is an error."""
    suite, catalogue = combine(inputs, {**options, "plugins": list(plugins)})
    trainer = catalogue.choose("trainer", validated(suite.settings).pools[0])[0]
    loader = Loader(catalogue, trainer.declaration.holds)
    readers = list(loader.readers(suite.datasets))
    for cause in loader.unavailable.values():
        raise DataUnavailable(cause)
    return readers


def load_for_describe(inputs: Sequence[Any], options: Mapping[str, Any]) -> list["Dataset"]:
    """Datasets as their sources return them, before the guards."""
    return [reader.read() for reader in readers_for_describe(inputs, options)]


def _with_sides_joined(specs: Sequence[DatasetSpec]) -> list[DatasetSpec]:
    """Files such as a.train and a.test, or train.csv and test.csv, become parts of one dataset."""
    by_stem: dict[object, list[DatasetSpec]] = {}
    for position, spec in enumerate(specs):
        key: object = position
        is_plain = spec.options.get("guards", True) and not spec.options.get("parts")
        if is_plain and isinstance(spec.source, str) and not spec.name:
            path = spec.folder / os.path.expanduser(spec.source.removeprefix("file:"))  # noqa: PTH111
            stem, n_sides = _SIDE.subn("*", path.name.casefold().removesuffix(".gz"))
            if n_sides and os.path.isfile(path) and path.suffix != ".toml":  # noqa: PTH113
                key = (path.parent, stem, repr(spec.options))
        if key == position or all(spec.source != other.source for other in by_stem.get(key, ())):
            by_stem.setdefault(key, []).append(spec)
    joined = []
    for first, *others in by_stem.values():
        if parts := [other.source.removeprefix("file:") for other in others]:
            names = [Path(file).name for file in (first.source, *parts)]
            logging.getLogger("aggbench").info("%s are read as one dataset", listed(names))
        joined.append(first.with_options({"parts": parts}) if parts else first)
    return joined


def file_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _with_files(spec: DatasetSpec, reference: str) -> DatasetSpec:
    """Record the reference, its parts, its truth and its normaliser, if they are files."""
    parts, truth = spec.options.get("parts") or [], spec.options.get("truth")
    names = [reference, *(parts if isinstance(parts, list | tuple) else [parts])]
    if isinstance(truth, str | os.PathLike):
        names.append(truth)
    if isinstance(normalise := spec.options.get("normalise"), str):
        names.append(normalise.rpartition(":")[0])
    # Unlike Path's methods, these two take any text.
    files = [spec.folder.absolute() / os.path.expanduser(str(name)) for name in names]  # noqa: PTH111
    if all(map(os.path.isfile, files)):
        # The path may lead through a suite's folder, which need not last.
        return replace(spec, files=[(f.parent.resolve() / f.name, file_hash(f)) for f in files])
    # A pipe can be read only once.
    is_pipe = spec.source.startswith("file:") and not os.path.isdir(files[0])  # noqa: PTH112
    return replace(spec, source=None) if is_pipe else spec


def may_be_cached(spec: DatasetSpec) -> bool:
    """Whether its options allow it. That also takes a built-in source, and files."""
    try:
        json.dumps(spec.options)  # the repr of anything else, such as an array, may hide values
    except TypeError:
        return False
    has_plain_parts = isinstance(spec.options.get("parts") or [], list)
    is_named = isinstance(spec.source, str)
    return is_named and has_plain_parts and _UNCACHED_OPTIONS.isdisjoint(spec.options)


def _cache_key(
    spec: DatasetSpec, source: Plugin, reference: str, max_bytes: int
) -> Callable[[], str] | None:
    """A function that hashes all inputs of a dataset, for a built-in source that names its files.

    Any other source may read anything, so its datasets are never cached.
    """
    locate, parts = source.declaration.locate, spec.options.get("parts") or []
    if not (source.built_in and locate and may_be_cached(spec)):
        return None
    files = [spec.folder.absolute() / locate(str(name)) for name in (reference, *parts)]
    if not all(os.path.isfile(file) and os.access(file, os.R_OK) for file in files):  # noqa: PTH113
        return None
    if sum(file.stat().st_size for file in files) > max_bytes:
        return None
    options = repr(spec.options)  # which, unlike JSON, tells the keys 1 and "1" apart
    recipe = (spec.source, spec.name, spec.credit, code_hash(Path(source.file).parent), options)
    return lambda: digest(*recipe, *map(file_hash, files))


def _in_memory(spec: DatasetSpec, holds: Holds) -> Reader:
    import pandas as pd

    from aggbench.data.dataset import Dataset
    from aggbench.data.guards import with_roles

    data = spec.source
    options = {key: value for key, value in spec.options.items() if key not in DECISIONS}
    if isinstance(data, Reader):
        return replace(data, spec=spec)
    of_frames = list(inspect.signature(Dataset.from_frame).parameters)[1:]
    allowed = of_frames if isinstance(data, pd.DataFrame) else ["task", *_ROLES]
    for key in options:
        if key not in allowed:
            raise unknown("keyword", key, [*SETTINGS, *DECISIONS, *allowed], "for this data")
    if isinstance(data, pd.DataFrame):
        options = {"name": "data", "holds": holds, "keep": spec.options.get("keep", ()), **options}
        return Reader(spec, lambda: Dataset.from_frame(data, **options), Origin.FRAME)
    roles = {key: options.pop(key) for key in _ROLES if key in options}
    if isinstance(data, tuple) and len(data) == 2:
        data = Dataset(*data, **options)
    if not isinstance(data, Dataset):
        raise InputError(
            "run on a suite, a path, a reference such as 'openml:31', a DataFrame, (X, y) or a "
            f"Dataset, not on a {type(data).__name__}"
        )
    if options.get("task", data.task) != data.task:
        raise InputError(f"the Dataset is for {data.task}: make it with task={options['task']!r}")
    dataset = with_roles(data if data.name else replace(data, name="data"), roles)
    return Reader(spec, lambda: dataset, Origin.ARRAYS)
