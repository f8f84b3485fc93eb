"""Growing trees: scikit-learn's node order, feature sampling and stopping rules."""

from typing import Any, NamedTuple

import numpy as np

from .compiling import Kernel, by_type, inlined
from .criteria import ENTROPY, impurities
from .sampling import Samples
from .splitter import (
    LEFT,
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

_EPSILON = float(np.finfo(np.float64).eps)
_STACK_ENTRY = np.dtype(
    [(name, np.int64) for name in ("start", "end", "depth", "parent", "n_constant")]
    + [("impurity", np.float64)]
)


class Limits(NamedTuple):
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int


class Scratch(NamedTuple):
    """What a thread needs while it grows a tree."""

    stack: Array  # a stack of the nodes that are still to be visited
    features: Array  # one order that lasts the whole tree, with the constant ones in front
    constant: Array  # the constant features, in the order in which ancestors found them
    classes: Array
    random: Array  # (1) the generator's state

    @classmethod
    def of(cls, n_rows: int, n_features: int, n_classes: int) -> "Scratch":
        return cls(
            stack=np.empty(n_rows + 1, _STACK_ENTRY),
            features=np.empty(n_features, np.int64),
            constant=np.empty(n_features, np.int64),
            classes=np.empty(n_classes, np.uint32),
            random=np.empty(1, np.int64),
        )


class TreeArrays(NamedTuple):
    """Nodes in the order of their visit, so that a left child follows its parent."""

    right_step: Array  # from a node to its right child; 0 at a leaf
    feature: Array
    threshold: Array
    missing_left: Array
    weight: Array
    cell_node: Array  # a leaf has a cell for each class in it, or one for its mean
    cell_class: Array
    cell_weight: Array

    @classmethod
    def allocate(cls, n_rows: int) -> "TreeArrays":
        """For trees with this many rows between them, each of which may get its own leaf."""
        return cls(
            right_step=np.empty(2 * n_rows, np.uint32),
            feature=np.empty(2 * n_rows, np.uint32),
            threshold=np.empty(2 * n_rows),
            missing_left=np.empty(2 * n_rows, bool),
            weight=np.empty(2 * n_rows),
            cell_node=np.empty(n_rows, np.int64),
            cell_class=np.empty(n_rows, np.uint32),
            cell_weight=np.empty(n_rows),
        )

    def trimmed(self, n_nodes: int, n_cells: int) -> "TreeArrays":
        """Views of the part that is in use."""
        nodes = [array[:n_nodes] for array in self[:-3]]
        return TreeArrays(*nodes, *(array[:n_cells] for array in self[-3:]))


@Kernel
def grow_trees(
    splitter: Any,
    samples: Samples,
    criteria: Array,
    limits: Limits,
    scratch: Scratch,
    arrays: TreeArrays,
    ends: Array,
    leaves: Array,
) -> None:
    """Add B trees, depth first. `ends` counts the nodes and cells so far, and after each tree.

    Each row that a tree drew gets its leaf in `leaves`, (B, n), as a number within the tree.
    """
    stack, total = scratch.stack, splitter.total
    for tree in range(len(criteria)):
        for j in range(len(scratch.features)):
            scratch.features[j] = samples.features[tree, j]
        scratch.random[0], criterion = samples.seeds[tree], criteria[tree]
        at, n_cells = ends[tree, 0], ends[tree, 1]
        root, root_weight, n_stacked = at, 0.0, 1
        _push(stack[0], 0, take_rows(splitter, samples.weights[tree]), 0, root, 0, 0.0)
        while n_stacked:
            n_stacked -= 1
            entry = stack[n_stacked]
            start, end, depth, impurity = entry.start, entry.end, entry.depth, entry.impurity
            # A right child comes after the left one, so its step overwrites the left one's.
            arrays.right_step[entry.parent] = at - entry.parent
            weight = tally(splitter, start, end)
            classes = scratch.classes[: _list_classes(total, scratch.classes)]
            node = Node(start, end, weight, classes, criterion, limits.min_leaf, n_stacked)
            if at == root:
                root_weight, impurity = weight, impurities(node, total, total, weight)[0]

            is_leaf = depth >= limits.max_depth or end - start < limits.min_split
            is_leaf = is_leaf or is_pure(splitter, node, impurity)
            if not is_leaf:
                split, known, last = _best_split(splitter, node, entry.n_constant, limits, scratch)
                is_leaf = split.score == -np.inf
            if not is_leaf:
                middle, left_weight = divide(splitter, node, split, last)
                left_impurity, right_impurity = impurities(node, total, splitter.left, left_weight)
                gain = impurity - (weight - left_weight) / weight * right_impurity
                gain -= left_weight / weight * left_impurity
                # No split raises the impurity, but rounding can make it seem to.
                is_leaf = criterion <= ENTROPY and weight / root_weight * gain + _EPSILON < 0
            if is_leaf:
                n_cells = _write_leaf(arrays, at, n_cells, node, splitter)
                mark_rows(splitter, node, at - root, leaves[tree])
            else:
                _write_split(arrays, at, split, middle - start > end - middle)
                _push(stack[n_stacked], middle, end, depth + 1, at, known, right_impurity)
                _push(stack[n_stacked + 1], start, middle, depth + 1, at, known, left_impurity)
                n_stacked += 2
            for k in node.classes:
                total[k] = 0
            at += 1
        ends[tree + 1, 0], ends[tree + 1, 1] = at, n_cells


@by_type
def is_pure(splitter: Any, node: Node, impurity: float) -> bool:
    """With fractional weights, rounding makes scikit-learn split some nodes of one class."""
    return impurity <= _EPSILON if node.criterion <= ENTROPY else len(node.classes) == 1


@by_type
def cell_of(splitter: Any, k: int) -> Any:
    """What a leaf keeps for a class that it has."""
    return splitter.total[k]


@inlined
def _best_split(
    splitter: Any, node: Node, n_known: int, limits: Limits, scratch: Scratch
) -> tuple[Split, int, int]:
    """The best split, the number of features now known as constant, and the last one searched.

    Features are drawn without replacement. One that an ancestor found constant needs no search,
    but counts as drawn. Drawing goes on past `max_features` until one feature varies.
    """
    features, constant = scratch.features, scratch.constant
    best = Split(-np.inf, 0, 0.0, UNSEEN, 0)
    n_skipped = n_found = n_varying = feature = 0
    while n_known + n_found + n_varying < len(features) and (
        n_varying == 0 or n_skipped + n_found + n_varying < limits.max_features
    ):
        n_undrawn = len(features) - n_skipped - n_found - n_varying
        at: Any = n_skipped + np.int64(np.uint64(draw(scratch.random)) % np.uint64(n_undrawn))
        if at < n_known:
            to = n_skipped
            n_skipped += 1
        else:
            at += n_found
            feature = features[at]
            varies, best = search(splitter, node, feature, best, scratch.random)
            to = len(features) - 1 - n_varying if varies else n_known + n_found
            n_varying += varies
            n_found += not varies
        features[at], features[to] = features[to], features[at]
    for at in range(n_known):
        features[at] = constant[at]
    for at in range(n_known, n_known + n_found):
        constant[at] = features[at]
    return best, n_known + n_found, feature


@inlined
def _list_classes(total: Array, classes: Array) -> int:
    """Deep nodes have few of the classes, and no later step need look at the others."""
    count = 0
    for k in range(len(total)):
        classes[count] = k
        count += total[k] > 0
    return count


@inlined
def _push(
    entry: Any, start: int, end: int, depth: int, parent: int, n_constant: int, impurity: float
) -> None:
    entry.start, entry.end, entry.depth = start, end, depth
    entry.parent, entry.n_constant, entry.impurity = parent, n_constant, impurity


@inlined
def _write_split(arrays: TreeArrays, at: int, split: Split, left_is_larger: bool) -> None:
    arrays.feature[at], arrays.threshold[at] = split.feature, split.threshold
    arrays.weight[at] = 0
    arrays.missing_left[at] = left_is_larger if split.missing == UNSEEN else split.missing == LEFT


@inlined
def _write_leaf(arrays: TreeArrays, at: int, n_cells: int, node: Node, splitter: Any) -> int:
    arrays.right_step[at] = arrays.feature[at] = arrays.threshold[at] = arrays.missing_left[at] = 0
    arrays.weight[at] = node.weight
    for k in node.classes:
        arrays.cell_node[n_cells], arrays.cell_class[n_cells] = at, k
        arrays.cell_weight[n_cells] = cell_of(splitter, k)
        n_cells += 1
    return n_cells
