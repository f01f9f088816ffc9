"""Each of a skill's files that may be a suite is read, used as an input, or named in a finding."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from skilleval.project.errors import Finding, UserError
from skilleval.skills.folder import SKILL_FILE, is_eval_file, is_project_root
from skilleval.suites.activation_matrix import ActivationMatrix
from skilleval.suites.dialects import OwnDialects
from skilleval.suites.foreign_suites import find_foreign, read_foreign
from skilleval.suites.merging import merge_suites
from skilleval.suites.place import passed_over
from skilleval.suites.shapes import is_shaped_like_a_suite
from skilleval.suites.suite import Suite
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.suite_format import SuiteFormat, format_of

OWN_FORMATS: tuple[SuiteFormat, ...] = (ActivationMatrix(), OwnDialects())

_USUAL_SUITE = re.compile(
    r"(evals|evals/evals?|evals/cases/[^/]+)\.(json|ya?ml)|(evals/)?activation-matrix\.md", re.IGNORECASE
)
_TRIGGER_SET = re.compile(r"trigger|queries", re.IGNORECASE)
_DATA_FOLDER = re.compile(r"evals/(files|fixtures|inputs?|data|assets|skills)/", re.IGNORECASE)
# What a skill hands to its user, such as the template of a suite, is no test of the skill.
_MATERIAL = re.compile(r"(assets|references?|examples?|templates?|resources)/", re.IGNORECASE)
_TOOL_OUTPUT = re.compile(
    r"^evals/(samples|results|workspaces?|iteration-\d+)/|^[^/]+-workspace/"
    r"|/(benchmark|grading|timing|feedback)([-_.]\d[^/]*)?\.(json|md)$|/\.gitkeep$",
    re.IGNORECASE,
)
# Graded results have prompts and assertions too, so only their names tell them from a suite.
_LIKELY_RESULT = re.compile(
    r"^evals/(result|runs?|reports?)/|/(history|results?|report)([-_.]\d[^/]*)?\.json$", re.IGNORECASE
)
_MOST_NAMED = 5


def read_own_files(files: SuiteFiles, listed: Sequence[str], strict: bool) -> Suite:
    """With `strict`, a mistake in what is plainly our own suite raises UserError. Others are findings."""
    root, paths = files.folder, _candidates(files, listed)
    assigned = [path.resolve() for path in files.entry.suite_files]
    foreign = find_foreign(
        files, [*(root / path for path in paths if not _DATA_FOLDER.match(path)), *assigned]
    )
    own = [
        path
        for path in filter(is_eval_file, paths)
        if not (root / path in foreign or files.hides(root / path))
    ]
    usual = [path for path in own if _USUAL_SUITE.fullmatch(path)]
    files.suites.update(root / path for path in usual)
    parts = [_read_own(files, path, strict) for path in usual]
    # Only now is it known which of the other files are inputs, whatever their shape.
    for start, suite_format in foreign.items():
        if start in assigned or _tests_this_skill(files, start):
            parts.append(read_foreign(files, start, suite_format))
    for path in own:
        if _may_be_suite(path) and _is_unaccounted(files, path):
            parts.append(_read_own(files, path, strict and bool(_TRIGGER_SET.search(path))))
    unused = [path for path in paths if is_eval_file(path) and _is_unaccounted(files, path)]
    return merge_suites([*_without_copies(parts), _hide_the_rest(files, foreign), _unused(unused)])


def _candidates(files: SuiteFiles, paths: Sequence[str]) -> list[str]:
    """Not what tools wrote, nor the files of a skill inside this one, whose suites are only hidden."""
    ending = f"/{SKILL_FILE.lower()}"
    inner = tuple(
        f"{posixpath.dirname(path)}/"
        for path in paths
        if path.lower().endswith(ending) and not is_eval_file(path)
    )
    files.hidden.update(files.folder / folder / "evals" for folder in inner)
    return [
        path
        for path in paths
        if not (path.startswith(inner) or (is_eval_file(path) and _TOOL_OUTPUT.search(path)))
    ]


def _tests_this_skill(files: SuiteFiles, start: Path) -> bool:
    """In a bundle's folder, a suite that was not assigned to the bundle is one of its members'."""
    is_input = start in files.used and start not in files.suites
    if is_input or files.skill.members or _MATERIAL.match(files.shown(start)):
        return False
    return _is_ours(files, start) or not files.siblings.listed_at(start.stem)


def _is_unaccounted(files: SuiteFiles, path: str) -> bool:
    whole = files.folder / path
    return whole not in files.used and not files.hides(whole) and _is_ours(files, whole)


def _is_ours(files: SuiteFiles, path: Path) -> bool:
    """In a skill at a project's root, evals/ also holds the suites of the project's other skills."""
    if not (path.parent == files.folder / "evals" and is_project_root(files.folder)):
        return True
    return path.stem in (files.folder.name, "eval", "evals", "promptfooconfig") or bool(
        _TRIGGER_SET.search(path.name)
    )


def _may_be_suite(path: str) -> bool:
    is_near_the_top = path.lower().startswith("evals/") and path.count("/") <= 2
    is_data = _DATA_FOLDER.match(path) or _LIKELY_RESULT.search(path)
    return is_near_the_top and path.lower().endswith((".json", ".yaml", ".yml")) and not is_data


def _read_own(files: SuiteFiles, path: str, strict: bool) -> Suite:
    files.note_use(files.folder / path)
    suite_format = format_of(files.folder / path, OWN_FORMATS)
    try:
        return suite_format.read(files.folder / path, files) if suite_format else Suite()
    except UserError as error:
        if strict:
            raise
        return passed_over(path, str(error).removeprefix(path).lstrip(",: "))


def _hide_the_rest(files: SuiteFiles, foreign: dict[Path, SuiteFormat]) -> Suite:
    """Files of the skill that are shaped like a suite and were not read as one."""
    unread = []
    for file in files.skill.files:
        path = files.folder / file.path
        if (path in foreign or is_shaped_like_a_suite(file, files.skill)) and not files.hides(path):
            unread += [] if path in files.used else [file.path]
            files.hidden.add(path)
    message = (
        "this is shaped like a suite, so it is hidden from runs, and it is not read where it lies; "
        "move cases into evals/, or save as .md or .txt what the skill itself needs"
    )
    findings = tuple(Finding("warning", "misplaced-cases", message, path) for path in unread)
    return Suite(findings=findings, unread_files=tuple(unread))


def _without_copies(parts: list[Suite]) -> list[Suite]:
    """Some skills ship one suite twice, for two tools."""
    first_with: dict[tuple[tuple[str, str], ...], Suite] = {}
    kept = []
    for part in parts:
        first = first_with.setdefault(tuple((case.id, case.prompt) for case in part.cases), part)
        is_copy = first is not part and part.cases and part.cases == first.cases
        kept.append(passed_over(part.case_files[0], f"it repeats {first.case_files[0]}") if is_copy else part)
    return kept


def _unused(paths: list[str]) -> Suite:
    groups = defaultdict(list)
    for path in paths:
        groups["/".join(path.split("/")[:2])].append(path)
    findings = []
    for group, members in groups.items():
        more = f" and {len(members) - _MOST_NAMED} more" if len(members) > _MOST_NAMED else ""
        message = (
            f"passed over, as neither a suite nor a case's input: {', '.join(members[:_MOST_NAMED])}{more}"
        )
        findings.append(
            Finding("info", "file-passed-over", message, members[0] if len(members) == 1 else group)
        )
    return Suite(findings=tuple(findings), unread_files=tuple(finding.file for finding in findings))
