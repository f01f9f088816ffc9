"""The check that runs a command on a copy of the run's work folder."""

from skilleval.execution.obstacles import NO_TOOLS
from skilleval.execution.records import Obstacle
from skilleval.execution.sandbox.commands import run_check_command
from skilleval.grading.checks.base import TypedCheck, blocked
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.scheduling.jobs import JobError

_OUTPUT_SHOWN = 400


class Command(TypedCheck, frozen=True):
    command: str

    def grade(self, attempt: Attempt) -> Verdict:
        if not attempt.tools:
            return blocked(NO_TOOLS)
        case = attempt.case
        try:
            result = run_check_command(
                self.command, case.files, attempt.record, case.setup, attempt.environment, attempt.snapshot
            )
        except JobError as error:
            return Verdict(None, f"The command was not run: {error}", "error")
        if isinstance(result, Obstacle):
            return blocked(result)
        if result.timed_out:
            return Verdict(
                False, f"The command was stopped after {attempt.environment.limits.max_seconds:g} s."
            )
        if result.exit_code == 0:
            return Verdict(True, "The command exited with 0.")
        return Verdict(
            False, f"The command exited with {result.exit_code}: {result.output[-_OUTPUT_SHOWN:].strip()}"
        )
