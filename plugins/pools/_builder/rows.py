"""The rows of each node and their weight by class, for the splitters that work on ranks.

Such a splitter has `rows`, as `entries` packs them, and `tallies`: a waiting node's weight in each
of its classes, as entries from twice the node's start, and then 0.
"""

from typing import Any

import numpy as np

from .compiling import inlined
from .entries import class_of, pack, rank_of, weight_of
from .splitter import LEFT, Array, Node, Split


@inlined
def take(splitter: Any, weights: Array) -> int:
    """Fill `rows` and the root's tally. Returns the number of rows."""
    count = 0
    for row in range(len(weights)):
        splitter.rows[count] = pack(row, splitter.y[row], int(weights[row]))
        count += weights[row] > 0
    total, at = splitter.total, 0
    _add_up(splitter.rows[:count], total)
    for k in range(len(total)):
        at, total[k] = _note(splitter.tallies, at, k, total[k]), 0
    splitter.tallies[at] = 0
    return count


def read_tally(splitter: Any, start: int, end: int) -> float:
    weight = 0
    for entry in splitter.tallies[2 * start : 2 * end]:
        if entry == 0:
            break
        splitter.total[class_of(entry)] = weight_of(entry)
        weight += weight_of(entry)
    return float(weight)


def mark(splitter: Any, node: Node, leaf: int, leaves: Array) -> None:
    for row in splitter.rows[node.start : node.end]:
        leaves[rank_of(row)] = leaf


@inlined
def partition_by_rank(splitter: Any, node: Node, split: Split) -> int:
    ranks, top = splitter.table.ranks[split.feature], splitter.table.top[split.feature]
    return partition(splitter, node, ranks, -1, split.cut + 1, top - (split.missing == LEFT))


@inlined
def partition(splitter: Any, node: Node, keys: Array, mask: int, low: int, high: int) -> int:
    """Move the rows whose masked key is from `low` to `high` to the right. Returns their start.

    Both sides keep their order. Each row is written to both and kept on one, since a branch would
    be mispredicted.
    """
    rows, spare, n_right = splitter.rows, splitter.spare, 0
    for i in range(node.start, node.end):
        row = rows[np.uint64(i)]
        rows[np.uint64(i - n_right)] = spare[np.uint64(n_right)] = row
        n_right += int(np.uint64((keys[rank_of(row)] & mask) - low) < np.uint64(high + 1 - low))
    middle = node.end - n_right
    for i in range(n_right):
        rows[np.uint64(middle + i)] = spare[i]
    return middle


@inlined
def smaller_child(splitter: Any, node: Node, middle: int) -> tuple[Array, bool]:
    """Its rows, and whether it is the right one. The other's sums follow by subtraction."""
    is_right = node.end - middle < middle - node.start
    start, end = (middle, node.end) if is_right else (node.start, middle)
    return splitter.rows[start:end], is_right


@inlined
def tally_children(splitter: Any, node: Node, middle: int) -> float:
    """Fill `left`, and note both children's tallies. Returns the left child's weight."""
    left, tallies = splitter.left, splitter.tallies
    for k in node.classes:
        left[k] = 0
    rows, by_right = smaller_child(splitter, node, middle)
    is_pair = len(node.classes) == 2
    weight = _add_up_two(rows, node.classes, left) if is_pair else _add_up(rows, left)
    left_at, right_at = 2 * node.start, 2 * middle
    for k in node.classes:
        left[k] = splitter.total[k] - left[k] if by_right else left[k]
        left_at = _note(tallies, left_at, k, left[k])
        right_at = _note(tallies, right_at, k, splitter.total[k] - left[k])
    tallies[left_at] = tallies[right_at] = 0
    return node.weight - weight if by_right else weight


@inlined
def _note(tallies: Array, at: int, k: int, weight: int) -> int:
    """Write a class's weight. Returns the next place, which is the same if the weight is 0."""
    tallies[np.uint64(at)] = pack(0, k, weight)
    return at + (weight > 0)


@inlined
def _add_up(rows: Array, by_class: Array) -> float:
    weight = 0
    for i in range(len(rows)):
        row = rows[i]
        by_class[class_of(row)] += weight_of(row)
        weight += weight_of(row)
    return float(weight)


@inlined
def _add_up_two(rows: Array, classes: Array, by_class: Array) -> float:
    """Most nodes have two classes, whose sums are faster in registers."""
    weight = first = 0
    for i in range(len(rows)):
        weight += weight_of(rows[i])
        first += weight_of(rows[i]) * (class_of(rows[i]) == classes[0])
    by_class[classes[0]], by_class[classes[1]] = first, weight - first
    return float(weight)
