"""Asking the improvement model for one step. All that it is told passes through here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from skilleval.analysis.improvement import Diagnosis, Edit, Step
from skilleval.improve.held_out import Screen
from skilleval.improve.skill_parts import Layer
from skilleval.improve.starting_context import StartingContext
from skilleval.improve.trial import Unfinished
from skilleval.knowledge.strategies import Strategy
from skilleval.models.asking import ask
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure
from skilleval.skills.skill import Skill

_MOST_REJECTED = 12
# The recorded reasons of these hold held-out figures and assertions, which the model must not see.
_REASONS_FOR_THE_MODEL = {"no-gain": "it did not help on other cases", "kept": "it was not confirmed"}


class _WrittenEdit(Struct, frozen=True):
    """Models write null for a field that they have no use for."""

    op: Literal["replace", "add", "delete"]
    old: str | None = None
    new: str | None = None
    reason: str | None = None
    path: str | None = None
    until: str | None = None


class _Reply(Struct, frozen=True, kw_only=True):
    strategy: str | None = None
    rationale: str | None = None
    edits: tuple[_WrittenEdit, ...]
    assertions: tuple[str | dict[str, Any], ...] | None = None


class Proposal(Struct, frozen=True):
    strategy: str
    rationale: str
    edits: tuple[Edit, ...]
    assertions: tuple[str | dict[str, Any], ...]


@dataclass(frozen=True)
class Proposer:
    model: ModelSettings
    dossier: StartingContext
    screen: Screen

    def propose(
        self,
        skill: Skill,
        layer: Layer,
        diagnoses: Sequence[Diagnosis],
        strategy: Strategy | None,
        spent: Collection[str],
        steps: Sequence[Step],
    ) -> Proposal:
        """With no strategy, the model devises one that is not among the `spent`."""
        prompt = render_prompt(
            __package__,
            "propose.md.j2",
            guidance={name: self.screen(text) for name, text in self.dossier.guidance.items()},
            skill=skill,
            task=layer.task(skill),
            diagnoses=diagnoses,
            strategy=strategy,
            instructions=self.screen(strategy.instructions) if strategy else "",
            spent=sorted(spent),
            rejected=self._rejected(layer, steps),
        )
        reply = ask(layer.trial.harness.scheduler, self.model, prompt, _Reply)
        if isinstance(reply, Failure):
            raise Unfinished(reply.message)
        edits = tuple(
            Edit(each.op, each.old or "", each.new or "", each.reason or "", each.path, each.until)
            for each in reply.edits
        )
        return Proposal(reply.strategy or "", reply.rationale or "", edits, reply.assertions or ())

    def _rejected(self, layer: Layer, steps: Sequence[Step]) -> str:
        rejected = [*self.dossier.rejected, *(step for step in steps if step.result != "kept")]
        explained = [
            (step, _REASONS_FOR_THE_MODEL.get(step.result, step.reason))
            for step in rejected
            if step.layer == layer.name
        ]
        return self.screen(render_prompt(__package__, "rejected.md.j2", steps=explained[-_MOST_REJECTED:]))
