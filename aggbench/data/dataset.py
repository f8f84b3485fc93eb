"""A labelled table, as a source returns it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aggbench.arrays import Array
from aggbench.data.split import Split


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels of n rows, with what is known about them.

    `X` may be given as any table or 2-D array, and `y` as any sequence. Afterwards every column
    of `X` is float64 or an unordered category with sorted levels, and `y` is an unordered category
    whose levels, all in use, are the classes in sorted order.
    """

    X: pd.DataFrame
    y: pd.Series
    name: str = ""
    credit: str = ""  # who made the data, and its licence
    groups: Array | None = None  # (n) rows of one group stay on one side of every split
    splits: Sequence[Split] | None = None  # the dataset's own, used unless the run asks for others
    posterior: Array | None = None  # (n, K) the true class probabilities, for synthetic data
    notices: tuple[str, ...] = ()  # what reading decided or left out; every run repeats them

    def __post_init__(self) -> None:
        X = pd.DataFrame(self.X).reset_index(drop=True).rename(columns=str)
        kinds = {
            name: "float64" if pd.api.types.is_numeric_dtype(column) else "category"
            for name, column in X.items()
        }
        y = pd.Series(np.asarray(self.y), name=getattr(self.y, "name", None), dtype="category")
        object.__setattr__(self, "X", X.astype(kinds))
        object.__setattr__(self, "y", y)
