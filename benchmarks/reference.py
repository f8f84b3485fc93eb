"""The reference of speed.py: scikit-learn cross-validates one forest on each stored dataset."""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

if __name__ == "__main__":
    arrays = np.load(sys.argv[1])
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    for number in range(len(arrays) // 2):
        X, y = arrays[f"X{number}"], arrays[f"y{number}"]
        cross_validate(RandomForestClassifier(100, random_state=0), X, y, cv=folds, n_jobs=2)
