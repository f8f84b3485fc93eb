"""Who may import whom."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Data moves along this flow, and no stage imports a later one.
FLOW = ["pool", "scoring", "data", "suite", "splitting", "engine", "runfolder", "comparison"]
FLOW += ["report", "studies", "workflow", "cli"]


def imports(pattern):
    files = list(ROOT.glob(pattern))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((file.name, f"{node.module}.{alias.name}") for alias in node.names)


def matching(pattern, expression):
    return [pair for pair in imports(pattern) if re.match(expression, pair[1])]


def test_the_core_imports_no_plugin():
    assert not matching("aggbench/**/*.py", r"(aggbench_)?(plugins|suites)\b")


def test_plugins_use_the_public_interface_alone():
    assert not matching("plugins/**/*.py", r"aggbench\.(\w+\.|_)")
    private = re.compile(r"\b(pool|query|nodes)\._[a-z]")
    assert not [f for f in ROOT.glob("plugins/**/*.py") if private.search(f.read_text("utf-8"))]


@pytest.mark.parametrize("stage", [stage for stage in FLOW[:-1] if stage != "workflow"])
def test_no_stage_imports_a_later_one(stage):
    later = "|".join(FLOW[FLOW.index(stage) + 1 :])
    assert not matching(f"aggbench/{stage}/**/*.py", rf"aggbench\.({later})\b")


def test_nothing_private_is_imported_from_a_dependency():
    for package in ("aggbench", "plugins"):
        assert not matching(f"{package}/**/*.py", r"(?!aggbench).*\._[a-z]")
