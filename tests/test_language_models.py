"""Open answers, confidence, cost, stopping rules, `by`, `apply`, and splits inside folds."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from sklearn.naive_bayes import GaussianNB

import aggbench

LONG = "item,sample,answer"
QUICK = {"jobs": 0, "cache": False, "folds": 2, "repeats": 1}
N, T = 24, 12


def samples(seed=0, blanks=0.15):
    rng = np.random.default_rng(seed)
    rows = []
    for item in range(N):
        for sample, k in enumerate(rng.choice(4, T, p=rng.dirichlet([3, 1, 1, 0.5]))):
            is_blank = rng.random() < blanks or (blanks and item == 3)
            answer = None if is_blank else f"{item}/{k}"
            rows.append((item, sample, answer, rng.integers(1, 99), rng.random().__round__(1) + 1))
    truth = {item: f"{item}/{0 if item % 6 else 9}" for item in range(N)}
    return pd.DataFrame(rows, columns=[*LONG.split(","), "tokens", "sure"]), truth


def run(votes, truth, rules, **options):
    options = {"long": LONG, "cost": "tokens", "confidence": "sure", **QUICK, **options}
    return aggbench.run(votes, truth=truth, rules=rules, **options)


def means(result):
    return result.scores.groupby(["rule", "metric"]).value.mean()


def top_two(answers):
    return ([n for _, n in Counter(filter(None, answers)).most_common(2)] + [0, 0])[:2]


def beta_probability(a, b):
    return (
        quad(lambda x: x**a * (1 - x) ** b, 0.5, 1)[0]
        / quad(lambda x: x**a * (1 - x) ** b, 0, 1)[0]
    )


def by_loop(rule, votes):
    """Each answer's score, and the tokens paid."""
    read, paid, weights = [], 0, Counter()
    for answer, tokens, sure in votes:
        read.append(answer)
        paid += tokens
        given, (a, b) = list(filter(None, read)), top_two(read)
        if answer and rule == "most-confident":
            weights[answer] += sure == max(s for other, _, s in votes if other)
        elif answer:
            weights[answer] += sure if rule == "confidence" else 1
        if rule == "early-stopping-window:window=3":
            if given and len(given) % 3 == 0 and len(set(given[-3:])) == 1:
                return {given[-1]: 1}, paid
        elif {
            "first:n=1": True,
            "first:n=4": len(read) == 4,
            "lead": a - b >= 3,
            "adaptive-consistency": beta_probability(a, b) >= 0.95,
        }.get(rule):
            break
    return weights, paid


@pytest.mark.parametrize("blanks", [0, 0.15])
def test_each_rule_is_its_plain_loop(blanks):
    rules = ["majority", "first:n=1", "first:n=4", "lead", "adaptive-consistency", "confidence"]
    rules += ["early-stopping-window:window=3", "most-confident"]
    votes, truth = samples(blanks=blanks)
    scores = means(run(votes.sample(frac=1, random_state=0), truth, rules))
    for rule in rules:
        right, cost = 0, 0
        for item, rows in votes.fillna("").groupby("item"):
            weights, paid = by_loop(
                rule, list(zip(rows.answer, rows.tokens, rows.sure, strict=True))
            )
            best = [a for a in weights if weights[a] > max(weights.values()) - 1e-9]
            right, cost = right + (truth[item] in best) / max(1, len(best)), cost + paid
        assert scores[rule, "accuracy"] == pytest.approx(right / N), rule
        assert scores[rule, "cost"] == pytest.approx(cost / N), rule


def seen_by_a_rule(votes, truth):
    seen = []

    @aggbench.rule
    def spy(pool):
        def stop(query):
            arrays = query.cast, query.cost, query.confidence, query.n_asked
            seen.append([pool.n_classes, query.n_classes, *(array.tolist() for array in arrays)])
            return query.n_asked >= 3

        def combine(query):
            stop(query)
            return aggbench.Vote(np.ones(pool.n_members))(query)

        return aggbench.SequentialVote(stop, combine)

    options = {"long": LONG, "cost": "tokens", "confidence": "sure", "truth": truth}
    return seen, aggbench.aggregate(votes, spy, **options).labels.rule_label.tolist()


def test_slots_do_not_betray_the_truth():
    votes, truth = samples()
    last_given = votes.groupby("item").answer.last().fillna("x").to_dict()
    unseen = {item: f"0 {item}" for item in truth}
    assert seen_by_a_rule(votes, truth) == seen_by_a_rule(votes, unseen)
    assert seen_by_a_rule(votes, truth) == seen_by_a_rule(votes, last_given)


