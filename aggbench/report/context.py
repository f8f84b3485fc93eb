"""What a report is about. Its sections take every number from here, and compute no test."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

import aggbench
from aggbench._base.text import counted
from aggbench.comparison import Comparison
from aggbench.comparison.conditions import rows_under
from aggbench.comparison.controls import ControlSummary
from aggbench.comparison.curves import Details, Residuals, details_of, residuals_of
from aggbench.comparison.pairs import Pair
from aggbench.report.bibliography import Bibliography, Citations
from aggbench.report.document import Table, name, names, strong
from aggbench.report.figures.drawing import Drawing, Plot
from aggbench.report.formats import Units, data_name
from aggbench.report.view import LEAK_MARK, View, joined, plain
from aggbench.results.manifest import DatasetInfo, Manifest
from aggbench.results.run import StoredRun

MOST_CURVES = 4  # Rules in one panel.
_MOST_TESTS = 20_000  # Within datasets, in all conditions together.
MOST_OPEN_ROWS = 45  # A longer table is folded away.
_MOST_SCORES = 200_000  # In all metrics together. With more, only the headline's get tables.


@dataclass(frozen=True, eq=False)
class Context:
    run: StoredRun | None  # None for a bare table of scores.
    comparison: Comparison
    command: str  # What compared a bare table.
    whole: "Context | None" = None  # For one condition, the context of all of them.
    most_panels: int = 36  # Datasets that get curves. So many fill a page.

    def under(self, condition: str) -> "Context":
        """The context of one condition. Its `run` still has all, so filter tables with `rows`."""
        return self._conditions[condition]

    @cached_property
    def _conditions(self) -> "dict[str, Context]":
        whole = self.comparison
        if not whole.by_condition:
            return {whole.conditions[0]: self}
        return {
            label: replace(self, comparison=whole.under(label), whole=self)
            for label in whole.conditions
        }

    @property
    def in_detail(self) -> "Context":
        """The first condition that has results. Picking one by its gains would bias the report."""
        return min(self._conditions.values(), key=lambda c: bool(c.comparison.failure_reason))

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of one of the run's tables that belong to this context's condition."""
        comparison = self.comparison
        return table if comparison.by_condition else rows_under(table, comparison.condition)

    @property
    def manifest(self) -> Manifest | None:
        return self.run.manifest if self.run else None

    @property
    def datasets(self) -> Sequence[DatasetInfo]:
        return self.run.manifest.datasets if self.run else ()

    @property
    def is_regression(self) -> bool:
        return self.run is not None and self.run.manifest.settings.task == "regression"

    @property
    def members(self) -> str:
        """What the pools are made of: "trees", "members" or "voters"."""
        conditions = self.run.manifest.conditions if self.run else ()
        label = self.comparison.condition
        nouns = {c.trainer.members for c in conditions if label in (None, c.label)}
        return nouns.pop() if len(nouns) == 1 else "members"

    @cached_property
    def view(self) -> View:
        return View(self.comparison)

    @property
    def pairs(self) -> list[Pair]:
        """The headline pairs, by setting and then in the order of `rules`."""
        return self.view.pairs

    @property
    def rules(self) -> list[str]:
        """The baseline, and then every label in the order of the verdicts."""
        return self.view.rules

    @cached_property
    def views(self) -> dict[str, View]:
        """Each metric that has scores, the headline first, all in the order of `pairs`."""
        comparison, whole = self.comparison, self.view.whole
        index = {(pair.metric.name, pair.setting, pair.rule): pair for pair in comparison.pairs}
        views = {comparison.metric: self.view}
        scores = (
            len(whole.datasets) * len(whole.rules) * len(whole.conditions) * len(whole.matrices)
        )
        for metric in [*whole.matrices][1:] if scores <= _MOST_SCORES and self.pairs else ():
            if any(matrix.complete.any() for matrix in whole.matrices_of(metric)):
                pairs = [index[metric, pair.setting, pair.rule] for pair in self.pairs]
                views[metric] = View(comparison, pairs)
        return views

    def by_metric(self, table_of: Callable[[View], Table]) -> Iterator[Table]:
        """The tables that the page's switch chooses among. All but the first have a longer name."""
        for number, (metric, view) in enumerate(self.views.items(), 1):
            table = replace(table_of(view), metric=metric)
            if number > 1:
                suffix = metric if re.fullmatch("[a-z][a-z0-9-]{0,40}", metric) else number
                caption = f"{table.caption} The headline metric is {name(self.comparison.metric)}."
                table = replace(
                    table, file=f"{table.file}-{suffix}", caption=caption, in_markdown=False
                )
            yield table

    @property
    def units(self) -> Units:
        return self.view.units

    @property
    def version(self) -> str:
        return (self.manifest.versions if self.manifest else {}).get(
            "aggbench", aggbench.__version__
        )

    @property
    def provenance(self) -> str:
        """What a table says of its run once it has left the page."""
        comparison, source = self.comparison, data_name(self.comparison)
        data = counted(len(comparison.datasets), comparison.unit)
        if len(comparison.datasets) == 1:
            data = names([source or comparison.datasets[0]])
        elif source:
            data += f" of {name(source)}"
        leak = strong(LEAK_MARK) if comparison.leak else ""
        return joined(leak, f"Data: {data}.", self.view.text("provenance"))

    def cite(self, *keys: str) -> str:
        """Papers of methods.bib, for a caption. They join the references."""
        return Citations((self.whole or self).bibliography, is_for_paper=False)(*keys)

    @cached_property
    def bibliography(self) -> Bibliography:
        if not (manifest := self.manifest):
            return Bibliography((), {}, ())
        papers = {c.trainer_spec.name: c.trainer.paper for c in manifest.conditions}
        papers |= {perturbation.name: perturbation.paper for perturbation in manifest.perturbations}
        return Bibliography(manifest.rules, {k: v for k, v in papers.items() if v}, self.datasets)

    @cached_property
    def anchors(self) -> dict[str, str]:
        """For each rule, a unique id for its definition that is safe in any link."""
        anchors: dict[str, str] = {}
        for position, rule in enumerate(self.run.manifest.rules if self.run else ()):
            words = re.findall("[a-z0-9]+", rule.name.lower())
            anchor = "-".join(["rule", *words])[:60].rstrip("-")
            anchors[rule.name] = f"{anchor}--{position}" if anchor in anchors.values() else anchor
        return anchors

    @property
    def within(self) -> tuple[Pair, ...]:
        """The tests within datasets, unless a page could not hold them."""
        whole = self.view.whole
        tests = len(whole.datasets) * len(whole.challengers) * len(whole.conditions)
        return self.comparison.within if tests <= _MOST_TESTS else ()

    @cached_property
    def controls(self) -> ControlSummary | None:
        if not (run := self.run):
            return None
        return ControlSummary(self.comparison, self.rows(run.scores), self.rows(run.controls))

    @cached_property
    def drawn(self) -> tuple[str, ...]:
        """The rules whose curves are drawn: the baseline, and those in focus or else the best."""
        comparison = self.comparison
        totals = dict.fromkeys(comparison.challengers, 0.0)
        for pair in comparison.headline:
            totals[pair.rule] += pair.gain or 0.0
        scored = dict(zip(comparison.rules, comparison.matrix.complete.sum(axis=0), strict=True))
        best = sorted(
            filter(scored.get, totals), key=lambda r: (r in comparison.references, -totals[r])
        )
        others = [rule for rule in comparison.focus or best if rule not in comparison.same_as]
        return (comparison.baseline, *others)[:MOST_CURVES]

    @cached_property
    def details(self) -> list[Details]:
        """Curves, AUCs and changed predictions, for each dataset that has predictions."""
        comparison, drawn = self.comparison, self.drawn

        def of(position: int, dataset: DatasetInfo) -> Details | None:
            rules = drawn if position < self.most_panels else ()
            return details_of(comparison, dataset.name, list(dataset.classes), rules)

        with ThreadPoolExecutor(2) as threads:  # one reads or sorts while the other runs Python
            return list(filter(None, threads.map(of, range(len(self.datasets)), self.datasets)))

    @cached_property
    def residuals(self) -> list[Residuals]:
        """For the first datasets of a regression, where they have predictions."""
        datasets = self.datasets[: self.most_panels] if self.is_regression else ()
        residuals = (residuals_of(self.comparison, d.name, self.drawn) for d in datasets)
        return list(filter(None, residuals))

    def draw(self, figure: Callable[..., Plot], *arguments: Any) -> Drawing:
        """A figure travels without the page, so it carries any leak and any post hoc choice."""
        comparison = self.comparison
        caveat = plain(View(comparison, ()).text("provenance"))
        return Drawing(figure, arguments, comparison, LEAK_MARK if comparison.leak else "", caveat)
