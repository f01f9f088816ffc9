"""The activation layer: whether the description gets the skill loaded at the right times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.harness import Arm
from skilleval.evaluation.trigger_test import measure_triggers
from skilleval.execution.skill_menu import Listing, listing_of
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
        listing, trial = listing_of(self.slug, skill), self.trial
        # What a person observed was true of another description.
        asked = [replace(query, observed=None) for query in queries]
        report = measure_triggers(
            listing, self.neighbours, asked, trial.models, numbers or trial.repeats, trial.harness
        )
        if report.failure:
            raise Unfinished(report.failure.message)
        return report

    def ids(self, split: Split) -> list[str]:
        return list(dict.fromkeys(query.query for query in self.queries[split]))

    def run(self, arms: Sequence[Arm], ids: Sequence[str], numbers: Sequence[int]) -> list[RunResult]:
        queries = [query for query in self.queries.train + self.queries.held_out if query.query in ids]
        # A report holds rates, so each repeat needs its own.
        return [
            run
            for arm in arms
            for number in numbers
            if arm.skill
            for run in _as_runs(self.measure(arm.skill, queries, [number]), arm.name, number)
        ]

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        """There is no baseline to beat: without the skill, nothing could load it."""
        return False

    def task(self, skill: Skill, numbers: Sequence[int]) -> str:
        results, ids = self.measure(skill, self.queries.train, numbers).queries, self.ids("train")
        wrong_first = sorted(results, key=lambda result: bool(result.passed))[:_MOST_QUERIES]
        numbered = [(ids.index(result.query) + 1, result) for result in wrong_first]
        return render_prompt(__package__, "activation.md.j2", queries=numbered, neighbours=self.neighbours)

    def glimpse(self, skill: Skill, case: str) -> str:
        wanted = any(query.should_trigger for query in self.queries.train if query.query == case)
        return "The skill was not loaded." if wanted else "The skill was loaded by mistake."

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> tuple[str, ...]:
        check_description_edit(before, after)
        return ()

    def review(self, edits: Sequence[Edit]) -> tuple[str, ...]:
        return ()


def _as_runs(report: TriggerReport, arm: str, number: int) -> Iterator[RunResult]:
    """A query as a case with one assertion, so that both layers face the same statistics."""
    for result in report.queries:
        text = "loads the skill" if result.should_trigger else "leaves the skill alone"
        for model, rate in result.models.items():
            passed = bool(rate) == result.should_trigger
            yield RunResult(result.query, model, arm, number, (Expectation(text, passed),))
