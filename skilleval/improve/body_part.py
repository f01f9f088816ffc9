"""The execution layer: what the body makes an agent do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.evaluation.arms import paired_arms
from skilleval.evaluation.harness import Arm, GradedRun
from skilleval.execution.run_job import executor_for
from skilleval.grading.fitting import share_out
from skilleval.grading.transcript import describe_attempt
from skilleval.grading.verdicts import Attempt
from skilleval.improve.held_out import Halves
from skilleval.improve.refusals import check_body_edit, line_budget
from skilleval.improve.trial import Trial, results_of, rival_arms
from skilleval.project.templates import render_prompt
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case, Split

_MOST_CASES = 8
_OUTPUT_CHARACTERS = 2500
_MOST_FILES = 20
_FILE_CHARACTERS = 30_000


class CaseAccount(Struct, frozen=True):
    """How a train case went."""

    prompt: str
    failures: list[tuple[str, int, str]]
    """The assertion, how many runs failed it, and the evidence from one of them."""
    passes: list[str]
    runs: int
    worst_output: str
    baseline_output: str
    feedback: Sequence[str]


@dataclass(frozen=True)
class Behaviour:
    trial: Trial
    cases: Halves[Case]
    feedback: Mapping[str, Sequence[str]]
    """People's remarks, by the id of a train case."""
    wholesale: bool
    """Whether the diagnosis allows a cut of any size."""
    name: Literal["execution"] = "execution"

    def compare(
        self, candidate: Skill, incumbent: Skill, split: Split, numbers: Sequence[int] = ()
    ) -> list[RunResult]:
        return results_of(self.trial.run(rival_arms(candidate, incumbent), self.cases[split], numbers))

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        baseline = self.trial.run([Arm(WITHOUT_SKILL, None)], self.cases.train + self.cases.held_out)
        return self.trial.difference([*runs, *results_of(baseline)], WITHOUT_SKILL).evidence == "helps"

    def task(self, skill: Skill) -> str:
        runs = self.trial.run(paired_arms(skill), self.cases.train)
        accounts = [self._account(case, runs) for case in self.cases.train]
        accounts.sort(key=lambda account: -sum(count for _, count, _ in account.failures))
        texts = {file.path: file.text for file in skill.files if file.text is not None}
        cited = [path for path in texts if path in skill.body][:_MOST_FILES]
        return render_prompt(
            __package__,
            "behaviour.md.j2",
            cases=accounts[:_MOST_CASES],
            files=dict(zip(cited, share_out([texts[path] for path in cited], _FILE_CHARACTERS), strict=True)),
            budget=line_budget(skill),
            wholesale=self.wholesale,
        )

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> None:
        check_body_edit(before, after, edits, self.wholesale)

    def _account(self, case: Case, runs: Sequence[GradedRun]) -> CaseAccount:
        own, baseline = (
            [run for run in runs if (run.result.case, run.result.arm) == (case.id, arm)]
            for arm in (WITH_SKILL, WITHOUT_SKILL)
        )
        verdicts = [verdict for run in own for verdict in run.result.expectations]
        evidence = {verdict.text: verdict.evidence for verdict in verdicts if verdict.passed is False}
        failed = Counter(verdict.text for verdict in verdicts if verdict.passed is False)
        return CaseAccount(
            prompt=case.prompt,
            failures=[(text, count, evidence[text]) for text, count in failed.items()],
            passes=sorted({verdict.text for verdict in verdicts if verdict.passed} - set(failed)),
            runs=len(own),
            worst_output=describe_run(case, max(own, key=failures_in), self.trial),
            baseline_output=describe_run(case, min(baseline, key=failures_in), self.trial),
            feedback=self.feedback.get(case.id, ()),
        )


def failures_in(run: GradedRun) -> int:
    return sum(verdict.passed is False for verdict in run.result.expectations)


def describe_run(case: Case, run: GradedRun, trial: Trial) -> str:
    """As the judge saw it, cut short."""
    if run.record is None:
        return ""
    model = next(model for model in trial.models if model.name == run.result.model)
    tools = executor_for(model).tools(model, trial.harness.environment)
    return describe_attempt(Attempt(case, run.record, tools=tools), _OUTPUT_CHARACTERS)
