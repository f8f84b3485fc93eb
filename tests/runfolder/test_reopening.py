import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.runs import noisy, small_run, values

import aggbench

STORED = Path(__file__).with_name("format-1")


def test_a_stored_run_folder_of_format_1_opens_whole(cli, tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "run")
    run = aggbench.open_run(tmp_path / "run")
    assert len(run.scores) == 2 * 2 * 3 * 9 and len(run.controls) and len(run.timings)
    assert len(run.predictions("first")) == 30 * 3
    assert cli("report", tmp_path / "run").code == 0
    columns = ["metric", "rule", "baseline", "datasets", "gain", "wins", "ties", "losses", "p"]
    then, now = (pd.read_csv(f / "run" / "comparison.csv")[columns] for f in (STORED, tmp_path))
    pd.testing.assert_frame_equal(now, then)


def test_a_stored_suite_of_format_1_still_means_the_same():
    then = aggbench.open_run(STORED / "run").manifest
    now = aggbench.run(STORED / "suite.toml", jobs=0).manifest
    assert then["settings"].items() <= now["settings"].items()
    for key in ("name", "credit", "rows", "features", "classes", "splits"):
        assert [d[key] for d in now["datasets"]] == [d[key] for d in then["datasets"]]


def test_a_newer_format_and_a_damaged_table_are_named(cli, tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    (folder / "scores.parquet").write_bytes(b"PAR1")
    assert "scores.parquet is missing or damaged" in cli("report", folder).err
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    result = cli("report", folder)
    assert result.code == 2 and "format 99" in result.err


def test_merged_runs_equal_one_run_of_all_their_rules(cli, tmp_path):
    for name, rules in {"a": ["soft"], "b": ["cesaro"], "both": ["soft", "cesaro"]}.items():
        small_run(noisy(), rules=rules, out=tmp_path / name, controls=True)
    assert cli("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "merged").code == 0
    merged, both = (aggbench.open_run(tmp_path / name) for name in ("merged", "both"))
    assert values(merged).equals(values(both))
    assert sorted(merged.controls.value) == sorted(both.controls.value)
    assert len(merged.predictions("data")) == len(both.predictions("data"))
    assert len({(run.folder / "comparison.csv").read_bytes() for run in (merged, both)}) == 1


def mine(pool):
    return aggbench.Vote(pool.accuracy("oob"))


@pytest.mark.parametrize(
    ("other", "why"),
    [
        ({"seed": 1}, "other splits in each (seed 0 against 1)"),
        ({"trees": 8}, "other pools in each (trees 7 against 8)"),
        ({"ties": "first"}, "ties share against first"),
        ({"what": noisy(seed=1)}, "other rows"),
        ({"rules": [aggbench.rule(name="mine")(lambda pool: aggbench.Vote(range(7)))]}, "its code"),
    ],
)
def test_other_runs_are_not_merged(cli, tmp_path, other, why):
    small_run(noisy(), rules=[mine], out=tmp_path / "a")
    small_run(**{"what": noisy(), **other}, out=tmp_path / "b")
    result = cli("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "merged")
    assert result.code == 2 and why in result.err
    assert not (tmp_path / "merged").exists()
