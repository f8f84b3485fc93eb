"""One division of a dataset's rows."""

from dataclasses import dataclass

from aggbench.arrays import Array


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers, from 0, of the training and test rows of one fold of one repeat."""

    repeat: int
    fold: int
    train: Array
    test: Array
