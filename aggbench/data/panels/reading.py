"""Giving the columns of a panel's table their roles."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aggbench._base.errors import InputError
from aggbench._base.text import listed
from aggbench.data.column_kinds import kind_by_name
from aggbench.data.columns import categories, distinct_cells
from aggbench.data.folds import dealt_folds
from aggbench.data.panels import answers, gaps, predictions, votes
from aggbench.data.panels.items import Items, id_columns, is_unlike_votes, named_as_id
from aggbench.data.panels.panel import Panel, Reading, Remarks
from aggbench.data.panels.truth import TruthColumn, TruthTable, declared_marks, find_target
from aggbench.data.roles import (
    Roles,
    as_list,
    find_columns,
    ignored_columns,
    is_saved_index,
    missing_markers,
    train_test_sides,
)
from aggbench.data.split import Split
from aggbench.data.target import label_mapping
from aggbench.io import numerals
from aggbench.io.files import error_context
from aggbench.io.limits import check_limit
from aggbench.io.table import Table
from aggbench.io.wording import quoted

_MAX_FOLDS = 100
_SPLITS_IN_A_FOLD = 5
_MIN_ITEMS = 10  # on fewer, a voter may well agree with nobody
_ITEM_HEADER = re.compile(r"(?i)(item|task|case|question)?[ _]?(id)?")


def read_panel(
    table: Table, roles: Roles, *, needs_truth: bool = True, encoding: str | None = None
) -> Panel:
    """With `needs_truth`, a wide table is refused unless an option or its header names one."""
    if roles.task == "regression" and roles.holds != "predictions":
        raise InputError(
            "a table of votes holds classes. For regression,"
            " give a column per model, and --pool predictions"
        )
    remarks = Remarks(list(table.notices))
    long = _long_columns(table, roles)
    if not long and (roles.cost, roles.confidence) != (None, None):
        raise InputError(
            "cost and confidence are columns of a table with a row per vote: "
            + table.origin.advice(long="ITEM,VOTER,VOTE")
        )
    kept = [str(word) for word in as_list(roles.keep)]
    item = long[0] if long else None
    if not long and roles.item is not None:
        item = table.find(roles.item, "as the item")
    truth_table = None if roles.truth is None else TruthTable.read(roles.truth, item, encoding)
    group, test = _find(roles.group, table, truth_table), _find(roles.test_rows, table, truth_table)
    taken = {*long, item, group, test, *find_columns(table, roles.drop, "--drop")} - {None}
    taken |= {*ignored_columns(table, roles)} - {roles.target}
    taken |= {_find(name, table, None) for name in (roles.cost, roles.confidence)}
    free = [name for name in table.columns if name not in taken]
    folds = [] if long else [n for n in free if kind_by_name(n) == "fold" and n not in kept]
    free, target = [name for name in free if name not in folds], None
    if not truth_table:
        target = find_target(table, roles, free, needs_truth and not long, remarks)
        free = [name for name in free if name != target]
    items = Items.of(table, item)
    unnamed = [name for name in free if not named_as_id(name)]
    roles = replace(roles, open=_is_open(items, long[2:] or unnamed, roles, remarks))
    if not long:
        item, free = _item_and_members(table, roles, item, free, folds, truth_table, remarks)
        items = Items.of(table, item)
        items.check_unique()
    truth_items = items
    if truth_table:
        with error_context(truth_table.name):
            target = truth_table.label_column(roles.target, {group or "", test or ""}, remarks)
            truth_items = truth_table.match(items, remarks)
    column = TruthColumn(truth_items, target, roles, truth_table)
    if roles.holds == "predictions":
        panel = _read_predictions(items, free, column, kept, remarks)
    elif roles.open:
        panel = answers.panel_of_answers(raw_votes(items, long, free, roles), column, remarks)
    else:
        panel = _read_votes(raw_votes(items, long, free, roles), column, kept, remarks)
    splits = _fold_splits(table, folds, panel, remarks)
    if panel.task == "classification" and not roles.open:
        check_limit("classes", len(panel.classes))
    remarks.notices[:] = dict.fromkeys(remarks.notices)
    group_items, test_items = (items if n in table.columns else truth_items for n in (group, test))
    return replace(
        panel,
        target=target,
        splits=splits,
        reading=Reading(roles, item, [*long] or free),
        groups=None if group is None else _groups(group_items, group, panel),
        test=None if test is None else _test(test_items, test),
    )


def _is_open(items: Items, columns: Sequence[str], roles: Roles, remarks: Remarks) -> bool:
    has_classes = roles.open is False or roles.holds == "predictions" or len(roles.labels) > 0
    if roles.open or roles.normalise is not None:
        if has_classes:
            raise InputError("open and normalise are for votes with no classes, and no labels")
        return True
    if is_open := not has_classes and answers.look_open(items, columns):
        remarks.notices.append(
            "most answers occur on one item only, so they are taken as open answers, and compared "
            "as text; --no-open reads them as classes"
        )
    return is_open


def _read_votes(
    raw: votes.RawVotes, column: TruthColumn, kept: list[str], remarks: Remarks
) -> Panel:
    votes.check_few_words(raw)
    roles = column.roles
    classes = {*kept, *label_mapping(roles.labels), *declared_marks(raw.items.table, roles)}
    raw = gaps.without_gaps(raw, column.words, classes, remarks)
    codes = votes.codes_among(raw, column.words, kept, roles, remarks)
    truth = column.read({*classes, *raw.words}, codes, remarks)
    panel, raw = votes.panel_of_votes(raw, truth, codes, roles, remarks)
    panel = answers.with_ledger(panel, raw, roles)
    votes.remark_on_gaps(panel, raw.items.table.origin)
    return panel


def _read_predictions(
    items: Items, models: list[str], column: TruthColumn, kept: list[str], remarks: Remarks
) -> Panel:
    roles = column.roles
    classes = {*kept, *label_mapping(roles.labels), *(name.rpartition(":")[2] for name in models)}
    # A model need not have a column for every class, so `none` or -1 may be one.
    truth = column.read({*classes, "none", *filter(numerals.is_number, column.words)}, (), remarks)
    if roles.task == "regression":
        return predictions.panel_of_values(items, models, truth, kept, remarks)
    return predictions.panel_of_predictions(items, models, truth, roles.labels, kept, remarks)


def _long_columns(table: Table, roles: Roles) -> tuple[str, ...]:
    if roles.long is None:
        return ()
    columns = as_list(roles.long)
    columns = str(columns[0]).split(",") if len(columns) == 1 else columns
    names = tuple(table.find(name, "in --long") for name in columns) if len(columns) == 3 else ()
    if len(set(names)) != 3:
        raise InputError(
            "long takes three different columns, as ITEM,VOTER,VOTE, and the table has "
            f"{listed(map(quoted, table.columns))}"
        )
    if roles.holds == "predictions":
        raise InputError("stored predictions have a row per item, so long does not apply")
    if roles.item is not None and table.find(roles.item, "as the item") != names[0]:
        raise InputError("item is for a table with a column per voter; long names the item first")
    return names


def _find(column: str | int | None, table: Table, truth_table: TruthTable | None) -> str | None:
    """A column of the votes' table, or else of the truth's."""
    if column is None:
        return None
    if truth_table and column not in table.columns and column in truth_table.table.columns:
        return str(column)
    return table.find(column)


def _item_and_members(
    table: Table,
    roles: Roles,
    item: str | None,
    free: list[str],
    folds: list[str],
    truth_table: TruthTable | None,
    remarks: Remarks,
) -> tuple[str | None, list[str]]:
    """The item column and the members' columns of a wide table. Other ids are left out."""
    free = [name for name in free if name not in table.unnamed or any(table.text(name))]
    first = next(iter(table.columns))
    if first in table.unnamed and (cell := table.text(first)[0]) and _ITEM_HEADER.fullmatch(cell):
        raise InputError(
            f"{table.where(0)} starts with {quoted(cell)}, like a header. Use --header"
        )
    kept = as_list(roles.keep)
    possible_ids = [name for name in free if name not in kept and _may_hold_ids(table, name, roles)]
    places = ((name, place) for place, name in enumerate(table.columns) if name in free)
    saved = [n for n, place in places if n in table.index or is_saved_index(table, n, place)]
    ids = [name for name in id_columns(table, possible_ids) if name not in saved]
    if item is None:
        shared = {truth_table.item} & ({*free} - table.unnamed) if truth_table else set()
        unique = [name for name in saved if len(table.columns[name].unique()) == len(table.lines)]
        if item := next(iter([*shared, *ids, *unique]), None):
            remarks.notices.append(f"column {quoted(item)} names the items")
        elif truth_table:
            remarks.notices.append("no column names the items, so their ids count the rows from 0")
    described = [
        name
        for name in possible_ids
        if name not in (item, *saved, *ids)
        and (roles.open or kind_by_name(name))
        and (roles.holds == "predictions" or is_unlike_votes(table, name))
    ]
    repeated = [name for name in described if kind_by_name(name) == "id"]
    if repeated and len(folds) < 2:  # beside a fold and a repeat, each item comes once per repeat
        advice = table.origin.advice
        raise InputError(
            f"column {quoted(repeated[0])} holds ids, and some repeat. If the table has a row per "
            f"vote, {advice(long='ITEM,VOTER,VOTE')}; if not, {advice(drop=repeated)}, or in a run "
            f"{advice(group=repeated[0])} to keep their rows together"
        )
    if others := [name for name in (*saved, *ids, *described) if name != item]:
        names = listed(map(quoted, others))
        remarks.notices.append(f"left out columns of ids, times or free text: {names}")
    if not (members := [name for name in free if name != item and name not in others]):
        raise InputError("no column is left for a voter or a model; for probabilities, see --pool")
    return item, members


