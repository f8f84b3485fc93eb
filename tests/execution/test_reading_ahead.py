"""Workers read later datasets into the cache, and no result depends on how far they get."""

import functools
import pickle
import time

import pytest
from support.runs import small_run, values, write_csv

import aggbench
from aggbench.execution.cache import Cache
from aggbench.execution.running import Executor, start_executor
from aggbench.experiment import reading_ahead
from aggbench.experiment.experiment import Experiment
from aggbench.experiment.suites import combine
from aggbench.workflow import execute


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(reading_ahead, "_MIN_DATASETS", 4)
    (tmp_path / "tables").mkdir()
    for number in range(5):
        write_csv(tmp_path / "tables" / f"{number}.csv", rows=60 + 10 * number, seed=number)
    return tmp_path / "tables"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that this process has parsed."""
    names, from_file = [], aggbench.Dataset.from_file

    def counting(path, **options):
        names.extend([path.stem] if path.is_file() else [])
        return from_file(path, **options)

    monkeypatch.setattr(aggbench.Dataset, "from_file", counting)
    return names


class Eager:
    """Workers that finish before the run goes on."""

    def warm_up(self, trainer, task):
        pass

    def share_out(self, calls):
        for call in calls:
            pickle.loads(pickle.dumps(call))()


def resolved(what, cache, workers=None, **options):
    experiment = Experiment.resolve(*combine(what, options), False, Cache.under(cache), workers)
    made = [
        (d.name, d.notices, d.data.content_hash(), d.splits_hash()) for d in experiment.datasets
    ]
    return made, experiment.left_out


@pytest.mark.parametrize("options", [{}, {"drop": ["x1"]}, {"max_rows": 1000}])
def test_the_run_takes_what_was_read_from_the_end(folder, tmp_path, reads, options):
    helped = resolved([folder], tmp_path / "helped", Eager(), **options)
    assert reads == [*"01432"]
    assert helped == resolved([folder], tmp_path / "alone", **options)


def test_the_members_of_later_suites_are_read_ahead_too(folder, tmp_path, reads):
    (folder / "first.toml").write_text('datasets = ["0.csv", "1.csv"]')
    (folder / "second.toml").write_text('datasets = ["2.csv", "3.csv", "4.csv"]')
    (folder / "both.toml").write_text('datasets = ["first.toml", "second.toml"]')
    resolved([folder / "both.toml"], tmp_path, Eager())
    assert reads == [*"01432"]


def test_large_files_and_few_datasets_are_left_to_the_run(folder, tmp_path, reads, monkeypatch):
    resolved(sorted(folder.iterdir())[:3], tmp_path / "few", Eager())
    monkeypatch.setattr(reading_ahead, "_MAX_BYTES", (folder / "3.csv").stat().st_size)
    resolved([folder], tmp_path / "large", Eager())
    assert reads == [*"012", *"01324"]


def test_the_run_itself_reports_the_first_bad_file(folder, tmp_path):
    for name in "34":
        with (folder / f"{name}.csv").open("a") as file:
            file.write('1,"2\n')
    with pytest.raises(aggbench.InputError, match=r"3\.csv.*never closed"):
        resolved([folder], tmp_path, Eager())


def test_an_option_that_cannot_be_sent_stays_with_the_run(folder, tmp_path, reads):
    class Names(list):
        pass

    resolved([folder], tmp_path, Eager(), categorical=Names())
    assert reads == [*"01234"]


def test_a_real_worker_reads_and_the_scores_stay(folder, tmp_path, reads, monkeypatch):
    share_out = Executor.share_out

    def waiting(executor, calls):
        share_out(executor, calls)
        deadline = time.monotonic() + 120
        # Five tables, and the splits of the two that the run has read.
        while len(list(tmp_path.rglob("*.splits"))) < 7 and time.monotonic() < deadline:
            time.sleep(0.05)

    monkeypatch.setattr(Executor, "share_out", waiting)
    helped = small_run(folder, jobs=2, cache=tmp_path / "cache")
    assert reads == [*"01"]
    assert values(helped).equals(values(small_run(folder, jobs=0, cache=False)))


def test_the_run_does_not_wait_for_a_worker_that_was_lent(folder, tmp_path):
    settings = {"trees": 2, "holdout": 0.3, "repeats": 1, "rules": ["soft"]}
    with start_executor(tmp_path / "cache", True, 1, None, None) as executor:
        executor.workers[0].lend(functools.partial(time.sleep, 60))
        executor.workers[0].lend((tmp_path / "late").touch)
        run = execute([folder / "0.csv"], settings, executor, tmp_path / "run", False, False).run
    assert len(run.scores) and not (tmp_path / "late").exists()
