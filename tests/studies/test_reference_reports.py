"""The papers' pages in docs/ and reports/ lead somewhere, and agree with each other."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REPORTS = {"voters": "voters", "tlwrf-replication": "replication", "survival": "survival"}


def text(path):
    return (ROOT / path).read_text(encoding="utf-8").replace("−", "-")


@pytest.mark.parametrize(("report", "doc"), REPORTS.items())
def test_every_link_leads_to_a_file(report, doc):
    for page in [ROOT / "docs" / f"{doc}.md", *(ROOT / "reports" / report).rglob("*.md")]:
        for link in re.findall(r"\]\((?!#|https?:)([^)#]+)", text(page)):
            assert (page.parent / link).is_file(), f"{page}: {link}"


def test_the_docs_give_the_replications_numbers():
    report = text("reports/tlwrf-replication/README.md")
    row = r"\| {} +\| +(\S+) \| +\S+ \| +(\S+) \| +(\S+) \| +(\S+) \|"
    for rule in ("tlwrf", "oobwrf"):
        tables = re.findall(row.format(rule), report)
        for metric, found in zip(("accuracy", "macro AUC"), tables, strict=True):
            mean, low, high, published = map(re.escape, found)
            line = rf"{rule.upper()}, {metric} \| {published} \| \S+ \| {mean} \| {low} to {high}"
            assert re.search(line, text("docs/replication.md"))


def test_the_docs_give_the_leaks_numbers():
    pattern = r"macro AUC is (0\.\d+) with\s[^0]+(0\.\d+)"
    pages = ("docs/survival.md", "reports/survival/README.md")
    in_docs, in_report = (re.search(pattern, text(page)).groups() for page in pages)
    assert in_docs == in_report
