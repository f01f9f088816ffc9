"""Cases as values, whatever dialect they were written in."""

from typing import Any, Literal

from msgspec import Struct, field

from skilleval.project.errors import Finding
from skilleval.project.files import File, digest_value
from skilleval.skills.skill import Skill
from skilleval.suites.world import Companion, World

Split = Literal["train", "held_out"]


class Assertion(Struct, frozen=True, omit_defaults=True):
    text: str
    """Its label, unique in its case. For a judged assertion, the very sentence that the judge is asked."""
    # Stored digests hold `kind` and `params` even at their defaults, and a factory's value is never omitted.
    kind: str = field(default_factory=lambda: "prose")
    """`prose`, `rubric` or a typed check's canonical name."""
    params: dict[str, Any] = field(default_factory=dict)
    """The check's canonical fields. A rubric has `scale` (the top of 1..scale) and `threshold`."""
    weight: float = 1.0
    arm: Literal["both", "with_skill"] | None = None
    """`with_skill` is reported but left out of delta, and `both` is kept in. None leaves it to the check."""
    files: tuple[File, ...] = ()
    """Of a `command` check: copied into the work folder's root after the run, and never shown to one."""

    @property
    def identity(self) -> dict[str, object]:
        """What its verdict depends on, for keys: not how much it counts, nor where."""
        hidden = {"files": [(file.path, file.digest) for file in self.files]} if self.files else {}
        return {"text": self.text, "kind": self.kind, "params": self.params, **hidden}

    @property
    def judged(self) -> bool:
        return self.kind in ("prose", "rubric")


class PastCall(Struct, frozen=True):
    """A tool call in a case's history."""

    id: str
    name: str
    arguments: str = "{}"
    """As JSON."""


class Turn(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    content: str
    tool_calls: tuple[PastCall, ...] = ()
    tool_call_id: str | None = None
    """Of a `tool` turn: the call whose result it is."""


class Solution(Struct, frozen=True):
    """What does the task without an agent. No run sees it."""

    script: str
    """The path, among `files`, of what to run, with the work folder as the current one."""
    files: tuple[File, ...]
    folder: str | None = None
    """The absolute path in a container at which the script expects `files`, if it expects one."""


class PassRule(Struct, frozen=True):
    """When the tool that a case was written for says that a run passed."""

    threshold: float | None = None
    """The least weighted score, from 0 to 1. None means that every assertion must pass."""
    averaged: bool = False
    """Whether that tool reports the mean weighted score, in place of a share of passes."""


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
    world: World = World()
    solution: Solution | None = None
    format: str | None = None
    """The other tool's format that it was read from, such as `harbor`. None for our own dialects."""
    pass_rule: PassRule | None = None

    @property
    def input_fingerprint(self) -> str:
        """Changes with what a run is given, not with how it is named or graded."""
        files = sorted((file.path, file.digest) for file in self.files)
        world = [self.world.fingerprint] if self.world else []
        return digest_value([self.prompt, files, self.history, self.replies, self.setup, *world])


class SkippedCase(Struct, frozen=True):
    id: str
    reason: str


class TriggerQuery(Struct, frozen=True):
    query: str
    should_trigger: bool
    split: Split | None = None
    observed: bool | None = None
    """What a person filled in under Actual Trigger. Such a query is scored with no model."""


class TextRule(Struct, frozen=True):
    kind: str
    path: str = "SKILL.md"
    terms: tuple[str, ...] = ()


class RuleCase(Struct, frozen=True):
    """Rules about the skill's own text."""

    id: str
    file: str
    rules: tuple[TextRule, ...]


class Suite(Struct, frozen=True):
    cases: tuple[Case, ...] = ()
    skipped: tuple[SkippedCase, ...] = ()
    trigger_queries: tuple[TriggerQuery, ...] = ()
    rule_cases: tuple[RuleCase, ...] = ()
    neighbours: tuple[Skill, ...] = ()
    """Skills that the suite names to stand beside this one in the trigger test."""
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
    linked: tuple[Companion, ...] = ()
    """The siblings that the skill links to. Each case has them already."""
    unread_files: tuple[str, ...] = ()
    """Files that may be an author's suite and gave no cases, named as in findings."""
    findings: tuple[Finding, ...] = ()
