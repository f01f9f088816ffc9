"""What a task module declares. `passes` turns it into a doit task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skilleval.pipeline.done import Done
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.scheduling.jobs import Scheduler


@dataclass(slots=True)
class Rule:
    stage: str
    indexed: IndexedSkill | None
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
        return ":".join(filter(None, (self.stage, self.indexed.slug if self.indexed else "", self.detail)))
