"""The critical-difference diagram. Its bars come from the pairwise tests, not from a distance."""

from aggbench.comparison.ranks import Ranking
from aggbench.report.figures.sheet import (
    BLUE,
    FAINT,
    INK,
    PAGE,
    SOFT,
    Scale,
    Sheet,
    label,
    ticks,
    width_of,
)

_AXIS, _ROW, _BAR = 30, 12, 5
_MOST_FANNED = 12  # More rules than this get a row each, since their lines would run together.


def critical_difference(ranking: Ranking, baseline: str) -> Sheet:
    return (_fanned if len(ranking.ranks) <= _MOST_FANNED else _in_rows)(ranking, baseline)


def _axis(sheet: Sheet, x: Scale) -> None:
    whole = {value: text for value, text in ticks(x.low, x.high, 12).items() if value % 1 == 0}
    sheet.axis(x, _AXIS, {1.0: "1"} | whole, side=-1)
    sheet.text((x.start + x.end) / 2, 8, "Mean rank (1 is best)", "center")


def _weight(rule: str, baseline: str) -> str:
    return "bold" if rule == baseline else "normal"


def _fanned(ranking: Ranking, baseline: str) -> Sheet:
    rules, half = list(ranking.ranks), (len(ranking.ranks) + 1) // 2
    left, right = (1.15 * width_of(map(label, part)) + 40 for part in (rules[:half], rules[half:]))
    first = _AXIS + 16 + _BAR * len(ranking.groups)
    sheet = Sheet(max(PAGE, left + 200 + right), first + (_ROW + 2) * half)
    x = Scale(1, len(rules), left, sheet.width - right)
    _axis(sheet, x)
    for at, (rule, rank) in enumerate(ranking.ranks.items()):
        side, row = (-1, at) if at < half else (1, len(rules) - 1 - at)
        y, edge = first + (_ROW + 2) * row, (x.start if side < 0 else x.end) + 30 * side
        align = "right" if side < 0 else "left"
        sheet.line([x(rank), x(rank), edge], [_AXIS, y, y], color=SOFT)
        sheet.text(edge + 4 * side, y, label(rule), align, weight=_weight(rule, baseline))
        sheet.text(edge - 24 * side, y - 5, f"{rank:.2f}", align, color=SOFT, size=7)
    for at, group in enumerate(ranking.groups):
        ends = [x(ranking.ranks[group[0]]) - 2, x(ranking.ranks[group[-1]]) + 2]
        sheet.line(ends, _AXIS + 7 + _BAR * at, color=INK, lw=2.4)
    return sheet


def _in_rows(ranking: Ranking, baseline: str) -> Sheet:
    rules = list(ranking.ranks)
    left, bars = 1.15 * width_of(map(label, rules)) + 12, _BAR * len(ranking.groups)
    sheet = Sheet(max(PAGE, left + bars + 240), _AXIS + _ROW * len(rules) + 10)
    x = Scale(1, len(rules), left + bars + 8, sheet.width - 32)
    rows = {rule: _AXIS + _ROW * (at + 1) for at, rule in enumerate(rules)}
    _axis(sheet, x)
    sheet.lines([([left, x(ranking.ranks[r])], rows[r]) for r in rules], color=FAINT, lw=0.4)
    sheet.marks(x(list(ranking.ranks.values())), list(rows.values()), "o", BLUE, ms=3.5)
    for rule, y in rows.items():
        sheet.text(left - 4, y, label(rule), "right", weight=_weight(rule, baseline))
        sheet.text(x(ranking.ranks[rule]) + 6, y, f"{ranking.ranks[rule]:.2f}", color=SOFT, size=7)
    for at, group in enumerate(ranking.groups):
        sheet.line(left + 4 + _BAR * at, [rows[group[0]] - 3, rows[group[-1]] + 3], lw=2.4)
    return sheet
