"""Figures of a standing: the ranked rules, and the best rules of each condition."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from aggbench.comparison.standing import Board, Place
from aggbench.report.figures.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PAPER,
    SMALL,
    VERMILION,
    WASH,
    Canvas,
    Plot,
    label,
    minus,
)
from aggbench.report.formats import Units

_STYLES: dict[str, dict[str, Any]] = {
    "weights trees": {"color": BLUE, "marker": "s"},
    "changes leaves": {"color": GREEN, "marker": "^"},
    "reads features": {"color": GREEN, "marker": "D"},
    "control": {"color": GREY, "marker": "x"},
    "reference": {"color": INK, "marker": "+"},
    "this run": {"color": VERMILION, "marker": "o"},
}
_TEXT: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
_TEXT |= {"va": "center", "size": SMALL, "annotation_clip": False}
_PHONE_WIDTH = 125  # Of the axes, in points.
_MARKS = "§ aggbench's own. ‡ an interpretation of its paper."


def ranking(canvas: Canvas, board: Board, units: Units) -> Plot:
    """A row for each ranked rule."""
    places, legend = board.ranked, {}
    for row, place in enumerate(places):
        family = place.stored.family if place.stored else "this run"
        legend[family] = _mark(canvas, place, row, units, not board.users, _STYLES[family])
        canvas.ax.annotate(minus(units.gain(place.gain)), (1, row), (30, 0), ha="right", **_TEXT)
    _frame(canvas, [f"{place.rank}. {_name(place)}" for place in places], units)
    # A few rules lose ten times what any gains, and would flatten the rest.
    gains, (low, high) = [units.factor * place.gain for place in places], canvas.ax.get_xlim()
    reach = max(abs(float(np.percentile(gains, 20))), max(gains), units.factor / 1000)
    canvas.ax.set_xlim(max(low, -1.5 * reach), min(high, 2 * reach))
    width, columns = (_PHONE_WIDTH, 2) if canvas.narrow else (260, 3)
    canvas.legend([(legend[family], family) for family in _STYLES if family in legend], columns)
    remark = f"A loss beyond the axis has only its number. {_MARKS}"
    size = width, 9.5 * len(places) + 10
    return Plot(size, [places[0].datasets], remark=remark, has_phone_form=True)


def by_condition(canvas: Canvas, boards: Sequence[Board], units: Units) -> Plot:
    """A row for each condition: the user's gain, the best stored rules', and the scores."""
    legend = {}
    for row, board in enumerate(boards):
        users = [(label(board.users.rule, 24), [board.users], "this run", 0)] if board.users else []
        series = [
            *users,
            (
                "best that only weights trees",
                board.among("weights trees")[:1],
                "weights trees",
                -0.25,
            ),
            ("best of all", board.among()[:1], "reads features", 0.25),
        ]
        if board.soft:
            (legend[board.soft.rule],) = canvas.ax.plot(
                units.factor * board.soft.gain, row - 0.25, ls="", ms=4, **_STYLES["control"]
            )
        cells = {"baseline's\nscore": units.level(board.baseline_score)}
        for heading, places, family, offset in series:
            for place in places:
                tested = not (board.users and place.stored)
                mark = _mark(canvas, place, row + offset, units, tested, _STYLES[family])
                legend[heading] = mark
                gain = minus(units.gain(place.gain))
                text = f"{gain}  {_name(place)}" if place.stored else f"{gain}, rank {place.rank}"
                cells[heading.replace(" only", "\nonly")] = text
        left = 8
        # A phone has room for the score alone. The rules are named in the table.
        for heading, text in [*cells.items()][: 1 if canvas.narrow else None]:
            canvas.ax.annotate(text, (1, row), (left, 0), **_TEXT)
            if row == 0:
                canvas.ax.annotate(heading, (1, -0.5), (left, 10), color=GREY, **_TEXT)
            left += 46 if left == 8 else 104
        if row % 2:
            canvas.ax.axhspan(row - 0.5, row + 0.5, color=WASH, lw=0, zorder=0)
    names = [label(board.condition) for board in boards]
    _frame(canvas, [textwrap.fill(name, 20) if canvas.narrow else name for name in names], units)
    canvas.legend([(mark, heading) for heading, mark in legend.items()], 1 if canvas.narrow else 2)
    remark = (
        f"The default forest scores {units.level(boards[0].default_score)}. A mark with a line, "
        f"its 95% interval, is hollow unless the verdict is better or worse. {_MARKS}"
    )
    datasets = [board.ranked[0].datasets for board in boards]
    size = (_PHONE_WIDTH, 28 * len(boards)) if canvas.narrow else (190, 20 * len(boards))
    return Plot(size, datasets, remark=remark, has_phone_form=True)


def _name(place: Place) -> str:
    marks = {"§": "ours", "‡": "interpretation"}
    applying = (mark for mark in marks if getattr(place.stored, marks[mark], False))
    return " ".join([label(place.rule, 32), *applying])


def _mark(
    canvas: Canvas, place: Place, y: float, units: Units, tested: bool, style: dict[str, Any]
) -> Any:
    """Draw a gain, with its interval if `pair` is against the baseline. Return a legend's mark."""
    pair, fill = place.pair if tested or not place.stored else None, style["color"]
    if pair and pair.ci_low is not None and pair.ci_high is not None:
        ends = [units.factor * pair.ci_low, units.factor * pair.ci_high]
        canvas.ax.plot(ends, [y, y], color=style["color"], lw=1)
        fill = fill if pair.differs else PAPER
    canvas.ax.plot(units.factor * place.gain, y, ms=4, mfc=fill, **style)
    return canvas.ax.plot([], [], ls="", ms=4, **style)[0]


def _frame(canvas: Canvas, names: Sequence[str], units: Units) -> None:
    ax = canvas.ax
    ax.axvline(0, color=INK)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.tick_params(axis="y", length=0, pad=5)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"gain over the baseline{units.suffix}")
    ax.spines["bottom"].set_visible(True)
