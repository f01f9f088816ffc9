"""Graded runs: the input of every analysis, and `runs[]` in benchmark.json."""

from collections.abc import Iterable

from msgspec import Struct

from skilleval.checks.verdict import VerdictState
from skilleval.execution.records import Obstacle
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import PassRule

WITH_SKILL = "with_skill"
WITHOUT_SKILL = "without_skill"
PLACEBO = "placebo"
OLD_SKILL = "old_skill"


class Expectation(Struct, frozen=True):
    """One assertion's verdict on one run."""

    text: str
    passed: bool | None
    evidence: str = ""
    kind: str = "prose"
    state: VerdictState = "graded"
    quote: str = ""
    in_delta: bool = True
    """False where no baseline could pass, because the assertion names the skill or its files."""
    weight: float = 1.0
    score: float | None = None
    """From 0 to 1, where the check gives part marks. A pass rate then counts it in place of `passed`."""

    @property
    def credit(self) -> float | None:
        """What it adds to a pass rate, before its weight. None with no verdict."""
        if self.passed is None:
            return None
        return float(self.passed) if self.score is None else min(max(self.score, 0.0), 1.0)


class RunResult(Struct, frozen=True):
    case: str
    model: str
    arm: str
    repeat: int
    """From 1."""
    expectations: tuple[Expectation, ...] = ()
    error: Failure | None = None
    """Why the run did not happen. It then has no expectations."""
    judge_model: str | None = None
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    stop_reason: str | None = None
    finished_at: str = ""
    output_hash: str = ""
    tool_calls: int = 0
    failed_calls: int = 0
    repeated_calls: int = 0
    skill_loaded: bool | None = None
    opened: tuple[str, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    folder: str = ""
    """Its run folder, relative to the iteration's: outputs/, transcript.json, timing.json, grading.json."""
    total_tokens: int | None = None
    """Only where input and output were not counted apart, as in imported results."""
    served_models: tuple[str, ...] = ()
    """The names that the provider's replies gave, which can differ from the one asked for."""
    wording_hash: str = ""
    """Of all that the model itself wrote, tool calls included: equal only for word-for-word copies."""
    suite_tool: str = ""
    """The other tool that the case was written for, if any."""
    pass_rule: PassRule | None = None

    @property
    def broken(self) -> bool:
        """Whether the run or its judging failed, which keeps it out of every mean."""
        return self.error is not None or any(verdict.state == "error" for verdict in self.expectations)


def total_tokens(run: RunResult, input_weight: float = 1.0) -> float | None:
    if run.input_tokens is None or run.output_tokens is None:
        return run.total_tokens
    return run.input_tokens * input_weight + run.output_tokens


def weighted_score(verdicts: Iterable[Expectation]) -> float | None:
    """The pass rate of these verdicts, with weights and part marks. None if none is graded."""
    graded = [(each.weight, credit) for each in verdicts if (credit := each.credit) is not None]
    total = sum(weight for weight, _ in graded)
    return sum(weight * credit for weight, credit in graded) / total if total > 0 else None
