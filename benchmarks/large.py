"""One split of a large dataset, for speed.py to watch: large.py scikit-learn | aggbench DIR

ROWS in the environment sets its size.
"""

import os
import sys
from pathlib import Path

from sklearn.datasets import make_classification

if __name__ == "__main__":
    X, y = make_classification(
        int(os.environ.get("ROWS", "200000")),
        20,
        n_informative=15,
        n_classes=26,
        n_clusters_per_class=1,
        random_state=0,
    )
    if sys.argv[1] == "aggbench":
        import aggbench

        folder = Path(sys.argv[2])
        run = aggbench.run((X, y), holdout=0.2, out=folder / "run", cache=folder / "cache")
        sys.exit(len(run.manifest["failures"]))

    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import train_test_split

    X_train, X_test, y_train, _ = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    RandomForestClassifier(100, random_state=0, n_jobs=2).fit(X_train, y_train).predict(X_test)
