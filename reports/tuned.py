"""Make reports/tuned: aggbench's own rules beside their rivals."""

import pandas as pd
from _publish import ROOT
from _runs import (
    KEY,
    against,
    interval,
    marked,
    record,
    signed,
    table,
    verdicts,
    write,
)

from aggbench.comparison.stored_scores import read_scores

OURS = ("tuned", "refit")
RIVALS = ("oob-blend", "shrinkage", "temperature")
REFERENCES = [f"reference({name})" for name in ("logistic", "svm", "boosting", "tuned-forest")]
METRICS = ("accuracy", "auc", "brier")
SUITES = {"rdata": "held out", "uci": "on which both were designed"}

OPENING = f"""\
# `tuned` and `refit`

Made by `python reports/tuned.py`, from the [stored scores](../../docs/standing.md).
[docs/tuned.md](../../docs/tuned.md) has the methods. Both rules were fixed before `rdata` was put together,
and were not changed afterwards. They were designed on `uci`, which flatters them there.

Gains are in points. {KEY}
Each verdict is of that one pair over the datasets, with no correction for the others.
"""  # noqa: E501


def pairs_table(scores: pd.DataFrame, pairs: list[tuple[str, str]]) -> str:
    rows = []
    for rule, other in pairs:
        accuracy, *others = (
            verdicts(against(scores.loc[metric], {rule: other}), metric).iloc[0]
            for metric in METRICS
        )
        cells = [marked(accuracy), interval(accuracy), record(accuracy), f"{accuracy.p:.1g}"]
        rows.append([f"`{rule}`", f"`{other}`", *cells, *map(marked, others)])
    return table(
        rows, ["rule", "against", "accuracy", "95% interval", "W/T/L", "p", "AUC", "Brier"]
    )


def by_dataset(scores: pd.DataFrame, rules: list[str]) -> str:
    rows = [
        [name, f"{row['soft']:.2f}", *(signed(row[rule] - row["soft"]) for rule in rules)]
        for name, row in (100 * scores.loc["accuracy"]).iterrows()
    ]
    return table(rows, ["dataset", "`soft` (%)", *(f"`{rule}`" for rule in rules)])


def section(suite: str) -> str:
    stored = read_scores(suite)
    scores = stored.means.droplevel("condition")
    scores = scores[scores.index.isin(stored.datasets, level="dataset")]
    head_to_head = [*((rule, "oob-blend") for rule in OURS), ("tuned", "refit")]
    references = [(rule, other) for rule in OURS for other in REFERENCES]
    return f"""\
## `{suite}`: {len(stored.datasets)} datasets, {SUITES[suite]}

{pairs_table(scores, [*((rule, "soft") for rule in (*OURS, *RIVALS)), *head_to_head])}

Beside models that use no pool:

{pairs_table(scores, [*((other, "soft") for other in REFERENCES), *references])}

<details><summary>Gains in accuracy by dataset</summary>

{by_dataset(scores, [*OURS, *RIVALS])}

</details>
"""


if __name__ == "__main__":
    write(ROOT / "reports" / "tuned", OPENING, *map(section, SUITES))
