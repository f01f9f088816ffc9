"""Typed checks that failed for what the run was not given: a user, a program, the network or a sandbox."""

import re

from msgspec.structs import replace

from skilleval.execution.obstacles import NO_NETWORK, NO_SANDBOX, SETUP_FAILED, missing_programs_of
from skilleval.execution.records import Obstacle
from skilleval.grading.checks import grade_typed
from skilleval.grading.checks.base import blocked
from skilleval.grading.checks.outputs import ANSWER_FILE, matching_paths
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.suite import Assertion

_ABOUT_ASKING = re.compile(r"\b(?:asks?|asked|asking|clarif\w+)\b", re.IGNORECASE)
_NEEDS_NETWORK = re.compile(r"https?://|\b(?:npx|uvx|curl|wget)\b|\b(?:npm|pip3?|apt(?:-get)?) install\b")
_SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb")


def grade_with_allowances(assertion: Assertion, attempt: Attempt) -> Verdict:
    """The same in every arm. An obstacle excuses a file that is not there, never one that is wrong."""
    verdict = grade_typed(assertion, attempt)
    if verdict.passed is not False:
        return verdict
    if (asked := _on_questions(assertion, attempt)) and asked.passed:
        return replace(asked, evidence=f"In its questions to the user: {asked.evidence}")
    obstacle = _kept_from_setup(attempt) or _kept_from_writing(assertion, attempt)
    return blocked(obstacle) if obstacle else verdict


def _on_questions(assertion: Assertion, attempt: Attempt) -> Verdict | None:
    """With a user there, the questions would have been the answer. Here the run had to go on."""
    questions = [step.texts for step in attempt.record.steps if step.tool == "ask_user" and not step.failed]
    if not (questions and _ABOUT_ASKING.search(assertion.text)) or assertion.kind == "command":
        return None
    answer = "\n".join(text for texts in questions for text in texts)
    return grade_typed(assertion, replace(attempt, record=replace(attempt.record, answer=answer, files=())))


def _kept_from_setup(attempt: Attempt) -> Obstacle | None:
    obstacles = attempt.record.obstacles if attempt.case.setup else ()
    return next((each for each in obstacles if each == NO_SANDBOX or SETUP_FAILED in each.detail), None)


def _kept_from_writing(assertion: Assertion, attempt: Attempt) -> Obstacle | None:
    if not (attempt.record.obstacles and _lacks_its_file(assertion, attempt)):
        return None
    called_for = _called_for(attempt)
    return next((obstacle for obstacle in attempt.record.obstacles if obstacle in called_for), None)


def _lacks_its_file(assertion: Assertion, attempt: Attempt) -> bool:
    written, path = [file.path for file in attempt.record.files], assertion.params.get("path")
    if assertion.kind == "command":
        return not written
    return bool(path) and not matching_paths(str(path), [*written, ANSWER_FILE])


def _called_for(attempt: Attempt) -> set[Obstacle]:
    """What the skill or the request leads to. A program that only the model thought of is no excuse."""
    skill = attempt.snapshot
    scripts = [file for file in skill.files if file.path.endswith(_SCRIPT_ENDINGS)] if skill else []
    text = "\n".join([attempt.case.prompt, skill.body if skill else "", *(f.text or "" for f in scripts)])
    obstacles = missing_programs_of(text)
    if _NEEDS_NETWORK.search(text):
        obstacles.add(NO_NETWORK)
    return obstacles | {NO_SANDBOX} if scripts else obstacles
