"""The flags that are also keys of a suite file. An unset flag leaves the choice to the suite."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

Plugins = Annotated[
    list[Path] | None, Option(metavar="PATH", help="A plugin file, or a folder of them.")
]


@dataclass(frozen=True)
class VerdictFlags:
    baseline: Annotated[str | None, Option(metavar="RULE", help="The rule to beat. [majority]")] = (
        None
    )
    metric: Annotated[str | None, Option(help="The headline metric. [accuracy]")] = None
    focus: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="A rule under test. The others are then exploratory."),
    ] = None
    alpha: Annotated[float | None, Option(help="The tests' level. [0.05]")] = None
    margin: Annotated[
        float | None, Option(help="The headline metric's margin of equivalence. [0.002]")
    ] = None


@dataclass(frozen=True)
class RunFlags:
    rule: Annotated[
        list[str] | None,
        Option(
            metavar="RULE",
            help="A rule, as NAME, NAME:key=value, NAME:key=1,2,4 or all. Repeatable.",
        ),
    ] = None
    plugin: Plugins = None
    pool: Annotated[
        str | None, Option(help="The trainer, as NAME or NAME:key=value. [random-forest]")
    ] = None
    trees: Annotated[int | None, Option(help="Trees in each pool. [100]")] = None
    folds: Annotated[int | None, Option(help="Folds of cross-validation. [5]")] = None
    repeats: Annotated[int | None, Option(help="Repeats. [2; 1 with --holdout]")] = None
    holdout: Annotated[float | None, Option(help="Test on this share, in place of folds.")] = None
    stratify: Annotated[
        bool | None, Option(help="Keep the classes' shares in every split. [stratify]")
    ] = None
    validation: Annotated[
        float | None, Option(help="Set this share of the training rows aside for the rules.")
    ] = None
    ties: Annotated[
        str | None,
        Option(
            metavar="share|first", help="Share a tied row, or give it to the first class. [share]"
        ),
    ] = None
    seed: Annotated[int | None, Option(help="Seeds splits, pools and rules. [0]")] = None
    oversample: Annotated[str | None, Option(help="smote, or smote-before-split-leaks.")] = None
    pool_sizes: Annotated[
        list[str] | None,
        Option(metavar="10,25,50", help="Also score the first so many trees of each pool."),
    ] = None
    per_dataset: Annotated[
        bool | None, Option(help="A verdict for each dataset, and none for the suite.")
    ] = None
    min_rows: Annotated[int | None, Option(help="Leave out datasets with fewer rows.")] = None
    max_rows: Annotated[int | None, Option(help="Leave out datasets with more rows.")] = None
    max_features: Annotated[int | None, Option(help="Leave out wider datasets.")] = None
    max_classes: Annotated[int | None, Option(help="Leave out datasets with more classes.")] = None
    cap_rows: Annotated[int | None, Option(help="Use a sample of this many rows at most.")] = None