def test_a_stopping_rule_learns_nothing_from_unread_votes():
    votes, truth = samples()
    other, unread = votes.copy(), votes["sample"] >= 3
    other.loc[unread, "answer"] = [f"!{row}" for row in range(unread.sum())]
    other.loc[unread, ["tokens", "sure"]] = 1000
    other = other[~unread | (other.item != 3)]
    other = pd.concat([other, votes[unread & (votes.item == 3)]])
    assert seen_by_a_rule(votes, truth) == seen_by_a_rule(other, truth)


def test_what_needs_the_same_classes_is_not_applicable():
    @aggbench.rule
    def oob_power(pool, power: float = 4.0):
        return aggbench.Vote(pool.accuracy("oob") ** power)

    @aggbench.rule
    def by_class(pool):
        return aggbench.Vote(pool.rng.random((pool.n_members, pool.n_classes)))

    @aggbench.rule
    def nobody(pool):
        return lambda query: np.eye(query.n_classes)[np.full(len(query), -1)]

    rules = [oob_power, by_class, nobody, "naive-bayes", "one-coin", "best-single", "wawa"]
    scores = means(run(*samples(), rules))
    assert scores["nobody", "accuracy"] == 0
    assert {*scores.index.levels[0]} == {"majority", "oob-power", "nobody", "best-single", "wawa"}
    assert {*scores.index.levels[1]} == {"accuracy", "brier", "ece", "log-loss", "cost"}


def test_a_stopping_rule_cannot_pick_an_answer_that_it_did_not_read():
    @aggbench.rule
    def any_slot(pool):
        return aggbench.SequentialVote(
            lambda query: query.n_asked >= 1, lambda query: np.ones((len(query), query.n_classes))
        )

    scores = means(run(*samples(), [any_slot, "first:n=1"]))
    pd.testing.assert_series_equal(scores["any-slot"], scores["first:n=1"])


def test_weights_that_are_learnt_class_by_class_are_not_applicable():
    rules = ["optimal-auc", "optimal-auc:on=validation", "greedy", "optimal-accuracy", "wawa"]
    scores = means(run(*samples(blanks=0), rules, validation=0.4))
    assert {*scores.index.levels[0]} == {"majority", "optimal-accuracy", "wawa"}


def test_an_item_whose_voters_all_weigh_nothing_has_no_answer():
    @aggbench.rule
    def only_a(pool):
        return aggbench.Vote(pool.names == "a")

    rows = [(0, "a", "x"), (0, "b", "y"), (1, "b", "u"), (1, "c", "v")]
    table = pd.DataFrame(rows, columns=LONG.split(","))
    labels = aggbench.aggregate(table, only_a, long=LONG, open=True).labels
    assert labels.label.fillna("").tolist() == ["x", ""]


def test_a_wide_table_is_found_to_be_open_and_compared_as_text():
    answers = [[f"{k}x", f"{k}x", f"{k}X"] for k in range(11)] + [["-1", "-1", "NA"]]
    table = pd.DataFrame(answers, columns=["a", "b", "c"]).assign(question=range(12))
    labels, voters = aggbench.aggregate(table, "majority")
    assert labels.label.tolist() == table.a.tolist()
    assert labels.confidence.to_numpy() == pytest.approx(2 / 3)
    assert voters.voter.tolist() == ["a", "b", "c"]
    assert aggbench.aggregate(table, "majority", normalise=str.lower).labels.confidence[0] == 1


def test_an_item_may_have_as_many_answers_as_votes():
    table = pd.DataFrame([["x", "y", "z"], ["u", "u", "v"]], columns=["a", "b", "c"])
    labels = aggbench.aggregate(table, "majority", open=True).labels
    assert labels.confidence.tolist() == pytest.approx([1 / 3, 2 / 3])


def test_a_cost_leaves_a_full_table_full():
    votes, truth = samples(blanks=0)
    votes["answer"], truth = votes.answer.str[-1], {item: item % 2 for item in truth}
    rules, references = ["naive-bayes", "soft", "oob-auc", "greedy"], {"bayes": GaussianNB()}
    priced = means(run(votes, truth, rules, references=references))
    plain = means(run(votes, truth, rules, references=references, cost=None, confidence=None))
    assert len(plain.index.levels[0]) == 6
    assert plain["majority", "cost"] == T
    pd.testing.assert_series_equal(priced.drop("cost", level=1), plain.drop("cost", level=1))


