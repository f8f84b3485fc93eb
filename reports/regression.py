"""Make reports/regression: every rule for numbers, and the two papers' comparisons."""

import pandas as pd
from _publish import ROOT
from _runs import (  # fmt: skip
    KEY,
    TABLES_ONLY,
    Runs,
    against,
    each,
    interval,
    marked,
    means,
    record,
    shown,
    signed,
    table,
    verdicts,
    write,
)

from aggbench import Run

# Fixed before `tuned` was designed: alternate names, with related tables on one side.
HELD_OUT = [
    "auto-mpg", "ccpp", "concrete", "forest-fires", "medical-cost", "qsar-aquatic", "qsar-fish",
    "residential-building", "treasury", "wine-red", "wine-white",
]  # fmt: skip
TREES_ALONE, BOOSTING = "tuned:views=trees", "reference(boosting)"
WEIGHTINGS = ("mallows", "hedged", "winham", "cesaro")
COMMON = ["regression", *TABLES_ONLY]
COMMANDS = {
    "default": [
        *(*COMMON, *each("--rule", ["all", TREES_ALONE])),
        *each("--reference", ["boosting", "ridge"]),
    ],
    "chen": [
        *(*COMMON, *each("--rule", WEIGHTINGS), "--plugin", "reports/regression/root_n.py"),
        *("--pool", "root-n-forest", "--holdout", "0.3", "--repeats", "10"),
    ],
    "beck": [
        *(*COMMON, "--rule", "hedged", "--trees", "500", "--repeats", "1"),
        *("--pool", "random-forest:max_features=0.334:min_samples_split=6"),
    ],
}
SHARED = {
    "chen": ["airfoil", "ccpp", "concrete", "qsar-aquatic", "servo", "yacht"],
    "beck": ["compactiv", "concrete"],
}


def tests(scores: pd.DataFrame, rules: list[str], metric: str = "r2") -> pd.DataFrame:
    return verdicts(against(scores.loc[metric], dict.fromkeys(rules, "mean")), metric)


def board(scores: pd.DataFrame) -> str:
    rules = list(scores.columns.drop("mean"))
    r2, nmae = tests(scores, rules), tests(scores, rules, "nmae")
    middle = 100 * scores.loc["r2"].sub(scores.loc["r2"]["mean"], axis=0).median()
    rows = [
        [f"`{r}`", marked(own), interval(own), signed(middle[r]), record(own), marked(nmae.loc[r])]
        for r, own in r2.sort_values("gain", ascending=False).iterrows()
    ]
    return table(rows, ["rule", "R²", "95% interval", "median", "W/T/L", "nMAE"])


def contests(r2: pd.DataFrame) -> str:
    pairs = [("tuned", other) for other in ("mean", "hedged", "mallows", BOOSTING)]
    rows = []
    for rule, other in [*pairs, (TREES_ALONE, "mean")]:
        gains = against(r2, {rule: other})
        own, middle = verdicts(gains, "r2").iloc[0], signed(100 * gains[rule].median())
        cells = marked(own), interval(own), middle, record(own), f"{own.p:.1g}"
        rows.append([f"`{rule}`", f"`{other}`", *cells])
    return table(rows, ["rule", "against", "R²", "95% interval", "median", "W/T/L", "p"])


def by_dataset(r2: pd.DataFrame) -> str:
    rules = ["tuned", TREES_ALONE, "hedged", "mallows", "shrinkage", BOOSTING]
    rows = [
        [name, "held out" if name in HELD_OUT else "development", f"{own['mean']:.1f}"]
        + [signed(own[rule] - own["mean"]) for rule in rules]
        for name, own in (100 * r2).iterrows()
    ]
    rows.sort(key=lambda row: row[1], reverse=True)
    return table(rows, ["dataset", "half", "`mean` (%)", *(f"`{rule}`" for rule in rules)])


def squared_errors(run: Run, dataset: str) -> pd.Series:
    rows = run.predictions(dataset)
    return ((rows.prediction - rows.y) ** 2).groupby(rows.rule).mean()


def replication(paper: str, rules: list[str], done: dict[str, Run]) -> str:
    rows = []
    for forest, run in (("theirs", done[paper]), ("scikit-learn's", done["default"])):
        for name in SHARED[paper]:
            errors = squared_errors(run, name)
            ratios = (f"{errors[rule] / errors['mean']:.3f}" for rule in rules)
            rows.append([forest, name, f"{errors['mean']:.4g}", *ratios])
        found = (own for _, own in tests(means(run), rules).iterrows())
        rows.append([forest, "all 22, in R²", "", *(f"{marked(o)} ({record(o)})" for o in found)])
    return table(rows, ["forest", "dataset", "`mean`", *(f"`{rule}`" for rule in rules)])


def main() -> None:
    runs = Runs("regression", __doc__)
    done = {name: runs(name, words) for name, words in COMMANDS.items()}
    scores = means(done["default"])
    is_held = scores.index.get_level_values("dataset").isin(HELD_OUT)
    write(
        ROOT / "reports" / "regression",
        f"""\
# Regression

The suite `regression` was cut in halves. `tuned` was designed on one, and on seven tables outside
the suite. It was then fixed, and run once on the other. The pool is scikit-learn's default forest.

Gains are in points. {KEY}

## `tuned` on the 11 held-out datasets

Each verdict is from the signed-rank test of that one pair, with no correction. The two wines and
the two QSAR tables resemble each other, so the p-values are somewhat too small.

{contests(scores[is_held].loc["r2"])}

**One table makes those means.** A few huge fires leave the forest's R² on `forest-fires` far
below 0, so a rule that stays near a constant gains about 100 points there. Without that table,
which is a choice made after seeing the results:

{contests(scores[is_held].loc["r2"].drop("forest-fires"))}

On the 11 of development, which flatter it:

{contests(scores[~is_held].loc["r2"])}

## Every rule against `mean`, on all 22

Each metric is one Holm family. Half of these datasets flatter `tuned`, and `forest-fires` sways
every mean, so read the median.

{board(scores)}

## The two papers

These are the datasets that the suite shares with each paper. The column `mean` has the mean squared
error in the target's units, and the others have a rule's over it, so that below 1 is better.
[docs/regression.md](../../docs/regression.md#what-it-has-found) says what holds.

Chen, Yu and Zhang grow 100 trees with a third of the features per split, stop at nodes of √n rows,
and test on 30% of the rows. Here that is repeated 10 times.

{replication("chen", list(WEIGHTINGS), done)}

Beck, Kozbur and Wolf grow 500 trees with a third of the features, and stop at nodes of 5 rows. They
train on samples of several sizes; here it is four fifths of each table.

{replication("beck", ["hedged"], done)}

## Dataset by dataset

{by_dataset(scores.loc["r2"])}

## Method

`python reports/regression.py` makes this page from these runs.
[The suite](../../suites/regression.toml) credits each dataset.

{shown(*COMMANDS.values())}
""",
    )


if __name__ == "__main__":
    main()
