"""The activation layer: whether the description gets the skill loaded at the right times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, Expectation, RunResult
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.trigger_test import measure_triggers
from skilleval.execution.skill_menu import Listing
from skilleval.improve.held_out import Halves
from skilleval.improve.refusals import check_description_edit
from skilleval.improve.trial import Trial, Unfinished
from skilleval.project.templates import render_prompt
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Split, TriggerQuery

_MOST_QUERIES = 40


@dataclass(frozen=True)
class Activation:
    trial: Trial
    """With the repeats of trigger queries."""
    slug: str
    queries: Halves[TriggerQuery]
    neighbours: Sequence[Listing]
    name: Literal["activation"] = "activation"

    def measure(
        self, skill: Skill, queries: Sequence[TriggerQuery], numbers: Sequence[int] = ()
    ) -> TriggerReport:
        listing, trial = Listing(self.slug, skill.name, skill.description), self.trial
        # What a person observed was true of another description.
        asked = [replace(query, observed=None) for query in queries]
        report = measure_triggers(
            listing, self.neighbours, asked, trial.models, numbers or trial.repeats, trial.harness
        )
        if report.failure:
            raise Unfinished(report.failure.message)
        return report

    def compare(
        self, candidate: Skill, incumbent: Skill, split: Split, numbers: Sequence[int] = ()
    ) -> list[RunResult]:
        return [
            *_as_runs(self.measure(candidate, self.queries[split], numbers), WITH_SKILL),
            *_as_runs(self.measure(incumbent, self.queries[split], numbers), OLD_SKILL),
        ]

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        """There is no baseline to beat: without the skill, nothing could load it."""
        return False

    def task(self, skill: Skill) -> str:
        results = self.measure(skill, self.queries.train).queries
        wrong_first = sorted(results, key=lambda result: bool(result.passed))[:_MOST_QUERIES]
        return render_prompt(__package__, "activation.md.j2", queries=wrong_first, neighbours=self.neighbours)

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> None:
        check_description_edit(before, after)


def _as_runs(report: TriggerReport, arm: str) -> Iterator[RunResult]:
    """A query as a case with one assertion, so that both layers face the same statistics."""
    for result in report.queries:
        text = "loads the skill" if result.should_trigger else "leaves the skill alone"
        for model, rate in result.models.items():
            for repeat in range(1, report.repeats + 1):
                loaded = repeat <= round(rate * report.repeats)
                yield RunResult(
                    result.query, model, arm, repeat, (Expectation(text, loaded == result.should_trigger),)
                )
