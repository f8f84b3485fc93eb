"""Features of two values, such as one-hot columns, which are searched without reading a row.

Each waiting node keeps, for all of them at once, each class's weight at the higher value. A split
adds up the rows of its smaller child alone. The sums are `splitter.highs`, by the node's place in
the stack, class and feature. A node beyond the last place is searched by its rows.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from . import criteria, rows
from .compiling import inlined
from .entries import class_of, rank_of, weight_of
from .ranks import RankedTable, column_of, split_between
from .splitter import UNSEEN, Array, Node, Split, whole_lanes

_WORD = 32  # bits
_MAX_SUMS = 2**22
_MAX_FEATURES_PER_SEARCH = 20  # with more, most sums would never be read


class BinaryTable(NamedTuple):
    number: Array  # (d) a feature's number among the binary ones, or -1
    words: Array  # (words, n) the bit of that number is set where a row has the higher value

    @classmethod
    def of(cls, table: RankedTable, max_features: int, min_leaf: int) -> Self:
        """It is empty with `min_leaf` over 1, since a sum forgets how many rows it stands for."""
        d, n = table.ranks.shape
        is_finite = table.values[np.arange(d), table.top] < np.inf
        chosen = (table.top == 1) & (table.safe_step == 1) & is_finite
        chosen &= min_leaf == 1 and d <= _MAX_FEATURES_PER_SEARCH * max_features
        words = np.zeros((math.ceil(chosen.sum() / _WORD), n), np.uint32)
        for number, feature in enumerate(np.flatnonzero(chosen).tolist()):
            words[number // _WORD] |= table.ranks[feature] << np.uint32(number % _WORD)
        return cls(np.where(chosen, chosen.cumsum() - 1, -1), words)

    def room_for_sums(self, n_classes: int) -> Array:
        width = whole_lanes(self.number.max() + 1)
        n_places = min(self.words.shape[1] + 1, _MAX_SUMS // (n_classes * width)) if width else 0
        return np.empty((n_places, n_classes, width), np.uint32)


@inlined
def has_sums(splitter: Any, place: int) -> bool:
    """The last place is spare, for the left child of the one before."""
    return place + 1 < len(splitter.highs)


@inlined
def sum_root(splitter: Any, count: int) -> None:
    if has_sums(splitter, 0):
        _sum(splitter, splitter.rows[:count], range(len(splitter.total)), splitter.highs[0])


@inlined
def sum_children(splitter: Any, node: Node, middle: int) -> None:
    """The right child takes the node's place in the stack, and the left one the next."""
    if not has_sums(splitter, node.place):
        return
    smaller, by_right = rows.smaller_child(splitter, node, middle)
    _sum(splitter, smaller, node.classes, splitter.highs[node.place + 1])
    for k in node.classes:
        left, right = splitter.highs[node.place + 1, k], splitter.highs[node.place, k]
        for j in range(len(left)):
            summed, rest = left[j], np.uint32(right[j] - left[j])
            left[j], right[j] = (rest, summed) if by_right else (summed, rest)


@inlined
def _sum(splitter: Any, some_rows: Array, classes: Any, highs: Array) -> None:
    for k in classes:
        for j in range(highs.shape[1]):
            highs[k, j] = 0
    for at in range(len(splitter.binary.words)):
        words, width = splitter.binary.words[at], min(_WORD, highs.shape[1] - _WORD * at)
        for row in some_rows:
            sums, word = highs[class_of(row), _WORD * at :], words[rank_of(row)]
            for j in range(width):
                sums[j] += weight_of(row) & -(word >> j & 1)


@inlined
def search(splitter: Any, node: Node, feature: int, best: Split) -> tuple[bool, Split]:
    total, left, number = splitter.total, splitter.left, splitter.binary.number[feature]
    weight = 0
    for k in node.classes:
        left[k] = total[k] - splitter.highs[node.place, k, number]
        weight += left[k]
    if weight == 0 or weight == node.weight:
        return False, best
    score = criteria.score(node, total, left, float(weight))
    if score > best.score:
        best = split_between(score, feature, column_of(splitter.table, feature), 0, 1, UNSEEN)
    return True, best


@inlined
def partition(splitter: Any, node: Node, feature: int) -> int:
    """By the bits, which are in the processor's cache, where the feature's ranks are not."""
    at, bit = divmod(splitter.binary.number[feature], _WORD)
    return rows.partition(splitter, node, splitter.binary.words[at], 1 << bit, 1, 1 << bit)