def test_datasets_by_a_column_rerun_and_follow_a_changed_cost(tmp_path):
    (one, truth), (other, _) = samples(0), samples(1)
    both = pd.concat([one.assign(model="a"), other.assign(model="b")])
    both.to_csv(file := tmp_path / "samples.csv", index=False)
    pd.Series(truth).rename_axis("item").rename("truth").to_csv(tmp_path / "truth.csv")
    (tmp_path / "tidy.py").write_text("def tidy(text):\n    return text.replace('/1', '/0')\n")
    options = {"by": "model", "normalise": f"{tmp_path}/tidy.py:tidy", "cache": tmp_path / "cache"}
    first = run(file, str(tmp_path / "truth.csv"), [], keep_data=True, **options)
    assert {*first.scores.dataset} == {"a", "b"}
    assert {"lead:votes=3", "first:n=1", "most-confident"} <= {*first.scores.rule}
    both.assign(tokens=2 * both.tokens).to_csv(file, index=False)
    second = run(file, str(tmp_path / "truth.csv"), ["lead:votes=3"], **options)
    assert means(second)["lead:votes=3", "cost"] == 2 * means(first)["lead:votes=3", "cost"]
    (tmp_path / "tidy.py").unlink()
    assert aggbench.rerun(first.folder, out=tmp_path / "again", jobs=0, report=False).same


def test_data_from_memory_is_kept_with_its_costs(tmp_path):
    first = run(*samples(), ["lead", "confidence"], keep_data=True)
    assert aggbench.rerun(first.folder, out=tmp_path / "again", jobs=0, report=False).same


@pytest.mark.parametrize("cell", [-1, None])
def test_a_wrong_cost_is_named(cell):
    votes, truth = samples(blanks=0)
    votes.loc[5, "tokens"] = cell
    with pytest.raises(aggbench.InputError, match=r"tokens.*no cost"):
        run(votes, truth, ["lead"])


@pytest.mark.parametrize("kind", ["votes", "predictions", "regression"])
def test_apply_learns_from_the_first_table_and_labels_each_new_item_alone(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    table = pd.DataFrame({"item": range(300), "good": y, "truth": y})
    table[["bad", "worse", "worst"]] = rng.integers(2, size=(300, 3))
    options = {"task": kind} if kind == "regression" else {"holds": kind}
    if kind != "votes":
        members = ["good", "bad", "worse", "worst"]
        table[members] = 0.1 + 0.8 * table[members]
    old, new = table[:200], table[200:].drop(columns="truth").iloc[:, ::-1]

    def labels(rule, items):
        return aggbench.aggregate(old, rule, target="truth", apply=items, **options).labels

    learnt = labels("best-single", new)
    assert learnt.item.astype(int).tolist() == new.item.tolist()
    assert learnt.label.astype(float).round().tolist() == y[200:].tolist()
    assert ("confidence" in learnt) == (kind != "regression")
    rule = "mean" if kind == "regression" else "majority"
    together = labels(rule, new[:8])
    alone = pd.concat([labels(rule, new[k : k + 1]) for k in range(8)], ignore_index=True)
    pd.testing.assert_frame_equal(alone, together)


def test_apply_takes_long_tables_of_open_answers():
    votes, truth = samples()
    old, new = votes[votes.item < 14], votes[votes.item >= 14]
    options = {"long": LONG, "open": True, "confidence": "sure"}
    labels = aggbench.aggregate(old, "first:n=1", apply=new, truth=truth, **options).labels
    assert labels.label.fillna("").tolist() == new[new["sample"] == 0].answer.fillna("").tolist()


def test_out_of_fold_predictions_of_noise_give_no_gain():
    """The models learn each category's share of class 1, so other folds' outputs hold its truth."""
    rng, n = np.random.default_rng(0), 1500
    y, fold, category = rng.integers(2, size=n), np.arange(n) % 3, np.arange(n) // 3
    # The two other rows of a category, in the two other folds, give a row's prediction.
    share = (np.bincount(category, y)[category] - y) / 2
    table = pd.DataFrame({"fold": fold, "a": 0.1 + 0.8 * share, "b": 0.2 + 0.6 * share, "truth": y})

    @aggbench.rule
    def lookup(pool):
        """The last model's output names the category, whose other rows it reads."""

        def combine(query):
            same = np.isclose(query.proba[-1, :, 1, None], pool.proba[-1, :, 1], rtol=0, atol=1e-4)
            theirs = (pool.proba[0, :, 1] - 0.1) / 0.4 + pool.y  # their category's sum of truths
            own = (
                same @ theirs / np.maximum(same.sum(axis=1), 1) - (query.proba[0, :, 1] - 0.1) / 0.4
            )
            return np.eye(2)[(own > 0.5).astype(int)]

        return combine

    table.insert(3, "c", rng.permutation(n // 3)[category] / (n // 3))
    options = {"pool": "predictions", "rules": [lookup], "jobs": 0, "cache": False, "keep": "c"}
    across_folds = options | {"folds": 5, "repeats": 1}
    assert means(aggbench.run(table, guards=False, **across_folds))["lookup", "accuracy"] > 0.9
    assert "lookup" not in set(aggbench.run(table, **across_folds).scores.rule)
    result = aggbench.run(table, **options)
    assert means(result)["lookup", "accuracy"] == pytest.approx(0.5, abs=0.04)
    assert not result.manifest["datasets"][0]["warnings"]
