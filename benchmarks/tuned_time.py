"""The time of `tuned` as a share of its pool's training time, on large, wide and easy data.

    OMP_NUM_THREADS=1 python benchmarks/tuned_time.py

Training is scikit-learn's fit of 100 trees on four fifths of the rows. The rule's time is its own
fit, and its scores for the other fifth. Both are processor time, and the ratio is the median of
three. Memory is the most that the rule allocates at once.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import aggbench


def clusters(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    return make_classification(
        rows, columns, n_informative=15, n_classes=classes, n_clusters_per_class=1, random_state=0
    )


def categories(rows: int, columns: int) -> tuple[Any, Any]:
    """A class that three splits settle, so that the trees cost next to nothing."""
    codes = np.random.default_rng(0).integers(3, size=(rows, columns))
    y = (codes[:, 0] == 0) | ((codes[:, 1] == 1) & (codes[:, 2] < 2))
    return np.eye(3)[codes].reshape(rows, -1), y


def words(rows: int, columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    return rng.random((rows, columns)) < 0.01 + 0.3 * np.outer(y, np.arange(columns) < 40), y


CASES: dict[str, Callable[[], tuple[Any, Any]]] = {
    "25,000 × 20, 26 classes": partial(clusters, 25_000, 20, 26),
    "1,600 × 64, 100 classes": partial(clusters, 1_600, 64, 100),
    "2,500 × 2,000": partial(clusters, 2_500, 2_000, 2),
    "100 × 10,000": partial(clusters, 100, 10_000, 2),
    "1,600 × 500, sparse": partial(words, 1_600, 500),
    "13,000 × 21, three splits": partial(categories, 13_000, 7),
}


def measure(X: Any, y: Any) -> tuple[float, float, float]:
    """Seconds of training, the rule's time over that, and its megabytes."""
    n, rule = len(y) * 4 // 5, aggbench.get_rule("tuned")
    trainings, ratios = [], []
    for _ in range(3):
        started = time.process_time()
        forest = RandomForestClassifier(random_state=0).fit(X[:n], y[:n])
        trainings.append(time.process_time() - started)
        pool = aggbench.Pool.from_sklearn(forest, X[:n], y[:n])
        query = pool.query(X[n:])
        started = time.process_time()
        rule(pool)(query)
        ratios.append((time.process_time() - started) / trainings[-1])
    pool = aggbench.Pool.from_sklearn(forest, X[:n], y[:n])
    tracemalloc.start()
    rule(pool)(query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float(np.median(trainings)), float(np.median(ratios)), peak / 1e6


if __name__ == "__main__":
    print("| rows × columns | training (s) | ratio | memory (MB) |\n|---|--:|--:|--:|")
    for name, make in CASES.items():
        seconds, ratio, megabytes = measure(*make())
        print(f"| {name} | {seconds:.2f} | {ratio:.2f} | {megabytes:.0f} |", flush=True)
