"""Make reports/leaderboard and reports/leaderboard-leaf-5: python reports/leaderboards.py"""

from _publish import ROOT, publish

EVERY_RULE = ["run", "uci", "--rule", "all"]
BOARDS = {
    "leaderboard": EVERY_RULE,
    "leaderboard-leaf-5": [*EVERY_RULE, "--pool", "random-forest:min_samples_leaf=5"],
}

if __name__ == "__main__":
    for name, words in BOARDS.items():
        publish(words, ROOT / "runs" / name, ROOT / "reports" / name)
