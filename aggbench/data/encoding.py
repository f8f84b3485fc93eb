"""A dataset as bare arrays for the workers, and the encoding and scaling of its columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from aggbench._base.arrays import Array, blocks, digest
from aggbench._base.tasks import Holds, Task
from aggbench._base.text import listed
from aggbench.data.panels.panel import Panel
from aggbench.data.votes import Ledger, SparseVotes
from aggbench.io.limits import MOST
from aggbench.io.wording import quoted

if TYPE_CHECKING:
    from aggbench.data.dataset import Dataset

# What a dataset's groups are: the user's, sets of equal rows, or moments numbered in order.
Grouping = Literal["column", "copies", "time"]
# With more levels than this among the training rows, a category is one column of level numbers.
_MAX_ONE_HOT_LEVELS = 50
# Blocks this many times smaller than usual keep temporary arrays in the processor's cache.
_CACHE_FACTOR = 128
# scikit-learn's trees work in single precision, and never split between values within 1e-7.
_SMALLEST_GAP = np.float32(1e-7)
_MAX_MERGED_SHARE = 0.01
_CHAIN_WEIGHT = 0.1
_MAX_SCALED_VALUE = 1e30


@dataclass(frozen=True, eq=False)
class NumericData:
    """A dataset's n labelled rows. For a panel, `values` are the members' outputs."""

    # Features: (n, d) float32, with a category as its level's number and NaN for missing.
    # Votes: (n, T) class numbers, or `SparseVotes` if some are missing or there is a ledger.
    # Stored predictions: (n, T * K), model by model, or (n, T) float64 for regression.
    values: Any
    categorical: Array  # (d) bool
    y: Array  # (n) 0..K-1, or floats
    n_classes: int  # 0 for regression
    groups: Array | None = None  # (n) whole numbers
    posterior: Array | None = None  # (n, K)
    to_scale: Mapping[int, Array] = field(default_factory=dict)  # see `_needs_scaling`
    unlabelled: SparseVotes | Array | None = None  # a panel's other rows; votes are always sparse
    names: tuple[str, ...] = ()  # of a panel's members
    holds: Holds = "features"
    task: Task = "classification"
    grouped_by: Grouping = "column"
    weights_only: bool = False  # whether any other rule could gain by a leak; see `leaks`

    @classmethod
    def of(cls, dataset: "Dataset", grouped_by: Grouping = "column") -> "NumericData":
        import pandas as pd

        values = np.empty(dataset.X.shape, np.float32)
        categorical, to_scale = np.zeros(values.shape[1], bool), {}
        for j, (_, column) in enumerate(dataset.X.items()):
            if isinstance(column.dtype, pd.CategoricalDtype):
                codes = column.array.codes
                values[:, j], categorical[j] = np.where(codes < 0, np.nan, codes), True
            else:
                values[:, j] = numbers = column.to_numpy()
                if _needs_scaling(numbers):
                    to_scale[j] = numbers
        groups = dataset.groups
        if groups is not None:
            groups = pd.factorize(groups, sort=grouped_by == "time")[0]
        y, n_classes = dataset.numbered, len(dataset.classes)
        data = cls(values, categorical, y, n_classes, groups, dataset.posterior, to_scale)
        data = replace(data, task=dataset.task, grouped_by=grouped_by)
        return data._with_panel(dataset.panel) if dataset.panel else data

    def _with_panel(self, panel: Panel) -> "NumericData":
        values, unlabelled = panel.outputs[panel.labelled], panel.outputs[panel.unlabelled]
        is_full = isinstance(values, SparseVotes) and not (values.has_gaps or values.ledger)
        return replace(
            self,
            values=values.dense() if is_full else values,  # type: ignore[union-attr]
            categorical=np.zeros(values.shape[1], bool),
            unlabelled=unlabelled if len(unlabelled) else None,
            names=panel.members,
            holds=panel.holds,
        )

    @property
    def ledger(self) -> Ledger | None:
        return self.values.ledger if isinstance(self.values, SparseVotes) else None

    @property
    def open_answers(self) -> bool:
        return bool(self.ledger and self.ledger.open_answers)

    def class_sizes(self, rows: Array | slice = slice(None)) -> Array:
        """(K) The count of each class among `rows`. Empty for regression."""
        if self.task == "regression":
            return np.empty(0, np.intp)
        return np.bincount(self.y[rows], minlength=self.n_classes)

    def content_hash(self) -> str:
        unlabelled = [] if self.unlabelled is None else [self.unlabelled]
        return digest(self.values, self.categorical, self.y, *self.to_scale.values(), *unlabelled)

    def take(self, rows: Array) -> "NumericData":
        groups, posterior = (None if a is None else a[rows] for a in (self.groups, self.posterior))
        return replace(
            self,
            values=self.values[rows],
            y=self.y[rows],
            groups=groups,
            posterior=posterior,
            to_scale={j: column[rows] for j, column in self.to_scale.items()},
        )

    def encoded(self, learn_on: Array) -> Any:
        """All rows as numbers, with the levels and scales learned from the rows `learn_on`.

        A category is replaced in place by one column per level, with missing as the last level.
        A level that those rows lack is all zeros, or NaN in a column of level numbers.
        """
        if not self.categorical.any() and not self.to_scale:
            return self.values
        levels = _Levels.of(self, learn_on)
        widths = self._widths(levels)
        starts = np.cumsum(widths) - widths
        out = np.zeros((len(self.y), widths.sum()), np.float32)
        # Each level writes one value in one column.
        one_hot = levels.one_hot[levels.category]
        column = starts[self.categorical][levels.category] + levels.rank * (one_hot & levels.seen)
        ordinal = np.where(levels.seen & ~levels.is_missing, levels.rank, np.nan)
        value = np.where(one_hot, levels.seen, ordinal).astype(np.float32)
        for rows in blocks(len(self.y), len(widths) * _CACHE_FACTOR):
            block, codes = out[rows], levels.codes[rows]
            block[:, starts[~self.categorical]] = self.values[rows, ~self.categorical]
            row_starts = np.arange(len(block))[:, None] * block.shape[1]
            block.reshape(-1)[row_starts + column.take(codes)] = value.take(codes)
        for j, numbers in self.to_scale.items():
            out[:, starts[j]] = _standardised(numbers, learn_on)
        return out

    def encoded_width(self, learn_on: Array) -> int:
        if not self.categorical.any():
            return len(self.categorical)
        return int(self._widths(_Levels.of(self, learn_on)).sum())

    def scaling_notices(
        self, names: Sequence[object], is_new: Callable[[object], bool]
    ) -> list[str]:
        """`is_new` says whether a column's scaling is news to the user."""
        if not (scaled := [names[j] for j in self.to_scale if is_new(names[j])]):
            return []
        return [
            "shifted and scaled by each split's training rows, since trees would not tell the "
            f"values apart: column {listed(map(quoted, scaled))}"
        ]

    def one_hot_notices(self, training_rows: Iterable[Array]) -> list[str]:
        """A notice if one-hot columns would pass the limit on cells for any of these splits."""
        could_exceed = (
            self.values.size * _MAX_ONE_HOT_LEVELS > MOST["cells"] and self.categorical.any()
        )
        if not could_exceed or not any(_Levels.of(self, rows).too_wide for rows in training_rows):
            return []
        return [
            "each category is one column of level numbers, since one column per level would make "
            f"over {MOST['cells']:,} cells"
        ]

    def _widths(self, levels: "_Levels") -> Array:
        widths = np.ones(len(self.categorical), np.intp)
        widths[self.categorical] = np.where(levels.one_hot, levels.n_seen, 1)
        return widths


