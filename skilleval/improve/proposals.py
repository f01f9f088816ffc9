"""Asking the improvement model for a round's candidates. All that it is told passes through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from skilleval.analysis.improvement import Diagnosis, Edit, Step
from skilleval.improve.held_out import Screen
from skilleval.improve.race import Entry
from skilleval.improve.skill_parts import Layer
from skilleval.improve.starting_context import StartingContext
from skilleval.improve.trial import Unfinished
from skilleval.knowledge.strategies import ABLATION, credited, fitting
from skilleval.models.asking import ask
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure
from skilleval.skills.skill import Skill

_MOST_REJECTED = 12
_MOST_ADVISED = 4
_MOST_ADDED_ASSERTIONS = 3


class _WrittenEdit(Struct, frozen=True):
    """Models write null for a field that they have no use for."""

    op: Literal["replace", "add", "delete"]
    old: str | None = None
    new: str | None = None
    reason: str | None = None
    path: str | None = None
    until: str | None = None


class _Proposal(Struct, frozen=True, kw_only=True):
    strategy: str | None = None
    rationale: str | None = None
    cases: tuple[int | str, ...] | None = None
    edits: tuple[_WrittenEdit, ...] | None = None
    assertions: tuple[str | dict[str, Any], ...] | None = None


class _Reply(_Proposal, frozen=True, kw_only=True):
    """One proposal, or several."""

    candidates: tuple[_Proposal, ...] | None = None

    def __post_init__(self) -> None:
        if self.edits is None and not self.candidates:
            raise ValueError("it has neither `candidates` nor `edits`")


@dataclass(frozen=True)
class Proposer:
    model: ModelSettings
    dossier: StartingContext
    screen: Screen

    def propose(
        self,
        skill: Skill,
        layer: Layer,
        task: str,
        diagnoses: Sequence[Diagnosis],
        steps: Sequence[Step],
        number: int,
        count: int,
    ) -> list[Entry]:
        """Up to `count` proposals for the round of this number."""
        dossier, causes = self.dossier, [found.cause for found in diagnoses]
        prompt = render_prompt(
            __package__,
            "propose.md.j2",
            guidance={name: self.screen(text) for name, text in dossier.guidance.items()},
            skill=skill,
            task=task,
            diagnoses=diagnoses,
            advised=fitting(dossier.strategies, causes, {*dossier.failed, ABLATION.name})[:_MOST_ADVISED],
            failed=[name for name in dossier.failed if name != ABLATION.name],
            rejected=self._rejected(layer, steps),
            count=count,
        )
        reply = ask(layer.trial.harness.scheduler, self.model, prompt, _Reply, attempt=number - 1)
        if isinstance(reply, Failure):
            raise Unfinished(reply.message)
        proposals = [*([reply] if reply.edits is not None else []), *(reply.candidates or ())]
        return [self._entry(each, layer, number) for each in proposals[:count]]

    def _entry(self, proposal: _Proposal, layer: Layer, number: int) -> Entry:
        edits = tuple(
            Edit(each.op, each.old or "", each.new or "", each.reason or "", each.path, each.until)
            for each in proposal.edits or ()
        )
        name = credited(proposal.strategy or "", edits)
        step = Step(
            layer=layer.name,
            strategy=name,
            round=number,
            approach=proposal.strategy or "",
            rationale=proposal.rationale or " ".join(edit.reason for edit in edits),
            devised=name not in {each.name for each in self.dossier.strategies},
            edits=edits,
            result="outdone",
            reason="",
        )
        by_number = {str(place): case for place, case in enumerate(layer.ids("train"), 1)}
        aimed_at = [by_number[str(each)] for each in proposal.cases or () if str(each) in by_number]
        return Entry(step, aimed_at, (proposal.assertions or ())[:_MOST_ADDED_ASSERTIONS])

    def _rejected(self, layer: Layer, steps: Sequence[Step]) -> str:
        rejected = [*self.dossier.rejected, *(step for step in steps if step.result != "kept")]
        explained = [(step, _reason_to_tell(step)) for step in rejected if step.layer == layer.name]
        return self.screen(render_prompt(__package__, "rejected.md.j2", steps=explained[-_MOST_REJECTED:]))


def _reason_to_tell(step: Step) -> str:
    """The recorded reason of a step that reached the held-out cases holds their figures and assertions."""
    if step.held_out_gain is None:
        return step.reason
    told = {"kept": "it was not confirmed", "regresses": "it broke another case, which passed before"}
    return told.get(step.result, "it did not help on other cases")
