"""Reading the trials of a Harbor job: each task is a case, and its reward the one assertion."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.evaluation.foreign_results import ForeignResults
from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.project.validation import validated
from skilleval.scheduling.jobs import Failure

_NO_SKILLS = re.compile(r"(?<![a-z])(no|without|wo)[-_]?skills?(?![a-z])", re.IGNORECASE)
_NOT_AGENTS = ("oracle", "nop")
# After these Harbor still grades what the agent left. Any other exception is no result.
_AGENTS_OWN_FAULTS = {
    "AgentTimeoutError": "max_seconds",
    "NonZeroAgentExitCodeError": None,
    "AgentSafetyRefusalError": "refusal",
    "ContentPolicyViolationError": "refusal",
    **dict.fromkeys(("ContextWindowExceededError", "ContextLengthExceededError"), "context"),
    **dict.fromkeys(("OutputTokenExceededError", "OutputLengthExceededError"), "max_tokens"),
}


class _Model(Struct):
    name: str


class _AgentInfo(Struct):
    name: str = "agent"
    model_info: _Model | None = None


class _Usage(Struct):
    n_input_tokens: int | None = None
    n_output_tokens: int | None = None
    cost_usd: float | None = None


class _Rewards(Struct):
    rewards: dict[str, float] | None = None


class _Fault(Struct):
    exception_type: str
    exception_message: str = ""


class _Period(Struct):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _Setting(Struct):
    """Of the task or of the agent."""

    path: str | None = None
    skills: list[str] | None = None


class _Config(Struct):
    task: _Setting | None = None
    agent: _Setting | None = None


class _Trial(Struct):
    task_name: str
    agent_info: _AgentInfo | None = None
    config: _Config | None = None
    agent_result: _Usage | None = None
    verifier_result: _Rewards | None = None
    exception_info: _Fault | None = None
    agent_execution: _Period | None = None
    finished_at: str | None = None

    @property
    def was_given_skills(self) -> bool:
        return bool(self.config and self.config.agent and self.config.agent.skills)


def holds_trials(folder: Path) -> bool:
    return next(_trials(folder), None) is not None


def read_harbor_jobs(folder: Path, baseline: Path | None) -> ForeignResults:
    """`folder` is a job, or holds several. Harbor records no arm, so without `baseline` names tell it."""
    found = [(path, trial, WITH_SKILL) for path, trial in _trials(folder)]
    if baseline:
        others = [(path, trial, WITHOUT_SKILL) for path, trial in _trials(baseline)]
        if not others or baseline.resolve() == folder.resolve():
            raise UserError(f"{baseline}: --baseline names another Harbor job, which ran without the skills")
        taken = {path.resolve() for path, _, _ in others}
        found = [each for each in found if each[0].resolve() not in taken] + others
    else:
        some_were_given = any(trial.was_given_skills for _, trial, _ in found)
        top = folder.resolve().parent
        found = [
            (path, trial, _arm(path.resolve().relative_to(top), trial, some_were_given))
            for path, trial, _ in found
        ]
    by_agents = [each for each in found if (each[1].agent_info or _AgentInfo()).name not in _NOT_AGENTS]
    runs = tuple(_numbered([_run(trial, arm) for _, trial, arm in by_agents or found]))
    return ForeignResults(folder.resolve().name, folder, 1, runs, {run.case: "" for run in runs}, False)


def _trials(folder: Path) -> Iterator[tuple[Path, _Trial]]:
    """A job's own result.json names no task."""
    for path in sorted([*folder.glob("*/result.json"), *folder.glob("*/*/result.json")]):
        try:
            document = read_document(path, str(path))
        except UserError:
            if path.with_name("config.json").is_file():
                raise
            continue
        if isinstance(document, dict) and "task_name" in document:
            yield path, validated(document, _Trial, str(path))


def _arm(path: Path, trial: _Trial, some_were_given: bool) -> str:
    if some_were_given:
        return WITH_SKILL if trial.was_given_skills else WITHOUT_SKILL
    task = (trial.config.task.path if trial.config and trial.config.task else None) or ""
    folders = [*path.parts[:-2], Path(task).parent.name]
    return WITHOUT_SKILL if any(map(_NO_SKILLS.search, folders)) else WITH_SKILL


def _run(trial: _Trial, arm: str) -> RunResult:
    agent, usage, fault = (
        trial.agent_info or _AgentInfo(),
        trial.agent_result or _Usage(),
        trial.exception_info,
    )
    model = f"{agent.name}/{agent.model_info.name}" if agent.model_info else agent.name
    blank = RunResult(trial.task_name, model, arm, 1, finished_at=trial.finished_at or "")
    rewards = (trial.verifier_result.rewards if trial.verifier_result else None) or {}
    reward = rewards.get("reward", next(iter(rewards.values())) if len(rewards) == 1 else None)
    if fault and (reward is None or fault.exception_type not in _AGENTS_OWN_FAULTS):
        return replace(
            blank, error=Failure("unreadable", f"{fault.exception_type}: {fault.exception_message[:200]}")
        )
    if reward is None or not 0 <= reward <= 1:
        return replace(blank, error=Failure("unreadable", f"{trial.task_name} has no one reward from 0 to 1"))
    period = trial.agent_execution or _Period()
    start, end = period.started_at, period.finished_at
    return replace(
        blank,
        expectations=(
            Expectation(
                "The task's verifier gives its reward",
                reward == 1,
                f"Reward {reward:g}.",
                "verifier_reward",
                score=reward,
            ),
        ),
        seconds=end.timestamp() - start.timestamp() if start and end else None,
        input_tokens=usage.n_input_tokens,
        output_tokens=usage.n_output_tokens,
        cost_usd=usage.cost_usd,
        stop_reason=_AGENTS_OWN_FAULTS[fault.exception_type] if fault else None,
    )


def _numbered(runs: Sequence[RunResult]) -> Iterator[RunResult]:
    repeats: Counter[tuple[str, str, str]] = Counter()
    for run in runs:
        repeats[run.case, run.model, run.arm] += 1
        yield replace(run, repeat=repeats[run.case, run.model, run.arm])
