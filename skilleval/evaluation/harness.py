"""What an evaluation is run with, and what it returns."""

from concurrent.futures import Future
from dataclasses import dataclass, field

from skilleval.analysis.runs import RunResult
from skilleval.execution.records import Environment, RunRecord
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Outcome, Scheduler, result_of
from skilleval.skills.skill import Skill


@dataclass(frozen=True)
class Harness:
    scheduler: Scheduler
    environment: Environment = field(default_factory=Environment)
    judge: ModelSettings | None = None
    fallback_judge: ModelSettings | None = None
    """Stands in where the judge is unavailable."""
    judging: bool = True
    """False leaves judged assertions out on purpose, which is not an error."""


@dataclass(frozen=True)
class Arm:
    name: str
    skill: Skill | None


@dataclass(frozen=True)
class GradedRun:
    result: RunResult
    source: RunRecord | Future[Outcome] | None
    """None where `result.error` says why."""

    @property
    def record(self) -> RunRecord | None:
        """Read anew each time, so that a list of runs holds no run's files."""
        found = result_of(self.source, RunRecord) if isinstance(self.source, Future) else self.source
        return found if isinstance(found, RunRecord) else None
