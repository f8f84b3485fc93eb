"""Running a command, and keeping its Markdown and figures as a reference report."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
_LINK = re.compile(r"!?\[([^\]]*)\]\((?!#|\w+://)([^)\s]+)\)")
_KEPT = {".md", ".png", ".svg"}


def aggbench(*words: str | Path) -> str:
    """What a command prints, run from the project's root. Anything but success is an error."""
    command = [sys.executable, "-m", "aggbench", *map(str, words)]
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8")
    return done.stdout


def publish(words: Sequence[str], out: Path, target: Path, pages: Sequence[str] = ()) -> None:
    """Run a command into `out`, and make `target` its report.md, any further pages, and figures."""
    aggbench(*words, "--out", out)
    shutil.rmtree(target, ignore_errors=True)
    for page in ("report.md", *pages):
        copy_page(page, out, target)


def copy_page(name: str, source: Path, target: Path) -> None:
    """Copy a page with the pages and figures that it links. Other links become plain text."""
    if (target / name).exists():
        return
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / name, target / name)
    if name.endswith(".png"):  # with a palette, a chart takes a third of the space
        with Image.open(source / name) as image:
            image.convert("RGB").quantize(256).save(target / name, optimize=True)
    if not name.endswith(".md"):
        return

    def follow(link: re.Match[str]) -> str:
        if Path(link[2]).suffix not in _KEPT:
            return link[1]
        copy_page(link[2], source, target)
        return link[0]

    text = _LINK.sub(follow, (source / name).read_text(encoding="utf-8"))
    (target / name).write_text(text, encoding="utf-8")
