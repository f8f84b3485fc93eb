"""A node's rows as entries, sorted by one feature.

An entry is one integer that holds a rank, a class and a weight, so that sorting moves one number.
Between searches a row is kept in the same form, with its own number in place of the rank.
"""

from typing import Any

import numpy as np

from .compiling import compiled, inlined
from .splitter import Array

MAX_ROWS, MAX_CLASSES, MAX_WEIGHT = 2**23 - 1, 2**16 - 1, 2**24 - 1
_RANK_AT, _CLASS_AT = 40, 24
FEW = 64  # entries that `sort_few` can take
_DIGIT = 11  # the most bits of a rank that one pass of `sort_many` takes
N_BUCKETS = 2**_DIGIT


def can_hold(n_rows: int, n_classes: int, weight: int) -> bool:
    return n_rows <= MAX_ROWS and n_classes <= MAX_CLASSES and weight <= MAX_WEIGHT


@inlined
def pack(rank: int, label: int, weight: int) -> int:
    return rank << _RANK_AT | label << _CLASS_AT | weight


@inlined
def rank_of(entry: int) -> int:
    """Shifted without a sign, so that the compiler knows that it is no negative index."""
    rank: Any = np.int64(np.uint64(entry) >> np.uint64(_RANK_AT))
    return rank


@inlined
def class_of(entry: int) -> int:
    return entry >> _CLASS_AT & MAX_CLASSES


@inlined
def weight_of(entry: int) -> int:
    return entry & MAX_WEIGHT


@inlined
def gather(rows: Array, ranks: Array, entries: Array) -> tuple[int, int]:
    """Make an entry of each row. Returns the lowest and the highest rank."""
    for i in range(len(rows)):
        rank = np.int64(ranks[rank_of(rows[i])])
        entries[i] = rank << _RANK_AT | rows[i] & (1 << _RANK_AT) - 1
    low = high = entries[0]
    for i in range(len(rows)):  # apart from the loop above, this one needs no branch
        low, high = min(low, entries[i]), max(high, entries[i])
    return rank_of(low), rank_of(high)


@compiled
def fill_histogram(
    rows: Array, ranks: Array, low: int, high: int, classes: Array, cells: Array
) -> None:
    """Add up the rows' weights in `cells`, (K, room for the ranks), which must be all zero."""
    if high - low == 1 and len(classes) == 2:
        _count_two_by_two(rows, ranks, low, classes, cells)
    else:
        for i in range(len(rows)):
            row = rows[i]
            cells[class_of(row), np.uint64(ranks[rank_of(row)] - low)] += weight_of(row)


@compiled
def empty_histogram(low: int, high: int, classes: Array, cells: Array, entries: Array) -> int:
    """Move the cells into sorted entries, one for each rank and class. Returns their number."""
    count = 0
    for step in range(high - low + 1):
        for k in classes:
            weight = cells[k, step]
            cells[k, step] = 0
            entries[np.uint64(count)] = pack(low + step, k, weight)
            count += weight > 0
    return count


@inlined
def _count_two_by_two(rows: Array, ranks: Array, low: int, classes: Array, cells: Array) -> None:
    """One-hot columns hit the same few cells again and again, which is faster in registers."""
    first = classes[0]
    both = higher = 0  # the first class in the upper half of the bits
    for i in range(len(rows)):
        row = rows[i]
        weight = weight_of(row) << 32 * (class_of(row) == first)
        both += weight
        higher += weight * (ranks[rank_of(row)] - low)
    for step, weights in enumerate((both - higher, higher)):
        cells[first, step], cells[classes[1], step] = weights >> 32, weights & MAX_WEIGHT


@compiled
def sort_few(entries: Array, count: int, keys: Array, into: Array) -> None:
    """Put each entry after as many as are lower.

    That is quadratic, but has no branch to mispredict. Loops of a fixed length have none at their
    end either, so the keys are padded to one of four lengths.
    """
    for i in range(FEW):
        keys[i] = 2**31 - 1
    for i in range(count):
        keys[i] = rank_of(entries[i]) * FEW + i
    if count <= 8:
        _place(entries, count, keys, 8, into)
    elif count <= 16:
        _place(entries, count, keys, 16, into)
    elif count <= 32:
        _place(entries, count, keys, 32, into)
    else:
        _place(entries, count, keys, FEW, into)


@inlined
def _place(entries: Array, count: int, keys: Array, length: int, into: Array) -> None:
    for i in range(count):
        key, lower = keys[i], np.int32(0)
        for j in range(length):
            lower = np.int32(lower + (keys[j] < key))
        into[np.uint32(lower)] = entries[i]


@compiled
def sort_many(
    entries: Array, count: int, low: int, high: int, buckets: Array, spare: Array
) -> bool:
    """A radix sort, with at most four buckets for an entry. True if it ends in `spare`."""
    n_bits = widest = 6
    while (high - low) >> n_bits:
        n_bits += 1
    while widest < _DIGIT and 2 * count >> widest:
        widest += 1
    n_passes = (n_bits + widest - 1) // widest
    width = (n_bits + n_passes - 1) // n_passes
    mask, base = (1 << width) - 1, pack(low, 0, 0)
    for digit_index in range(n_passes):
        shift = _RANK_AT + digit_index * width
        for digit in range(mask + 1):
            buckets[digit] = 0
        for i in range(count):
            buckets[np.uint64(entries[i] - base >> shift & mask)] += 1
        place = 0
        for digit in range(mask + 1):
            buckets[digit], place = place, place + buckets[digit]
        for i in range(count):
            entry = entries[i]
            bucket = np.uint64(entry - base >> shift & mask)
            at = buckets[bucket]
            buckets[bucket] = at + 1
            spare[at] = entry
        entries, spare = spare, entries
    return n_passes % 2 == 1
