"""One attempt to improve a skill: triggering first, then behaviour, each behind the held-out gate."""

from dataclasses import dataclass, field
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from skilleval.analysis.improvement import Confirmation, Diagnosis, Improvement
from skilleval.analysis.score import WORTHWHILE_DELTA
from skilleval.improve.ablate import cut_idle_sections
from skilleval.improve.assignment import Assignment
from skilleval.improve.before_after import compare
from skilleval.improve.body_part import Behaviour
from skilleval.improve.confirmation import confirm, unused_repeats
from skilleval.improve.description_part import Activation
from skilleval.improve.edits import changes_between
from skilleval.improve.frozen_cases import Exam, set_exam
from skilleval.improve.proposals import Proposer
from skilleval.improve.search import Search
from skilleval.improve.trial import Unfinished
from skilleval.project.tokens import estimate_tokens
from skilleval.skills.skill import Skill

_MAY_BE_CUT_WHOLESALE = ("reference-manual", "library-as-skill")
# A candidate that gains this much, though unconfirmed, is a reason not to retire the skill yet.
_PROMISING_GAIN = 0.2
_BAD_TRIGGER = Diagnosis("bad-trigger", "it loads for the wrong requests, or not for the right ones")


def improve(assignment: Assignment) -> Improvement:
    """Given the same dossier, it asks the same questions in the same order: running it again resumes it."""
    blank = Improvement(
        slug=assignment.benchmark.slug,
        outcome="ineligible",
        summary="",
        attempt=assignment.dossier.attempt,
        inputs=assignment.dossier.inputs,
        skill_fingerprint=assignment.skill.fingerprint,
        improvement_model=assignment.improver.name if assignment.improver else None,
        models=tuple(model.name for model in assignment.trial.models),
        diagnoses=assignment.diagnoses(),
        saving_margin=assignment.settings.saving_margin,
        tokens_before=estimate_tokens(assignment.skill.body),
    )
    if reason := assignment.why_ineligible():
        return replace(blank, summary=reason)
    if assignment.is_beaten and not assignment.force:
        summary = "The model does better without it, and it wins on no assertion. Retire it, or try force=1."
        return replace(blank, outcome="retire", summary=summary)
    attempt = _Attempt(assignment, blank, assignment.skill)
    try:
        return attempt.run()
    except Unfinished as stop:
        summary = f"Stopped with nothing lost, and the same command resumes it: {str(stop).rstrip('.')}."
        return replace(attempt.record(), outcome="unfinished", summary=summary)


def behaviour_layer(assignment: Assignment, exam: Exam) -> Behaviour:
    wholesale = any(found.cause in _MAY_BE_CUT_WHOLESALE for found in assignment.diagnoses())
    return Behaviour(assignment.trial, exam.cases, assignment.dossier.feedback, wholesale)


def activation_layer(assignment: Assignment, exam: Exam) -> Activation:
    trial = replace_fields(assignment.trial, repeats=assignment.trigger_repeats)
    return Activation(trial, assignment.benchmark.slug, exam.queries, assignment.neighbours)


def searches_for(assignment: Assignment, exam: Exam) -> list[Search]:
    """In the order in which they are run."""
    dossier, settings, trial = assignment.dossier, assignment.settings, assignment.trial
    proposer = Proposer(assignment.improver, dossier, exam.screen) if assignment.improver else None
    shared = dossier, exam.honesty, settings, proposer
    searches = []
    if assignment.mends_triggering and proposer and exam.queries.train and exam.queries.held_out:
        searches.append(Search(activation_layer(assignment, exam), assignment.skill, [_BAD_TRIGGER], *shared))
    if assignment.mends_behaviour and exam.cases.train and exam.cases.held_out:
        diagnoses = [found for found in assignment.diagnoses() if found.cause != "bad-trigger"]
        search = Search(behaviour_layer(assignment, exam), assignment.skill, diagnoses, *shared)
        search.cutter = lambda skill: cut_idle_sections(
            skill, exam.cases.train, trial, settings.saving_margin
        )
        searches.append(search)
    return searches


@dataclass
class _Attempt:
    assignment: Assignment
    blank: Improvement
    best: Skill
    searches: list[Search] = field(default_factory=list)
    confirmations: list[Confirmation] = field(default_factory=list)

    def run(self) -> Improvement:
        exam = set_exam(self.assignment)
        self._note(exam)
        self.searches = searches_for(self.assignment, exam)
        if not self.searches:
            summary = "It has too few cases or queries to hold some out. Write about ten."
            return replace(self.blank, summary=summary)
        for search in self.searches:
            self._climb(search)
        record = self.record()
        return self._success(record, exam) if record.confirmed_layers else self._failure(record)

    def record(self) -> Improvement:
        steps = tuple(step for search in self.searches for step in search.steps)
        return replace(self.blank, steps=steps, confirmations=tuple(self.confirmations))

    def _note(self, exam: Exam) -> None:
        train, held_out = (
            tuple(case.id for case in half) for half in (exam.cases.train, exam.cases.held_out)
        )
        own = {case.id for case in self.assignment.suite.cases}
        designed = tuple(name for name in (*train, *held_out) if name not in own)
        self.blank = replace(
            self.blank,
            train_cases=train,
            held_out_cases=held_out,
            designed_cases=designed,
            designed_suite=exam.designed,
            notes=exam.notes,
        )

    def _climb(self, search: Search) -> None:
        start = search.best = self.best
        search.run()
        if search.best is not start:
            numbers = unused_repeats(self.blank.attempt, search.layer.trial.repeats)
            found = confirm(search.layer, start, search.best, numbers, self.blank.saving_margin)
            self.confirmations.append(found)
            if found.result != "refused":
                self.best = search.best

    def _success(self, record: Improvement, exam: Exam) -> Improvement:
        assignment = self.assignment
        if numbers := record.confirmed_on("activation"):
            layer, queries = activation_layer(assignment, exam), assignment.suite.trigger_queries
            record = replace(record, triggers=layer.measure(self.best, queries, numbers))
        confirmed = [search for search in self.searches if search.layer.name in record.confirmed_layers]
        record = replace(
            record,
            outcome="improved",
            changes=changes_between(assignment.skill, self.best),
            proposed_assertions=tuple(each for search in confirmed for each in search.added_assertions),
        )
        return compare(assignment, record)[0]

    def _failure(self, record: Improvement) -> Improvement:
        if record.confirmations:
            what = f"The last candidate was refused: {record.confirmations[-1].reason}."
        elif record.steps:
            last = (record.tried_steps or record.steps)[-1]
            what = f"No step was kept. The last that was tried: {last.reason}."
        else:
            what = "Cutting sections has failed on this skill before."
        if self.assignment.improver is None:
            what += ' An "improvement_model" in evals/models.json could do more than cut.'
        promising = any(found.held_out.delta >= _PROMISING_GAIN for found in record.confirmations)
        benchmark = self.assignment.benchmark
        if promising or benchmark.evidence in ("helps", None) or "saves-tokens" in benchmark.flags:
            return replace(record, outcome="attempted", summary=what)
        advice = "retire it"
        if benchmark.interval and benchmark.interval[1] >= WORTHWHILE_DELTA:
            advice += f", or add cases, as these leave room for a gain of {benchmark.interval[1]:.2f}"
        return replace(record, outcome="retire", summary=f"{what} Nothing shows that it helps: {advice}.")
