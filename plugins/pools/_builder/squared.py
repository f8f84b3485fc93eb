"""The splitter for squared error. To the tree, all its rows are of one class.

Rows are ranked and sorted as in `ranked`. scikit-learn lets rounding decide between equally good
splits, so its trees change with the target's units. Here the first tied split wins, so units do not
matter.
"""

from typing import NamedTuple, Self

import numpy as np

from . import rows
from .compiling import compiled, inlined
from .entries import FEW, N_BUCKETS, pack, rank_of, sort_few, sort_many, weight_of
from .ranked import missing_first
from .ranks import Column, RankedTable, can_split, column_of, is_missing, split_between
from .splitter import (
    LEFT,
    MAX_DRAW,
    RIGHT,
    UNSEEN,
    Array,
    Node,
    Split,
    divide,
    draw,
    mark_rows,
    search,
    take_rows,
    tally,
)
from .tree import cell_of, is_pure

_TIED = 1e-9  # scores this close, relative to the node's squared error, are tied
_MEAN, _ERROR = range(2)
_RANKS_PER_ROW = 2  # a histogram with more is slower than a sort


class Squared(NamedTuple):
    """An entry's low bits are its place in `parts`, or in `bins`."""

    at_random: bool
    table: RankedTable
    target: Array
    y: Array  # zeros
    total: Array
    left: Array
    rows: Array
    tallies: Array
    entries: Array
    spare: Array
    keys: Array
    buckets: Array
    node_stats: Array  # the node's mean and squared error
    parts: Array  # (n, 3) for each of its rows: weight × (target − mean), weight, and 1
    bins: Array  # the sums of those by rank

    @classmethod
    def of(cls, at_random: bool, table: RankedTable, target: Array) -> Self:
        n = len(target)
        return cls(
            at_random,
            table,
            target,
            y=np.zeros(n, np.int64),
            total=np.zeros(1, np.int64),
            left=np.zeros(1, np.int64),
            rows=np.empty(n, np.int64),
            tallies=np.empty(2 * n, np.int64),
            entries=np.empty(n + 1, np.int64),
            spare=np.empty(n, np.int64),
            keys=np.empty(FEW, np.int32),
            buckets=np.empty(N_BUCKETS, np.uint32),
            node_stats=np.empty(2),
            parts=np.ones((n, 3)),
            bins=np.empty((n, 3)),
        )


take_rows.register(Squared)(rows.take)
mark_rows.register(Squared)(rows.mark)


@divide.register(Squared)
def _divide(splitter: Squared, node: Node, split: Split, last_searched: int) -> tuple[int, float]:
    middle = rows.partition_by_rank(splitter, node, split)
    return middle, rows.tally_children(splitter, node, middle)


@tally.register(Squared)
def _tally(splitter: Squared, start: int, end: int) -> float:
    """Targets are centred on the first one and then on their mean, to keep their precision."""
    own, parts = splitter.rows[start:end], splitter.parts
    first, weight, shift, error = splitter.target[rank_of(own[0])], 0, 0.0, 0.0
    for i in range(len(own)):
        parts[i, 0], parts[i, 1] = splitter.target[rank_of(own[i])] - first, weight_of(own[i])
        shift += parts[i, 0] * parts[i, 1]
        weight += weight_of(own[i])
    shift /= weight
    for i in range(len(own)):
        deviation = parts[i, 0] - shift
        parts[i, 0] = deviation * parts[i, 1]
        error += deviation * parts[i, 0]
    splitter.total[0] = weight
    splitter.node_stats[_MEAN], splitter.node_stats[_ERROR] = first + shift, error
    return float(weight)


@is_pure.register(Squared)
def _is_pure(splitter: Squared, node: Node, impurity: float) -> bool:
    return splitter.node_stats[_ERROR] == 0


@cell_of.register(Squared)
def _cell_of(splitter: Squared, k: int) -> float:
    return splitter.node_stats[_MEAN]


