"""What a task module declares. `passes` turns it into a doit task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skilleval.build.outlines import Outline
from skilleval.project.errors import ExitCode
from skilleval.scheduling.jobs import Scheduler


@dataclass(frozen=True)
class Done:
    """How an action ended. A task with a problem still succeeds, so that it blocks no other."""

    watch: Sequence[Path] = ()
    """Outputs beyond the targets, and optional inputs, present or not. A change to one re-runs the task."""
    programs: Sequence[str] = ()
    variables: Sequence[str] = ()
    """Programs and environment variables whose coming or going re-runs the task."""
    problem: str | None = None
    """Shown at the end. It keeps the task stale, and the build exits with `exit_code`."""
    exit_code: ExitCode = ExitCode.INCOMPLETE
    stale: bool = False
    """Runs the task again next time although nothing is wrong."""


@dataclass(slots=True)
class Rule:
    stage: str
    outline: Outline | None
    """The skill, whose source files become dependencies. None for a task of the whole project."""
    action: Callable[[Scheduler], Done]
    """Is handed this task's scheduler. It imports what it needs, so that loading the tasks stays quick."""
    targets: Sequence[Path] = ()
    needs: Sequence[Path] = ()
    """Other tasks' targets."""
    after: Sequence[str] = ()
    """Tasks that must have run first."""
    config: Mapping[str, object] | None = field(default_factory=dict)
    """Settings that shape the result, as JSON values. None runs the task every time."""
    detail: str = ""
    """The last part of the name, such as a model's slug."""
    purchase: Callable[[Scheduler], object] | None = None
    """Makes the action's model calls and nothing else, so that they can be planned and started early."""
    cleans: bool = True
    """Whether `doit clean` removes the targets."""

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.stage, self.outline.slug if self.outline else "", self.detail)))
