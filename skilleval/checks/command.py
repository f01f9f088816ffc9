"""The check that runs a command on the state that the run left."""

from skilleval.checks.base import Check, also
from skilleval.checks.finished_run import FinishedRun, Program
from skilleval.checks.verdict import Verdict

_OUTPUT_SHOWN = 400


class Command(Check, frozen=True):
    aliases = also("command_succeeds")
    value_field = "command"
    accepts = (
        "the shell command exits with 0, on a copy of the work folder after the run, with the case's "
        'packages and no network. "files" are first copied over the run\'s own, so no test can be rewritten.'
    )
    example = '{"command": "pytest -q", "files": [{"path": "test_totals.py", "content": "..."}]}'
    command: str

    def grade(self, run: FinishedRun) -> Verdict:
        result = run.run_program(Program(self.command, near_skill=True))
        if result.timed_out:
            return Verdict(False, "The command was stopped at the case's time limit.")
        if result.exit_code == 0:
            return Verdict(True, "The command exited with 0.")
        output = result.stdout.strip()
        return Verdict(False, f"The command exited with {result.exit_code}: {output[-_OUTPUT_SHOWN:]}")
