"""How a stage ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skilleval.project.errors import ExitCode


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
