"""The stored scores, a user's rule among them, and the leaderboard."""

import functools
import importlib.util
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from support.runs import write_csv

import aggbench
from aggbench.comparison import stored_scores
from aggbench.comparison.stored_scores import read_scores, stored_suites
from aggbench.registry.catalogue import Catalogue
from aggbench.report import standing as shown
from aggbench.report.view import plain

ROOT = Path(__file__).parents[2]
spec = importlib.util.spec_from_file_location("storing", ROOT / "benchmarks" / "store_scores.py")
storing = importlib.util.module_from_spec(spec)
spec.loader.exec_module(storing)

RULES = ["majority", "soft", "cawpe", "best-single", "spectral", "shrinkage"]
CASES = """per_condition = true
[[conditions]]
name = "default forest"
[[conditions]]
name = "large leaves"
pool = "random-forest:min_samples_leaf=12"
"""


@aggbench.rule
def power(pool):
    return aggbench.Vote(pool.accuracy("oob") ** 4)


@aggbench.rule(name="cawpe")
def backwards(pool):
    return lambda query: 1 - query.proba.mean(axis=0)


def run(suite, *rules, **settings):
    return aggbench.run(suite, rules=list(rules), jobs=0, controls=False, report=False, **settings)


def words(comparison):
    return " ".join(map(plain, shown.sentences(comparison)))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two suites of ten tables, the last with three classes; their runs; and their scores."""
    folder, text = tmp_path_factory.mktemp("standing"), ""
    for seed in range(10):
        write_csv(folder / f"d{seed}.csv", rows=70, seed=seed, classes=2 + seed // 9)
        text += f'[[datasets]]\nname = "d{seed}"\nsource = "d{seed}.csv"\ntarget = "label"\n'
    settings = "trees = 9\nfolds = 2\nrepeats = 1\n"
    suites = {"tiny": str(folder / "tiny.toml"), "cases": str(folder / "cases.toml")}
    Path(suites["tiny"]).write_text(settings + text)
    Path(suites["cases"]).write_text(settings + CASES + text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored_scores, "FOLDER", folder / "scores")
        patch.setattr(storing, "RULES", dict.fromkeys(suites.values(), " ".join(RULES)))
        patch.setattr(storing, "PROBES", {"classification": (suites["tiny"], ["d3", "d9"])})
        patch.setattr(storing, "CONFIRMING", ["cases"])
        runs = {name: run(suite, *RULES, power) for name, suite in suites.items()}
        for name, suite in suites.items():
            storing.store(suite, [runs[name]])
        settings = {name: getattr(storing, name) for name in ("RULES", "PROBES", "CONFIRMING")}
    return folder, suites, runs, settings


@pytest.fixture
def suites(made, monkeypatch, tmp_path):
    shutil.copytree(made[0] / "scores", tmp_path / "scores")
    monkeypatch.setattr(stored_scores, "FOLDER", tmp_path / "scores")
    for name, value in made[3].items():
        monkeypatch.setattr(storing, name, value)
    return made[1]


@pytest.fixture
def runs(made, suites):
    return made[2]


def means(run, metric):
    scores = run.scores[run.scores.metric == metric]
    return scores.groupby(["dataset", "rule"]).value.mean().unstack()


@pytest.mark.parametrize("metric", ["accuracy", "brier"])
def test_ranks_and_verdicts_are_those_of_a_run_of_all_rules(runs, metric):
    table = aggbench.compare(runs["tiny"], metric=metric).standing.table.set_index("rule")
    scores, sign = means(runs["tiny"], metric), -1 if metric == "brier" else 1
    complete = scores.drop(columns="spectral").mean()
    assert table.score[complete.index].tolist() == pytest.approx(complete.tolist(), abs=1e-9)
    ranks = rankdata(-sign * complete.round(9), "min")
    assert table["rank"][complete.index].tolist() == ranks.tolist()
    assert pd.isna(table["rank"].spectral)
    assert table.datasets.spectral == 9
    assert table.index[~table.stored].tolist() == ["power"]

    # Every rule against `power` is the same family, seen from the other side.
    other_side = aggbench.compare(runs["tiny"], metric=metric, baseline="power", focus="none")
    for pair in other_side.headline:
        assert table.p_holm[pair.rule] == pytest.approx(pair.p_holm)
        assert table.verdict[pair.rule] == pair.reverse_verdict


def test_the_most_similar_rule_has_the_highest_correlation(runs):
    scores = means(runs["tiny"], "accuracy").drop(columns="spectral")
    gains = scores.sub(scores.majority, axis=0).round(12)
    expected = gains.corr().power.drop("power").dropna()
    said = words(aggbench.compare(runs["tiny"]))
    assert f"{expected.idxmax()} (correlation {expected.max():.2f})" in said
    assert "confirming" not in said


def test_a_rule_with_a_built_in_name_is_not_the_built_in(suites, runs, tmp_path):
    comparison = aggbench.compare(run(suites["tiny"], backwards, out=tmp_path / "run"))
    rows = pd.read_csv(tmp_path / "run" / "standing.csv").query("rule == 'cawpe'")
    built_in, users = rows.sort_values("stored", ascending=False).itertuples()
    assert built_in.score == pytest.approx(means(runs["tiny"], "accuracy").cawpe.mean())
    assert (built_in.verdict, users.rank) == ("worse", 6)
    assert "the built-in cawpe" in words(comparison)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"trees": 5}, "trees"),
        ({"ties": "first"}, "ties"),
        ({"transductive": True}, "transductive"),
        ({"drop": ["x3"]}, "majority has another"),
    ],
)
def test_other_settings_get_no_standing(suites, tmp_path, settings, cause):
    comparison = aggbench.compare(run(suites["tiny"], power, out=tmp_path / "run", **settings))
    assert comparison.standing.table.empty
    assert not (tmp_path / "run" / "standing.csv").exists()
    assert cause in words(comparison)
    assert "--rule all" in words(comparison)


def test_some_of_the_datasets_are_ranked_as_such_and_built_in_rules_are_not(suites, runs):
    comparison = aggbench.compare(run(suites["tiny"], power, max_classes=2, baseline="soft"))
    table, scores = comparison.standing.table.set_index("rule"), means(runs["tiny"], "accuracy")
    assert table.gain.spectral == pytest.approx((scores.spectral - scores.soft).mean())
    assert table["rank"].notna().all()
    assert "9 of the 10 datasets" in words(comparison)
    assert aggbench.compare(run(suites["tiny"], "soft", max_classes=2)).standing is None


def test_each_condition_is_a_family_of_its_own(runs):
    by_condition, alone = (aggbench.compare(runs[name], focus="none") for name in ("cases", "tiny"))
    assert by_condition.conditions == ("default forest", "large leaves")
    for ours, theirs in (
        (by_condition.table, alone.table),
        (by_condition.standing.table, alone.standing.table),
    ):
        first = ours[ours.condition == "default forest"]
        np.testing.assert_allclose(first.p_holm, theirs.p_holm)
    assert "confirming" in words(by_condition)
    default = f"{100 * means(runs['tiny'], 'accuracy').majority.mean():.2f}"
    svg = shown.figure(by_condition.standing).drawing.svg
    assert all(text in svg for text in ("large leaves", "power", "cawpe", default))


def test_a_win_on_a_crippled_pool_stands_beside_the_default_forest(suites, runs):
    comparison = aggbench.compare(run(suites["cases"], power, "majority", baseline=backwards))
    board = comparison.standing.boards[-1]
    default = means(runs["tiny"], "accuracy").majority.mean()
    assert (board.users.pair.verdict, board.users.score < default) == ("better", True)
    assert f"short of the default forest's {100 * default:.2f}" in words(comparison)


def test_the_leaderboard_is_the_comparison_of_the_stored_rules(suites, cli, tmp_path):
    rows = pd.DataFrame(json.loads(cli("leaderboard", "--metric", "auc", "--json").out))
    expected = aggbench.compare(run(suites["tiny"], *RULES), metric="auc").headline
    for pair in expected:
        row = rows.set_index("rule").loc[pair.rule]
        assert (row.gain, row.p_holm) == pytest.approx((pair.gain, pair.p_holm), abs=1e-9)
        assert row.verdict == pair.verdict
    for suite in suites:
        printed = cli("leaderboard", suite, "--out", tmp_path / suite)
        assert "cawpe" in printed.out
        assert "figures/standing.svg" in (tmp_path / suite / "README.md").read_text("utf-8")
        assert (tmp_path / suite / "figures" / "standing.svg").exists()
    assert "tiny" in cli("leaderboard", "tinny").err
    assert cli("leaderboard", "tiny", "--metric", "r2").code == 2


def test_only_a_changed_rule_is_computed_again(suites, monkeypatch, capsys):
    before, code_hash = read_scores("tiny").means, storing.code_hash
    monkeypatch.setattr(storing, "code_hash", lambda r: "new" if r == "cawpe" else code_hash(r))
    monkeypatch.setattr(aggbench, "run", functools.partial(aggbench.run, jobs=0))
    storing.store(suites["tiny"])
    assert "computing cawpe\n" in capsys.readouterr().out
    assert read_scores("tiny").rules["cawpe"].code == "new"
    pd.testing.assert_frame_equal(read_scores("tiny").means, before)


def test_runs_of_other_settings_or_code_are_not_stored(suites, runs):
    with pytest.raises(SystemExit, match="datasets"):
        storing.store(suites["tiny"], [run(suites["tiny"], "soft", max_classes=2)])
    scores = runs["tiny"].scores
    other_pools = scores.assign(value=scores.value + 0.01 * (scores.dataset == "d5"))
    with pytest.raises(SystemExit, match="other scores of majority"):
        storing.store(suites["tiny"], [replace(runs["tiny"], scores=other_pools)])
    (stored_scores.FOLDER / "tiny.json").unlink()
    other_code = scores.assign(value=scores.value + 0.01 * (scores.rule == "cawpe"))
    storing.store(suites["tiny"], [replace(runs["tiny"], scores=other_code)])
    assert set(RULES) - set(read_scores("tiny").rules) == {"cawpe"}


def test_the_hash_of_code_ignores_words_and_covers_helpers(monkeypatch):
    plain_code = storing.syntax_hash(b"def f(x):\n    return x + 1\n")
    assert storing.syntax_hash(b'def f(x):\n  """Add."""\n  return (x+1)  # one\n') == plain_code
    assert storing.syntax_hash(b"def f(x):\n    return x + 2\n") != plain_code
    before = {rule: storing.code_hash(rule) for rule in ("tuned", "majority")}
    syntax_hash, helper = storing.syntax_hash, b"def tuned_forest("
    monkeypatch.setattr(storing, "syntax_hash", lambda s: "" if helper in s else syntax_hash(s))
    assert [rule for rule in before if storing.code_hash(rule) != before[rule]] == ["tuned"]


def test_every_rule_for_forests_has_a_family():
    rules = Catalogue().entries["rule"]
    for_forests = [name for name in rules if not rules[name].declaration.for_panels]
    assert {*" ".join(storing.FAMILIES.values()).split()} == {*for_forests}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_shipped_scores_are_those_of_todays_code(task):
    stores = [s for s in map(read_scores, stored_suites()) if s.settings["task"] == task]
    probes = storing.probe(task, sorted({rule for stored in stores for rule in stored.rules}))
    stale = {stored.suite: storing.changed(stored, probes) for stored in stores}
    assert not any(stale.values()), f"run benchmarks/store_scores.py, for {stale}"
    assert sum(file.stat().st_size for file in stored_scores.FOLDER.iterdir()) < 2_000_000


@pytest.mark.parametrize("suite", ["uci", "rdata", "tabular-100", "regression-60"])
def test_every_reference_is_shipped(suite):
    stored = read_scores(suite)
    references = Catalogue().entries["reference"].values()
    wanted = [
        f"reference({r.name})" for r in references if r.declaration.takes(stored.settings["task"])
    ]
    assert len(wanted) == 4 and stored.means[wanted].loc[stored.settings["metric"]].notna().all(
        axis=None
    )
