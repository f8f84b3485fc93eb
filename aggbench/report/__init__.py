"""From a run and a comparison to pages, figures and tables."""

from pathlib import Path
from typing import Any


def write_report(run: Any, comparison: Any, folder: Path) -> None:
    """Write the verdict table as report.html and report.md."""
    (folder / "report.html").write_text(comparison.table.to_html(index=False), "utf-8")
    (folder / "report.md").write_text(comparison.table.to_markdown(index=False), "utf-8")
