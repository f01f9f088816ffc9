"""The execution layer: what the body makes an agent do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.evaluation.harness import Arm, GradedRun
from skilleval.execution.run_job import run_spec
from skilleval.grading.context_fitting import share_out
from skilleval.grading.transcript import Transcript, transcribe
from skilleval.grading.verdicts import Attempt
from skilleval.improve.edit_review import review_edits
from skilleval.improve.edits import skills_by_path, texts_of
from skilleval.improve.held_out import Halves
from skilleval.improve.refusals import check_body_edit, line_budget, may_be_cut_wholesale
from skilleval.improve.trial import Trial, results_of
from skilleval.project.templates import render_prompt
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case, Split

_MOST_FAILING = 12
_MOST_CASES = 16
_CHARACTERS_OF_ALL_CASES = 40_000
_CHARACTERS_OF_A_CASE = 8000
_GLIMPSE_CHARACTERS = 800
_MOST_FILES = 20
_FILE_CHARACTERS = 30_000


class CaseAccount(Struct, frozen=True):
    """How a train case went."""

    number: int
    case: Case
    failures: list[tuple[str, int, str]]
    """The assertion, how many runs failed it, and the evidence from one of them."""
    passes: list[str]
    runs: int
    worst: Transcript
    best: str
    """A better run with the skill, if there was one."""
    baseline: str
    feedback: Sequence[str]


@dataclass(frozen=True)
class Behaviour:
    trial: Trial
    cases: Halves[Case]
    feedback: Mapping[str, Sequence[str]]
    """People's remarks, by the id of a train case."""
    name: Literal["execution"] = "execution"

    def ids(self, split: Split) -> list[str]:
        return [case.id for case in self.cases[split]]

    def run(self, arms: Sequence[Arm], ids: Sequence[str], numbers: Sequence[int]) -> list[RunResult]:
        cases = [case for case in self.cases.train + self.cases.held_out if case.id in ids]
        return results_of(self.trial.run(arms, cases, numbers))

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        baseline = self.trial.run([Arm(WITHOUT_SKILL, None)], self.cases.train + self.cases.held_out)
        return self.trial.difference([*runs, *results_of(baseline)], WITHOUT_SKILL).evidence == "helps"

    def task(self, skill: Skill, numbers: Sequence[int]) -> str:
        runs = self.trial.run([Arm(WITH_SKILL, skill)], self.cases.train, numbers)
        own = {case.id: [run for run in runs if run.result.case == case.id] for case in self.cases.train}
        lost = {case: sum(map(failures_in, runs)) for case, runs in own.items()}
        ranked = sorted(self.cases.train, key=lambda case: (case.id not in self.feedback, -lost[case.id]))
        failing = [case for case in ranked if lost[case.id] or case.id in self.feedback]
        # What passes must go on passing, so those cases take whatever places the failures leave.
        shown = (failing[:_MOST_FAILING] + [case for case in ranked if case not in failing])[:_MOST_CASES]
        room = min(_CHARACTERS_OF_A_CASE, _CHARACTERS_OF_ALL_CASES // len(shown))
        return render_prompt(
            __package__,
            "behaviour.md.j2",
            cases=[self._account(case, own[case.id], room) for case in shown],
            failing=sum(map(bool, lost.values())),
            total=len(own),
            files=_files_to_show(skill, {path for run in runs for path in run.result.opened}),
            models=self.trial.models,
            budget=line_budget(skill),
            wholesale=may_be_cut_wholesale(self.trial.original),
        )

    def glimpse(self, skill: Skill, case: str) -> str:
        (chosen,) = (each for each in self.cases.train if each.id == case)
        run = max(self.trial.run([Arm(WITH_SKILL, skill)], [chosen], [1]), key=failures_in)
        failed = (f"Failed: {each.text}" for each in run.result.expectations if each.passed is False)
        return "\n".join([transcript_of(chosen, run, self.trial, _GLIMPSE_CHARACTERS).run, *failed])

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> tuple[str, ...]:
        return check_body_edit(before, after, edits, may_be_cut_wholesale(self.trial.original))

    def review(self, edits: Sequence[Edit]) -> tuple[str, ...]:
        harness, cases = self.trial.harness, self.cases.train + self.cases.held_out
        judged = harness.judging and any(each.judged for case in cases for each in case.assertions)
        return review_edits(edits, harness) if judged else ()

    def _account(self, case: Case, own: Sequence[GradedRun], room: int) -> CaseAccount:
        verdicts = [verdict for run in own for verdict in run.result.expectations]
        evidence = {verdict.text: verdict.evidence for verdict in verdicts if verdict.passed is False}
        failed = Counter(verdict.text for verdict in verdicts if verdict.passed is False)
        worst, best = max(own, key=failures_in), min(own, key=failures_in)
        baseline = self.trial.run([Arm(WITHOUT_SKILL, None)], [case], [1]) if failed else []

        def brief(run: GradedRun) -> str:
            return transcript_of(case, run, self.trial, room // 3).run

        return CaseAccount(
            number=self.cases.train.index(case) + 1,
            case=case,
            failures=[(text, count, evidence[text]) for text, count in failed.items()],
            passes=sorted({verdict.text for verdict in verdicts if verdict.passed} - set(failed)),
            runs=len(own),
            worst=transcript_of(case, worst, self.trial, room),
            best=brief(best) if failures_in(best) < failures_in(worst) else "",
            baseline=brief(min(baseline, key=failures_in)) if baseline else "",
            feedback=self.feedback.get(case.id, ()),
        )


def failures_in(run: GradedRun) -> int:
    return sum(verdict.passed is False for verdict in run.result.expectations)


def transcript_of(case: Case, run: GradedRun, trial: Trial, characters: int) -> Transcript:
    """As the judge saw it, cut short."""
    assert run.record is not None
    model = next(model for model in trial.models if model.name == run.result.model)
    tools = run_spec(model, case, None, 1, trial.harness.environment).tools
    return transcribe(Attempt(case, run.record, tools=tools), characters)


def _files_to_show(skill: Skill, opened: set[str]) -> dict[str, str]:
    """Those that the runs opened or the skill names first, and then its other references."""
    main = skills_by_path(skill)
    bodies = "".join(each.body for each in main.values())
    texts = {path: text for path, text in texts_of(skill).items() if text is not None and path not in main}
    used = [path for path in texts if path in opened or path.rpartition("/")[2] in bodies]
    paths = list(dict.fromkeys([*used, *(path for path in texts if "references/" in path)]))[:_MOST_FILES]
    return dict(zip(paths, share_out([texts[path] for path in paths], _FILE_CHARACTERS), strict=True))
