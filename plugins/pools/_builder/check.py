"""Checking that the tree builder's trees are those of the scikit-learn that is installed.

A release of scikit-learn may break ties or draw rows in a new way, and a compiler may round
differently. The result is stored beside the compiled code, so later runs need not import
scikit-learn.
"""

import functools
import hashlib
import platform
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

import filelock
import numpy as np

import aggbench

from .._ensemble import Ensemble
from .compiling import SOURCE
from .forest import grow_pool
from .splitter import Array
from .tree import grow_trees

_NODE_ARRAYS = ("root", "left", "right", "feature", "threshold", "missing_left", "class_counts")


def difference(ensemble: Ensemble) -> str | None:
    """A message if the two engines disagree on small ensembles with these settings, else None.

    Settings are checked on first use, since checking all of them would compile every variant.
    """
    if ensemble.is_regression:  # regression trees break ties differently on purpose
        return None
    names = ("criterion", "bootstrap", "bootstrap_features", "class_weight")
    settings = {name: getattr(ensemble, name) for name in names}
    return _difference(Ensemble(ensemble.kind, 4, 0, max_features=0.5, **settings))


def _same(ours: aggbench.Pool, theirs: aggbench.Pool) -> bool:
    pairs = [(getattr(ours.nodes, name), getattr(theirs.nodes, name)) for name in _NODE_ARRAYS]
    pairs += [
        (getattr(ours, name), getattr(theirs, name)) for name in ("counts", "leaves", "proba")
    ]
    return all(np.array_equal(*pair) for pair in pairs)


@functools.cache
def _difference(small: Ensemble) -> str | None:
    versions = {name: version(name) for name in ("scikit-learn", "numpy", "numba")}
    # Earlier versions differ, some so rarely that small trials miss it.
    if tuple(map(int, re.findall(r"\d+", versions["scikit-learn"])[:2])) < (1, 9):
        return "aggbench's tree builder needs scikit-learn 1.9 or later"
    key = hashlib.sha256(repr((SOURCE, versions, platform.machine(), small)).encode()).hexdigest()
    file = grow_trees.folder / f"verdict-{key[:16]}"
    with filelock.FileLock(grow_trees.folder / "verdict.lock"):
        verdict = file.read_bytes() if file.exists() else b""
        if verdict not in (b"same", b"different"):
            verdict = b"same" if all(_trials(small)) else b"different"
            file.write_bytes(verdict)
    if verdict == b"same":
        return None
    return f"aggbench's tree builder disagrees with scikit-learn {versions['scikit-learn']}"


def _trials(small: Ensemble) -> Iterator[bool]:
    limited = replace(small, max_depth=5, min_samples_leaf=0.02, min_samples_split=9)
    if small.bootstrap or small.kind == "bagging":
        limited = replace(limited, max_samples=0.777)
    for missing in (0.0, 0.3):
        X, y = _awkward_data(missing)
        for ensemble in (small, limited, replace(small, max_features=1.0)):
            yield _same(grow_pool(ensemble, X, y), ensemble.fit_with_sklearn(X, y))


def _awkward_data(missing: float) -> tuple[Array, Array]:
    """Uneven classes, and columns that are continuous, tied, nearly tied, binary and constant."""
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 8))
    X[:, 2:4] = X[:, 2:4].round()
    X[:, 4] *= 1e-6
    X[:, 5:7] = X[:, 5:7] > 0.5
    X[:, 7] = 1
    X[random.random(X.shape) < missing] = np.nan
    return X, random.choice(3, len(X), p=[0.6, 0.3, 0.1])
