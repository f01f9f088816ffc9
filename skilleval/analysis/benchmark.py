"""`benchmark.json`: every number that cards and pages show."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from skilleval.analysis.runs import WITH_SKILL, RunResult
from skilleval.project.files import digest_value
from skilleval.project.records import FORMAT
from skilleval.suites.suite import SkippedCase

Status = Literal["complete", "incomplete", "dependency-gated", "environment-limited", "no-evals", "invalid"]
Evidence = Literal["helps", "inconclusive", "hurts"]
Interval = tuple[float, float]
Pattern = Literal["always-pass", "always-fail", "skill-dependent", "skill-harmed", "inconsistent"]
Cause = Literal["set-up", "suite", "skill"]


class ScoreParts(Struct, frozen=True):
    quality: float
    value: float
    efficiency: float
    uncapped: float
    cap: str | None = None
    """The cap that applied, in a sentence."""


class ModelResult(Struct, frozen=True, kw_only=True):
    score: float
    delta: float
    interval: Interval
    evidence: Evidence
    with_skill: float
    without_skill: float
    repeats: int
    token_ratio: float | None = None
    time_ratio: float | None = None


class Row(Struct, frozen=True, kw_only=True):
    """A leaderboard row. Numbers are None where nothing was measured."""

    format: int = FORMAT
    slug: str
    name: str = ""
    description: str = ""
    category: str = ""
    variant: Literal["original", "improved"] = "original"
    status: Status
    cause: str | None = None
    """Why it has no rank, with the cure."""
    rank: int | None = None
    score: float | None = None
    parts: ScoreParts | None = None
    verdict: str | None = None
    evidence: Evidence | None = None
    delta: float | None = None
    interval: Interval | None = None
    with_skill: float | None = None
    """The pass rate with the skill."""
    case_count: int = 0
    """Cases graded in both arms."""
    errors: int = 0
    flags: tuple[str, ...] = ()
    models: dict[str, ModelResult] = {}
    token_ratio: float | None = None
    time_ratio: float | None = None
    trigger_accuracy: float | None = None
    date: str | None = None
    """The day of the newest run."""
    recommendation: str = ""
    """Whether to install it, in a sentence or two. The row, the page and the card all show this one."""
    group: str = ""
    """The folder of tasks that it is one of. Such rows also have one overall gain."""
    members: tuple[str, ...] = ()
    """Of a bundle: the names of the skills that were measured together."""


class Spread(Struct, frozen=True):
    mean: float | None = None
    stddev: float | None = None
    min: float | None = None
    max: float | None = None


class ArmSummary(Struct, frozen=True):
    pass_rate: Spread = Spread()
    time_seconds: Spread = Spread()
    tokens: Spread = Spread()
    runs: int = 0
    cost_usd: float | None = None


class DeltaSummary(Struct, frozen=True):
    pass_rate: float | None = None
    time_seconds: float | None = None
    tokens: float | None = None


class RunSummary(Struct, frozen=True, omit_defaults=True):
    with_skill: ArmSummary
    without_skill: ArmSummary
    delta: DeltaSummary
    placebo: ArmSummary | None = None
    old_skill: ArmSummary | None = None


class Contrast(Struct, frozen=True):
    """The skill's arm against another."""

    delta: float
    interval: Interval
    evidence: Evidence


class CaseResult(Struct, frozen=True):
    id: str
    prompt: str
    pass_rates: dict[str, float]
    """By arm."""
    delta: float | None


class AssertionResult(Struct, frozen=True):
    case: str
    text: str
    kind: str
    tallies: dict[str, tuple[int, int]]
    """By arm: passed, graded."""
    pattern: Pattern | None
    """None where an arm has no verdict."""
    advice: str
    in_delta: bool = True
    blocked: bool = False


class Readiness(Struct, frozen=True):
    score: int
    total: int
    band: str
    missing: tuple[str, ...] = ()


class Fix(Struct, frozen=True, kw_only=True):
    """One item of "What to fix first"."""

    cause: Cause
    text: str
    gain: float | None = None
    """The most that it could add to the pass rate with the skill, where that can be told."""
    evidence: str = ""
    case: str | None = None
    run_folder: str | None = None
    """Of a run that shows it, as in `RunResult.folder`."""
    line: int | None = None
    """Of SKILL.md, from 1."""
    line_text: str = ""


