"""Does this way of combining an ensemble's votes really beat majority voting?

The names exported here are the public interface. Each is imported on first use, so that the
command line starts without NumPy, pandas or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "AggregatedClassifier": "aggbench.estimator",
    "Combiner": "aggbench.pool.combiners",
    "DataUnavailable": "aggbench.errors",
    "Dataset": "aggbench.data.dataset",
    "InputError": "aggbench.errors",
    "LocalVote": "aggbench.pool.combiners",
    "NotApplicable": "aggbench.errors",
    "Pool": "aggbench.pool.pool",
    "Query": "aggbench.pool.query",
    "Split": "aggbench.data.split",
    "Vote": "aggbench.pool.combiners",
    "cache_folder": "aggbench.locations",
    "check_rule": "aggbench.kit.checks",
    "compare": "aggbench.comparison",
    "get_rule": "aggbench.registry.catalogue",
    "hookimpl": "aggbench.registry.hooks",
    "metric": "aggbench.registry.decorators",
    "open_run": "aggbench.runfolder.reading",
    "read_table": "aggbench.data.dataset",
    "require_memory": "aggbench.pool.memory",
    "rule": "aggbench.registry.decorators",
    "run": "aggbench.workflow",
    "source": "aggbench.registry.decorators",
    "trainer": "aggbench.registry.decorators",
    "voter_curve": "aggbench.voters.curves",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from aggbench.comparison import compare as compare
    from aggbench.data.dataset import Dataset as Dataset
    from aggbench.data.dataset import read_table as read_table
    from aggbench.data.split import Split as Split
    from aggbench.errors import DataUnavailable as DataUnavailable
    from aggbench.errors import InputError as InputError
    from aggbench.errors import NotApplicable as NotApplicable
    from aggbench.estimator import AggregatedClassifier as AggregatedClassifier
    from aggbench.kit.checks import check_rule as check_rule
    from aggbench.locations import cache_folder as cache_folder
    from aggbench.pool.combiners import Combiner as Combiner
    from aggbench.pool.combiners import LocalVote as LocalVote
    from aggbench.pool.combiners import Vote as Vote
    from aggbench.pool.memory import require_memory as require_memory
    from aggbench.pool.pool import Pool as Pool
    from aggbench.pool.query import Query as Query
    from aggbench.registry.catalogue import get_rule as get_rule
    from aggbench.registry.decorators import metric as metric
    from aggbench.registry.decorators import rule as rule
    from aggbench.registry.decorators import source as source
    from aggbench.registry.decorators import trainer as trainer
    from aggbench.registry.hooks import hookimpl as hookimpl
    from aggbench.runfolder.reading import open_run as open_run
    from aggbench.voters.curves import voter_curve as voter_curve
    from aggbench.workflow import run as run
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'aggbench' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
