"""A Harbor task's verifier, which leaves its reward in a file."""

import math
import re
from contextlib import suppress

from skilleval.checks.base import Check
from skilleval.checks.finished_run import FinishedRun, Program, ProgramResult
from skilleval.checks.foreign.grader_programs import json_object, last_words
from skilleval.checks.verdict import Verdict, listed

_LOGS = "/logs/verifier"
_REPORTS = ("ctrf.json", "ctrf-report.json")
# The logs are emptied first, since the agent could have written a reward there. The command fails where
# no test is seen to have run, which has its output searched for what the sandbox lacked.
_COMMAND = """rm -rf {logs} && mkdir -p {logs}
bash {folder}/test.sh > {logs}/test-stdout.txt 2>&1
head -c 20000 {logs}/test-stdout.txt; tail -c +20001 {logs}/test-stdout.txt | tail -c 8000
ls {logs}/*ctrf*.json > /dev/null 2>&1 || grep -qs '[1-9]' {logs}/reward.txt {logs}/reward.json \\
  || grep -qE '[0-9]+ (passed|failed)' {logs}/test-stdout.txt"""
_NO_RUNNER = re.compile(
    r"\b(pytest|uvx?|npx|pip3?|python3?): (?:command )?not found|No module named (pytest)"
)


class VerifierReward(Check, frozen=True):
    """Passes with the full reward, and counts for the share of it that was earned."""

    folder: str
    seconds: float
    variables: dict[str, str]

    def grade(self, run: FinishedRun) -> Verdict:
        wanted = tuple(f"{_LOGS}/{name}" for name in ("reward.json", "reward.txt", *_REPORTS))
        command = _COMMAND.format(logs=_LOGS, folder=self.folder)
        result = run.run_program(
            Program(command, self.folder, self.variables, seconds=self.seconds, read_back=wanted)
        )
        logs = {file.path.rpartition("/")[2]: file.text or "" for file in result.files}
        if result.exit_code and (lacking := _NO_RUNNER.search(result.stdout)):
            cause = f"the verifier could not install {lacking[1] or lacking[2]}"
            return Verdict(None, f"Not measurable: {cause}. {last_words(result)}", "blocked")
        if result.timed_out or (reward := _reward(logs)) is None:
            return _no_reward(logs, result)
        return Verdict(reward == 1, f"Reward {reward:g}.{_tests(logs)}", score=reward)


def _reward(logs: dict[str, str]) -> float | None:
    written = logs.get("reward.json", logs.get("reward.txt", ""))
    rewards = json_object(written)
    with suppress(ValueError, TypeError, OverflowError):
        reward = float(rewards.get("reward", next(iter(rewards.values())) if len(rewards) == 1 else written))
        return reward if math.isfinite(reward) and 0 <= reward <= 1 else None
    return None


def _no_reward(logs: dict[str, str], result: ProgramResult) -> Verdict:
    if written := logs.get("reward.json", logs.get("reward.txt", "")).strip():
        return Verdict(None, f"Not graded: {listed([written])} is not one reward from 0 to 1.", "ungraded")
    return Verdict(None, f"The verifier left no reward. {last_words(result)}", "error")


def _tests(logs: dict[str, str]) -> str:
    """What a CTRF report says of each test."""
    results = json_object(next((logs[name] for name in _REPORTS if name in logs), "")).get("results")
    tests = results.get("tests") if isinstance(results, dict) else None
    if not (isinstance(tests, list) and tests and all(isinstance(test, dict) for test in tests)):
        return ""
    failed = [str(test.get("name")).rpartition("::")[2] for test in tests if test.get("status") == "failed"]
    passed = sum(test.get("status") == "passed" for test in tests)
    return f" {passed} of {len(tests)} tests passed.{f' Failed: {listed(failed)}.' if failed else ''}"
