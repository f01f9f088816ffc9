"""What one skill of a plugin uses from the plugin around it."""

import re
from pathlib import Path

from skilleval.project.files import File
from skilleval.skills.folder import is_eval_file, is_project_file, list_tree, read_file
from skilleval.suites.shapes import is_shaped_like_a_suite
from skilleval.suites.suite_files import SuiteFiles

_NAMED = re.compile(r"""CLAUDE_PLUGIN_ROOT\}?"?/((?:skills/)?\w[\w.-]*\w)""")
_MANIFESTS = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json")
# Scripts import from these without the skill's text saying so.
_CODE_FOLDERS = ("scripts", "lib", "bin")
_PARENTS_SEARCHED = 3


def plugin_files(files: SuiteFiles) -> tuple[File, ...]:
    """Only the folders that it names, so that an edit to the plugin's README runs nothing again."""
    skill = files.skill
    texts = [skill.body, *(file.text or "" for file in skill.files if b"CLAUDE_PLUGIN_ROOT" in file.content)]
    named = {name for text in texts for name in _NAMED.findall(text)}
    root = _plugin_around(files) if named and not skill.members else None
    if root is None:
        return ()
    tops = [
        name
        for name in named
        if not files.folder.is_relative_to(root / name) and not is_eval_file(f"{name}/")
    ]
    found = [
        file for top in sorted({*tops, *_CODE_FOLDERS} if tops else ()) for file in _below(files, root, top)
    ]
    return tuple(file for file in found if not is_shaped_like_a_suite(file, skill))


def _plugin_around(files: SuiteFiles) -> Path | None:
    for parent in files.folder.parents[:_PARENTS_SEARCHED]:
        for manifest in (parent / name for name in _MANIFESTS):
            files.note_use(manifest)
            if manifest.is_file():
                return parent
    return None


def _below(files: SuiteFiles, root: Path, top: str) -> list[File]:
    if (root / top).is_symlink() or is_project_file(top):
        return []
    files.note_use(root / top)
    if (root / top).is_dir():
        paths = [f"{top}/{inner}" for inner in list_tree(root / top) if not is_eval_file(inner)]
    else:
        paths = [top] if (root / top).is_file() else []
    return [read_file(root / path, path) for path in paths if not files.hides(root / path)]