class ChangedAssertion(Struct, frozen=True):
    case: str
    text: str
    before: tuple[int, int]
    """Passed and graded, with the skill."""
    after: tuple[int, int]
    could_be_chance: bool


def summed_change(changes: Sequence[ChangedAssertion]) -> list[tuple[int, int]]:
    """Passed and graded, before and after."""
    sides = [each.before for each in changes], [each.after for each in changes]
    return [(sum(passed for passed, _ in side), sum(graded for _, graded in side)) for side in sides]


class OwnRuleResult(Struct, frozen=True):
    """The result as the tool that the suite was written for would count it."""

    tool: str
    rule: str
    """In words."""
    with_skill: float
    without_skill: float


class Change(Struct, frozen=True):
    """Since the iteration before."""

    iteration: int
    score: float | None
    delta: float | None
    summary: str
    fixed: tuple[ChangedAssertion, ...] = ()
    """Those that pass more often now, clearest first."""
    broken: tuple[ChangedAssertion, ...] = ()


class Provenance(Struct, frozen=True, kw_only=True):
    """How the runs came about."""

    source: str = ""
    iteration: int = 1
    engine_version: str = ""
    models_configured: dict[str, float] = {}
    """Name to weight."""
    judge_configured: str | None = None
    sequential: bool = False
    """Whether repeats were added after looking, so that intervals take the level of one look."""
    designed_by: str | None = None
    skipped_cases: tuple[SkippedCase, ...] = ()
    against: str | None = None
    skill_fingerprint: str = ""
    no_sandbox: bool = False
    """Whether `bash` and command checks were off because the machine has no sandbox."""
    cases_left_out: int = 0
    """By `cases=` or `max_cases=`, which makes the row `partial`."""
    group: str = ""
    imported: bool = False
    """Whether another tool made and graded the runs."""
    baseline_is_old_skill: bool = False
    """Whether the `without_skill` arm is really an earlier version, as in some imported results."""


class Benchmark(Row, frozen=True, kw_only=True):
    provenance: Provenance = Provenance()
    run_summary: RunSummary = RunSummary(ArmSummary(), ArmSummary(), DeltaSummary())
    headline: str = ""
    """The verdict in a plain sentence."""
    warnings: tuple[str, ...] = ()
    """What puts the verdict itself in doubt, such as runs cut short. Shown next to the headline."""
    wider_interval: Interval | None = None
    """For other prompts like these."""
    contrasts: dict[str, Contrast] = {}
    """By the other arm: `placebo`, `old_skill`."""
    models_skipped: dict[str, str] = {}
    """Name to reason."""
    judges_used: tuple[str, ...] = ()
    consistency: str | None = None
    power: str | None = None
    """If inconclusive: how large an effect could have been seen, what would settle it and at what price."""
    cases: tuple[CaseResult, ...] = ()
    assertions: tuple[AssertionResult, ...] = ()
    strengths: tuple[str, ...] = ()
    weaknesses: tuple[str, ...] = ()
    fixes: tuple[str, ...] = ()
    """What to mend, most pressing first."""
    advice: tuple[Fix, ...] = ()
    """The same items as `fixes`, each with its cause and evidence."""
    own_rules: tuple[OwnRuleResult, ...] = ()
    readiness: Readiness | None = None
    change: Change | None = None
    notes: tuple[str, ...] = ()
    runs: tuple[RunResult, ...] = ()

    @property
    def failed_runs(self) -> list[RunResult]:
        """Those with the skill in which an assertion failed."""
        runs = (run for run in self.runs if run.arm == WITH_SKILL and not run.broken)
        return [run for run in runs if any(verdict.passed is False for verdict in run.expectations)]

    @property
    def failures_digest(self) -> str:
        """Changes with the skill, and with which runs failed what."""
        failures = [
            (run.folder, run.output_hash, [each.text for each in run.expectations if each.passed is False])
            for run in self.failed_runs
        ]
        return digest_value([self.provenance.skill_fingerprint, sorted(failures)])

    def row(self) -> Row:
        return Row(**{name: getattr(self, name) for name in Row.__struct_fields__})
