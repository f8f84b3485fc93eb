"""A worker gives the numbers that this process gives, and names what stops it."""

import json
import os
import pickle
import subprocess
import sys

import pytest
from support.runs import SMALL_FLAGS, finish, small_run, start, values, write_csv, write_plugin

import aggbench
from aggbench import InputError
from aggbench.execution.worker import Worker
from aggbench.registry.catalogue import Catalogue

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")

ONE_SPLIT = {"holdout": 0.3, "folds": None, "rules": ["soft"], "jobs": 1}
RULE = "@aggbench.rule\ndef mine(pool):\n    return aggbench.Vote(np.ones(pool.n_trees))\n"
# It needs no scikit-learn, which would be most of a worker's time.
TRAINER = """
import os, time

@aggbench.trainer(pure={pure})
def stubborn(X, y, n_trees, random_state):
    {body}
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_csv(tmp_path / "d.csv")


def run_trainer(data, body, pure=False, **settings):
    plugin = write_plugin(data.parent / "mine.py", TRAINER.format(body=body, pure=pure))
    return small_run(data, plugins=[plugin], pool="stubborn", **{**ONE_SPLIT, **settings})


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("import absent_there", r"mine\.py does not import: .*No module named 'absent_there'"),
        ("os._exit(0)", r"mine\.py does not import: SystemExit: os._exit\(0\)"),
        ("os.abort()", r"mine\.py: its process ended \(Aborted\)"),
        ("time.sleep(600)", r"mine\.py: no answer within 3 s"),
    ],
)
def test_a_plugin_that_fails_only_in_a_worker_is_named(data, monkeypatch, statement, cause):
    monkeypatch.setattr("aggbench.execution.worker._START_SECONDS", 1)
    in_worker = "'process' in sys.argv[0]"
    source = f"import os, sys, time\nif {in_worker}:\n    {statement}\n{RULE}"
    plugin = write_plugin(data.parent / "mine.py", source)
    with pytest.raises(InputError, match=cause):
        small_run(data, plugins=[plugin], timeout=0.1 if "sleep" in statement else 9, **ONE_SPLIT)


def test_a_plan_that_a_worker_cannot_unpickle_is_named(data):
    class Foreign:
        def __reduce__(self):
            return __import__, ("absent_there",)

    foreign = Foreign()
    with pytest.raises(InputError, match="No module named 'absent_there'"):
        small_run(data, **{**ONE_SPLIT, "rules": [aggbench.rule(name="a")(lambda pool: foreign)]})


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("import os; os._exit(0)", r"os._exit\(0\)"), ("import ctypes; ctypes.string_at(0)", "Segm")],
)
def test_a_plugin_that_ends_the_process_at_import_is_an_error(data, statement, cause):
    files = [
        write_plugin(data.parent / "a.py", RULE),
        write_plugin(data.parent / "b.py", statement),
    ]
    with pytest.raises(InputError, match=rf"b\.py does not import: .*{cause}"):
        small_run(data, plugins=files)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("os.closerange(4, 5); time.sleep(0.3); os._exit(9)", "exit status 9"),
        ("time.sleep(600) if os.fork() == 0 else os._exit(5)", "exit status 5"),
    ],
)
def test_a_workers_own_end_is_reported_as_itself(data, body, cause):
    with pytest.raises(InputError, match=cause):
        run_trainer(data, body)


def test_a_trainer_may_outlast_the_timeout_but_not_hang(data, monkeypatch):
    with pytest.raises(InputError, match="honest"):
        run_trainer(data, "time.sleep(0.5); raise ValueError('honest')", timeout=0.01)
    monkeypatch.setattr("aggbench.execution.worker._START_SECONDS", 1)
    with pytest.raises(InputError, match=r"every split: no answer within 3 s.*timeout of 0\.1 s"):
        run_trainer(data, "time.sleep(600)", timeout=0.1)


@pytest.mark.parametrize(("pure", "threads"), [(True, 3), (False, 1)])
def test_spare_cores_go_only_to_a_trainer_that_they_cannot_change(data, monkeypatch, pure, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr("aggbench.execution.local.STARTED_EARLY", 0)
    body = "import joblib; raise ValueError(f'{joblib.effective_n_jobs(None)} threads')"
    with pytest.raises(InputError, match=f"{threads} threads"):
        run_trainer(data, body, pure, jobs=None)


def test_without_a_worker_libraries_have_one_thread_and_get_theirs_back(data):
    script = """
