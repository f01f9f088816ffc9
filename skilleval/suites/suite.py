"""Cases as values, whatever dialect they were written in."""

from typing import Any, Literal

from msgspec import Struct

from skilleval.project.errors import Finding
from skilleval.project.files import File, digest_value

Split = Literal["train", "held_out"]


class Assertion(Struct, frozen=True):
    text: str
    """Its label, unique in its case. For a judged assertion, the very sentence that the judge is asked."""
    kind: str = "prose"
    """`prose`, `rubric` or a typed check's canonical name."""
    params: dict[str, Any] = {}
    """The check's canonical fields. A rubric has `scale` (the top of 1..scale) and `threshold`."""

    @property
    def judged(self) -> bool:
        return self.kind in ("prose", "rubric")


class Turn(Struct, frozen=True):
    role: Literal["user", "assistant"]
    content: str


class Case(Struct, frozen=True):
    id: str
    """Unique in its suite."""
    prompt: str
    assertions: tuple[Assertion, ...] = ()
    expected_output: str = ""
    files: tuple[File, ...] = ()
    """At their written paths."""
    split: Split | None = None
    history: tuple[Turn, ...] = ()
    replies: tuple[str, ...] = ()
    setup: str | None = None

    @property
    def input_fingerprint(self) -> str:
        """Changes with what a run is given, not with how it is named or graded."""
        files = sorted((file.path, file.digest) for file in self.files)
        return digest_value([self.prompt, files, self.history, self.replies, self.setup])


class SkippedCase(Struct, frozen=True):
    id: str
    reason: str


class TriggerQuery(Struct, frozen=True):
    query: str
    should_trigger: bool
    split: Split | None = None
    observed: bool | None = None
    """What a person filled in under Actual Trigger. Such a query is scored with no model."""


class Rule(Struct, frozen=True):
    kind: str
    path: str = "SKILL.md"
    terms: tuple[str, ...] = ()


class RuleCase(Struct, frozen=True):
    """Rules about the skill's own text."""

    id: str
    file: str
    rules: tuple[Rule, ...]


class Suite(Struct, frozen=True):
    cases: tuple[Case, ...] = ()
    skipped: tuple[SkippedCase, ...] = ()
    trigger_queries: tuple[TriggerQuery, ...] = ()
    rule_cases: tuple[RuleCase, ...] = ()
    execution_models: tuple[str, ...] = ()
    judge_model: str | None = None
    designed_by: str | None = None
    """The model that wrote the cases, from the file's `designed_by`."""
    written_cases: int = 0
    written_assertions: int = 0
    """Counts as written: skipped cases included, `must_not` items not."""
    case_files: tuple[str, ...] = ()
    """The eval files that the cases came from, named as in findings."""
    outside_inputs: tuple[str, ...] = ()
    """Project-relative paths outside the skill where an input file was looked for, found or not."""
    findings: tuple[Finding, ...] = ()
