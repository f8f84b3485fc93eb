"""Anyone's table of scores, long or wide, brought into the shape of a run's."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from aggbench.comparison.grid import Measure
from aggbench.comparison.study import Study
from aggbench.comparison.wording import listed
from aggbench.errors import InputError

MARGIN = 0.002
_LAYOUTS = "Give the columns dataset, rule and value, or a row per dataset and a column per rule."
_SPELLINGS = {
    "dataset": ("dataset", "datasets", "dataset_name", "data_set", "data", "task", "task_id"),
    "rule": ("rule", "method", "classifier", "classifier_name", "model", "algorithm", "estimator"),
    "value": ("value", "score"),
    "metric": ("metric",),
    "repeat": ("repeat", "repetition", "run", "seed"),
    "fold": ("fold",),
    "split": ("split", "resample"),
    "n_train": ("n_train",),
    "n_test": ("n_test",),
}
_SPLIT = ["repeat", "fold", "split"]
_INDEX = re.compile(r"|unnamed:_\d+|column_?1|index|id|no\.?|#")
_SUMMARY = re.compile(r"(mean|average|avg\.?|median|total)(_ranks?)?|ranks?")
_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}


def study_of_table(
    source: pd.DataFrame | str | os.PathLike[str], metric: str | None, lower_is_better: bool
) -> Study:
    from aggbench.scoring.metrics import STANDARD

    notices: list[str] = []
    frame = source if isinstance(source, pd.DataFrame) else _read(Path(source))
    scores = _long(_tidy(frame, notices), metric or "score", notices)
    datasets, rules, names = (list(scores[key].unique()) for key in ("dataset", "rule", "metric"))
    if len(rules) < 2:
        raise InputError(
            f"a comparison needs two rules, and the table has {len(rules)}. {_LAYOUTS}"
        )
    scores = _with_splits(scores, notices).dropna(subset="value")
    if scores.empty:
        raise InputError("the table has no scores.")

    known = {m.name: (m.higher_is_better, m.margin) for m in STANDARD}
    spelled = {name: _plain(name).replace("_", "-") for name in names}
    headline = next((name for name in names if spelled[name] == "accuracy"), names[0])
    errors = [name for name in names if spelled[name] not in known] or [metric or headline]
    measures = {}
    for name in names:
        higher, margin = known.get(spelled[name], (True, MARGIN))
        measures[name] = Measure(name, higher and not (lower_is_better and name in errors), margin)
    if lower_is_better and measures[headline].higher_is_better:
        headline = next((name for name in errors if name in measures), headline)
    settings = {"metric": headline, "baseline": "majority" if "majority" in rules else rules[0]}
    return Study(scores, datasets, rules, measures, settings, notices=tuple(notices))


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def _tidy(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """The table with the usual names on the columns that are not rules, `dataset` among them."""
    if frame.empty:
        raise InputError(f"the table has no scores. {_LAYOUTS}")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"two columns are named {twice[0]!r}.")
    plain = [_plain(name) for name in names]
    for role, spellings in _SPELLINGS.items():
        found = [plain.index(spelling) for spelling in spellings if spelling in plain]
        # In a wide table, "model" or "score" may be the name of a rule.
        if found and not (role == "value" and "rule" not in names):
            column = frame.iloc[:, found[0]]
            if role != "rule" or plain[found[0]] == "rule" or _is_text(column):
                names[found[0]] = role
    frame = frame.set_axis(names, axis=1)

    counters = [name for name in names[:1] if _INDEX.fullmatch(_plain(name))]
    if "dataset" not in names:
        free = [name for name in names if name not in _SPELLINGS][: 1 + len(counters)]
        labels = [name for name in free if name in names[:2] and _is_text(frame[name])] or counters
        if labels:
            frame = frame.rename(columns={labels[0]: "dataset"})
        elif "rule" in names or not {*_SPLIT}.isdisjoint(names):
            frame = frame.assign(dataset="the dataset")
        else:
            frame = frame.assign(dataset=[str(label) for label in frame.index])
    frame = frame.drop(columns=counters, errors="ignore").reset_index(drop=True)

    for key in frame.columns.intersection(["dataset", "rule", "metric", *_SPLIT]):
        text = frame[key].astype(object).where(frame[key].notna(), "").astype(str).str.strip()
        if (text == "").any() and key not in _SPLIT:
            raise InputError(f"row {(text == '').argmax() + 1} of the table names no {key}.")
        frame[key] = text
    rows = [name for name in frame["dataset"].unique() if _SUMMARY.fullmatch(_plain(name))]
    # Columns named "mean" and "median" may well be rules, so only a rank is surely a summary.
    columns = [name for name in frame.columns if re.fullmatch(r"(\w+\.?_)?ranks?", _plain(name))]
    if rows or columns:
        notices.append(f"Left out as a summary of the others: {listed([*rows, *columns])}.")
    return frame[~frame["dataset"].isin(rows)].drop(columns=columns)


def _parsed(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """A column's numbers, and which of its cells are neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype(float)
        return numbers, np.isinf(numbers)
    text = column.astype(object).where(column.notna(), "").astype(str).str.strip()
    percent = text.str.endswith("%")
    digits = text.str.removesuffix("%").str.strip().str.replace("−", "-")
    numbers = pd.to_numeric(digits, errors="coerce").astype(float)
    numbers = numbers.mask(percent, numbers / 100)
    return numbers, ~np.isfinite(numbers) & ~text.str.casefold().isin(_MISSING)


