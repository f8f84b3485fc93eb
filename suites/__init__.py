"""The built-in suites, one TOML file each."""

from pathlib import Path

import aggbench


@aggbench.hookimpl
def aggbench_suites() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.toml"))
