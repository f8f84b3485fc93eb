"""Every speed figure, each as a ratio within this run: python benchmarks/speed.py [PART...]

Times are of whole processes on the same two cores, and the median of three. Run it on Linux, on a
quiet machine. The parts are uci, tabular-100, files, training, memory, rows, help, deslib,
growth, own, crowd-kit and panel, and quick, which only tries this script. In the environment:

    ROUNDS=1         makes one round.
    WORKS=cold,new   times only these on a suite. The default is cold,new,35-rules, and there
                     are also defaults, report and compiling.
    BESIDE=PYTHON    also times that interpreter's aggbench, against the same reference.
"""

import functools
import importlib
import os
import pickle
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil

HERE = Path(__file__).parent
ROUNDS = int(os.environ.get("ROUNDS", "3"))
WORKS = os.environ.get("WORKS", "cold,new,35-rules").split(",")
BESIDE = os.environ.get("BESIDE")
N_FILES = 20
AGGBENCH = [sys.executable, "-m", "aggbench"]
LEAN = ["--no-report", "--no-controls"]
NEW_RULE = """import aggbench

@aggbench.rule
def oob_power(pool, power={power}):
    return aggbench.Vote(pool.accuracy("oob") ** power)
"""
# A fixed set, so that the figure does not grow with every new rule.
FIRST_RULES = """
akaike:per=tree cawpe cesaro class-shift dawid-skene ewrf geometric
greedy:bags=1:start=empty:steps=100 knora-e knora-u kulkarni leaf-refinement local-margin:soft=false
log-odds majority naive-bayes oob-accuracy oob-auc oobwrf optimal-accuracy optimal-auc
ordered-pruning pac-bayes-first pac-bayes-tandem rwrf shrinkage single-tree soft spectral
stacking:inputs=auto:model=logistic temperature tlwrf tuned wildwood winham
"""
Command = Sequence[str | Path]


def seconds(command: Command, **environment: str) -> float:
    started = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if process.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{process.stderr[-2000:]}")
    return time.perf_counter() - started


def peak_bytes(command: Command) -> float:
    """The most memory that a process and its workers held together, sampled every 20 ms."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def line(work: str, own: Sequence[float], reference: Sequence[float], unit: str) -> str:
    mine, theirs = statistics.median(own), statistics.median(reference)
    return f"{work}: {mine / theirs:.3f} × ({mine:.2f} against {theirs:.2f} {unit})"


def store_splits(what: str, file: Path) -> int:
    """Encoded arrays and a run's splits, so that the reference pays nothing for making them."""
    from aggbench.experiment.experiment import Experiment
    from aggbench.experiment.suites import combine

    experiment = Experiment.resolve(*combine([what], {}), controls=False, cache=None)
    tables = [
        (
            dataset.data.encoded(np.arange(len(dataset.data.y))),
            dataset.data.y,
            [(split.train, split.test) for split in dataset.splits],
        )
        for dataset in experiment.datasets
    ]
    file.write_bytes(pickle.dumps(tables))
    return experiment.n_splits


def suite(what: str, scratch: Path) -> list[str]:
    name, n_splits = Path(what).name, store_splits(what, scratch / "splits.pickle")
    cache, plugin = scratch / "cache", scratch / "new_rule.py"
    new_rule: Command = [*LEAN, "--plugin", plugin]
    works: dict[str, tuple[str, Command]] = {  # the cold ones first, which fill the cache
        "compiling": ("cold, default rules, compiling the tree builder", LEAN),
        "report": ("cold, with controls and report", []),
        "cold": ("cold, default rules", LEAN),
        "new": ("warm, one new rule", [*new_rule, "--rule=oob-power"]),
        "defaults": ("warm, default rules and a new one", new_rule),
        "35-rules": ("warm, 35 rules", [*LEAN, *(f"--rule={r}" for r in FIRST_RULES.split())]),
    }
    pythons = {name: sys.executable} | ({f"{name} beside": BESIDE} if BESIDE else {})
    # With -P, the current folder cannot stand in for an installation.
    run: Command = ["-P", "-m", "aggbench", "run", "--cache", cache, "--out", scratch / "run"]
    for python in pythons.values():  # compiles the tree builder, if this installation has not
        shutil.rmtree(scratch / "run", ignore_errors=True)
        seconds([python, *run, "quick", "--trees=2", "--holdout=0.5", "--repeats=1", *LEAN])
    reference, times, megabytes = [], defaultdict(list), {}
    for power in range(2, 2 + ROUNDS):  # in turns, so that a slow spell hits every line alike
        plugin.write_text(NEW_RULE.format(power=power))
        reference.append(
            seconds([sys.executable, HERE / "reference.py", scratch / "splits.pickle"])
        )
        for label, python in pythons.items():
            for work, (title, flags) in works.items():
                if work not in (*WORKS, "cold"):
                    continue
                shutil.rmtree(scratch / "run", ignore_errors=True)
                if title.startswith("cold"):
                    shutil.rmtree(cache, ignore_errors=True)
                uncompiled = {"NUMBA_CACHE_DIR": str(cache / "code")} if work == "compiling" else {}
                times[f"{label}, {title}"].append(
                    seconds([python, *run, what, *flags], **uncompiled)
                )
                if work == "cold":
                    megabytes[label] = sum(f.stat().st_size for f in cache.rglob("*")) / 1e6
                print(f"{label}, {title}: {times[f'{label}, {title}'][-1]:.2f} s", file=sys.stderr)
        print(f"{name}, reference: {reference[-1]:.2f} s", file=sys.stderr)
    return [
        *(line(work, own, reference, "s") for work, own in times.items()),
        *(f"{label}, cache of {n_splits:,} pools: {mb:.0f} MB" for label, mb in megabytes.items()),
    ]


