"""Graders that are programs, each kind with its own way of giving the result."""

import json
import math
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skilleval.checks.base import Check
from skilleval.checks.finished_run import FinishedRun, Program, ProgramResult
from skilleval.checks.patterns import search
from skilleval.checks.verdict import Verdict, listed

_OUTPUT_SHOWN = 400
_SKILLGRADE_SECONDS = 120
_NO_INTERPRETER = re.compile(r"\b(node|npx|python3?|jq): command not found")


class PrintedScore(Check, frozen=True):
    """skillgrade's: JSON with a `score` on standard output. The exit code is not the result."""

    script: str
    variables: dict[str, str]
    passing: float

    def grade(self, run: FinishedRun) -> Verdict:
        # It fails when nothing is printed, so that a missing program is seen to be the sandbox's fault.
        command = f'printed=$(bash -c {shlex.quote(self.script)}); printf %s "$printed"; [ -n "$printed" ]'
        result = run.run_program(Program(command, variables=self.variables, seconds=_SKILLGRADE_SECONDS))
        text = result.stdout[max(result.stdout.find("{"), 0) : result.stdout.rfind("}") + 1]
        if not text and (lacking := _NO_INTERPRETER.search(result.stderr)):
            return Verdict(None, f'Not measurable: the sandbox has no "{lacking[1]}".', "blocked")
        if result.timed_out or not (printed := json_object(text)):
            return Verdict(False, f"The grader printed no score. {last_words(result)}", score=0)
        score = as_share(printed.get("score"))
        checks = printed["checks"] if isinstance(printed.get("checks"), list) else []
        failed = [
            str(each.get("name")) for each in checks if isinstance(each, dict) and not each.get("passed")
        ]
        details = f" {str(printed.get('details') or '')[:_OUTPUT_SHOWN]}".rstrip()
        evidence = f"Score {score:g}.{details}{f' Failed: {listed(failed)}.' if failed else ''}"
        return Verdict(score >= self.passing, evidence, score=score)


class PrintedResult(Check, frozen=True):
    """Vally's: the exit code decides, unless a result is printed as JSON."""

    command: str
    variables: dict[str, str]
    seconds: float

    def grade(self, run: FinishedRun) -> Verdict:
        command = f'export EVALUATE_WORKSPACE="$PWD"; {self.command}'
        result = run.run_program(Program(command, variables=self.variables, seconds=self.seconds))
        if result.exit_code or result.timed_out or not result.stdout.strip():
            return _by_exit_code(result)
        printed = json_object(result.stdout)
        if (
            not isinstance(printed.get("passed"), bool)
            or "score" not in printed
            or printed.get("status") == "error"
        ):
            return Verdict(
                None, f"Not graded: the grader printed no result. {last_words(result)}", "ungraded"
            )
        return Verdict(
            printed["passed"],
            str(printed.get("evidence", ""))[:_OUTPUT_SHOWN],
            score=as_share(printed["score"]),
        )


class CommandOutput(Check, frozen=True):
    """Vally's `run-command`, whose score is the share of its expectations that are met."""

    command: str
    variables: dict[str, str]
    seconds: float
    exit_code: int
    stdout_contains: Sequence[str]
    stderr_contains: Sequence[str]
    stdout_matches: Sequence[Sequence[str]]
    stdout_not_matches: Sequence[Sequence[str]]

    def grade(self, run: FinishedRun) -> Verdict:
        result = run.run_program(Program(self.command, variables=self.variables, seconds=self.seconds))
        stdout = result.stdout.replace("\r\n", "\n")
        met = [
            result.exit_code == self.exit_code and not result.timed_out,
            *(text in stdout for text in self.stdout_contains),
            *(text in result.stderr for text in self.stderr_contains),
            *(search(pattern, stdout, flags) is not None for pattern, flags in self.stdout_matches),
            *(search(pattern, stdout, flags) is None for pattern, flags in self.stdout_not_matches),
        ]
        return Verdict(
            all(met), f"Met {sum(met)} of {len(met)}. {last_words(result)}", score=sum(met) / len(met)
        )


class AnswerAccepted(Check, frozen=True):
    """waza's: the program reads the answer, and exits with 0 to pass it."""

    command: str
    seconds: float

    def grade(self, run: FinishedRun) -> Verdict:
        command = f'WAZA_WORKSPACE_DIR="$PWD" {self.command}'
        return _by_exit_code(run.run_program(Program(command, stdin=run.answer, seconds=self.seconds)))


def _by_exit_code(result: ProgramResult) -> Verdict:
    return Verdict(result.exit_code == 0 and not result.timed_out, last_words(result))


def last_words(result: ProgramResult) -> str:
    if result.timed_out:
        return "It was stopped at its time limit."
    output = "\n".join(filter(None, (result.stdout.strip(), result.stderr.strip())))
    return f"It exited with {result.exit_code}{f': {output[-_OUTPUT_SHOWN:]}' if output else '.'}"


def json_object(text: str) -> dict[str, Any]:
    """Empty if the text is not one."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


def as_share(score: object) -> float:
    """From 0 to 1, and 0 for what is no number."""
    with suppress(ValueError, OverflowError):
        if not isinstance(score, bool) and math.isfinite(number := float(str(score))):
            return min(max(number, 0.0), 1.0)
    return 0.0
