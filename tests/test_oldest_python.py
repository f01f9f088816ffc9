"""Faults of the oldest supported Python, which a newer one would hide."""

from pathlib import Path

import regex

POSSESSIVE_GROUP = regex.compile(r"(\((?:\\.|[^()\\\n]|(?1))*+\))(?:[*+?]|\{[\d,]+\})\+")


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, as on Debian 12, `re` gets `(?:x)*+` wrong, and `(?>x)*+` right."""
    groups = [
        group
        for path in (Path(__file__).parents[1] / "skilleval").rglob("*.py")
        for group in POSSESSIVE_GROUP.findall(path.read_text(encoding="utf-8"), overlapped=True)
    ]
    assert groups
    assert [group for group in groups if not group.startswith("(?>")] == []
