"""Ruling out most of a large node's cuts by the Gini index, before its rows are sorted.

Let a cut have the weight w of W on its left, and let a class's excess be its weight there less its
share of w. The cut's gain, the fall in the Gini index, is Σ excess² / (w (W − w)). The ranks are
put into bins, whose weights by class give the gain at each edge and a bound on it in between. Only
a bin whose bound reaches the best gain can hold the best cut, so the tree is the same.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .compiling import inlined
from .entries import class_of, pack, rank_of, weight_of
from .ranks import Column, can_split
from .splitter import Array, Node, whole_lanes

_MIN_ROWS, _MAX_BINS, _MAX_CLASSES = 128, 256, 1024
_MARGIN = 1e-9  # far more than the rounding error of a gain


class Bins(NamedTuple):
    left: Array  # (K, bins + 1) each class's weight before a bin
    weight: Array  # all weight before it
    gain: Array  # of the cut before it
    bound: Array  # on the gain of a cut in it or at its edges
    is_open: Array  # whether it may hold the best cut

    @classmethod
    def of(cls, n_classes: int) -> Self:
        left = np.zeros((n_classes if n_classes <= _MAX_CLASSES else 0, _MAX_BINS + 1), np.int32)
        weight, (gain, bound) = np.zeros(_MAX_BINS + 1, np.int32), np.zeros((2, _MAX_BINS))
        return cls(left, weight, gain, bound, np.zeros(_MAX_BINS, np.uint8))


@inlined
def would_pay(bins: Bins, node: Node) -> bool:
    """A bin forgets how many rows it stands for, which min_samples_leaf needs."""
    count = node.end - node.start
    is_large = count > max(_MIN_ROWS, len(node.classes) ** 2)
    return is_large and node.min_leaf == 1 and len(bins.left) > 0


@inlined
def thin_out(
    splitter: Any, node: Node, column: Column, low: int, high: int, best: float
) -> tuple[int, float]:
    """Merge those of the entries in `spare` between which the best cut cannot lie.

    Returns their new number, and a score to beat: `best`, or one that some cut among them beats.
    """
    bins, entries, shift = splitter.bins, splitter.spare[: node.end - node.start], 0
    most = min(int(3 * math.sqrt(len(entries))), _MAX_BINS)
    while (high - low) >> shift >= most:
        shift += 1
    n_bins = ((high - low) >> shift) + 1
    _fill(bins, node, entries, low, shift, whole_lanes(n_bins))
    uncut = _bound_gains(bins, node, splitter.total, whole_lanes(n_bins))

    bar, n_open = (best - uncut) / node.weight, 0
    for b in range(whole_lanes(n_bins)):
        n_open += bins.bound[b] >= bar - _MARGIN
    if n_open == 0:
        return 0, best
    top, edge = bar, 0
    for b in range(1, n_bins):
        edge = b if bins.gain[b] > top else edge
        top = max(top, bins.gain[b])
    if edge and can_split(column, low + (edge << shift) - 1, low + (edge << shift)):
        bar, best = top, max(best, uncut + (top - _MARGIN) * node.weight)
    for b in range(whole_lanes(n_bins)):
        bins.is_open[b] = bins.bound[b] >= bar - 2 * _MARGIN
    return _merge_closed(bins, node, splitter.spare, low, shift, n_bins), best


@inlined
def _fill(bins: Bins, node: Node, entries: Array, low: int, shift: int, n_bins: int) -> None:
    left, weight = bins.left, bins.weight
    for b in range(n_bins):
        weight[b + 1] = 0
    for k in node.classes:
        for b in range(n_bins):
            left[k, b + 1] = 0
    for i in range(len(entries)):
        entry = entries[i]
        left[class_of(entry), np.uint64((rank_of(entry) - low >> shift) + 1)] += weight_of(entry)
    for k in node.classes:
        own, running = left[k], 0
        for b in range(n_bins):
            own[b + 1] = running = running + own[b + 1]
            weight[b + 1] += running


@inlined
def _bound_gains(bins: Bins, node: Node, total: Array, n_bins: int) -> float:
    """Fill `gain` and `bound`. Returns the score of a cut that gains nothing."""
    weight, gain, bound, whole = bins.weight, bins.gain, bins.bound, node.weight
    for b in range(n_bins):
        gain[b] = bound[b] = 0
    uncut = -whole
    for k in node.classes:
        left, share = bins.left[k], total[k] / whole
        uncut += share * total[k]
        for b in range(n_bins):
            # The excess is highest if the class comes first in the bin, and lowest if last.
            excess, own = left[b] - share * weight[b], float(left[b + 1]) - left[b]
            others = float(weight[b + 1]) - weight[b] - own
            furthest = max(excess + (1 - share) * own, share * others - excess)
            gain[b] += excess * excess
            bound[b] += furthest * furthest
    for b in range(n_bins):
        gain[b] /= max(weight[b] * (whole - weight[b]), 1.0)
        # A cut's lighter side weighs w, and Σ excess² ≤ 2 w², so a small w cannot reach the bound.
        lighter = max(min(float(weight[b]), whole - weight[b + 1]), math.sqrt(bound[b] / 2), 1.0)
        lighter = min(lighter, whole / 2)
        bound[b] /= lighter * (whole - lighter)
    return uncut


@inlined
def _merge_closed(bins: Bins, node: Node, entries: Array, low: int, shift: int, n_bins: int) -> int:
    """Keep the open bins' entries, and one for each class in the closed bins before each."""
    count = 0
    for i in range(node.end - node.start):
        entry = entries[np.uint64(count)] = entries[i]
        count += bins.is_open[np.uint64(rank_of(entry) - low >> shift)]
    first = 0
    for b in range(n_bins):
        if bins.is_open[b]:
            if first < b:
                for k in node.classes:
                    weight = int(bins.left[k, b] - bins.left[k, first])
                    entries[np.uint64(count)] = pack(low + (first << shift), k, weight)
                    count += weight > 0
            first = b + 1
    return count
