"""One attempt to improve a skill: triggering first, then behaviour, each behind the held-out gate."""

from dataclasses import dataclass, field
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from skilleval.analysis.improvement import Confirmation, Diagnosis, Improvement
from skilleval.analysis.score import WORTHWHILE_DELTA
from skilleval.execution.records import RunSpec
from skilleval.improve.allowance import Allowance
from skilleval.improve.assignment import Assignment
from skilleval.improve.before_after import compare
from skilleval.improve.body_part import Behaviour
from skilleval.improve.confirmation import Confirmer, level_after, unused_repeats
from skilleval.improve.description_part import Activation
from skilleval.improve.edits import body_tokens, changes_between
from skilleval.improve.frozen_cases import Exam, set_exam
from skilleval.improve.held_out import hashes_of
from skilleval.improve.measurements import Measurements
from skilleval.improve.proposals import Proposer
from skilleval.improve.search import Search
from skilleval.improve.trial import Unfinished
from skilleval.skills.skill import Skill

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
        tokens_before=body_tokens(assignment.skill),
    )
    if reason := assignment.why_ineligible():
        return replace(blank, summary=reason)
    if assignment.is_beaten and not assignment.force:
        summary = "The model does better without it, and it wins on no assertion. Retire it, or try force=1."
        return replace(blank, outcome="retire", summary=summary)
    allowance = _allowance_for(assignment)
    trial = replace_fields(
        assignment.trial, harness=replace_fields(assignment.trial.harness, scheduler=allowance)
    )
    attempt = _Attempt(replace_fields(assignment, trial=trial), blank, assignment.skill, allowance)
    try:
        return attempt.run()
    except Unfinished as stop:
        summary = f"Stopped with nothing lost, and the same command resumes it: {str(stop).rstrip('.')}."
        return replace(attempt.record(), outcome="unfinished", summary=summary)


def _allowance_for(assignment: Assignment) -> Allowance:
    trial, prompts = assignment.trial, {case.prompt for case in assignment.suite.cases}

    def is_evaluated(spec: RunSpec) -> bool:
        return (
            spec.repeat <= trial.repeats and spec.skill in (None, trial.original) and spec.prompt in prompts
        )

    limit = assignment.settings.max_runs
    return Allowance(trial.harness.scheduler, is_evaluated, limit, assignment.affordable_runs)


def activation_layer(assignment: Assignment, exam: Exam) -> Activation:
    trial = replace_fields(assignment.trial, repeats=assignment.trigger_repeats)
    return Activation(trial, assignment.benchmark.slug, exam.queries, assignment.neighbours)


def searches_for(assignment: Assignment, exam: Exam, allowance: Allowance | None = None) -> list[Search]:
    """In the order in which they are run."""
    dossier, settings, trial = assignment.dossier, assignment.settings, assignment.trial
    proposer = Proposer(assignment.improver, dossier, exam.screen) if assignment.improver else None
    shared = dossier, exam.honesty, settings, proposer
    searches = []
    if assignment.mends_triggering and proposer and exam.queries.train and exam.queries.held_out:
        measurements = Measurements(activation_layer(assignment, exam))
        searches.append(Search(measurements, assignment.skill, [_BAD_TRIGGER], *shared))
    if assignment.mends_behaviour and exam.cases.train and exam.cases.held_out:
        diagnoses = [found for found in assignment.diagnoses() if found.cause != "bad-trigger"]
        measurements = Measurements(Behaviour(trial, exam.cases, dossier.feedback), allowance)
        searches.append(Search(measurements, assignment.skill, diagnoses, *shared))
    return searches


