"""Typed checks that failed for what the run was not given: a program, the network or a sandbox."""

import re

from skilleval.checks.outputs import ANSWER_FILE, matching_paths
from skilleval.execution.obstacles import NO_NETWORK, NO_SANDBOX, SETUP_FAILED, missing_programs_of
from skilleval.execution.records import Obstacle
from skilleval.grading.typed_checks import blocked, grade_typed
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.suite import Assertion

_NEEDS_NETWORK = re.compile(r"https?://|\b(?:npx|uvx|curl|wget)\b|\b(?:npm|pip3?|apt(?:-get)?) install\b")
_SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb")


def grade_with_allowances(assertion: Assertion, attempt: Attempt) -> Verdict:
    """The same in every arm. An obstacle excuses a file that is not there, never one that is wrong."""
    verdict = grade_typed(assertion, attempt)
    if verdict.passed is not False:
        return verdict
    obstacle = _kept_from_setup(attempt) or _kept_from_writing(assertion, attempt)
    return blocked(obstacle) if obstacle else verdict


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