def store_files(folder: Path) -> None:
    """Tables of tabular-100 that a run takes with no flag, evenly spread from small to large."""
    from aggbench.experiment.loading import readers_for_describe
    from aggbench.experiment.suites import DECISIONS

    readers = readers_for_describe(["tabular-100"], {})
    tables = [r.read() for r in readers if not r.spec.options.keys() & {*DECISIONS, "group"}]
    tables.sort(key=lambda table: (table.X.size, table.name))
    folder.mkdir()
    for position in np.linspace(0, len(tables) - 1, N_FILES).round().astype(int):
        table = tables[position]
        frame = table.X.copy().assign(**{"class label": [f"class {k}" for k in table.numbered]})
        frame.to_csv(folder / f"{table.name}.csv", index=False)


def files(scratch: Path) -> list[str]:
    store_files(scratch / "files")
    return suite(str(scratch / "files"), scratch)


def memory(scratch: Path) -> list[str]:
    script: Command = [sys.executable, HERE / "large.py"]
    own, reference = [], []
    for number in range(ROUNDS):
        reference.append(peak_bytes([*script, "scikit-learn"]) / 1e9)
        own.append(peak_bytes([*script, "aggbench", scratch / f"large-{number}"]) / 1e9)
    return [line("peak memory, 200,000 rows of 26 classes", own, reference, "GB")]


def rows(scratch: Path) -> list[str]:
    script: Command = [sys.executable, HERE / "large.py", "aggbench"]
    many, few = (
        [seconds([*script, scratch / f"{count}-{n}"], ROWS=str(count)) for n in range(ROUNDS)]
        for count in (200_000, 20_000)
    )
    return [line("a run on 200,000 rows against 20,000", many, few, "s")]


def store_panel(folder: Path, items: int) -> None:
    """Three classes, five votes an item, a hundred a voter, and truth for a fifth of the items."""
    import pandas as pd

    rng, voters, item = np.random.default_rng(0), items // 20, np.arange(items).repeat(5)
    voter = (rng.integers(voters, size=items)[:, None] + np.arange(5) * (voters // 7)) % voters
    truth, skill = rng.integers(3, size=items), rng.uniform(0.1, 0.9, voters)[voter.ravel()]
    vote = np.where(rng.random(len(item)) < skill, truth[item], rng.integers(3, size=len(item)))
    votes = pd.DataFrame({"item": item, "voter": voter.ravel(), "vote": vote})
    votes.to_csv(folder / "votes.csv", index=False)
    pd.Series(truth[::5], range(0, items, 5), name="truth").to_csv(
        folder / "truth.csv", index_label="item"
    )


def panel(scratch: Path) -> list[str]:
    """The default rules on one split, with the controls and the report, in processor time."""
    run: Command = [*AGGBENCH, "run", scratch / "votes.csv", "--truth", scratch / "truth.csv"]
    run = [*run, "--long=item,voter,vote", "--holdout=0.2", "--no-cache", "--out", scratch / "run"]
    times, peaks = [], []
    for items in (20_000, 200_000):
        store_panel(scratch, items)
        started = sum(os.times()[2:4])
        peaks.append(peak_bytes([*run, "--jobs=0"]) / 1e9)
        times.append(sum(os.times()[2:4]) - started)
    work = "1,000,000 votes against 100,000"
    return [line(work, times[1:], times[:1], "s"), line(work, peaks[1:], peaks[:1], "GB")]


def help_text(scratch: Path) -> list[str]:
    commands = ([*AGGBENCH, "--help"], [sys.executable, "-c", "import sklearn.ensemble"])
    own, reference = zip(*([seconds(c) for c in commands] for _ in range(ROUNDS)), strict=True)
    return [line("aggbench --help", own, reference, "s")]


def of_module(name: str) -> Callable[[Path], list[str]]:
    return lambda scratch: importlib.import_module(name).measure()


PARTS: dict[str, Callable[[Path], list[str]]] = {
    "uci": functools.partial(suite, "uci"),
    "tabular-100": functools.partial(suite, "tabular-100"),
    "files": files,
    "training": of_module("training"),
    "memory": memory,
    "rows": rows,
    "help": help_text,
    "deslib": of_module("beside_deslib"),
    "growth": of_module("rule_growth"),
    "own": of_module("own_rules"),
    "crowd-kit": of_module("beside_crowd_kit"),
    "panel": panel,
}

if __name__ == "__main__":
    parts = sys.argv[1:] or list(PARTS)
    PARTS["quick"] = functools.partial(suite, "quick")
    if not set(parts) <= set(PARTS):
        sys.exit(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            print(*PARTS[part](Path(folder)), sep="\n", flush=True)
