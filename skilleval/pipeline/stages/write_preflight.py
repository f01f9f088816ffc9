"""`preflight:<slug>`: preflight.json and cases.json."""

from msgspec import Struct

from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.project.errors import ExitCode
from skilleval.project.records import FORMAT, write_record
from skilleval.scheduling.jobs import Scheduler
from skilleval.suites.suite import Assertion, SkippedCase, TriggerQuery


class ListedCase(Struct, frozen=True):
    id: str
    prompt: str
    expected_output: str
    files: dict[str, str]
    """Path to digest."""
    assertions: tuple[Assertion, ...]
    split: str | None
    user: str = ""
    """What its simulated user is told."""


class CaseList(Struct, frozen=True):
    """`cases.json`: the suite as it was understood."""

    cases: list[ListedCase]
    skipped: tuple[SkippedCase, ...]
    trigger_queries: tuple[TriggerQuery, ...]
    format: int = FORMAT


def write_preflight(loaded: LoadedSkill, _: Scheduler) -> Done:
    report, suite = loaded.preflight, loaded.suite
    cases = [
        ListedCase(
            c.id,
            c.prompt,
            c.expected_output,
            {f.path: f.digest for f in c.files},
            c.assertions,
            c.split,
            c.world.user or "",
        )
        for c in suite.cases
    ]
    write_record(loaded.indexed.workspace.preflight, report)
    write_record(loaded.indexed.workspace.cases, CaseList(cases, suite.skipped, suite.trigger_queries))
    return Done(
        programs=[dependency.name for dependency in report.dependencies if dependency.kind == "program"],
        variables=[dependency.name for dependency in report.dependencies if dependency.kind == "variable"],
        problem=report.invalid,
        exit_code=ExitCode.INVALID,
    )
