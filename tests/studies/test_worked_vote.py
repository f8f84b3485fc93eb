"""The three-tree vote in docs/replication.md, read from the page and put to the rules."""

import re
from pathlib import Path

import numpy as np
import pytest

import aggbench

PAGE = (Path(__file__).parents[2] / "docs" / "replication.md").read_text(encoding="utf-8")
TREES = re.findall(r"\| \d \| ([AB]) \| (\d) of 4 \| (\d) of 4 \| (.+) \| (.+) \|", PAGE)
RULES = re.findall(r"\| `(\w+)` \| .+ \| .+ \| (0\.\d+) \| ([AB]) \|", PAGE)


@pytest.fixture
def pool():
    y = np.repeat([0, 1], 10)
    place = np.tile(np.arange(10), 2)  # the first six of each class are drawn
    right = np.array([[int(a), int(b)] for _, a, b, _, _ in TREES])
    votes = np.where(place < 6 + right[:, y], y, 1 - y)
    voters = aggbench.Pool.from_votes(votes, y)
    return aggbench.Pool(voters.train, y, np.tile(place < 6, (3, 1)).astype(int), voters.classes)


@pytest.mark.parametrize(("rule", "column"), [("oobwrf", 3), ("tlwrf", 4)])
def test_the_weights(pool, rule, column):
    shown = [tree[column].replace("*", "").split(",") for tree in TREES]
    assert aggbench.get_rule(rule)(pool).weights == pytest.approx(np.array(shown, float))


def test_the_scores(pool):
    query = pool.query([["AB".index(tree[0]) for tree in TREES]])
    assert [rule for rule, _, _ in RULES] == ["soft", "oobwrf", "tlwrf"]
    for rule, share, label in RULES:
        (scores,) = aggbench.get_rule(rule)(pool)(query)
        assert scores[0] / scores.sum() == pytest.approx(float(share), abs=5e-4)
        assert "AB"[scores.argmax()] == label
