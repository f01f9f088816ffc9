"""`knowledge/evidence/<slug>.json`: the counts behind every learned line.

They are kept with the knowledge base, so that a clone with no results forgets nothing. They hold
no text of any case.
"""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Evidence
from skilleval.analysis.improvement import Diagnosis
from skilleval.project.records import FORMAT, read_record

NO_MODEL = "no model"


class Evaluation(Struct, frozen=True, kw_only=True):
    iteration: int
    score: float
    delta: float
    evidence: Evidence
    patterns: dict[str, dict[str, int]]
    """By kind of assertion, then by pattern: how many assertions."""
    diagnoses: tuple[Diagnosis, ...]


class StrategyUse(Struct, frozen=True, kw_only=True):
    """One strategy in one attempt, however many steps it had."""

    inputs: str
    attempt: int
    strategy: str
    model: str
    causes: tuple[str, ...]
    result: str
    """`gain`, `saving`, `unconfirmed`, or why its last step was not kept."""
    gain: float = 0.0
    """On the held-out cases, as confirmed."""
    called: str = ""
    """The improvement model's own name for what it did, where that differs."""
    devised_as: str = ""
    """The improvement model's account of a strategy that it made up."""

    @property
    def succeeded(self) -> bool:
        return self.result in ("gain", "saving")


class Reflection(Struct, frozen=True):
    """What the improvement model made of failed runs on train cases."""

    kind: Literal["failure-mode", "strategy"]
    name: str
    text: str
    model: str
    treats: tuple[str, ...] = ()


class SkillEvidence(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    slug: str
    category: str = "general"
    evaluation: Evaluation | None = None
    """The latest complete one, so that a skill counts once however often it is edited."""
    uses: tuple[StrategyUse, ...] = ()
    reflections: tuple[Reflection, ...] = ()
    reflected_on: str = ""
    """A hash of the failed runs that the reflections are about."""


def evidence_file(knowledge: Path, slug: str) -> Path:
    return knowledge / "evidence" / f"{slug}.json"


def read_evidence(knowledge: Path) -> list[SkillEvidence]:
    return [read_record(path, SkillEvidence) for path in sorted((knowledge / "evidence").glob("*.json"))]
