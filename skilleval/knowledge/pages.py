"""The knowledge base: its starting text, and the part of it that goes into prompts."""

import re
from collections.abc import Sequence
from pathlib import Path

from skilleval.knowledge.managed_lines import with_managed_lines, without_marks
from skilleval.project.documents import read_text
from skilleval.project.files import decode_text, write_file

METHOD = "SKILL-EVAL.md"
STRATEGIES = "improve/patterns.md"
FOR_DESIGN = ("lessons.md", "eval-patterns.md", "failures.md")
FOR_IMPROVING = (*FOR_DESIGN, "improve/lessons.md", STRATEGIES, "improve/failures.md")
TOO_THIN = "Too thin to pass on."
"""Ends a learned line that no prompt gets."""
_THIN_LINE = re.compile(rf"^- .* {re.escape(TOO_THIN)}$\n?", re.MULTILINE)
_STARTER = Path(__file__).with_name("starter")


def starter_files() -> dict[str, str]:
    """What `init` writes to `knowledge/`: relative path to text."""
    paths = sorted(path for path in _STARTER.rglob("*") if path.is_file())
    return {path.relative_to(_STARTER).as_posix(): decode_text(path.read_bytes()) for path in paths}


def profile_name(slug: str) -> str:
    return f"skill-profiles/{slug}.md"


def read_page(folder: Path, name: str) -> str:
    """One file of the knowledge base. The starting text stands in for a file that is not there."""
    if (folder / name).is_file():
        return read_text(folder / name, f"knowledge/{name}")
    return starter_files().get(name, "")


def read_guidance(folder: Path, slug: str, names: tuple[str, ...], with_thin: bool = False) -> dict[str, str]:
    """By name: the method letter for letter, these pages and the skill's profile."""
    pages = {name: without_marks(read_page(folder, name)) for name in (*names, profile_name(slug))}
    if not with_thin:
        pages = {name: _THIN_LINE.sub("", text) for name, text in pages.items()}
    pages = {METHOD: read_page(folder, METHOD), **pages}
    return {name: text.strip() for name, text in pages.items() if text.strip()}


def update_page(folder: Path, name: str, lines: Sequence[str]) -> bool:
    """Put these in place of a page's generated lines, and say whether that changed it."""
    path, start = folder / name, read_page(folder, name)
    # Not the text as read for prompts: a person's line endings are theirs too.
    old = path.read_bytes().decode() if path.is_file() else start
    new = with_managed_lines(old, lines)
    if new != old:
        write_file(path, new)
    return new != old