@dataclass(frozen=True, eq=False)
class _Levels:
    """The L levels of all c categories, numbered consecutively. Missing is each one's last."""

    codes: Array  # (n, c) each cell's level
    category: Array  # (L) the level's category
    is_missing: Array  # (L)
    seen: Array  # (L) whether a training row has it
    rank: Array  # (L) its place among the seen levels of its category
    n_seen: Array  # (c)
    one_hot: Array  # (c)
    too_wide: bool  # whether the limit on cells rules out one-hot columns

    @classmethod
    def of(cls, data: NumericData, learn_on: Array) -> "_Levels":
        cells = data.values.compress(data.categorical, axis=1)
        sizes = np.fmax.reduce(cells, axis=0, initial=-1).astype(np.int32) + 2
        first = np.cumsum(sizes, dtype=np.int32) - sizes
        codes = np.fmin(cells, (sizes - 1).astype(np.float32), out=cells).astype(np.int32)
        codes += first
        category = np.repeat(np.arange(len(sizes)), sizes)
        is_missing, seen = np.zeros((2, len(category)), bool)
        is_missing[first + sizes - 1] = True
        for rows in blocks(len(learn_on), len(sizes) * _CACHE_FACTOR):
            seen[codes[learn_on[rows]]] = True
        before = np.cumsum(seen) - seen
        n_seen = np.bincount(category[seen], minlength=len(sizes))
        one_hot = n_seen <= _MAX_ONE_HOT_LEVELS
        added = int((n_seen[one_hot] - 1).sum())
        too_wide = data.values.size + len(cells) * added > MOST["cells"]
        rank = before - before[first][category]
        return cls(
            codes, category, is_missing, seen, rank, n_seen, one_hot & (not too_wide), too_wide
        )