@dataclass
class _Attempt:
    assignment: Assignment
    blank: Improvement
    best: Skill
    allowance: Allowance
    searches: list[Search] = field(default_factory=list)
    confirmations: list[Confirmation] = field(default_factory=list)

    def run(self) -> Improvement:
        exam = set_exam(self.assignment)
        self._note(exam)
        self.searches = searches_for(self.assignment, exam, self.allowance)
        if not self.searches:
            summary = "It has too few cases or queries to hold some out. Write about ten."
            return replace(self.blank, summary=summary)
        for search in self.searches:
            self._climb(search, exam)
        record = self.record()
        return self._success(record, exam) if record.confirmed_layers else self._failure(record)

    @property
    def _ran_short(self) -> bool:
        return any(search.ran_short for search in self.searches)

    def record(self) -> Improvement:
        steps = tuple(step for search in self.searches for step in search.steps)
        short = (
            "The search ended early, to keep enough runs to confirm; with a larger budget, again=1 goes on.",
        )
        notes = self.blank.notes + short * self._ran_short
        confirmations, runs = tuple(self.confirmations), self.allowance.spent
        return replace(self.blank, steps=steps, confirmations=confirmations, runs=runs, notes=notes)

    def _note(self, exam: Exam) -> None:
        train, held_out = (
            tuple(case.id for case in half) for half in (exam.cases.train, exam.cases.held_out)
        )
        own = {case.id for case in self.assignment.suite.cases}
        asked = {query.query for query in self.assignment.suite.trigger_queries}
        prompts = {
            each.id: each.prompt for each in exam.cases.train + exam.cases.held_out if each.id not in own
        }
        queries = (each.query for each in exam.queries.train + exam.queries.held_out)
        self.blank = replace(
            self.blank,
            train_cases=train,
            held_out_cases=held_out,
            designed_cases=tuple(prompts),
            designed_prompts=prompts | {query: query for query in queries if query not in asked},
            designed_suite=exam.designed,
            held_out_prompts=tuple(sorted(hashes_of([*exam.cases.held_out, *exam.queries.held_out]))),
            notes=exam.notes,
        )

    def _climb(self, search: Search, exam: Exam) -> None:
        start = search.best = self.best
        search.run()
        if search.best is not start:
            found = Confirmer(
                search.measurements,
                start,
                search.best,
                unused_repeats(self.blank.attempt, search.layer.trial.repeats),
                level_after(self._earlier_confirmations(search, exam)),
                search.held_out_tries,
                self.assignment.settings,
            ).confirm()
            self.confirmations.append(found)
            if found.result != "refused":
                self.best = search.best

    def _earlier_confirmations(self, search: Search, exam: Exam) -> int:
        """Those that had half or more of these held-out cases, on any text of the skill."""
        layer = search.layer.name
        held_out = hashes_of(exam.queries.held_out if layer == "activation" else exam.cases.held_out)
        return sum(
            found.layer == layer
            for each in self.assignment.earlier
            if each.inputs == self.blank.inputs
            or 2 * len(held_out & {*each.held_out_prompts}) >= len(held_out)
            for found in each.confirmations
        )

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
            what = f"Not confirmed: {record.confirmations[-1].reason}."
        elif record.steps:
            last = (record.tried_steps or record.steps)[-1]
            what = f"No step was kept. The last that was tried: {last.reason}."
        else:
            what = "Cutting sections has failed on this skill before."
        if self.assignment.improver is None:
            what += ' An "improvement_model" in evals/models.json could do more than cut.'
        # An edit that mended something shows that the skill can help, whether or not it got through.
        gains = (gain or 0 for step in record.steps for gain in (step.train_gain, step.held_out_gain))
        promising = self._ran_short or any(gain > 0 for gain in gains)
        benchmark = self.assignment.benchmark
        if promising or benchmark.evidence in ("helps", None) or "saves-tokens" in benchmark.flags:
            return replace(record, outcome="attempted", summary=what)
        advice = "retire it"
        if benchmark.interval and benchmark.interval[1] >= WORTHWHILE_DELTA:
            advice += f", or add cases, as these leave room for a gain of {benchmark.interval[1]:.2f}"
        return replace(record, outcome="retire", summary=f"{what} Nothing shows that it helps: {advice}.")
