"""The report's sections in their order, and what all tables are marked with."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from matplotlib.axes import Axes

from aggbench._base.errors import InputError, unknown
from aggbench._base.text import counted, printable
from aggbench.comparison import Comparison
from aggbench.report import columns
from aggbench.report.context import Context
from aggbench.report.document import Block, Column, Document, Figure, Section, Table, name
from aggbench.report.formats import NONE, data_name, display_names
from aggbench.report.sections import conditions, controls, curves, methods, panels, running, scores
from aggbench.report.sections import verdicts as opening
from aggbench.report.view import EXPLORATORY, INTERPRETATION, grouped, joined

Builder = Callable[[Context], Iterable[Block]]
_MOST_PLOTTED = 120  # Datasets in a figure of curves that a user asks for.


def _in_first(build: Builder) -> Builder:
    """With several conditions, the section of the first."""

    def section(context: Context) -> Iterator[Block]:
        label = context.in_detail.comparison.condition
        for block in build(context.in_detail):
            if label and isinstance(block, Table):
                block = _stacked({label: block})
            yield block  # A figure names its condition itself.

    return section


def _in_each(build: Builder) -> Builder:
    """With several conditions, the first one's figures, and tables with the rows of all."""

    def section(context: Context) -> Iterator[Block]:
        if not context.comparison.by_condition:
            yield from build(context)
            return
        tables: dict[str, dict[str, Table]] = {}
        for label in context.comparison.conditions:
            for block in build(context.under(label)):
                if isinstance(block, Table):
                    tables.setdefault(block.file, {})[label] = block
                elif isinstance(block, Figure) and context.under(label) is context.in_detail:
                    yield replace(block, caption=f"{block.caption} For {name(label)} alone.")
        yield from map(_stacked, tables.values())

    return section


def _stacked(tables: Mapping[str, Table]) -> Table:
    """One table from each condition's. The widest sets the columns, since some may lack scores."""
    widest = max(tables.values(), key=lambda table: len(table.columns))
    shown = [columns.words("Condition", (label for label, t in tables.items() for _ in t.rows))]
    for at, template in enumerate(widest.columns):
        texts: list[str] = []
        tones: list[str] = []
        fields: dict[str, list[object]] = {key: [] for key in template.fields}
        for table in tables.values():
            alike = (
                c for c in (*table.columns[at:], *table.columns) if c.heading == template.heading
            )
            column = next(alike, None)
            texts += column.texts if column else [NONE] * len(table.rows)
            tones += (column.tone(row) if column else "" for row in table.rows)
            for key, cells in fields.items():
                cells += column.fields[key] if column else [None] * len(table.rows)
        shown.append(Column(template.heading, texts, {**fields}, template.numeric, tones))
    return replace(widest, columns=shown, keys=widest.keys + 1)


SECTIONS: dict[str, Builder] = {
    "Verdict": opening.blocks,
    "Standing": opening.standing_blocks,
    "Conditions": conditions.blocks,
    "Each dataset": _in_each(scores.each_dataset),
    "Voters": panels.blocks,
    "Why": controls.placebo,
    "Methods": methods.blocks,
}
APPENDIX: dict[str, Builder] = {
    "Warnings and gaps": running.gaps,
    "Every metric": scores.every_metric,
    "Gains one by one": _in_each(scores.gains),
    "Every pair of rules": _in_each(scores.every_pair),
    "Power": scores.power,
    "The Bayesian view": scores.bayesian,
    "Distance from the Bayes-optimal rule": _in_each(scores.optimum),
    "Gain by kind of dataset": _in_each(curves.kinds),
    "Curves": _in_first(curves.blocks),
    "Fixed and broken predictions": _in_first(controls.changes),
    "Weights and pools": _in_each(controls.pools),
    "Gain by size of pool": _in_each(controls.pool_sizes),
    "What was chosen": running.choices,
    "Time": running.cost,
    "Data": methods.data,
    "Rules": methods.rules,
    "References": methods.references,
}


def document_of(context: Context) -> Document:
    """Sections without blocks are left out."""

    titles = {"Voters": context.members.title(), "Each dataset": f"Each {context.comparison.unit}"}

    def sections(builders: Mapping[str, Builder]) -> list[Section]:
        built = {title: [*_marked(build(context), context)] for title, build in builders.items()}
        return [Section(titles.get(t, t), blocks) for t, blocks in built.items() if blocks]

    comparison, view = context.comparison, context.view
    rules = [*map(display_names(comparison).__getitem__, grouped(view.subjects, "rule"))]
    subject = " and ".join(rules) if 0 < len(rules) <= 2 else counted(len(rules), "rule")
    title = f"{subject if rules else 'Rules'} against {comparison.baseline}"
    if source := data_name(comparison):
        title += f" on {source}"
    subtitle = view.text("subtitle", members=context.members) if context.run else ""
    return Document(printable(title), subtitle, sections(SECTIONS), sections(APPENDIX))


def _marked(blocks: Iterable[Block], context: Context) -> Iterator[Block]:
    """Tables lose their empty columns, and their rules get display names, marks and links."""
    interpreted, display = context.comparison.interpreted, display_names(context.comparison)
    labels = {rule: f"{text} ‡" if rule in interpreted else text for rule, text in display.items()}
    for block in blocks:
        if not isinstance(block, Table):
            yield block
            continue
        shown = [c for c in block.columns if any(text != NONE for text in c.texts)]
        if len(shown) <= block.keys:
            continue
        rules = next((column.keys for column in shown if column.heading == "Rule"), [])
        for at, column in enumerate(shown):
            if column.heading in ("Rule", "Against"):
                texts = [printable(labels.get(rule, rule)) for rule in column.keys]
                links = [context.anchors.get(rule, "") for rule in column.keys]
                shown[at] = replace(column, texts=texts, links=links)
            elif column.numeric and not rules and column.heading in labels:
                shown[at] = replace(column, heading=printable(labels[column.heading]))
        if interpreted.intersection(rules):
            marks = {"Interpretation": ["‡" if rule in interpreted else "" for rule in rules]}
            shown[-1] = replace(shown[-1], fields=shown[-1].fields | marks)
        text = "".join(t for c in shown for t in (c.heading, *(() if c.numeric else c.texts)))
        notes = [
            n for n in (EXPLORATORY, INTERPRETATION) if n[0] in text and n not in block.caption
        ]
        yield replace(block, columns=shown, caption=joined(block.caption, *notes))


def plot(comparison: Comparison, kind: str, ax: Axes | None) -> Axes:
    """Sections are made one by one, so the first figure costs none of the later tests."""
    if not (ax is None or isinstance(ax, Axes)):
        raise InputError(f"ax takes one of matplotlib's Axes, not a {type(ax).__name__}")
    context, kinds = Context(comparison.run, comparison, "", most_panels=_MOST_PLOTTED), []
    for build in (SECTIONS | APPENDIX).values():
        for figure in (block for block in build(context) if isinstance(block, Figure)):
            if figure.file == kind:
                return figure.drawing.plot(ax)
            kinds.append(figure.file)
    raise unknown("figure", kind, kinds, "for this comparison")
