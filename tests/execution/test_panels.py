"""Panels and stored predictions, down the whole pipeline."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from support.panels import long, simulated, wide
from support.runs import noisy, predicted, small_run, values

import aggbench
from aggbench.data.encoding import NumericData
from aggbench.data.leaks import some_model_beats_chance
from aggbench.data.votes import SparseVotes
from aggbench.results.members import if_independent

VOTES, Y = simulated()
FOR_PANELS = "majority best-single oob-accuracy wawa one-coin dawid-skene ibcc bwa tuned".split()  # noqa: SIM905


@aggbench.rule
def oob_power(pool: aggbench.Pool, power: float = 4.0) -> aggbench.Vote:
    return aggbench.Vote(pool.accuracy("oob") ** power)


@aggbench.rule
def spy(pool):
    rows = [len(pool.y), len(pool.unlabelled)]
    pool.record(sizes=rows, shown=pool.cast.tolist(), first=pool.names[0])
    return aggbench.Vote(np.ones(pool.n_members))


def seen(run, what):
    return run.choices.query("rule == 'spy' and parameter == @what").value.tolist()


def test_the_five_line_rule_on_a_sparse_panel_is_a_slow_loop():
    run = small_run(wide(VOTES, Y), pool="votes", rules=[oob_power])
    for _, fold in predicted(run, "oob-power").groupby("fold"):
        train = np.setdiff1d(np.arange(len(Y)), fold.row)
        weights = [np.mean((own == Y[train])[own >= 0]) ** 4 for own in VOTES[train].T]
        expected = np.array([[np.dot(weights, VOTES[i] == k) for k in (0, 1)] for i in fold.row])
        assert fold.score_1.to_numpy() == pytest.approx(expected[:, 1] / expected.sum(axis=1))


def test_wide_and_long_tables_fresh_and_cached_give_one_result(tmp_path):
    y = np.where(np.arange(len(Y)) % 4, Y, -1)
    cast, truth = long(VOTES, y)
    cast.to_csv(tmp_path / "data.csv", index=False)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    options = {"long": "item,voter,vote", "truth": tmp_path / "truth.csv", "cache": tmp_path / "c"}
    first, again = (small_run(tmp_path / "data.csv", **options) for _ in range(2))
    assert first.manifest.settings.rules == FOR_PANELS and not first.manifest.not_applicable
    assert again.manifest.pools.trained == 0 and not first.manifest.failures
    for other in (again, small_run(wide(VOTES, y), pool="votes")):
        pd.testing.assert_series_equal(values(first), values(other))
    assert aggbench.rerun(first.folder, out=tmp_path / "again", jobs=0, report=False).same


@pytest.mark.parametrize("coverage", [0.6, 1])
@pytest.mark.parametrize(("transductive", "more"), [(False, 0), (True, 60)])
def test_gold_hides_all_but_some_truth(coverage, transductive, more):
    votes, y = simulated(coverage=coverage)
    y[:60] = -1
    run = small_run(
        wide(votes, y), pool="votes:gold=0,20,500", rules=[spy], transductive=transductive
    )
    assert seen(run, "sizes")[::3] == [str([n, 180 - n + more]) for n in (0, 20, 120)]
    assert set(seen(run, "first")) == {"judge 0"} and set(run.scores.n_train) == {120}
    assert any("Transductive" in notice for notice in run.manifest.notices) == transductive


def test_hidden_truth_reaches_no_rule_tuner_or_reference():
    votes, y = simulated(160, 24, coverage=1)
    frame = wide(votes, y).assign(side=np.where(np.arange(160) < 120, "train", "test"))
    settings = {
        **{"pool": "votes:gold=30", "target": "truth", "test_rows": "side", "transductive": True},
        **{"rules": [spy, "tuned", "ibcc"], "tune": "cawpe:power=1,9", "references": ["logistic"]},
        **{"perturb": "imbalance:ratio=1", "folds": None, "repeats": None, "cache": False},
    }
    unthinned = small_run(frame, **settings | {"perturb": [], "rules": [spy]})
    shown = {tuple(row) for row in np.reshape(eval(seen(unthinned, "shown")[0])[2], (-1, 24))}
    hidden = np.array([tuple(row) not in shown for row in votes])
    assert hidden.sum() == 130

    def said(changed):
        truth = np.where(changed, frame.truth.map({"a": "b", "b": "a"}), frame.truth)
        run = small_run(frame.assign(truth=truth), **settings)
        assert not run.manifest.failures and not run.manifest.not_applicable
        return run.predictions("data").drop(columns="y")

    plain = said(False)
    pd.testing.assert_frame_equal(plain, said(hidden & (np.arange(160) % 3 > 0)))
    assert not plain.equals(said(~hidden))


@pytest.mark.parametrize("coverage", [0.5, 1])
def test_no_rule_or_control_fails_on_a_panel_with_little_truth(coverage):
    frame = wide(*simulated(60, 5, coverage=coverage)).assign(site=np.arange(60) // 3)
    run = small_run(
        frame,
        **{"pool": "votes:gold=0,1,12", "target": "truth", "group": "site", "rules": ["all"]},
        **{"folds": 2, "perturb": "train-size:share=0.9", "pool_sizes": [2], "controls": True},
    )
    assert not run.manifest.failures
    assert not [notice for notice in run.manifest.datasets[0].notices if "controls" in notice]
    blind = set(run.scores.query("condition.str.contains('gold=0')").rule)
    assert {"ebcc", "glad", "mace", "spectral", "tuned"} <= blind and "oob-accuracy" not in blind


def test_validation_rows_would_show_more_than_gold():
    with pytest.raises(aggbench.InputError, match=r"validation.*gold"):
        small_run(wide(VOTES, Y), pool="votes:gold=5", validation=0.2)


def test_stored_predictions_are_the_members_probabilities():
    proba = np.random.default_rng(0).dirichlet(np.ones(3), (90, 2))
    names = [f"{model}:{label}" for model in ("net", "tree") for label in "abc"]
    frame = pd.DataFrame(proba.reshape(90, 6), columns=names).assign(y=list("abc") * 30)
    run = small_run(frame, pool="predictions", guards=False)
    soft = predicted(run, "soft")
    assert soft.filter(like="score").to_numpy() == pytest.approx(proba.mean(axis=1)[soft.row])
    assert {"greedy", "stacking", "cawpe", "best-single", "tuned"} <= set(run.scores.rule)
    assert not run.manifest.failures
    marked = frame.assign(part=["train"] * 60 + ["test"] * 30)
    once = small_run(marked, pool="predictions", target="y", test_rows="part", folds=None)
    assert not once.manifest.datasets[0].warnings and set(once.scores.n_test) == {30}
    assert "tuned" in set(once.scores.rule)


def out_of_fold(signal, task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = signal * X[:, 0] + rng.normal(size=200)
    y = y if task == "regression" else (y > 0).astype(int)
    models = {"prior": DummyRegressor(), "near": KNeighborsRegressor(25)}
    suffix = "" if task == "regression" else ":1"
    columns = {name + suffix: cross_val_predict(model, X, y) for name, model in models.items()}
    return pd.DataFrame(columns).assign(truth=y)


@pytest.mark.parametrize(
    ("task", "rule"), [("classification", "naive-bayes"), ("regression", "tuned")]
)
def test_only_weights_are_learnt_from_out_of_fold_predictions_of_noise(task, rule):
    def scored(frame, **options):
        run = small_run(frame, pool="predictions", task=task, rules=[rule, "greedy"], **options)
        return {rule, "greedy"} & set(run.scores.rule), run.manifest.not_applicable

    noise = out_of_fold(0, task)
    rules, (gap,) = scored(noise)
    assert rules == {"greedy"} and "beats chance" in gap.reason
    both = ({rule, "greedy"}, [])
    assert scored(out_of_fold(1, task)) == both
    assert scored(noise.assign(fold=np.arange(200) // 40), folds=None) == both
    assert scored(noise, guards=False) == both


@pytest.mark.parametrize("seed", range(20))
def test_a_models_skill_is_three_standard_errors_of_its_correlation(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=200)
    p = (0.5 + 0.04 * (y - 0.5) + rng.normal(0, 0.1, 200)).clip(0, 1)
    data = NumericData(np.column_stack([1 - p, p]), np.zeros(2, bool), y, 2)
    assert some_model_beats_chance(data) == (np.corrcoef(p, y)[0, 1] * 199**0.5 > 3)


def test_a_mixed_pool_shows_rules_no_row_that_a_model_saw():
    @aggbench.rule
    def records(pool):
        pool.record(best=pool.accuracy().max())
        return aggbench.Vote(np.ones(5))

    X, y = noisy(150)
    run = small_run((X, y[::-1]), pool="mixed", rules=[records, "single-tree"], folds=2)
    assert run.choices.value.astype(float).max() < 0.7 and not run.manifest.not_applicable
    assert {"logistic", "forest", "boosting"} < set(run.members.member)


def test_the_report_names_each_voter_with_its_record(tmp_path):
    frame = wide(VOTES, Y).rename(columns={"judge 7": "<b>Dr_7</b>"})
    run = small_run(frame, pool="votes", repeats=2, out=tmp_path, report=True, controls=True)
    table = pd.read_csv(tmp_path / "tables/members-1.csv").set_index("Voter").loc["<b>Dr_7</b>"]
    own, truth = VOTES[VOTES[:, 7] >= 0, 7], Y[VOTES[:, 7] >= 0]
    interval = binomtest(int((own == truth).sum()), len(own)).proportion_ci(method="wilson")
    assert table["Votes"] == table["Judged"] == len(own) and table["oob-accuracy"] > 1.15
    assert table["Accuracy, 95% low"] == pytest.approx(100 * interval.low)
    assert table["Specificity"] == pytest.approx(100 * recall_score(truth, own, pos_label=0))
    joint = pd.read_csv(tmp_path / "tables/independence.csv").iloc[0]
    majority = predicted(run, "majority").query("repeat == 0 and y == 1").score_1
    assert joint["Sensitivity: the majority"] == pytest.approx(
        50 * (np.sign(majority - 0.5) + 1).mean()
    )
    assert joint["Sensitivity: if independent"] == pytest.approx(
        joint["Sensitivity: the majority"], abs=5
    )
    assert pd.read_csv(tmp_path / "tables/best-member.csv")["Best voter"][0] == "<b>Dr_7</b>"
    assert "<b>Dr_7" not in (tmp_path / "report.html").read_text()
    merged = run.save(tmp_path / "copy", report=False)
    assert len(merged.members) == len(run.members)


@pytest.mark.parametrize("coverage", [0.6, 1])
def test_the_prediction_from_independence_counts_every_outcome(coverage):
    votes, rates = simulated(12, 5, coverage=coverage)[0], np.linspace(0.4, 0.9, 5)
    expected = sum(
        np.prod(np.where(right, own, 1 - own)) * (np.sign(2 * sum(right) - len(own)) + 1) / 2
        for own in (rates[row >= 0] for row in votes)
        for right in itertools.product([0, 1], repeat=len(own))
    )
    assert if_independent(SparseVotes.of_dense(votes), rates) == pytest.approx(expected)
