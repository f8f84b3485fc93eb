"""Make reports/voters, reports/tlwrf-replication and reports/survival.

python reports/papers.py [NAME...] [--jobs N]
"""

import argparse
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from _publish import ROOT, aggbench, copy_page, publish
from sklearn.metrics import roc_auc_score
from tabulate import tabulate

from aggbench import open_run

MODELS = {"single-tree": "DT", "soft": "RF", "oobwrf": "OOBWRF", "tlwrf": "TLWRF"}
HONEST, LEAKING = "smote", "smote-before-split-leaks"
TABLE = shlex.split(
    "survival:../shared/data/survival/seer_breast_cancer.csv "
    "--time 'Survival Months' --event Status --cuts 36,60"
)
PROTOCOL = shlex.split(
    "--holdout 0.3 --repeats 10 --metric auc --baseline soft "
    "--rule single-tree --rule oobwrf --rule tlwrf"
)


def voters(work: Path, target: Path, flags: Sequence[str]) -> str:
    publish(["voters"], work / "exact", target / "exact")
    publish(["run", "voters", *flags], work / "simulated", target / "simulated")
    return """\
# Conditionally independent voters

After Baker, Xu, Hu and Huang. [docs/voters.md](../../docs/voters.md) explains the method.

## Exact results

    aggbench voters --out runs/exact

The paper's Figure 1. The [full report](exact/report.md) has the areas and ranges, the five
conditions, the choice by net benefit, and Vardeman and Morris's counterexample.

![ROC curves of one voter and of a majority of three](exact/figures/roc-curves.png)

## Rules on simulated votes

    aggbench run voters

Each rule's gain in accuracy over majority voting, in points. The [full report](simulated/report.md)
has the intervals, and each rule's distance from the Bayes-optimal rule.

![Each rule's gain in each setting](simulated/figures/settings.svg)
"""


def replication(work: Path, target: Path, flags: Sequence[str]) -> str:
    for suite, folder in (("tlwrf-replication", "one"), ("tlwrf-replication-100", "hundred")):
        publish(["run", suite, *flags], work / folder, target / folder, ["replication.md"])
    page = (target / "hundred" / "replication.md").read_text(encoding="utf-8")
    return f"""\
{page.replace("](figures/", "](hundred/figures/")}
## Verdicts and controls

| command | general report |
|---|---|
| `aggbench run tlwrf-replication` | [The paper's one split](one/report.md) |
| `aggbench run tlwrf-replication-100` | [100 splits, and every reading](hundred/report.md) |

[docs/replication.md](../../docs/replication.md) explains the protocol and the weights.
"""


def survival(work: Path, target: Path, flags: Sequence[str]) -> str:
    def command(among: str, mode: str) -> list[str]:
        return ["run", *TABLE, *PROTOCOL, "--among", among, "--oversample", mode]

    scores = {}
    for among in ("known", "deceased"):
        for mode in (HONEST, LEAKING):
            out = work / among / mode
            aggbench(*command(among, mode), *flags, "--out", out)
            scores[among, mode] = _scores(out)
            if among == "known":
                copy_page("report.md", out, target / mode)
    described = aggbench("describe", *TABLE)
    honest, leaking = (scores["known", mode].loc["AUC, macro", "RF"] for mode in (HONEST, LEAKING))
    return f"""\
# The survival recipe, and what SMOTE before the split does

Experiment I of Xu et al. (2022) on a public breast cancer table, with classes at 36 and 60 months.
Follow-up ends too early for the paper's cut at 10 years.
[docs/survival.md](../../docs/survival.md) explains the recipe.

**A plain forest's macro AUC is {honest / 100:.2f} with SMOTE inside the training rows, and
{leaking / 100:.2f} with SMOTE before the split.** The second is a leak, and says nothing about new
patients.

    aggbench {shlex.join(command("known", HONEST))}

The leaking columns come from the same command with `--oversample {LEAKING}`. Scores
are in percent, as means over ten 70/30 splits. DT is `single-tree`, and RF is `soft`.

## Everyone whose class is known

{_side_by_side(scores["known", HONEST], scores["known", LEAKING])}

| [SMOTE inside the training rows]({HONEST}/report.md) | [SMOTE before the split: leaks]({LEAKING}/report.md) |
|---|---|
| ![Honest ROC curves]({HONEST}/figures/roc.svg) | ![Leaking ROC curves]({LEAKING}/figures/roc.svg) |

The two links lead to the full reports, with verdicts and the ROC curves of each class.

## The deceased alone, as in the paper

The same commands with `--among deceased`. These classes are nearly equal, so SMOTE adds few rows.

{_side_by_side(scores["deceased", HONEST], scores["deceased", LEAKING])}

## The data, and its Cox summary

Jing Teng (2019), SEER Breast Cancer Data, IEEE DataPort, doi:10.21227/a9qy-ph35, CC BY 4.0; from the
US National Cancer Institute's SEER Program, November 2017. The file is not part of aggbench.

    aggbench {shlex.join(["describe", *TABLE])}

```text
{described.rstrip()}
```
"""  # noqa: E501


def _scores(folder: Path) -> pd.DataFrame:
    """The rows of the paper's Table IV, with a column per model."""
    run = open_run(folder)
    (dataset,) = run.manifest["datasets"]
    means = run.scores.groupby(["metric", "rule"]).value.mean()
    rows = {"Accuracy": means["accuracy"]}
    splits = run.predictions(dataset["name"]).groupby(["rule", "repeat"])
    for k, label in enumerate(dataset["classes"]):
        areas = {key: roc_auc_score(test.y == k, test[f"score_{k}"]) for key, test in splits}
        rows[f"AUC, {label.partition(': ')[2]} months"] = pd.Series(areas).groupby(level=0).mean()
    rows |= {"AUC, micro": means["auc-micro"], "AUC, macro": means["auc"]}
    return pd.DataFrame(rows).T[list(MODELS)].rename(columns=MODELS) * 100


def _side_by_side(honest: pd.DataFrame, leaking: pd.DataFrame) -> str:
    both = pd.concat([honest, leaking.add_suffix(", leaking")], axis=1)
    return str(tabulate(both, "keys", "pipe", floatfmt=".2f"))


REPORTS = {"voters": voters, "tlwrf-replication": replication, "survival": survival}


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the two papers' reference reports.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(REPORTS)} [all]")
    parser.add_argument("--jobs", help="as in aggbench run")
    asked = parser.parse_args()
    if set(asked.names) - set(REPORTS):
        parser.error(f"choose from {', '.join(REPORTS)}")
    for name in asked.names or REPORTS:
        with tempfile.TemporaryDirectory() as scratch:
            made, work = Path(scratch, "report"), ROOT / "runs" / "papers" / name
            page = REPORTS[name](work, made, ["--jobs", asked.jobs] if asked.jobs else [])
            page += (
                f"\n`python reports/papers.py {name}` makes this folder. It leaves the whole run "
                f"folders, with their HTML reports, in `runs/papers/{name}`.\n"
            )
            (made / "README.md").write_text(page, encoding="utf-8")
            shutil.rmtree(ROOT / "reports" / name, ignore_errors=True)
            shutil.copytree(made, ROOT / "reports" / name)


if __name__ == "__main__":
    main()
