"""Propose, try and keep for now: the steps that lead to a candidate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from skilleval.analysis.contrast import contrast
from skilleval.analysis.improvement import Diagnosis, Edit, Step
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.improve.edits import Refusal, apply_edits
from skilleval.improve.proposals import Proposer
from skilleval.improve.refusals import Honesty, is_cut
from skilleval.improve.skill_parts import Layer
from skilleval.improve.starting_context import StartingContext
from skilleval.improve.trial import DoesNotFit
from skilleval.knowledge.strategies import ABLATION, Strategy, choose, strategy_name
from skilleval.project.settings import ImproveSettings
from skilleval.skills.sections import sections_of
from skilleval.skills.skill import Skill

_PLATEAU = 2
_REFUSALS_FOR_A_STRATEGY = 2
_MOST_ADDED_ASSERTIONS = 3

Cutter = Callable[[Skill], tuple[Skill, tuple[Edit, ...]]]


@dataclass
class Search:
    """One layer's steps. Its results are read from `best`, `steps` and `added_assertions`."""

    layer: Layer
    best: Skill
    diagnoses: Sequence[Diagnosis]
    dossier: StartingContext
    honesty: Honesty
    settings: ImproveSettings
    proposer: Proposer | None
    cutter: Cutter | None = None
    steps: list[Step] = field(default_factory=list)
    added_assertions: list[str | dict[str, Any]] = field(default_factory=list)
    _has_full_marks: bool = False

    def run(self) -> None:
        while len(self.steps) < self.settings.rounds and not self._levelled_off():
            strategy = self._next_strategy()
            if self.cutter and strategy and strategy.name == ABLATION.name:
                self.steps.append(self._cut(self.cutter, strategy))
            elif self.proposer:
                self.steps.append(self._propose(self.proposer, strategy))
            else:
                return

    def first_edits(self) -> tuple[Edit, ...]:
        """What the improvement model would try first, unrun and of any size."""
        if not self.proposer:
            return ()
        spent = self._spent()
        strategy = choose(self.dossier.strategies, self._causes, {*spent, ABLATION.name})
        edits = self.proposer.propose(self.best, self.layer, self.diagnoses, strategy, spent, ()).edits
        try:
            self.honesty.check(self.best, apply_edits(self.best, edits, self.layer.name))
        except Refusal:
            return ()
        return edits

    @property
    def _causes(self) -> list[str]:
        return [found.cause for found in self.diagnoses]

    def _levelled_off(self) -> bool:
        # Above full marks on the held-out half, only a cut could be kept.
        if self._has_full_marks and not {*self._causes} & {*ABLATION.treats}:
            return True
        measured = [step.result for step in self.steps if step.held_out_gain is not None]
        return measured[-_PLATEAU:] == ["no-gain"] * _PLATEAU

    def _spent(self) -> set[str]:
        refused = Counter(step.strategy for step in self.steps if step.held_out_gain is None)
        return {
            *self.dossier.failed,
            *(each.name for each in self.dossier.strategies if each.record.dead_end and self.proposer),
            *(
                step.strategy
                for step in self.steps
                if step.result == "no-gain" or step.strategy == ABLATION.name
            ),
            *(name for name, count in refused.items() if count >= _REFUSALS_FOR_A_STRATEGY),
        }

    def _next_strategy(self) -> Strategy | None:
        if not self.proposer:
            ablation = next(
                (each for each in self.dossier.strategies if each.name == ABLATION.name), ABLATION
            )
            return None if ABLATION.name in self._spent() else ablation
        return choose(self.dossier.strategies, self._causes, self._spent())

    def _blank_step(self, name: str, rationale: str, edits: tuple[Edit, ...]) -> Step:
        return Step(
            layer=self.layer.name,
            strategy=name,
            rationale=rationale,
            edits=edits,
            result="no-gain",
            reason="",
        )

    def _cut(self, cutter: Cutter, strategy: Strategy) -> Step:
        candidate, edits = cutter(self.best)
        step = self._blank_step(strategy.name, f"It needs no model. Its record: {strategy.record}.", edits)
        if not edits:
            if len(sections_of(self.best.body)) < 2:
                return replace(step, reason="the body is a single section, which cannot go")
            return replace(step, reason="no section can go without a loss on the train cases")
        return self._try(step, candidate)

    def _propose(self, proposer: Proposer, strategy: Strategy | None) -> Step:
        spent = self._spent()
        proposal = proposer.propose(self.best, self.layer, self.diagnoses, strategy, spent, self.steps)
        if strategy:
            step = self._blank_step(strategy.name, f"Its record: {strategy.record}.", proposal.edits)
        else:
            rationale = proposal.rationale or " ".join(edit.reason for edit in proposal.edits)
            step = self._blank_step(strategy_name(proposal.strategy), rationale, proposal.edits)
        step = replace(step, approach=proposal.strategy, devised=strategy is None)
        try:
            if step.strategy in spent:
                raise Refusal("already-tried", f'"{step.strategy}" has failed before')
            candidate = apply_edits(self.best, proposal.edits, self.layer.name)
            self.honesty.check(self.best, candidate)
            self.layer.check(self.best, candidate, proposal.edits)
        except Refusal as refusal:
            return replace(step, result=refusal.result, reason=str(refusal))
        step = self._try(step, candidate)
        if step.result == "kept":
            self.added_assertions += proposal.assertions[:_MOST_ADDED_ASSERTIONS]
        return step

    def _try(self, step: Step, candidate: Skill) -> Step:
        # Trying one text until it is lucky would undo the confirmation.
        seen = {self.best.fingerprint, *(each.candidate for each in (*self.dossier.rejected, *self.steps))}
        if candidate.fingerprint in seen:
            return replace(step, result="already-tried", reason="it gives a text that was already measured")
        try:
            halves = [self.layer.compare(candidate, self.best, split) for split in ("train", "held_out")]
        except DoesNotFit:
            return replace(step, result="over-budget", reason="with it, a prompt no longer fits the model")
        train, held_out = (self.layer.trial.difference(runs).delta for runs in halves)
        step = replace(step, candidate=candidate.fingerprint, train_gain=train, held_out_gain=held_out)
        if held_out > 0:
            reason = f"the held-out mean rose by {held_out:.2f}"
        elif is_cut(self.best, candidate) and held_out > -self.settings.saving_margin:
            reason = f"it is a cut, and the held-out mean moved by {held_out:+.2f}"
        else:
            return replace(step, reason=_why_not_kept(train, held_out, halves[1]))
        verdicts = (verdict for run in halves[1] if run.arm == WITH_SKILL for verdict in run.expectations)
        self.best, self._has_full_marks = candidate, all(each.passed is not False for each in verdicts)
        return replace(step, result="kept", reason=reason)


def _why_not_kept(train: float, held_out: float, runs: Sequence[RunResult]) -> str:
    only = "it helps only the train cases: " if train > 0 else ""
    reason = f"{only}the held-out mean did not rise ({held_out:+.2f})"
    models = sorted({run.model for run in runs})
    for model in models if len(models) > 1 else ():
        found = contrast([run for run in runs if run.model == model], WITH_SKILL, OLD_SKILL)
        if found and found.evidence == "hurts":
            reason += f"; it harms {model}, by {found.delta:+.2f}"
    passes: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        for verdict in run.expectations:
            passes[run.model, run.case, verdict.text][run.arm] += bool(verdict.passed)
    repeats = len({run.repeat for run in runs})
    lost = {
        text for (*_, text), by_arm in passes.items() if by_arm[OLD_SKILL] - by_arm[WITH_SKILL] == repeats
    }
    return reason + (f'; it regresses "{min(lost)}" from every run to none' if lost else "")
