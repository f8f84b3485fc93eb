"""What limits a verdict is shown beside it: in the terminal, on the page and in captions."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as MplFigure
from support.reports import Page
from support.runs import noisy, small_run
from support.scores import HOSTILE, long, only_pair, wide

import aggbench
from aggbench.report.context import Context
from aggbench.report.document import Figure, Table, plain
from aggbench.report.exports import Origin, table_as_latex
from aggbench.report.outline import document_of
from aggbench.report.terminal import print_verdicts
from aggbench.report.view import render
from aggbench.stats.power import Family


class Outputs:
    def __init__(self, comparison, capsys):
        print_verdicts(comparison)
        self.terminal = " ".join(capsys.readouterr().out.split())
        self.notebook = Page(comparison._repr_html_()).text
        context = Context(comparison.run, comparison, "")
        document = document_of(context)
        blocks = document.blocks
        self.lead = next(plain(block.text) for block in blocks if getattr(block, "lead", False))
        texts = (getattr(block, "text", "") for block in document.sections[0].blocks)
        self.opening = plain(" ".join([document.subtitle, *texts]))
        self.page = plain(
            " ".join(t for b in blocks for t in (getattr(b, "text", ""), *getattr(b, "items", ())))
        )
        self.tables = {block.file: block for block in blocks if isinstance(block, Table)}
        self.figures = {block.file: block for block in blocks if isinstance(block, Figure)}
        self.latex = table_as_latex(self.tables["verdicts"], Origin("", context.provenance))

    @property
    def everywhere(self):
        return self.terminal, self.notebook, self.opening

    def cells(self, table, heading):
        return next(c.texts for c in self.tables[table].columns if c.heading == heading)


@pytest.fixture
def outputs(capsys):
    return lambda scores, **choices: Outputs(aggbench.compare(scores, **choices), capsys)


def many(rules, datasets):
    rng = np.random.default_rng(0)
    gains = {f"r{at}": rng.normal(0, 0.01, datasets) for at in range(rules - 1)}
    return wide(**gains, loser=-np.linspace(0.01, 0.1, datasets))


def test_where_no_verdict_is_possible_that_is_said_once_with_the_remedy(outputs):
    shown = outputs(many(7, 8))
    for text in shown.everywhere:
        assert text.count("No verdict is possible") == 1
        assert "is 0.055" in text and "Use 9 datasets" in text and "at most 6 rules" in text
    assert "No verdict is possible" in shown.latex
    assert shown.tables.keys().isdisjoint({"power", "bayesian"})
    assert "shown to be better" not in shown.page
    assert "No pair can be significant" in plain(shown.figures["pairwise"].caption)
    for remedied in (outputs(many(6, 8)), outputs(many(7, 9))):
        assert remedied.cells("verdicts", "Verdict")[-1] == "worse"
        assert not any("No verdict" in text for text in remedied.everywhere)


@pytest.mark.parametrize("conditions", [1, 3])
@pytest.mark.parametrize(("datasets", "alpha"), [(8, 0.05), (10, 0.05), (9, 2**-5)])
def test_the_remedy_names_the_most_rules_that_leave_a_verdict(datasets, alpha, conditions):
    most = max(n for n in range(1, 99) if n * conditions * 2 / 2**datasets < alpha)
    assert f"at most {most} rule" in render(
        "rules_blocked", Family(500, datasets, alpha), conditions
    )


def test_conditions_and_references_are_families_too(outputs):
    table = long(many(2, 7).rename(columns={"r0": "reference(a)"}))
    shown = outputs(pd.concat(table.assign(condition=f"x={x}") for x in range(4)))
    for text in shown.everywhere:
        assert "No verdict is possible" in text and "over 4 tests" in text
        assert "No reference can be better or worse" in text


def test_a_rule_that_wins_everywhere_needs_only_the_fewest_datasets():
    pair = only_pair([0.01, 0.02, 0.03, 0.04])
    assert pair.needed == pair.fewest_possible == 6


def test_equivalent_says_what_it_covers_or_with_why_it_cannot_be_shown(outputs):
    gains = 1e-4 * (-1) ** np.arange(30)
    shown = outputs(wide(new=gains))
    for text in (shown.terminal, shown.notebook, shown.latex):
        assert "rarer than one in ten" in text and "at least 29" not in text
    for text in outputs(wide(new=gains[:20])).everywhere:
        assert "no gain takes at least 29" in text


def test_a_difference_inside_the_margin_says_so(outputs):
    tiny, loose = np.linspace(1e-4, 1e-3, 12), np.r_[np.full(11, 1e-4), 0.02]
    shown = outputs(wide(large=tiny * 50, loose=loose, tiny=tiny))
    assert shown.cells("verdicts", "Verdict") == ["better", "better", "better, inside margin"]


def test_an_undecided_rule_comes_with_what_withheld_it_and_what_would_settle_it(outputs):
    shown = outputs(wide(new=np.r_[np.linspace(0.02, 0.04, 8), np.full(9, -0.001)]))
    for text in (shown.terminal, shown.notebook, shown.page):
        assert "withheld by the ranks" in text and "would settle" in text


def test_a_verdict_comes_with_the_baselines_score_the_median_and_a_swaying_dataset(outputs):
    shown = outputs(wide(new=np.r_[np.full(9, 0.001), -0.4]))
    assert "scores 70.00" in shown.latex and shown.cells("verdicts", "Median") == ["+0.10"]
    for text in shown.everywhere:
        assert "against 70.00" in text
        assert "d9 alone carries over half" in text
    assert "carries" not in outputs(wide(new=np.full(9, 0.01))).terminal


def test_a_pool_that_is_not_the_default_is_named(holdout, outputs):
    shown = outputs(holdout)
    assert "7 trees" in shown.opening
    for text in (shown.terminal, shown.notebook, shown.latex):
        assert "not the default: trees=7" in text
    default = small_run(noisy(), rules=["soft"], trees=100, folds=2)
    assert "not the default" not in repr(aggbench.compare(default))


def test_a_soft_rules_gain_over_soft_stands_beside_its_gain(outputs):
    settings = {"pool": "random-forest:min_samples_leaf=10", "rules": ["cawpe", "cesaro"]}
    shown = outputs(small_run(noisy(), **settings))
    against_soft = aggbench.compare(small_run(noisy(), baseline="soft", **settings))
    gain = next(pair.gain for pair in against_soft.headline if pair.rule == "cawpe")
    cells = dict(
        zip(shown.cells("verdicts", "Rule"), shown.cells("verdicts", "Over soft"), strict=True)
    )
    assert cells["cesaro"] == "" and float(cells["cawpe"]) == pytest.approx(100 * gain, abs=0.005)
    assert "over soft" in shown.terminal and "min_samples_leaf=10" in shown.terminal


@pytest.fixture(scope="module")
def holdout():
    rules = ["soft", "cesaro", "single-tree"]
    settings = {"folds": None, "holdout": 0.3, "controls": True, "margin": 0.01}
    return small_run(noisy(rows=240), rules=rules, **settings)


@pytest.mark.parametrize(
    "choice",
    [{"focus": "soft"}, {"metric": "auc"}, {"baseline": "soft"}, {"alpha": 0.2}, {"margin": 0.1}],
    ids=lambda choice: next(iter(choice)),
)
def test_a_choice_made_after_the_run_stands_beside_the_verdict(holdout, outputs, choice):
    ((flag, value),) = choice.items()
    shown = outputs(holdout, **choice)
    for text in shown.everywhere:
        assert "Chosen after the run" in text and f"--{flag} {value}" in text
    assert f"after the run: {flag}" in shown.latex
    assert set(aggbench.compare(holdout, **choice).table["post_hoc"]) == {flag}


def test_the_runs_own_choices_are_not_post_hoc(holdout):
    own = {"metric": "accuracy", "baseline": "majority", "alpha": 0.05, "margin": 0.01, "focus": []}
    assert not aggbench.compare(holdout, **own).post_hoc
    assert not aggbench.compare(many(2, 8), focus="loser").post_hoc


def test_on_a_holdout_what_was_not_tested_does_not_look_tested(holdout, outputs):
    shown = outputs(holdout)
    assert "detectable" not in shown.page and "test rows" in shown.page
    assert "critical-difference" not in shown.figures and "ranks" not in shown.tables
    assert set(shown.cells("placebo", "Verdict")) == {"not tested"}
    assert "beat its placebo" not in shown.page
    assert set(shown.cells("verdicts-brier", "Verdict")) == {"not tested"}
    headings = {column.heading for column in shown.tables["metrics"].columns}
    assert {"accuracy", "auc", "brier (no test)"} <= headings
    for text in (shown.terminal, shown.notebook, shown.lead):
        assert "alone, for the one pool trained" in text
    assert outputs(holdout, metric="brier").lead.startswith(
        "No verdict is possible: a single split"
    )


@pytest.fixture
def two_metrics():
    table = many(3, 10)
    table.iloc[:3, 1] = np.nan
    return pd.concat([long(table).assign(metric="auc"), long(1 - table).assign(metric="brier")])


def test_every_metric_has_its_verdicts(two_metrics, outputs):
    shown, table = outputs(two_metrics), aggbench.compare(two_metrics).table
    expected = table[table["metric"] == "brier"].set_index("rule")
    fields = {k: v for c in shown.tables["verdicts-brier"].columns for k, v in c.fields.items()}
    expected = expected.loc[fields["Rule"]]
    for ours, theirs in {"p (Holm)": "p_holm", "Wins": "wins", "Verdict": "verdict"}.items():
        assert list(fields[ours]) == expected[theirs].tolist()
    assert fields["95% low"] == pytest.approx((100 * expected["ci_low"]).tolist())
    assert "headline metric is auc" in plain(shown.tables["verdicts-brier"].caption)


def test_ranks_name_the_datasets_that_they_lack(two_metrics, outputs):
    caption = plain(outputs(two_metrics).figures["critical-difference"].caption)
    assert "in auc on 7 datasets" in caption and "d0, d1 and d2" in caption


def test_a_table_of_single_scores_shows_only_what_it_has(outputs):
    shown = outputs(many(3, 10))
    assert "splits" not in shown.tables["scores"].caption and "within" not in shown.tables
    assert all(set(c.texts) != {"n/a"} for table in shown.tables.values() for c in table.columns)


def test_a_table_of_items_does_not_call_them_datasets(outputs):
    table = many(2, 40).rename_axis("question").reset_index()
    assert "across 40 items" in outputs(table).lead


def test_rules_have_the_order_of_the_verdicts_everywhere(outputs):
    step = np.linspace(0.01, 0.02, 9)
    shown = outputs(wide(low=-step, asked=0 * step, high=2 * step, middle=step), focus="asked")
    order = ["asked", "high", "middle", "low"]
    assert shown.cells("verdicts", "Rule") == order
    for table in ("scores", "gains"):
        assert [column.heading for column in shown.tables[table].columns][-4:] == order
    for text in (shown.terminal, shown.notebook):
        assert sorted(order, key=lambda rule: text.index(f" {rule} ")) == order


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    comparison = aggbench.compare(wide(**{HOSTILE: np.linspace(0.01, 0.02, 8)}))
    shown = Page(comparison._repr_html_())
    assert "table" in shown.tags and "b" not in shown.tags
    assert f"{HOSTILE} +1.50" in shown.text and "8/0/0" in shown.text
    assert "LEAK" in replace(comparison, leak="on purpose")._repr_html_()


@pytest.mark.parametrize(
    ("datasets", "settings", "expected"),
    [
        (6, {"rules": ["soft", "cesaro"]}, "No verdict is possible: on 6 datasets"),
        (6, {"rules": ["soft"], "trees": [3, 5]}, "over 2 tests"),
        (6, {"rules": ["soft", "cesaro"], "focus": ["soft"]}, None),
        (6, {"rules": ["cawpe", "cawpe:power=4"]}, None),
        (5, {"rules": ["soft"], "references": ["logistic"]}, "No reference can be better"),
        (
            1,
            {"rules": ["soft"], "folds": None, "holdout": 0.3, "metric": "brier"},
            "a single split",
        ),
    ],
)
def test_the_limits_are_said_before_anything_is_trained(
    datasets, settings, expected, caplog, monkeypatch
):
    def stop(*_):
        raise InterruptedError

    monkeypatch.setattr("aggbench.workflow.Recorder", stop)
    data = [aggbench.Dataset(*noisy(seed=at), name=f"d{at}") for at in range(datasets)]
    with caplog.at_level(logging.INFO, "aggbench"), pytest.raises(InterruptedError):
        small_run(data, **settings)
    assert expected in caplog.text if expected else "No verdict" not in caplog.text
    assert ("at least 29" in caplog.text) == (datasets > 1)


def test_the_report_draws_the_first_datasets_curves_and_a_plot_draws_more():
    datasets = [aggbench.Dataset(*noisy(40, seed=seed), name=f"d{seed}") for seed in range(38)]
    run = small_run(datasets, rules=["soft"], controls=False)
    comparison = aggbench.compare(run)
    blocks = {getattr(b, "file", ""): b for b in document_of(Context(run, comparison, "")).blocks}
    svg = blocks["roc"].drawing.svg
    assert "36 of 38 datasets" in svg and ">d35<" in svg and ">d36<" not in svg
    assert "d37" in blocks["auc"].columns[0].texts
    assert "d37" in [
        text.get_text() for text in comparison.plot("roc", MplFigure().add_subplot()).texts
    ]