@search.register(Squared)
def _search(
    splitter: Squared, node: Node, feature: int, best: Split, random: Array
) -> tuple[bool, Split]:
    own, column = splitter.rows[node.start : node.end], column_of(splitter.table, feature)
    ranks, entries, spare = column.ranks, splitter.entries, splitter.spare
    count, sums = len(own), splitter.parts
    for i in range(count):
        spare[i] = pack(np.int64(ranks[rank_of(own[i])]), 0, i)  # type: ignore[arg-type]
    least = most = spare[0]
    for i in range(count):
        least, most = min(least, spare[i]), max(most, spare[i])
    low, high = rank_of(least), rank_of(most)
    if not can_split(column, low, high):
        return False, best
    if splitter.at_random:
        return True, _try_one(splitter, node, feature, low, high, best, random)
    tie_margin = _TIED * splitter.node_stats[_ERROR]
    if best.score + tie_margin >= splitter.node_stats[_ERROR]:  # both children are pure
        return True, best
    if high - low < _RANKS_PER_ROW * count and count > 4:
        sums = splitter.bins
        count = _merge_equal(spare, count, low, high, splitter.parts, sums, entries)
    elif count <= FEW:
        sort_few(spare, count, splitter.keys, entries)
    elif not sort_many(spare, count, low, high, splitter.buckets, entries):
        entries = spare

    missing = RIGHT if is_missing(column, high) else UNSEEN
    while True:
        score, at = _scan(node, entries, count, sums, column, best.score, tie_margin)
        if at >= 0:
            below, above = rank_of(entries[at]), rank_of(entries[at + 1])
            best = split_between(score, feature, column, below, above, missing)
        if missing != RIGHT:
            return True, best
        missing_first(entries, count)
        missing = LEFT


@inlined
def _merge_equal(
    unsorted: Array, count: int, low: int, high: int, parts: Array, bins: Array, entries: Array
) -> int:
    """Sort by a histogram, which leaves one entry for each rank. Returns their number."""
    for step in range(high - low + 1):
        bins[step, 0] = bins[step, 1] = bins[step, 2] = 0
    for i in range(count):
        at = np.uint64(rank_of(unsorted[i]) - low)
        bins[at, 0] += parts[i, 0]
        bins[at, 1] += parts[i, 1]
        bins[at, 2] += 1
    count = 0
    for step in range(high - low + 1):
        entries[np.uint64(count)] = pack(low + step, 0, step)
        count += bins[step, 2] > 0
    return count


@inlined
def _scan(
    node: Node,
    entries: Array,
    count: int,
    sums: Array,
    column: Column,
    best: float,
    tie_margin: float,
) -> tuple[float, int]:
    """The greatest fall in squared error, and the last entry that goes left for it, or -1."""
    at, most_rows = -1, node.end - node.start - node.min_leaf
    deviation = weight = n_rows = 0.0
    for i in range(count - 1):
        slot = np.uint64(weight_of(entries[i]))
        deviation += sums[slot, 0]
        weight += sums[slot, 1]
        n_rows += sums[slot, 2]
        numerator = deviation * deviation * node.weight
        denominator = weight * (node.weight - weight)
        better = numerator > (best + tie_margin) * denominator  # only a better split divides
        if (
            better
            and node.min_leaf <= n_rows <= most_rows
            and can_split(column, rank_of(entries[i]), rank_of(entries[i + 1]))
        ):
            best, at = numerator / denominator, i
    return best, at


@compiled
def _try_one(
    splitter: Squared, node: Node, feature: int, low: int, high: int, best: Split, random: Array
) -> Split:
    """One threshold, drawn between the least and the greatest value, as in extra-trees."""
    values, entries = splitter.table.values[feature], splitter.spare[: node.end - node.start]
    missing_rank = high if values[high] == np.inf else -1
    if missing_rank >= 0:
        high = low
        for entry in entries:
            high = high if rank_of(entry) == missing_rank else max(high, rank_of(entry))
    threshold = (np.float64(values[high]) - values[low]) * draw(random) / MAX_DRAW + values[low]
    threshold = np.float64(values[low]) if threshold == values[high] else threshold
    missing = (LEFT if draw(random) % 2 else RIGHT) if missing_rank >= 0 else UNSEEN
    left_missing_rank = missing_rank if missing == LEFT else -1
    cut, n_rows, deviation, weight = low, 0, 0.0, 0.0
    for i in range(len(entries)):
        rank = rank_of(entries[i])
        below = values[rank] <= threshold
        goes_left = below | (rank == left_missing_rank)
        cut = max(cut, rank * below)
        n_rows += goes_left
        deviation += goes_left * splitter.parts[i, 0]
        weight += goes_left * splitter.parts[i, 1]
    if node.min_leaf <= n_rows <= len(entries) - node.min_leaf:
        score = deviation * deviation * node.weight / (weight * (node.weight - weight))
        if score > best.score + _TIED * splitter.node_stats[_ERROR]:
            return Split(score, feature, threshold, missing, cut)
    return best
