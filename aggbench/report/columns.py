"""The columns that tables are made of."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from aggbench._base.text import printable
from aggbench.comparison.pairs import Pair
from aggbench.report.document import Column, Table
from aggbench.report.formats import NONE, Units, number, p_value
from aggbench.report.view import View
from aggbench.stats.bayes import Posterior

Values = Iterable[float | None]
MARKS = {"better": "▲", "worse": "▼"}


def words(heading: str, texts: Iterable[str], tones: Sequence[str] = ()) -> Column:
    texts = list(texts)
    return Column(printable(heading), [*map(printable, texts)], {heading: texts}, tones=tones)


def numbers(
    heading: str,
    values: Values,
    show: int | Callable[[float], str],
    factor: int = 1,
    tones: Sequence[str] = (),
) -> Column:
    """`show` is a number of decimals, or a function of the value before `factor` scales it."""
    known = [None if value is None or math.isnan(value) else value for value in values]

    def text(value: float) -> str:
        return number(value * factor, show) if isinstance(show, int) else show(value)

    return Column(
        printable(heading),
        [NONE if value is None else text(value) for value in known],
        {heading: [None if value is None else value * factor for value in known]},
        True,
        tones,
    )


def counts(heading: str, values: Values) -> Column:
    return numbers(heading, values, "{:,}".format)


def gains(heading: str, values: Values, units: Units) -> Column:
    return numbers(heading, values, units.gain, units.factor)


def levels(heading: str, values: Values, units: Units, tones: Sequence[str] = ()) -> Column:
    return numbers(heading, values, units.level, units.factor, tones)


def marked_gains(heading: str, pairs: Sequence[Pair], units: Units) -> Column:
    """Gains, with a mark on those whose verdict is better or worse."""
    plain = gains(heading, (pair.gain for pair in pairs), units)
    texts = [
        f"{MARKS.get(pair.verdict, '')} {text}".strip()
        for pair, text in zip(pairs, plain.texts, strict=True)
    ]
    tones = [pair.verdict if pair.differs else "" for pair in pairs]
    return Column(plain.heading, texts, plain.fields, True, tones)


def posteriors(heading: str, values: Sequence[Posterior | None]) -> Column:
    """Three probabilities in one cell."""
    texts = [
        "/".join(f"{100 * p:.0f}" for p in (b.worse, b.equivalent, b.better)) if b else NONE
        for b in values
    ]
    fields: dict[str, Sequence[float | None]] = {
        f"{heading}: P({outcome})": [getattr(posterior, outcome, None) for posterior in values]
        for outcome in ("better", "equivalent", "worse")
    }
    return Column(heading, texts, fields, True)


def of_pairs(pairs: Sequence[Pair], units: Units, gain: str = "Gain") -> list[Column]:
    """The same columns wherever pairs are listed. A phone shows the first two together."""
    low = gains("95% low", (pair.ci_low for pair in pairs), units)
    high = gains("95% high", (pair.ci_high for pair in pairs), units)
    outcomes = {"Verdict": [if_exploratory(pair.outcome, pair) for pair in pairs]}
    columns = [
        gains(gain + units.suffix, (pair.gain for pair in pairs), units),
        Column("Verdict", [*map(_verdict, pairs)], {**outcomes}, tones=[p.verdict for p in pairs]),
        Column("95% interval", [*map(units.interval, pairs)], low.fields | high.fields, True),
    ]
    if any(pair.dataset is None for pair in pairs):
        fields: dict[str, Sequence[int]] = {
            side.capitalize(): [getattr(pair, side) for pair in pairs]
            for side in ("wins", "ties", "losses")
        }
        records = [f"{p.wins}/{p.ties}/{p.losses}" if p.datasets else NONE for p in pairs]
        columns.append(gains("Median", (pair.median_gain for pair in pairs), units))
        columns.append(Column("W/T/L", records, fields, True))
    columns.append(numbers("p", (pair.p for pair in pairs), p_value))
    return [*columns, numbers("p (Holm)", (pair.p_holm for pair in pairs), p_value)]


def _verdict(pair: Pair) -> str:
    text = f"{pair.outcome}, inside margin" if pair.differs and pair.inside_margin else pair.outcome
    return f"{text} †" if pair.exploratory else text


def if_exploratory(verdict: str, pair: Pair) -> str:
    """The verdict, marked if the pair's rule is not in focus."""
    return f"{verdict} (exploratory)" if pair.exploratory else verdict


def pairs_table(
    file: str,
    caption: str,
    pairs: Sequence[Pair],
    units: Units,
    gain: str = "Gain",
    folded: str = "",
) -> Table:
    keys = naming(pairs)
    return Table(file, caption, [*keys, *of_pairs(pairs, units, gain)], len(keys), folded)


def of_verdicts(view: View) -> list[Column]:
    """`of_pairs` for rules against the baseline, with what else a gain should be read beside."""
    pairs, units = view.pairs, view.units
    gain, verdicts, interval, *tests = of_pairs(pairs, units)
    texts = [
        ", ".join(filter(None, [text, view.remark(p)]))
        for text, p in zip(verdicts.texts, pairs, strict=True)
    ]
    columns = [gain, replace(verdicts, texts=texts), interval]
    over_soft = [*map(view.comparison.gain_over_soft, pairs)]
    if any(value is not None for value in over_soft):
        column = gains("Over soft", over_soft, units)  # blank for a hard vote
        columns.append(replace(column, texts=[text.replace(NONE, "") for text in column.texts]))
    columns.append(levels("Score", (pair.score for pair in pairs), units))
    if len({pair.baseline_score for pair in pairs}) > 1:
        columns.append(levels("Baseline", (pair.baseline_score for pair in pairs), units))
    return [*columns, *tests]


def verdict_table(view: View) -> Table:
    keys = naming(view.pairs)
    return Table("verdicts", view.text("caption"), [*keys, *of_verdicts(view)], len(keys))


def marked_rule(view: View, pair: Pair) -> str:
    """The rule's label, marked if it is an interpretation of its paper."""
    return printable(f"{pair.rule} ‡" if pair.rule in view.comparison.interpreted else pair.rule)


def as_text(view: View) -> dict[str, Sequence[str]]:
    """The rules and `of_verdicts` by heading, with the verdicts last, for a narrow terminal."""
    table: dict[str, Sequence[str]] = {"rule": [marked_rule(view, pair) for pair in view.pairs]}
    for column in of_verdicts(view):
        heading = column.heading[0].lower() + column.heading[1:]
        if heading not in ("score", "baseline"):
            table["win/tie/loss" if column.heading == "W/T/L" else heading] = column.texts
    table["verdict"] = [text.replace("†", "(exploratory)") for text in table.pop("verdict")]
    return table


def naming(pairs: Sequence[Pair]) -> list[Column]:
    """Each pair's rule, after its dataset and its condition where there are several."""
    keys = {"Dataset": [p.dataset for p in pairs], "Condition": [p.condition for p in pairs]}
    shown = [words(key, map(str, labels)) for key, labels in keys.items() if len(set(labels)) > 1]
    return [*shown, rules(pairs)]


def rules(pairs: Sequence[Pair]) -> Column:
    tones = ["reference" if pair.reference else "" for pair in pairs]
    return words("Rule", (pair.rule for pair in pairs), tones if any(tones) else ())
