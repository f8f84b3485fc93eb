"""X as ranks, which are computed once for all trees.

On a large table a search mostly waits for memory. So ranks are as narrow as they can be, and the
values themselves are looked up only where the ranks leave a doubt.
"""

from typing import NamedTuple

import numpy as np

from .compiling import Kernel, inlined
from .splitter import TOLERANCE, Array, Split
from .threads import in_threads

_CELLS_PER_BLOCK = 2**15


class RankedTable(NamedTuple):
    ranks: Array  # (d, n) each row's place among the feature's distinct values
    values: Array  # (d, n) the value of each rank. Missing values come last, as infinity.
    top: Array  # (d) the highest rank
    safe_step: Array  # (d) ranks that differ by this much can always be split between


class Column(NamedTuple):
    """One feature of a `RankedTable`."""

    ranks: Array
    values: Array
    top: int
    safe_step: int


def rank(columns: Array) -> RankedTable:
    """Rank X's transpose, which becomes `values`."""
    columns[np.isnan(columns)] = np.inf
    ranks = np.empty(columns.shape, np.uint32 if columns.shape[1] > 2**16 else np.uint16)
    top, safe_step = np.ones((2, len(columns)), np.int64)

    def rank_block(block: slice) -> None:
        """Keys that carry their row are sorted several times as fast as `argsort` works."""
        source = columns[block].copy()
        bits = source.view(np.int32)
        keys = (bits ^ bits >> 31 & 0x7FFFFFFF).astype(np.int64)  # in the order of the floats
        keys <<= 32
        keys |= np.arange(source.shape[1])
        keys.sort()
        wide = np.empty(source.shape, np.uint32)
        _number(keys, source, RankedTable(wide, columns[block], top[block], safe_step[block]))
        ranks[block] = wide

    step = max(1, _CELLS_PER_BLOCK // columns.shape[1])
    in_threads(rank_block, [slice(j, j + step) for j in range(0, len(columns), step)])
    narrowed = ranks.astype(np.uint16, copy=False) if top.max() < 2**16 else ranks
    return RankedTable(narrowed, columns, top, safe_step)


@Kernel
def _number(keys: Array, source: Array, table: RankedTable) -> None:
    """Fill a table from sorted keys, whose low halves are rows of `source`."""
    for feature in range(len(keys)):
        values, top, previous = table.values[feature], -1, np.float32(np.nan)
        for key in keys[feature]:
            value = source[feature, np.uint32(key)]
            top += value != previous
            table.ranks[feature, np.uint32(key)], values[top], previous = top, value, value
        below = widest = 0  # the widest step between values that cannot be split
        for above in range(top + 1):
            while values[above] > values[below] + TOLERANCE:
                below += 1
            widest = max(widest, above - below)
        table.top[feature], table.safe_step[feature] = top, widest + 1


@inlined
def column_of(table: RankedTable, feature: int) -> Column:
    ranks, values = table.ranks[feature], table.values[feature]
    return Column(ranks, values, table.top[feature], table.safe_step[feature])


@inlined
def can_split(column: Column, below: int, above: int) -> bool:
    """Whether the values of two ranks are far enough apart for a threshold."""
    if above - below >= column.safe_step:
        return True
    return above > below and column.values[above] > column.values[below] + TOLERANCE


@inlined
def is_missing(column: Column, rank: int) -> bool:
    return column.values[column.top] == np.inf and rank == column.top


@inlined
def split_between(
    score: float, feature: int, column: Column, below: int, above: int, missing: int
) -> Split:
    threshold = column.values[below] / 2.0 + column.values[above] / 2.0
    return Split(score, feature, threshold, missing, below)