import json, os, sys, numpy, threadpoolctl, aggbench

def threads():
    return {each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()}

def looks(pool):
    during.update(threads())
    return aggbench.Vote(numpy.ones(pool.n_trees))

threadpoolctl.threadpool_limits(3)
during, before, environment = {}, threads(), dict(os.environ)
data = aggbench.Dataset(numpy.arange(20.)[:, None], numpy.arange(20) % 2, splits=[
    aggbench.Split(0, 0, numpy.arange(10), numpy.arange(10, 20))])
by_sklearn = "random-forest:max_leaf_nodes=4"
aggbench.run(data, rules=[looks], pool=by_sklearn, trees=2, jobs=0, cache=False)
kept = all(os.environ.get(k) == environment.get(k) for k in {*os.environ} if "THREADS" in k)
print(json.dumps([before, during, threads(), kept]))
"""
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    before, during, after, environment_kept = json.loads(output)
    assert during.keys() > before.keys() and set(during.values()) == {1}
    assert after == dict.fromkeys(after, 2) | dict.fromkeys(before, 3) and environment_kept


def test_a_warm_worker_imports_nothing_heavy(data):
    source = RULE.replace("    return", "    assert not HEAVY & {*sys.modules}\n    return")
    heavy = "import sys\nHEAVY = {'pandas', 'sklearn', 'numba', 'scipy', 'pydantic'}\n"
    small_run(data)
    run = small_run(data, plugins=[write_plugin(data.parent / "mine.py", heavy + source)], jobs=1)
    assert run.manifest.pools.reused == 3 and not run.manifest.failures


def test_workers_load_the_tree_builder_early_only_if_the_data_is_new(tmp_path, monkeypatch):
    files = [write_csv(tmp_path / f"{rows}.csv", rows=rows, seed=rows) for rows in (60, 70, 80)]
    prepared, prepare = [], Worker.prepare
    monkeypatch.setattr(Worker, "prepare", lambda *call: prepared.append(prepare(*call)))
    cold = small_run(files, jobs=1, cache=tmp_path / "cache")
    assert len(prepared) == 1 and not cold.manifest.failures
    small_run(files, jobs=1, cache=tmp_path / "cache")
    assert len(prepared) == 1
    assert values(cold).equals(values(small_run(files, jobs=0, cache=False)))


def test_every_built_in_trainer_can_be_sent_to_a_worker_by_name():
    catalogue = Catalogue()
    for name in catalogue.entries["trainer"]:
        (trainer,) = catalogue.choose("trainer", name)
        assert pickle.loads(pickle.dumps(trainer)).plugin.function is trainer.plugin.function


def test_draws_at_a_plugins_import_are_the_same_in_every_process(data):
    write_plugin(data.parent / "helper.py", "LATE = np.random.random(7)\n")
    source = "import random\nEARLY = np.array([random.random() for _ in range(7)])\n"
    source += "@aggbench.rule\ndef mine(pool):\n    from helper import LATE\n"
    source += "    return aggbench.Vote((EARLY * LATE * np.random.random(7)) ** 3)\n"
    plugin = write_plugin(data.parent / "mine.py", source)
    here, there = (small_run(data, plugins=[plugin], jobs=jobs) for jobs in (0, 2))
    assert values(here).equals(values(there))


def test_a_sets_order_is_the_same_with_any_jobs_and_hash_seed(data, monkeypatch):
    source = "@aggbench.rule\ndef mine(pool):\n"
    source += "    return aggbench.Vote([3.0 ** int(t) for t in {str(t) for t in range(7)}])\n"
    plugin = write_plugin(data.parent / "mine.py", source)
    small_run(data)
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    in_worker = small_run(data, plugins=[plugin], jobs=1)
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    finish(start("run", data, "--plugin", plugin, *SMALL_FLAGS, "--jobs", 0, "--out", "out"))
    assert values(aggbench.open_run("out")).equals(values(in_worker))