def _is_text(column: pd.Series) -> bool:
    numbers, unreadable = _parsed(column)
    return bool(unreadable.sum() > np.isfinite(numbers).sum())


def _numbers(frame: pd.DataFrame, name: str) -> pd.Series:
    numbers, unreadable = _parsed(frame[name])
    if unreadable.any():
        row = frame[unreadable].iloc[0]
        raise InputError(
            f"the column {name!r} has {str(row[name])!r} for the dataset {row['dataset']!r}, "
            f"where a finite number or an empty cell belongs. {_LAYOUTS}"
        )
    return numbers


def _long(frame: pd.DataFrame, metric: str, notices: list[str]) -> pd.DataFrame:
    """One score a row. Columns of scores are rules, or metrics where a column names the rule."""
    keys = [name for name in frame.columns if name in _SPELLINGS and name != "value"]
    columns = [name for name in frame.columns if name not in keys]
    if "rule" in keys and "value" in columns:
        if others := [name for name in columns if name != "value"]:
            notices.append(f"Columns that were not used: {listed(others)}.")
        parts = [frame[keys].assign(value=_numbers(frame, "value"))]
    else:
        across = "metric" if "rule" in keys else "rule"
        if not columns or across in keys:
            raise InputError(f"the table has no column named value. {_LAYOUTS}")
        parts = [frame[keys].assign(**{across: c}, value=_numbers(frame, c)) for c in columns]
    scores = pd.concat(parts, ignore_index=True)
    for size in scores.columns.intersection(["n_train", "n_test"]):
        scores[size] = _numbers(scores, size).where(lambda rows: rows > 0)
    return scores if "metric" in scores else scores.assign(metric=metric)


def _with_splits(scores: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """With `repeat` and `fold`, and the sizes of the splits where k folds imply their ratio."""
    cell = ["dataset", "rule", "metric"]
    named = [name for name in _SPLIT if name in scores]
    again = scores.duplicated([*cell, *named])
    if again.any() and named:
        where = ", ".join(f"{key} {scores[again].iloc[0][key]!r}" for key in [*cell[:2], *named])
        raise InputError(f"the table has two scores for {where}.")
    if again.any():
        notices.append(
            "Several scores of a rule on one dataset were taken as its splits, and averaged."
        )
    if "fold" in scores and not {"n_train", "n_test"} <= set(scores.columns):
        # Ten folds a repeat are ten-fold cross-validation, whose test rows are a ninth as many.
        run = ["dataset", *(name for name in named if name != "fold")]
        folds = scores.groupby(run)["fold"].transform("nunique")
        scores = scores.assign(n_train=folds - 1, n_test=1)
    split = scores.groupby(named).ngroup() if named else scores.groupby(cell).cumcount()
    return scores.assign(repeat=0, fold=split)