def _standardised(column: Array, learn_on: Array | slice) -> Array:
    """Float32, centred and scaled by the median and MAD of the distinct values in `learn_on`."""
    distinct = np.unique(column[learn_on])
    distinct = distinct[~np.isnan(distinct)]
    if not len(distinct):
        return column.astype(np.float32)
    centre = distinct[len(distinct) // 2]
    scale = np.median(np.abs(distinct - centre)) or 1.0
    with np.errstate(over="ignore"):
        scaled = np.clip((column - centre) / scale, -_MAX_SCALED_VALUE, _MAX_SCALED_VALUE)
    return np.asarray(scaled, np.float32)


def _needs_scaling(column: Array) -> bool:
    """Whether trees would merge many of a column's values, and scaling at least halves that."""
    distinct, counts = _distinct(column)
    merged = _merged_share(distinct, counts)
    return merged > _MAX_MERGED_SHARE and _merged_if_scaled(distinct, counts) <= merged / 2


def loses_order(column: Array) -> bool:
    """Whether trees merge many of a column's values even if scaled, as over many magnitudes."""
    distinct, counts = _distinct(column)
    merged = _merged_share(distinct, counts)
    return merged > _MAX_MERGED_SHARE and _merged_if_scaled(distinct, counts) > _MAX_MERGED_SHARE


def _distinct(column: Array) -> tuple[Array, Array]:
    """The sorted values and their counts. 0.3 and 0.1 + 0.2 are one value."""
    values = np.sort(column[~np.isnan(column)])
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > 2 * np.spacing(np.abs(values)))
    return values[starts], np.diff(starts, append=len(values)).astype(float)


def _merged_if_scaled(distinct: Array, counts: Array) -> float:
    return _merged_share(_standardised(distinct, slice(None)), counts)


def _merged_share(values: Array, counts: Array) -> float:
    """Of the pairs of rows with different values, the share that no tree can separate.

    So a few merged neighbours count for little. A chain of close values joins its ends too, but
    only in nodes that hold all of it, so such pairs weigh less.
    """
    single = values.astype(np.float32)
    reach = single + _SMALLEST_GAP
    separable = single[1:] > reach[:-1]
    if separable.all():
        return 0.0
    ends = np.cumsum(counts)  # how many rows there are up to each value
    close_ends = ends[np.searchsorted(single, reach, side="right") - 1]
    chain_ends = ends[np.append(separable, True)][np.append(0, np.cumsum(separable))]
    close, chained, every = (
        (counts * (e - ends)).sum() for e in (close_ends, chain_ends, ends[-1])
    )
    return float(max(close, _CHAIN_WEIGHT * chained) / every)
