"""A run's steps as the job's journal keeps them, so that a stopped run goes on where it was."""

import time
from collections.abc import Callable
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from skilleval.execution.credential_masking import masked
from skilleval.execution.records import Obstacle, StopReason
from skilleval.execution.sandbox.snapshots import Snapshot
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.tools.source import Effect, ToolResult
from skilleval.project.files import File
from skilleval.scheduling.jobs import Meter, keep_step, recall_step

_CUT_OFF = ToolResult(
    "This call was cut off from outside and has not been repeated. It may or may not have taken effect.",
    failed=True,
    obstacles=(
        Obstacle(
            "sandbox",
            "the build was stopped in a call that had the network, which is never made twice",
            "build with rerun=<slug> for a run that was not stopped",
        ),
    ),
)


class TakenStep(Struct, frozen=True, omit_defaults=True):
    result: ToolResult
    seconds: float = 0.0
    limit_reached: StopReason | None = None
    state: Snapshot | None = None
    """In the journal: the run's files after it, without the contents that an earlier step holds."""


class StepJournal:
    """A resumed run starts from the top. Each step gives what it gave before, and leaves the same files.

    The model's calls are then the same too, so the journal has their replies.
    """

    def __init__(self, bench: Workbench, meter: Meter, secrets: list[str]) -> None:
        self._bench, self._meter, self._secrets = bench, meter, secrets
        self._numbers = count()
        self._files: dict[str, File] = {}

    def take(self, name: str, effect: Effect, step: Callable[[], ToolResult]) -> TakenStep:
        """`name` says what the step is, so that a run that went another way gets no stale result."""
        if effect in ("reads", "asks"):
            return self._timed(step)
        name = f"step {next(self._numbers)}: {name}"
        if earlier := recall_step(self._meter, name, TakenStep):
            # What a process remembers is in no file, so it is told again, where that can reach nobody.
            if effect in ("serves", "prepares") and not self._bench.has_network:
                step()
            return self._restored(earlier)
        taken = TakenStep(_CUT_OFF) if self._was_begun(name, effect) else self._timed(step)
        if limit := self._bench.limit_reached():
            # The run ends here, and its folders may be too large to keep.
            return replace(taken, limit_reached=limit)
        state = self._bench.save()
        new = tuple(file for file in state.files if self._files.get(file.path) != file)
        self._files = {file.path: file for file in state.files}
        keep_step(self._meter, name, replace(taken, state=masked(replace(state, files=new), self._secrets)))
        return taken

    def _was_begun(self, name: str, effect: Effect) -> bool:
        """For what may not be done twice. That is not a setup, which every run of a case repeats anyway."""
        if not (self._bench.has_network and effect in ("runs", "serves")):
            return False
        was_begun = self._meter.recall(f"began {name}") is not None
        self._meter.keep(f"began {name}", b"{}")
        return was_begun

    def _timed(self, step: Callable[[], ToolResult]) -> TakenStep:
        started = time.monotonic()
        result = step()
        return TakenStep(masked(result, self._secrets), time.monotonic() - started)

    def _restored(self, earlier: TakenStep) -> TakenStep:
        assert earlier.state
        known = self._files | {file.path: file for file in earlier.state.files}
        paths = (node.path for node in earlier.state.nodes if node.kind == "file")
        self._files = {path: known[path] for path in paths if path in known}
        self._bench.restore(replace(earlier.state, files=tuple(self._files.values())))
        return earlier
