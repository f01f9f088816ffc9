"""Propose, try and keep for now: the rounds that lead to a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NoReturn

from skilleval.analysis.improvement import Diagnosis, Edit, Step
from skilleval.improve.ablate import cut_idle_sections
from skilleval.improve.body_part import Behaviour
from skilleval.improve.confirmation import runs_to_reserve
from skilleval.improve.edits import Refusal, apply_edits
from skilleval.improve.harm import signs_of_harm, steady_losses
from skilleval.improve.measurements import Measurements
from skilleval.improve.proposals import Proposer
from skilleval.improve.race import HEAT_CASES, TOO_LONG, Candidate, Entry, Race
from skilleval.improve.refusals import Honesty
from skilleval.improve.skill_parts import Layer
from skilleval.improve.starting_context import StartingContext
from skilleval.improve.trial import DoesNotFit, Unfinished
from skilleval.knowledge.strategies import ABLATION
from skilleval.project.settings import ImproveSettings
from skilleval.skills.sections import sections_of
from skilleval.skills.skill import Skill

_PLATEAU = 2
MOST_FINALISTS = 2
# Where runs vary, a step could not be told from noise in less room than this.
_SMALLEST_ROOM = 0.15


@dataclass
class Search:
    """One layer's steps. Its results are read from `best`, `steps` and `added_assertions`."""

    measurements: Measurements
    best: Skill
    diagnoses: Sequence[Diagnosis]
    dossier: StartingContext
    honesty: Honesty
    settings: ImproveSettings
    proposer: Proposer | None
    added_assertions: list[str | dict[str, Any]] = field(default_factory=list)
    held_out_tries: int = 0
    ran_short: bool = False
    """Whether it ended early, to keep enough runs to confirm."""
    _entries: list[Entry] = field(default_factory=list)

    @property
    def layer(self) -> Layer:
        return self.measurements.layer

    @property
    def steps(self) -> list[Step]:
        return [entry.step for entry in self._entries]

    def run(self) -> None:
        start, idle = self.best, 0
        if not self._affords(self._step_runs):
            self._stop_for_want_of_runs(self._step_runs)
        for number in range(1, self.settings.rounds + 1 if self.proposer else 0):
            if not self._affords(self._step_runs):
                break
            incumbent, tried = self.best, len(self._entries)
            self._contest(self._proposed(number))
            if self.best is not incumbent:
                idle = 0
                if self._has_no_room():
                    break
            elif any(
                step.train_gain is not None or step.result == "already-tried" for step in self.steps[tried:]
            ):
                idle += 1
                if idle >= max(_PLATEAU, self.settings.rounds // 2):
                    break
        if self.best is start and (self._is_bulky or not self.proposer):
            self._cut()

    def first_edits(self) -> tuple[Edit, ...]:
        """What the improvement model would try first, unrun and of any size."""
        for entry in self._ask(1, 1)[:1]:
            try:
                self.honesty.check(self.best, apply_edits(self.best, entry.step.edits, self.layer.name))
            except Refusal:
                continue
            return entry.step.edits
        return ()

    @property
    def _is_bulky(self) -> bool:
        return any(found.cause in ABLATION.treats for found in self.diagnoses)

    @cached_property
    def _ids(self) -> list[str]:
        return self.layer.ids("train") + self.layer.ids("held_out")

    @cached_property
    def _step_runs(self) -> int:
        """Of one candidate that goes all the way."""
        return len(self._ids) * len(self.measurements.step_numbers)

    @cached_property
    def _reserve(self) -> int:
        # Designed cases have no runs yet, and those must not come out of what is kept back.
        self.measurements.shortfalls(self.best, self._ids)
        return runs_to_reserve(self.measurements)

    def _affords(self, runs: int) -> bool:
        affords = runs + self._reserve <= self.measurements.left
        self.ran_short |= not affords
        return affords

    def _stop_for_want_of_runs(self, step_runs: int) -> NoReturn:
        runs = (step_runs + self._reserve) * len(self.layer.trial.models)
        raise Unfinished(f"one step and its confirmation need {runs} runs; raise budget= or max_runs")

    def _has_no_room(self) -> bool:
        lacks = self.measurements.shortfalls(self.best, self._ids)
        if not self.measurements.is_steady and fmean(lacks.values() or [0]) <= _SMALLEST_ROOM:
            return True
        # Above full marks on the held-out half, only a cut could be kept.
        return not (self._is_bulky or any(lacks.get(case) for case in self.layer.ids("held_out")))

    def _ask(self, number: int, count: int) -> list[Entry]:
        if not self.proposer:
            return []
        task = self.layer.task(self.best, self.measurements.numbers_of(self.best))
        return self.proposer.propose(self.best, self.layer, task, self.diagnoses, self.steps, number, count)

    def _proposed(self, number: int) -> list[Candidate]:
        spare = max(0, self.measurements.left - self._reserve - self._step_runs)
        candidates: list[Candidate] = []
        for entry in self._ask(number, int(min(self.settings.candidates, 1 + spare / HEAT_CASES))):
            self._entries.append(entry)
            candidate = Candidate(self.best, [entry])
            try:
                candidate.skill = apply_edits(self.best, entry.step.edits, self.layer.name)
                cautions = self.layer.check(self.best, candidate.skill, entry.step.edits)
                self._require_new(candidate.skill, candidates)
                cautions += self.honesty.check(self.best, candidate.skill)
                cautions += self.layer.review(entry.step.edits)
            except Refusal as refusal:
                candidate.settle(refusal.result, str(refusal))
            else:
                candidate.settle("outdone", "another candidate went first", cautions=cautions)
                candidates.append(candidate)
        return candidates

    def _require_new(self, skill: Skill, rivals: Sequence[Candidate] = ()) -> None:
        # Trying one text until it is lucky would undo the confirmation.
        seen = {each.candidate for each in (*self.dossier.rejected, *self.steps)}
        if skill.fingerprint in {self.best.fingerprint, *seen, *(each.skill.fingerprint for each in rivals)}:
            raise Refusal("already-tried", "it gives a text that was already measured")

    def _cut(self) -> None:
        layer, sections = self.layer, len(sections_of(self.best.body))
        if not isinstance(layer, Behaviour) or ABLATION.name in self.dossier.failed:
            return
        repeats = len(self.measurements.step_numbers)
        if sections > 1 and not self._affords(runs := 2 * sections * len(layer.cases.train) * repeats):
            if not self._entries:
                self._stop_for_want_of_runs(runs)
            return
        trial, margin = replace(layer.trial, repeats=repeats), self.settings.saving_margin
        shorter, edits = cut_idle_sections(self.best, layer.cases.train, trial, margin)
        reason = "no section can go without a loss on the train cases"
        step = Step(
            layer=layer.name,
            strategy=ABLATION.name,
            round=max((each.round for each in self.steps), default=0) + 1,
            rationale="It needs no model.",
            edits=edits,
            result="no-gain",
            reason=reason if sections > 1 else "it has no section that could go alone",
        )
        self._entries.append(entry := Entry(step))
        if edits:
            self._final(Candidate(shorter, [entry]), self._race())

    def _race(self) -> Race:
        reserve = self._reserve + self._step_runs - min(HEAT_CASES, len(self.layer.ids("train")))
        return Race(self.measurements, self.best, self.settings.saving_margin, reserve)

    def _contest(self, candidates: Sequence[Candidate]) -> None:
        race = self._race()
        for candidate in race.finalists(candidates)[:MOST_FINALISTS]:
            if self._final(candidate, race):
                return

    def _final(self, candidate: Candidate, race: Race) -> bool:
        """All the train cases, and then the held-out ones. Says whether it was kept."""
        runs = self.measurements.lacking(candidate.skill, self._ids, self.measurements.step_numbers)
        if not self._affords(runs):
            candidate.settle("outdone", "too few runs were left to try it")
            return False
        measured: dict[str, Any] = {}
        try:
            self._require_new(candidate.skill)
            measured["candidate"] = candidate.skill.fingerprint
            self._on_train(candidate, race, measured)
            reason = self._on_held_out(candidate, race, measured)
        except DoesNotFit:
            candidate.settle("over-budget", TOO_LONG, **measured)
        except Refusal as refusal:
            candidate.settle(refusal.result, str(refusal), **measured)
        else:
            candidate.settle("kept", reason, **measured)
            self.best = candidate.skill
            self.added_assertions += [each for entry in candidate.entries for each in entry.assertions]
        return self.best is candidate.skill

    def _on_train(self, candidate: Candidate, race: Race, measured: dict[str, Any]) -> None:
        train = self.layer.ids("train")
        race.measure(candidate, train)
        gain = round(candidate.total / len(candidate.gains), 4)
        measured |= {"train_gain": gain, "train_account": race.account(candidate)}
        could_rise = any(self.measurements.shortfalls(self.best, train).values())
        if not race.is_ahead(candidate, gain) and (could_rise or gain < 0):
            signs = signs_of_harm(self.measurements.step_runs(candidate.skill, self.best, train))
            raise Refusal("no-gain", f"the train mean did not rise ({gain:+.2f}){signs}")
        self._require_no_loss(candidate.skill, train)

    def _on_held_out(self, candidate: Candidate, race: Race, measured: dict[str, Any]) -> str:
        runs = self.measurements.step_runs(candidate.skill, self.best, self.layer.ids("held_out"))
        gain = measured["held_out_gain"] = self.layer.trial.difference(runs).delta
        self.held_out_tries += 1
        if not race.is_ahead(candidate, gain):
            only = "it helps only the train cases: " if measured["train_gain"] > 0 else ""
            raise Refusal(
                "no-gain", f"{only}the held-out mean did not rise ({gain:+.2f}){signs_of_harm(runs)}"
            )
        self._require_no_loss(candidate.skill, self._ids)
        if gain > 0:
            return f"the held-out mean rose by {gain:.2f}"
        return f"it is a cut, and the held-out mean moved by {gain:+.2f}"

    def _require_no_loss(self, skill: Skill, ids: Sequence[str]) -> None:
        """Where runs are copies, one run already shows what the confirmation would refuse."""
        if self.measurements.is_steady:
            allowed = self.settings.max_regressions
            if losses := steady_losses(self.measurements, skill, ids, allowed):
                raise Refusal("regresses", f"it has a regression: {losses[0]}")
