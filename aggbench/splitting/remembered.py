"""Keeping a dataset's splits, because importing scikit-learn takes as long as a cached run."""

import contextlib
import logging
from collections.abc import Sequence

import numpy as np

from aggbench.arrays import digest, narrow
from aggbench.cache import Cache, Damaged, library_versions
from aggbench.data.split import Split
from aggbench.splitting.coded import Coded
from aggbench.splitting.splits import Design, set_aside, splits_of

Divided = tuple[list[Split], list[Split | None]]  # the splits, and each one's validation rows


def divided(
    data: Coded, design: Design, own: Sequence[Split] | None, cache: Cache | None
) -> Divided:
    """The splits that a design gives, from the cache if they are there."""
    if own or cache is None:
        return _made(data, design, own)
    key = digest(library_versions(), design, data.y, data.groups) + ".splits"
    try:
        stored = cache.get(key)
    except Damaged as damage:
        logging.getLogger("aggbench").warning("%s", damage)
        stored = None
    if stored is None:
        splits, asides = _made(data, design, None)
        every = [split for split in (*splits, *asides) if split]
        index = np.array([(s.repeat, s.fold, len(s.train), len(s.test)) for s in every])
        rows = np.concatenate([part for split in every for part in (split.train, split.test)])
        stored = {"index": index, "rows": narrow(rows)}
        with contextlib.suppress(OSError):  # storing the pools will fail too, and say so
            cache.put(key, stored)
    index = stored["index"]
    parts = iter(np.split(stored["rows"].astype(np.intp), index[:, 2:].cumsum()))
    every = [Split(repeat, fold, next(parts), next(parts)) for repeat, fold, *_ in index.tolist()]
    if design.validation:
        return every[: len(every) // 2], list(every[len(every) // 2 :])
    return every, [None] * len(every)


def _made(data: Coded, design: Design, own: Sequence[Split] | None) -> Divided:
    splits = splits_of(data, design, own)
    return splits, [set_aside(split, number, data, design) for number, split in enumerate(splits)]
