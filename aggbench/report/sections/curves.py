"""Sections that describe and test nothing: curves, and gains by kind of dataset."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from aggbench.comparison.meta_features import FEWEST_DATASETS, points_of, spearman, traits_of
from aggbench.report import columns
from aggbench.report.context import Context
from aggbench.report.document import Block, Figure, Paragraph, Table, name
from aggbench.report.figures import curves as figures
from aggbench.report.figures.drawing import Plot
from aggbench.report.formats import number

_MOST_PANELS_IN_MARKDOWN = 4  # Larger figures would swell a repository.


def blocks(context: Context) -> Iterator[Block]:
    datasets: Sequence[Any] = context.residuals or [d for d in context.details if d.curves]
    if not datasets:
        return
    present = {rule for d in datasets for rule in (d.means if context.is_regression else d.curves)}
    rules = [rule for rule in context.drawn if rule in present]

    def figure(file: str, draw: Callable[..., Plot], caption: str, drawn: list[str]) -> Figure:
        is_small = len(datasets) <= _MOST_PANELS_IN_MARKDOWN
        return Figure(file, caption, context.draw(draw, datasets, drawn), in_markdown=is_small)

    picked = "under test" if context.comparison.focus else "that gained most, which flatters them"
    text = f"From the test rows of all splits, for the baseline and the rules {picked}."
    if len(context.datasets) > context.most_panels:
        text += f" The figures have the first {context.most_panels} datasets."
    yield Paragraph(text)
    if context.is_regression:
        caption = (
            "Residuals, in standard deviations of the target. Lines join the means of equally "
            "full bins; a rising one means that predictions keep too near the mean."
        )
        yield figure("residuals", figures.residuals, caption, rules)
        yield figure("errors", figures.errors, "Sizes of the errors. Higher is better.", rules)
        return
    yield figure("roc", figures.roc, "ROC curves, as the macro average over classes.", rules)
    by_class = rules if len(datasets) == 1 else rules[1:2] or rules
    yield figure("roc-classes", figures.roc_by_class, "ROC curves by class.", by_class)
    yield _areas(context)
    caption = "Calibration: of the rarer of two classes, or else of the predicted class."
    yield figure("calibration", figures.calibration, caption, rules)
    caption = f"Decision curves {context.cite('vickers2006')}, for acting on the rarest class."
    yield figure("decision", figures.decision, caption, rules)


def _areas(context: Context) -> Table:
    rows: list[tuple[str, str, list[float | None]]] = []
    for details in context.details:
        areas = [details.areas.get(rule) for rule in context.rules]
        # Of two classes, each has the other's AUC.
        for k, label in enumerate(details.labels if len(details.labels) > 2 else ()):
            rows.append((details.dataset, label, [a.by_class[k] if a else None for a in areas]))
        rows.append((details.dataset, "(micro)", [a.micro if a else None for a in areas]))
        rows.append((details.dataset, "(macro)", [a.macro if a else None for a in areas]))
    datasets, labels, values = zip(*rows, strict=True)
    shown = [columns.words("Dataset", datasets), columns.words("Class", labels)]
    for rule, by_row in zip(context.rules, zip(*values, strict=True), strict=True):
        shown.append(columns.numbers(rule, by_row, 2, factor=100))
    return Table("auc", "AUC in percent, of each class against the rest and on average.", shown, 2)


def kinds(context: Context) -> Iterator[Block]:
    pairs = [pair for pair in context.pairs if pair.datasets >= FEWEST_DATASETS]
    if not (pairs and context.manifest and context.controls):
        return
    traits, datasets = traits_of(context.manifest, context.controls), context.comparison.datasets
    points = {pair.rule: [points_of(pair, datasets, trait) for trait in traits] for pair in pairs}
    drawn = {p.rule: points[p.rule] for p in pairs if p.rule in context.drawn and p.gains.any()}
    if drawn and traits:
        caption = (
            f"Diversity is 1 less the mean correlation of two {context.members}' errors. A "
            "baseline that was unlucky has both more error and more to gain."
        )
        drawing = context.draw(figures.gain_by_trait, drawn, traits, context.units)
        yield Figure("kinds", caption, drawing)
    shown, signed = [columns.rules(pairs)], partial(number, decimals=2, signed=True)
    for t, trait in enumerate(traits):
        correlations = (spearman(points[pair.rule][t]) for pair in pairs)
        shown.append(columns.numbers(trait.name, correlations, signed))
    caption = (
        f"Spearman's correlations with the gain in {name(context.comparison.metric)}, untested."
    )
    yield Table("kinds", caption, shown)
