"""Each of a skill's files that may be a suite is read, used as an input, or named in a finding."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.errors import Finding, UserError
from skilleval.skills.folder import SKILL_FILE, is_eval_file, is_project_root
from skilleval.suites.activation_matrix import ActivationMatrix
from skilleval.suites.dialects import OwnDialects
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


def read_own_files(files: SuiteFiles, paths: Sequence[str], strict: bool) -> Suite:
    """With `strict`, a mistake in what is plainly our own suite raises UserError. Others are findings."""
    root, assigned = files.folder, [path.resolve() for path in files.entry.suite_files]
    paths = [path for path in _without_inner_skills(files, paths) if root / path not in files.suites]
    shipped = {file.path for file in files.skill.files}
    paths = [path for path in paths if path in shipped or not _TOOL_OUTPUT.search(path)]
    foreign = _foreign_suites(
        files, [root / path for path in paths if not _DATA_FOLDER.match(path)], assigned
    )
    own = [
        path
        for path in paths
        if is_eval_file(path) and root / path not in foreign and not _is_hidden(files, path)
    ]
    usual = [path for path in own if _USUAL_SUITE.fullmatch(path)]
    files.suites.update(root / path for path in usual)
    parts = [_read_own(files, path, strict) for path in usual]
    # Only now is it known which of the other files are inputs, whatever their shape.
    for start, suite_format in foreign.items():
        is_input = start in files.used and start not in files.suites
        # What lies in a bundle's folder may be the suite of one of its members.
        is_anothers = files.skill.members or _MATERIAL.match(files.shown(start)) or not _is_ours(files, start)
        if start in assigned or not (is_input or is_anothers):
            parts.append(read_foreign(files, start, suite_format))
    for path in own:
        if _may_be_suite(path) and root / path not in files.used and _is_ours(files, root / path):
            parts.append(_read_own(files, path, strict and bool(_TRIGGER_SET.search(path))))
    unused = [path for path in paths if is_eval_file(path) and root / path not in files.used]
    unused = [path for path in unused if not _is_hidden(files, path) and _is_ours(files, root / path)]
    return merge_suites([*_without_copies(parts), _hide_the_rest(files, foreign), _unused(unused)])


def read_foreign(files: SuiteFiles, path: Path, suite_format: SuiteFormat) -> Suite:
    """A broken suite is a finding, so that the skill's other suites still run."""
    shown = files.shown(path)
    files.suites.add(path)
    files.note_use(path)
    try:
        suite = suite_format.read(path, files)
    except UserError as error:
        where = re.match(r"([^:,]+)(?:, line (\d+))?[:,] ", str(error))
        file, line = (where[1], where[2] and int(where[2])) if where else (shown, None)
        finding = Finding(
            "error", "suite-unreadable", str(error)[where.end() if where else 0 :], file, line or None
        )
        return Suite(findings=(finding,), unread_files=(shown,))
    return replace(
        suite,
        cases=tuple(replace(case, format=case.format or suite_format.name) for case in suite.cases),
        case_files=suite.case_files or ((shown,) if suite.cases or suite.skipped else ()),
        written_cases=suite.written_cases or len(suite.cases) + len(suite.skipped),
        written_assertions=suite.written_assertions or sum(len(case.assertions) for case in suite.cases),
    )


def _without_inner_skills(files: SuiteFiles, paths: Sequence[str]) -> list[str]:
    """A skill inside this one has suites of its own, which are hidden and not read here."""
    inner = [posixpath.dirname(path) for path in paths if path.lower().endswith(f"/{SKILL_FILE.lower()}")]
    files.hidden.update(files.folder / folder / "evals" for folder in inner if not is_eval_file(f"{folder}/"))
    prefixes = tuple(f"{folder}/" for folder in inner if not is_eval_file(f"{folder}/"))
    return [path for path in paths if not path.startswith(prefixes)]


def _foreign_suites(
    files: SuiteFiles, inside: Sequence[Path], assigned: Sequence[Path]
) -> dict[Path, SuiteFormat]:
    """By the file at which each starts. A file that is a part of another suite starts none."""
    candidates = dict.fromkeys([*inside, *assigned])
    found = {path: suite_format for path in candidates if (suite_format := format_of(path))}
    owners: dict[Path, set[Path]] = defaultdict(set)
    for path, suite_format in found.items():
        for part in (part.resolve() for part in suite_format.parts(path)):
            if files.reaches(part) and not files.folder.is_relative_to(part):
                owners[part].add(path)
                files.hidden.add(part)
            if files.reaches(part) and part not in files.roots:
                files.looked_outside.update([] if part.is_relative_to(files.folder) else [part])

    def is_a_part(path: Path) -> bool:
        holders = [owners[each] for each in (path, *path.parents) if each in owners]
        return bool(holders) and not any(path in suites for suites in holders)

    return {path: suite_format for path, suite_format in found.items() if not is_a_part(path)}


def _is_hidden(files: SuiteFiles, path: str) -> bool:
    return bool(files.hidden) and not files.hidden.isdisjoint(
        (files.folder / path, *(files.folder / path).parents)
    )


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
        if (path in foreign or is_shaped_like_a_suite(file)) and path not in files.suites:
            unread += [] if _is_hidden(files, file.path) or path in files.used else [file.path]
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
