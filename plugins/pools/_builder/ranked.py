"""The fast splitter, for integer weights.

Sums of whole numbers do not depend on their order. So each feature is ranked once for all trees,
and a node's rows are sorted as integers, in whichever way is quickest.
"""

from typing import NamedTuple, Self

import numpy as np

from . import binary, criteria, gini, rows
from .binary import BinaryTable
from .bins import Bins, thin_out, would_pay
from .compiling import by_type, compiled, inlined
from .entries import (
    FEW,
    N_BUCKETS,
    class_of,
    empty_histogram,
    fill_histogram,
    gather,
    rank_of,
    sort_few,
    sort_many,
    weight_of,
)
from .ranks import Column, RankedTable, can_split, column_of, is_missing, split_between
from .splitter import (
    LEFT,
    RIGHT,
    UNSEEN,
    Array,
    Node,
    Split,
    divide,
    mark_rows,
    search,
    take_rows,
    tally,
)

_CELLS_PER_ROW = 2  # a histogram with more cells than this is slower than a sort
_MAX_CELLS = 2**18


class Ranked(NamedTuple):
    table: RankedTable
    binary: BinaryTable
    y: Array
    total: Array
    left: Array
    rows: Array
    tallies: Array
    highs: Array
    entries: Array
    spare: Array
    keys: Array
    buckets: Array
    cells: Array
    bins: Bins
    x_log_x: Array  # of every weight that a node can have

    @classmethod
    def of(
        cls, table: RankedTable, bits: BinaryTable, y: Array, n_classes: int, weight: int
    ) -> Self:
        x = np.arange(weight + 1 if cls is Ranked else 0)
        return cls(
            table,
            bits,
            y,
            total=np.zeros(n_classes, np.int64),
            left=np.zeros(n_classes, np.int64),
            rows=np.empty(len(y), np.int64),
            tallies=np.empty(2 * len(y), np.int64),
            highs=bits.room_for_sums(n_classes),
            entries=np.empty(len(y) + 1, np.int64),
            spare=np.empty(len(y) + 1, np.int64),
            keys=np.empty(FEW, np.int32),
            buckets=np.empty(N_BUCKETS, np.uint32),
            cells=np.zeros((n_classes, min(len(y), _MAX_CELLS // n_classes)), np.uint32),
            bins=Bins.of(n_classes),
            x_log_x=x * np.log2(np.maximum(x, 1)),
        )


class RankedGini(Ranked):
    """The same for Gini alone, whose score takes one step however many classes there are."""


tally.register(Ranked)(rows.read_tally)
mark_rows.register(Ranked)(rows.mark)


@take_rows.register(Ranked)
def _take_rows(splitter: Ranked, weights: Array) -> int:
    count = rows.take(splitter, weights)
    binary.sum_root(splitter, count)
    return count


@divide.register(Ranked)
def _divide(splitter: Ranked, node: Node, split: Split, last_searched: int) -> tuple[int, float]:
    if splitter.binary.number[split.feature] >= 0:
        middle = binary.partition(splitter, node, split.feature)
    else:
        middle = rows.partition_by_rank(splitter, node, split)
    binary.sum_children(splitter, node, middle)
    return middle, rows.tally_children(splitter, node, middle)


@search.register(Ranked)
def _search(
    splitter: Ranked, node: Node, feature: int, best: Split, random: Array
) -> tuple[bool, Split]:
    if splitter.binary.number[feature] >= 0 and binary.has_sums(splitter, node.place):
        return binary.search(splitter, node, feature, best)
    return _search_rows(splitter, node, feature, best)


@inlined
def _search_rows(splitter: Ranked, node: Node, feature: int, best: Split) -> tuple[bool, Split]:
    """Sort the node's rows in the quickest of three ways, and scan them from left to right."""
    own, column = splitter.rows[node.start : node.end], column_of(splitter.table, feature)
    ranks, entries, spare = column.ranks, splitter.entries, splitter.spare
    count, low, high, bar = len(own), 0, column.top, best.score
    # A histogram forgets how many rows an entry stands for, which min_samples_leaf needs.
    max_ranks = min(_CELLS_PER_ROW * count // len(node.classes), splitter.cells.shape[1])
    max_ranks = max_ranks if node.min_leaf == 1 else 0
    if 2 * high >= max_ranks:  # with fewer ranks, finding the node's range of ranks would not pay
        low, high = gather(own, ranks, spare)
        if not can_split(column, low, high):
            return False, best
        if best.score == 0 and node.criterion <= criteria.ENTROPY:  # both children are pure
            return True, best
    if high - low < max_ranks:
        fill_histogram(own, ranks, low, high, node.classes, splitter.cells)
        if _is_gini(splitter) and not is_missing(column, high):
            varies, score, below, above = gini.scan_histogram(
                splitter, node, column, low, high, best.score
            )
            if below >= 0:
                best = split_between(score, feature, column, below, above, UNSEEN)
            return varies, best
        count = empty_histogram(low, high, node.classes, splitter.cells, entries)
        low, high = rank_of(entries[0]), rank_of(entries[count - 1])
        if not can_split(column, low, high):
            return False, best
    else:
        if _is_gini(splitter) and would_pay(splitter.bins, node) and not is_missing(column, high):
            count, bar = thin_out(splitter, node, column, low, high, bar)
        if count <= FEW:
            sort_few(spare, count, splitter.keys, entries)
        elif not sort_many(spare, count, low, high, splitter.buckets, entries):
            entries = spare

    # Missing values are tried on the right, where they sort, and then on the left.
    missing = RIGHT if is_missing(column, high) else UNSEEN
    while True:
        for k in node.classes:
            splitter.left[k] = 0
        bar, at = _scan(splitter, node, entries, count, column, bar)
        if at >= 0:
            below, above = rank_of(entries[at]), rank_of(entries[at + 1])
            best = split_between(bar, feature, column, below, above, missing)
        if missing != RIGHT:
            return True, best
        missing_first(entries, count)
        missing = LEFT


@by_type
def _is_gini(splitter: Ranked) -> bool:
    return False


@_is_gini.register(RankedGini)
def _gini_alone(splitter: Ranked) -> bool:
    return True


@compiled
def missing_first(entries: Array, count: int) -> None:
    """Move the entries of the highest rank to the front, keeping the order of the others."""
    top, free = rank_of(entries[count - 1]), count - 1
    for i in range(count - 1, -1, -1):
        if rank_of(entries[i]) != top:
            entries[i], entries[free] = entries[free], entries[i]
            free -= 1


@by_type
def _scan(
    splitter: Ranked, node: Node, entries: Array, count: int, column: Column, best: float
) -> tuple[float, int]:
    """The best score, and the last entry that goes left for it: -1 if none beats `best`."""
    total, left, x_log_x = splitter.total, splitter.left, splitter.x_log_x
    at, left_weight, weight = -1, 0, int(node.weight)
    for i in range(count - node.min_leaf):
        left[class_of(entries[i])] += weight_of(entries[i])
        left_weight += weight_of(entries[i])
        if i + 1 < node.min_leaf or not can_split(
            column, rank_of(entries[i]), rank_of(entries[i + 1])
        ):
            continue
        if node.criterion == criteria.ENTROPY:  # logarithms are slow, so first look up an estimate
            estimate = -x_log_x[left_weight] - x_log_x[weight - left_weight]
            for k in node.classes:
                estimate += x_log_x[left[k]] + x_log_x[total[k] - left[k]]
            if estimate < best - 1e-9 * weight:
                continue
        score = criteria.score(node, total, left, float(left_weight))
        if score > best:
            best, at = score, i
    return best, at


_scan.register(RankedGini)(gini.scan_entries)
