"""Writing small trees of files."""

import json
from pathlib import Path

SKILL_TEXT = "---\nname: notes\ndescription: Writes release notes. Use when asked for them.\n---\nBe brief.\n"


def write_tree(root: Path, files: dict) -> Path:
    """Text and bytes are written as they are, and anything else as JSON."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def write_skill(root: Path, files: dict) -> Path:
    return write_tree(root / "notes", {"SKILL.md": SKILL_TEXT, **files})
