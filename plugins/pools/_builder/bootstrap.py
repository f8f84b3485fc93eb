"""A tree's bootstrap sample, as NumPy's `RandomState` draws it, in a fraction of its time.

The generator is Matsumoto and Nishimura's Mersenne Twister, whose stream NumPy promises to keep.
"""

import numpy as np

from .compiling import Kernel, compiled, inlined
from .splitter import MAX_DRAW, Array

_N, _M = 624, 397


def bootstrap(seeds: Array, n: int, size: int) -> tuple[Array, Array]:
    """Return the counts of `randint(0, n, size)`, and `randint(MAX_DRAW)`, for each seed afresh."""
    counts, draws = np.zeros((len(seeds), n), np.int64), np.array(seeds, np.int64)
    mask = (1 << (n - 1).bit_length()) - 1
    _count_each(counts, draws, size, mask, np.empty(3 * _N, np.uint32))
    return counts, draws


@Kernel
def _count_each(counts: Array, seeds: Array, size: int, mask: int, buffer: Array) -> None:
    """Each seed is replaced by its first draw."""
    for tree in range(len(seeds)):
        seeds[tree] = _count(counts[tree], seeds[tree], size, mask, buffer)


@compiled
def _count(counts: Array, seed: int, size: int, mask: int, buffer: Array) -> int:
    """A draw is the low bits of an output, and is dropped if it is out of range."""
    for i in range(_N):
        buffer[i] = seed
        seed = (1812433253 * (seed ^ seed >> 30) + i + 1) & 0xFFFFFFFF
    drawn, kept = buffer[_N : 2 * _N], buffer[2 * _N :]
    _advance(buffer)
    at = 0
    while _tempered(buffer[at]) & MAX_DRAW == MAX_DRAW:
        at += 1
    first_draw = _tempered(buffer[at]) & MAX_DRAW
    while True:
        for i in range(_N):
            drawn[i] = _tempered(buffer[i]) & mask
        n_kept = 0
        for i in range(_N):
            row = kept[np.uint64(n_kept)] = drawn[i]
            n_kept += row < len(counts)
        for i in range(min(n_kept, size)):
            counts[kept[i]] += 1
        size -= min(n_kept, size)
        if size == 0:
            return first_draw
        _advance(buffer)


@compiled
def _advance(words: Array) -> None:
    """Replace the state, the first _N words, with the next one, built in the words after it."""
    for i in range(_N):
        joined = words[i] & 0x80000000 | words[i + 1] & 0x7FFFFFFF
        words[i + _N] = words[i + _M] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
    for i in range(_N):
        words[i] = words[i + _N]


@inlined
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18
