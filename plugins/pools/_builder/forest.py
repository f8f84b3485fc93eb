"""Growing all the trees of an ensemble, straight into a pool's flat arrays."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np

import aggbench

from .._ensemble import Ensemble
from . import criteria, entries
from .binary import BinaryTable
from .ordered import Ordered
from .ranked import Ranked, RankedGini
from .ranks import rank
from .routing import Resuming, Router
from .sampling import Sampler, absolute_size, has_whole_weights, tree_seeds
from .splitter import Array
from .squared import Squared
from .threads import in_threads, n_threads
from .tree import Limits, Scratch, TreeArrays, grow_trees

# Rows of a batch, summed over its trees. A forest of one batch need not be copied to be joined,
# but an interrupt waits for the batches that other threads have begun.
_ROWS_PER_BATCH, _ROWS_PER_BATCH_IN_THREADS = 2**25, 2**22
_ROWS_PER_CALL = 2**15  # a call of compiled code costs as much as a small tree


@dataclass(frozen=True, eq=False)
class Forest:
    arrays: TreeArrays
    sizes: Array  # (T) each tree's number of nodes
    counts: Array  # (T, n)
    reached: Array  # (T, n) a row's leaf where the tree drew it, and elsewhere the root, 0


def grow_pool(
    ensemble: Ensemble, X: Array, y: Array, shuffled: Collection[int] = ()
) -> aggbench.Pool:
    classes, numbers = (y[:0], y) if ensemble.is_regression else np.unique(y, return_inverse=True)
    forest = grow_forest(ensemble, X, numbers, shuffled)
    arrays, root = forest.arrays, np.cumsum(forest.sizes) - forest.sizes
    number = np.arange(len(arrays.right_step), dtype=np.min_scalar_type(-2 * len(arrays.weight)))
    inner, step = arrays.right_step > 0, arrays.right_step.astype(number.dtype)
    nodes = aggbench.Nodes(
        root=root,
        left=(number + 2) * inner - 1,
        right=(number + step + 1) * inner - 1,
        feature=arrays.feature,
        threshold=arrays.threshold,
        missing_left=arrays.missing_left,
        **_leaves(arrays, len(classes)),
    )
    router = Router(
        root, (arrays.right_step, arrays.feature, arrays.threshold, arrays.missing_left)
    )
    # A view that only the pool holds, so that no later query is taken for the training rows.
    rows = np.asarray(X, np.float32).view()
    apply = Resuming(router, [(rows, forest.reached)])
    return aggbench.Pool.from_trees(nodes, rows, y, forest.counts, apply=apply, engine="aggbench")


def _leaves(arrays: TreeArrays, n_classes: int) -> dict[str, Any]:
    if not n_classes:
        value = np.zeros(len(arrays.weight))
        value[arrays.cell_node] = arrays.cell_weight
        return {"value": value, "count": arrays.weight}
    counts = SimpleNamespace(
        coords=(arrays.cell_node, arrays.cell_class),
        data=arrays.cell_weight,
        shape=(len(arrays.weight), n_classes),
    )
    return {"class_counts": counts, "weight": arrays.weight}


def grow_forest(ensemble: Ensemble, X: Array, y: Array, shuffled: Collection[int] = ()) -> Forest:
    """Grow trees on classes 0..K-1 or on numbers. The result does not depend on the threads.

    A tree whose number is in `shuffled` learns a permutation of y, which its seed draws.
    """
    y = y.astype(np.float64 if ensemble.is_regression else np.int64)
    sampler = Sampler(ensemble, y, X.shape[1])
    limits = _limits(ensemble, len(y), sampler.n_features)
    new_splitter = _splitters(ensemble, X, y, sampler.n_rows, limits)
    seeds = tree_seeds(ensemble)
    criterion, reached = _criteria(ensemble, seeds), np.zeros((len(seeds), len(y)), np.uint32)
    step = 1 if shuffled else max(1, _ROWS_PER_CALL // max(X.shape))

    def grow_batch(trees: range) -> tuple[TreeArrays, Array, list[Array]]:
        shared_splitter = new_splitter(y)
        scratch = Scratch.of(len(y), sampler.n_features, len(shared_splitter.total))
        arrays = TreeArrays.allocate(len(trees) * len(y))
        counts, ends = [], np.zeros((len(trees) + 1, 2), np.int64)
        for first in trees[::step]:
            some, splitter = slice(first, min(first + step, trees.stop)), shared_splitter
            if first in shuffled:
                splitter = new_splitter(np.random.default_rng(seeds[first]).permutation(y))
            samples, own = sampler.samples(seeds[some]), ends[first - trees.start :]
            counts.append(samples.counts.astype(np.min_scalar_type(samples.counts.max())))
            grow_trees(
                splitter, samples, criterion[some], limits, scratch, arrays, own, reached[some]
            )
        return arrays.trimmed(*ends[-1]), np.diff(ends[:, 0]), counts

    parts = in_threads(grow_batch, _batches(len(seeds), len(y)))
    arrays, sizes, counts = zip(*parts, strict=True)
    joined_counts = np.concatenate([*itertools.chain(*counts)])
    return Forest(_joined(arrays), np.concatenate(sizes), joined_counts, reached)


def _joined(batches: Sequence[TreeArrays]) -> TreeArrays:
    if len(batches) == 1:
        return batches[0]
    n_nodes = 0
    for batch in batches:
        batch.cell_node[:] += n_nodes
        n_nodes += len(batch.weight)
    return TreeArrays(*map(np.concatenate, zip(*batches, strict=True)))


def _batches(n_trees: int, n_rows: int) -> list[range]:
    """As few as will do, and equally many for each thread."""
    threads = n_threads()
    most = _ROWS_PER_BATCH if threads == 1 else _ROWS_PER_BATCH_IN_THREADS
    count = threads * math.ceil(n_trees * n_rows / (most * threads))
    step = math.ceil(n_trees / count)
    return [range(n_trees)[first : first + step] for first in range(0, n_trees, step)]


def _splitters(
    ensemble: Ensemble, X: Array, y: Array, n_drawn: int, limits: Limits
) -> Callable[[Array], Any]:
    """Return a function from labels to the fastest exact splitter. The splitters share X."""
    columns, at_random = np.array(X.T, np.float32, order="C"), ensemble.kind == "extra-trees"
    if ensemble.is_regression:
        if not entries.can_hold(len(y), 1, n_drawn):
            raise aggbench.InputError(
                "too many rows or draws for the tree builder: use engine=sklearn"
            )
        return functools.partial(Squared.of, at_random, rank(columns))
    n_classes = int(y.max()) + 1
    integer_weights = has_whole_weights(ensemble) and entries.can_hold(len(y), n_classes, n_drawn)
    if at_random or not integer_weights:
        return lambda labels: Ordered.of(at_random, columns, labels, n_classes)
    kind = RankedGini if ensemble.criterion == "gini" else Ranked
    table = rank(columns)
    bits = BinaryTable.of(table, limits.max_features, limits.min_leaf)
    return lambda labels: kind.of(table, bits, labels, n_classes, n_drawn)


def _criteria(ensemble: Ensemble, seeds: Array) -> Array:
    if ensemble.is_regression:
        return np.full(len(seeds), criteria.SQUARED_ERROR)
    if ensemble.criterion == "mixed":  # by the seed, so that no other draw of a tree changes
        return seeds % len(criteria.NAMES)
    name = ensemble.criterion.replace("log_loss", "entropy")
    return np.full(len(seeds), criteria.NAMES.index(name))


def _limits(ensemble: Ensemble, n_rows: int, n_features: int) -> Limits:
    def rows(size: float) -> int:
        return int(size) if isinstance(size, Integral) else math.ceil(size * n_rows)

    size = ensemble.max_features
    if ensemble.kind == "bagging" or size is None:
        max_features = n_features
    elif isinstance(size, str):
        max_features = max(1, int({"sqrt": math.sqrt, "log2": math.log2}[size](n_features)))
    else:
        max_features = absolute_size(size, n_features)
    max_depth = n_rows if ensemble.max_depth is None else ensemble.max_depth
    min_leaf = rows(ensemble.min_samples_leaf)
    limits = (
        max_features,
        max_depth,
        max(rows(ensemble.min_samples_split), 2 * min_leaf),
        min_leaf,
    )
    if min(limits) < 1:  # compiled code checks no index
        raise aggbench.InputError(f"a tree's limits must be positive, not {Limits(*limits)}")
    return Limits(*(min(int(limit), 2**62) for limit in limits))
