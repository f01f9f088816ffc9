"""Going through a skill's own eval files: each is read, used as an input, or named in a finding."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from skilleval.project.documents import read_document, read_text
from skilleval.project.errors import Finding, UserError
from skilleval.skills.folder import is_eval_file, is_project_root, list_files
from skilleval.suites.activation_matrix import read_matrix
from skilleval.suites.dialects import CONTAINERS, is_suite, read_dialect
from skilleval.suites.inputs import InputFiles
from skilleval.suites.locate import SUITE_ENDINGS
from skilleval.suites.merging import merge_suites
from skilleval.suites.suite import Suite

UNKNOWN_SHAPE = f"it has no cases (under {', '.join(CONTAINERS)}, or in a bare list) and no trigger queries"

_MATRIX = re.compile(r"(evals/)?activation-matrix\.md", re.IGNORECASE)
_USUAL_SUITE = re.compile(r"(evals|evals/evals?|evals/cases/[^/]+)\.(json|ya?ml)", re.IGNORECASE)
_TRIGGER_SET = re.compile(r"trigger|queries", re.IGNORECASE)
_DATA_FOLDER = re.compile(r"evals/(files|fixtures|inputs?|data|assets|skills)/", re.IGNORECASE)
_NO_SUITE = re.compile(
    r"^evals/(samples|results?|runs?|reports?|workspaces?|iteration-\d+)/|^[^/]+-workspace/"
    r"|/(benchmark|grading|timing|feedback|history|results?|report)([-_.]\d[^/]*)?\.(json|md)$|/\.gitkeep$",
    re.IGNORECASE,
)
_RESULT_KEYS = {"run_summary", "results", "runs", "pass_rate"}
_MOST_NAMED = 5


def read_own_files(folder: Path, inputs: InputFiles, strict: bool) -> Suite:
    """With `strict`, a mistake in what is plainly a suite raises UserError; otherwise it is a finding."""
    paths = [path for path in list_files(folder) if is_eval_file(path) and not _NO_SUITE.search(path)]
    if not paths:
        return Suite()
    root = folder.resolve()
    paths = [path for path in paths if root / path not in inputs.suites]
    usual = [path for path in paths if _USUAL_SUITE.fullmatch(path) or _MATRIX.fullmatch(path)]
    inputs.suites.update(root / path for path in usual)
    parts = [_read_file(root, path, inputs, strict) for path in usual]
    # Only now is it known which of the other files are inputs, whatever their shape.
    others = [path for path in paths if root / path not in inputs.suites and _may_be_suite(path)]
    if is_project_root(folder):
        # Here evals/ also holds the suites of the project's other skills.
        others = [path for path in others if _TRIGGER_SET.search(path) or Path(path).stem == root.name]
    parts += [
        _read_file(root, path, inputs, strict and bool(_TRIGGER_SET.search(path)))
        for path in others
        if root / path not in inputs.used
    ]
    accounted = {*usual, *others}
    unused = [path for path in paths if path not in accounted and root / path not in inputs.used]
    return merge_suites([*_without_copies(parts), Suite(findings=_unused_findings(unused))])


def _may_be_suite(path: str) -> bool:
    is_near_the_top = path.lower().startswith("evals/") and path.count("/") <= 2
    return is_near_the_top and path.lower().endswith(SUITE_ENDINGS) and not _DATA_FOLDER.match(path)


def _read_file(root: Path, path: str, inputs: InputFiles, strict: bool) -> Suite:
    try:
        if _MATRIX.fullmatch(path):
            return read_matrix(read_text(root / path, path), path)
        document = read_document(root / path, path)
        if _is_result(document):
            return Suite()
        if not is_suite(document):
            return _passed_over(path, UNKNOWN_SHAPE)
        inputs.suites.add(root / path)
        return read_dialect(document, path, inputs.for_case)
    except UserError as error:
        if strict:
            raise
        return _passed_over(path, str(error).removeprefix(path).lstrip(",: "))


def _is_result(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    return "run_summary" in document or (bool(_RESULT_KEYS & document.keys()) and not is_suite(document))


def _passed_over(path: str, reason: str) -> Suite:
    return Suite(findings=(Finding("warning", "file-passed-over", f"passed over: {reason}", path),))


def _without_copies(parts: list[Suite]) -> list[Suite]:
    """Some skills ship one suite twice, for two tools."""
    first_with: dict[tuple[tuple[str, str], ...], Suite] = {}
    kept = []
    for part in parts:
        first = first_with.setdefault(tuple((case.id, case.prompt) for case in part.cases), part)
        is_copy = first is not part and part.cases and part.cases == first.cases
        kept.append(
            _passed_over(part.case_files[0], f"it repeats {first.case_files[0]}") if is_copy else part
        )
    return kept


def _unused_findings(paths: list[str]) -> tuple[Finding, ...]:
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
    return tuple(findings)
