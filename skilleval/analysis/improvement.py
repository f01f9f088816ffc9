"""`improvement.json` and `ablation.json`: what was tried on a skill, and what it measured."""

from typing import Any, Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Contrast, Evidence, Interval, Row
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.project.records import FORMAT

Layer = Literal["activation", "execution"]
Cause = Literal[
    "bad-trigger",
    "phantom-tooling",
    "library-as-skill",
    "reference-manual",
    "too-heavy",
    "redundant",
    "no-structure",
    "too-vague",
]
StepResult = Literal[
    "kept",
    "no-gain",
    "outdone",
    "regresses",
    "does-not-apply",
    "wrong-layer",
    "over-budget",
    "addresses-grader",
    "invents-results",
    "pastes-case",
    "already-tried",
]
Outcome = Literal["improved", "attempted", "retire", "ineligible", "unfinished"]


class SectionWorth(Struct, frozen=True, kw_only=True):
    heading: str
    line: int
    """In SKILL.md, from 1."""
    tokens: int
    earns: float
    """The pass rate with the section, minus that without it."""
    interval: Interval
    evidence: Evidence
    earns_per_thousand_tokens: float


class Ablation(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    skill_fingerprint: str
    tokens: int
    """Of the whole body."""
    cases: int
    repeats: int
    sections: tuple[SectionWorth, ...] = ()
    """In the order of the file."""


class Diagnosis(Struct, frozen=True):
    cause: Cause
    evidence: str
    """Counts and flags, never the text of a case."""


class Edit(Struct, frozen=True):
    op: Literal["replace", "add", "delete"]
    old: str = ""
    """Exact text. For `add`, the text to follow, or empty for the end."""
    new: str = ""
    reason: str = ""
    path: str | None = None
    """Another text file of the skill."""
    until: str | None = None
    """Stretches `old` to the end of this exact text, so that a long passage need not be quoted."""


class Step(Struct, frozen=True, kw_only=True):
    layer: Layer
    strategy: str
    """What the edits did, which is what the knowledge base credits."""
    round: int = 0
    """Shared by the candidates of one request."""
    approach: str = ""
    """What the improvement model called it."""
    rationale: str = ""
    """The improvement model's account of it."""
    devised: bool = False
    edits: tuple[Edit, ...] = ()
    result: StepResult
    reason: str
    candidate: str = ""
    """The fingerprint of the skill that the edits gave."""
    train_gain: float | None = None
    held_out_gain: float | None = None
    """Over the candidate before it. None where the step did not get that far."""
    train_account: str = ""
    """How the train cases went with it, as the improvement model is told."""
    cautions: tuple[str, ...] = ()
    """What a person should look at before adopting it. They decide nothing."""


class CaseChange(Struct, frozen=True):
    case: str
    """Its id, or a trigger query."""
    held_out: bool
    before: float
    after: float
    """Pass rates."""


class Confirmation(Struct, frozen=True, kw_only=True):
    """The last candidate against the original, on repeat numbers that chose nothing."""

    layer: Layer
    result: Literal["gain", "saving", "refused"]
    reason: str
    """For people. It may quote a held-out assertion."""
    repeats: tuple[int, ...]
    """Those that it took on the held-out cases."""
    train_repeats: tuple[int, ...] = ()
    """Those on the train cases, where they differ."""
    level: float = 0.05
    """Two-sided, over all its looks. It falls with each confirmation on the same held-out cases."""
    held_out: Contrast
    train: Contrast | None = None
    lower_bound: float | None = None
    """One-sided 95%, on the cases that decided. Only for a cut."""
    regressions: tuple[str, ...] = ()
    cases: tuple[CaseChange, ...] = ()
    """Every case behind its figures, designed ones too."""


class AssertionChange(Struct, frozen=True):
    case: str
    text: str
    held_out: bool
    before: tuple[int, int]
    after: tuple[int, int]
    """Passed, graded."""
    change: Literal["fixed", "still-failing", "lower", "same"]


class AddedAssertion(Struct, frozen=True):
    """A check of a new rule. It counts toward neither the gate nor the gain."""

    text: str
    before: tuple[int, int]
    after: tuple[int, int]


class Criteria(Struct, frozen=True):
    points_gained: float
    failed_before: int
    fixed: int
    regressed: int
    met: bool
    """1.5 points gained, half of the failed assertions fixed, none regressed."""


class FileChange(Struct, frozen=True):
    path: str
    before: str | None
    """None for a new file."""
    after: str


class Improvement(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    slug: str
    outcome: Outcome
    summary: str
    """The outcome and what to do next, in a sentence or two."""
    attempt: int = 1
    inputs: str = ""
    """A hash of the skill and its cases. While it holds, a finished attempt is up to date."""
    skill_fingerprint: str = ""
    """Of the original."""
    improvement_model: str | None = None
    models: tuple[str, ...] = ()
    """Those that the candidates were run on."""
    diagnoses: tuple[Diagnosis, ...] = ()
    train_cases: tuple[str, ...] = ()
    held_out_cases: tuple[str, ...] = ()
    designed_cases: tuple[str, ...] = ()
    """Those of the two lists above that the improvement model added."""
    designed_prompts: dict[str, str] = {}
    """Of the designed cases by id, and of the designed queries by their own text."""
    designed_suite: dict[str, Any] | None = None
    held_out_prompts: tuple[str, ...] = ()
    """Hashes of the held-out cases' prompts, and of the held-out queries."""
    saving_margin: float = 0.2
    runs: int | None = None
    """Those that it took beyond the skill's own evaluation."""
    steps: tuple[Step, ...] = ()
    confirmations: tuple[Confirmation, ...] = ()
    notes: tuple[str, ...] = ()
    before: Row | None = None
    after: Row | None = None
    """Both measured on the same repeat numbers. None unless improved."""
    tokens_before: int = 0
    tokens_after: int = 0
    """Estimated, of the body."""
    changes: tuple[FileChange, ...] = ()
    assertions: tuple[AssertionChange, ...] = ()
    proposed_assertions: tuple[str | dict[str, Any], ...] = ()
    """Checks of the new rules, as the improvement model wrote them."""
    added_assertions: tuple[AddedAssertion, ...] = ()
    """How those went."""
    triggers: TriggerReport | None = None
    """Of a confirmed description."""
    criteria: Criteria | None = None

    @property
    def flags(self) -> tuple[str, ...]:
        """For the original's row."""
        return () if self.outcome == "improved" else ("improvement-attempted",)

    @property
    def finished(self) -> bool:
        return self.outcome not in ("ineligible", "unfinished")

    @property
    def confirmed_layers(self) -> set[Layer]:
        return {found.layer for found in self.confirmations if found.result != "refused"}

    @property
    def accepted_steps(self) -> list[Step]:
        """Those that were kept and then confirmed."""
        return [step for step in self.steps if step.result == "kept" and step.layer in self.confirmed_layers]

    @property
    def tried_steps(self) -> list[Step]:
        """Those that say something of their strategy, as one that was repeated or passed over does not."""
        return [step for step in self.steps if step.result not in ("already-tried", "outdone")]

    @property
    def cautions(self) -> list[str]:
        """Of the steps that `adopt` would take."""
        return list(dict.fromkeys(each for step in self.accepted_steps for each in step.cautions))

    def confirmed_on(self, layer: Layer, held_out: bool = True) -> tuple[int, ...]:
        """The repeat numbers of this layer's confirmation on one half, if it passed."""
        for found in self.confirmations:
            if found.layer == layer and found.result != "refused":
                return found.repeats if held_out else found.train_repeats or found.repeats
        return ()
