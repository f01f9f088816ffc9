"""Faults of the oldest supported Python, which a newer one would hide."""

import re
from pathlib import Path

POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as on Debian 12, `re` gets `(?:x)*+` wrong. `(?>(?:x)*)` means the same and works."""
    sources = sorted((Path(__file__).parents[1] / "skilleval").rglob("*.py"))
    assert sources
    assert not [path for path in sources if POSSESSIVE_GROUP.search(path.read_text(encoding="utf-8"))]
