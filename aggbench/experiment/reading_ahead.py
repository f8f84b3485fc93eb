"""Letting idle workers read a run's later datasets into the cache, while it reads the first ones.

The run still asks for every dataset in turn, and reads whatever the cache lacks. So it alone
reports errors, and nothing depends on how far the workers get.
"""

import contextlib
import functools
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence

from aggbench._base.arrays import ArrayStore
from aggbench.experiment.datasets import FILTERS, DatasetCollector
from aggbench.experiment.loading import Loader, may_be_cached
from aggbench.experiment.settings import Settings
from aggbench.experiment.suites import DatasetSpec
from aggbench.registry.catalogue import Catalogue

_MIN_DATASETS = 40  # the run reads fewer before a worker has done its imports
_MAX_BYTES = 2**22  # larger files are read one at a time, to save memory


def read_ahead_calls(
    specs: Sequence[DatasetSpec], settings: Settings, cache: ArrayStore
) -> Iterator[Callable[[], None]]:
    """A call for each dataset, from the last to the first."""
    filters = Settings(**{name: getattr(settings, name) for name in FILTERS})
    for spec in filter(may_be_cached, reversed(specs) if len(specs) >= _MIN_DATASETS else ()):
        # Pickled apart, since an option may be of a class that only this process has.
        with contextlib.suppress(pickle.PicklingError, AttributeError):
            yield functools.partial(_read, pickle.dumps((spec, filters)), cache)


def _read(request: bytes, cache: ArrayStore) -> None:
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        spec, filters = pickle.loads(request)
        if reader := _loader().cached_reader(spec, _MAX_BYTES):
            DatasetCollector(filters, cache).read(reader)


@functools.cache
def _loader() -> Loader:
    return Loader(Catalogue())