def _may_hold_ids(table: Table, name: str, roles: Roles) -> bool:
    if roles.task == "regression":  # whole numbers may be predictions, unless named as ids
        is_time = kind_by_name(name) == "time" and len(name) > 1
        return is_time or (named_as_id(name) and not predictions.has_fractions(table, name))
    if roles.holds == "predictions":
        return ":" not in name and not predictions.holds_probabilities(table, name)
    if roles.open and not (named_as_id(name) or kind_by_name(name)):
        # Any voter's answers look like free text, unless another column has some of them too.
        others = (distinct_cells(table, other).words for other in table.columns if other != name)
        words = set(distinct_cells(table, name).words)
        can_tell = len(table.lines) >= _MIN_ITEMS and words and roles.normalise is None
        return bool(can_tell and all(map(words.isdisjoint, others)))
    return True


def raw_votes(
    items: Items, long: tuple[str, ...], voters: list[str], roles: Roles
) -> votes.RawVotes:
    missing = missing_markers(items.table, roles.missing, set())
    if long:
        return votes.RawVotes.long(items, long[1], long[2], missing[long[2]])
    return votes.RawVotes.wide(items, voters, missing)


def _fold_splits(
    table: Table, names: Sequence[str], panel: Panel, remarks: Remarks
) -> tuple[Split, ...]:
    """The splits that columns such as `fold` and `repeat` call for. Each repeat has its own rows.

    They lie inside each fold. The outputs of other folds came from models that saw this fold's
    truth, so a rule that learnt from them would gain even on noise.
    """
    if not names:
        return ()
    *others, fold = sorted(
        names, key=lambda name: ("repeat" not in name.lower(), "fold" in name.lower())
    )
    column, labelled = categories(table, fold).values, panel.labelled
    repeats = np.zeros(len(labelled), int)
    if others and "repeat" in others[0].lower():
        repeats = categories(table, others[0]).values.codes
    splits, use = [], ""
    for number, repeat in enumerate(np.unique(repeats[labelled])):
        rows = repeats == repeat
        codes = np.unique(column.codes[rows & labelled & (column.codes >= 0)])
        marked = [code for code in codes if str(column.categories[code]).casefold() == "test"]
        pairs = []
        for code in (marked or codes) if 1 < len(codes) <= _MAX_FOLDS else ():
            in_fold = rows & (column.codes == code)
            if marked:
                pairs.append((np.flatnonzero(rows & ~in_fold), np.flatnonzero(in_fold)))
                use = f"; the splits of a run follow {quoted(fold)}"
            elif len(items := np.flatnonzero(in_fold & labelled)) > 1:
                classes = panel.truth[items] * (panel.task == "classification")
                inside = dealt_folds(classes, items, min(_SPLITS_IN_A_FOLD, len(items)), 0)
                pairs += [(items[train], items[test]) for train, test in inside]
                use = (
                    f"; a run's splits lie inside each {quoted(fold)}, since the models of the "
                    "others saw its truth"
                )
        splits += [Split(number, position, *pair) for position, pair in enumerate(pairs)]
    remarks.notices.append(f"left out columns that mark folds: {listed(map(quoted, names))}{use}")
    return tuple(splits)


def _groups(items: Items, name: str, panel: Panel) -> np.ndarray:
    groups = items.per_item(categories(items.table, name).values, "groups").codes
    if (absent := panel.labelled & (groups < 0)).any():
        item = quoted(panel.items[absent.argmax()])
        raise InputError(f"the group column {quoted(name)} has no value for the item {item}")
    return np.asarray(groups, np.int64)


def _test(items: Items, name: str) -> np.ndarray:
    return np.asarray(items.per_item(train_test_sides(items.table, name), "sides") == "test")
