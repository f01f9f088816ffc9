"""Grading saved outputs with no model: the report of `skilleval check`."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from skilleval.execution.records import RunRecord
from skilleval.grading.typed_checks import grade_typed
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.project.documents import read_text
from skilleval.project.paths import safe_name
from skilleval.project.records import FORMAT
from skilleval.skills.folder import list_tree, read_file
from skilleval.suites.suite import Assertion, Case, Suite

_NEEDS_A_JUDGE = Verdict(None, "Needs a judge, and `check` calls no model.", "ungraded")
_NEEDS_A_RUN = Verdict(None, "Needs a run's files, trace or sandbox, which this sample lacks.", "ungraded")


class CheckResult(Struct, frozen=True):
    case: str
    text: str
    passed: bool | None
    """None if ungraded."""
    evidence: str = ""
    kind: str = "prose"


class CheckSummary(Struct, frozen=True):
    passed: int
    failed: int
    ungraded: int
    total: int
    """Those graded."""
    pass_rate: float | None


class CheckReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    skill: str
    summary: CheckSummary
    checks: tuple[CheckResult, ...]


def grade_samples(skill_name: str, suite: Suite, folder: Path) -> CheckReport:
    """A case's answer is `<id>.md` in the folder, and the files that it wrote, if any, are in `<id>/`."""
    checks = [result for case in suite.cases for result in _grade_case(case, folder)]
    checks += [CheckResult(case.id, "The case is skipped", None, case.reason) for case in suite.skipped]
    counts = Counter(check.passed for check in checks)
    graded = counts[True] + counts[False]
    pass_rate = counts[True] / graded if graded else None
    summary = CheckSummary(counts[True], counts[False], counts[None], graded, pass_rate)
    return CheckReport(skill=skill_name, summary=summary, checks=tuple(checks))


def _grade_case(case: Case, folder: Path) -> list[CheckResult]:
    name = _sample_name(case.id)
    record = _read_sample(folder, name)
    missing = Verdict(False, f"No sample: save this case's output as {name}.md in {folder}.")
    results = []
    for assertion in case.assertions:
        verdict = _grade(assertion, Attempt(case, record)) if record else missing
        results.append(CheckResult(case.id, assertion.text, verdict.passed, verdict.evidence, assertion.kind))
    return results


def _sample_name(case_id: str) -> str:
    is_a_name = case_id.isprintable() and len(case_id) <= 60 and not ({"/", "\\"} & set(case_id))
    return case_id if is_a_name and case_id.strip(".") else safe_name(case_id)


def _read_sample(folder: Path, name: str) -> RunRecord | None:
    answer, written = folder / f"{name}.md", folder / name
    if not answer.is_file():
        return None
    paths = list_tree(written, is_fixture=True) if written.is_dir() else []
    files = tuple(read_file(written / path, path) for path in paths)
    return RunRecord(read_text(answer, f"{folder.name}/{answer.name}"), files=files)


def _grade(assertion: Assertion, attempt: Attempt) -> Verdict:
    if assertion.judged:
        return _NEEDS_A_JUDGE
    verdict = grade_typed(assertion, attempt)
    return _NEEDS_A_RUN if verdict.state == "blocked" else verdict
