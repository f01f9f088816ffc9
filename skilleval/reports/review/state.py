"""What a review page is told after every change: the feedback, set against the latest results."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import listed
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.feedback import Feedback, Label
from skilleval.project.files import digest_value
from skilleval.reports.formatting import excerpt
from skilleval.reports.glossary import ARM_LABELS
from skilleval.reports.review.blind import asked_blind

_LONGEST_EVIDENCE = 2_000

Unmatched = Literal["assertion", "output"]
"""What the latest results no longer have."""


class LabelState(Struct, frozen=True):
    label: Label
    unmatched: Unmatched | None
    verdict: bool | None
    """A blind page learns this, and the evidence, only here."""
    evidence: str


class CommentState(Struct, frozen=True):
    """Without the arm, which a blind page must not learn."""

    output_hash: str
    case: str
    text: str
    rejected: bool
    unmatched: Unmatched | None


class ReviewState(Struct, frozen=True):
    results: str
    """Changes when a build changes an output or a verdict."""
    labels: list[LabelState]
    comments: list[CommentState]
    origins: dict[str, str]
    """By output hash, the arms and models of each output that has all its blind labels."""


class ResultIndex:
    """A benchmark's runs by output. There is none between `doit clean` and the next build."""

    def __init__(self, benchmark: Benchmark | None) -> None:
        self._runs: dict[str, list[RunResult]] = defaultdict(list)
        self._verdicts: dict[tuple[str, str], Expectation] = {}
        for run in benchmark.runs if benchmark else ():
            self._runs[run.output_hash].append(run)
            self._verdicts.update({(run.output_hash, verdict.text): verdict for verdict in run.expectations})
        self._digest = digest_value(sorted((*key, str(each.passed)) for key, each in self._verdicts.items()))
        self.arms = {output: runs[0].arm for output, runs in self._runs.items()}

    def state_of(self, feedback: Feedback) -> ReviewState:
        labelled = {(label.output_hash, label.assertion) for label in feedback.labels}
        comments = [
            CommentState(
                each.output_hash,
                each.case,
                each.text,
                each.rejected,
                None if each.output_hash in self._runs else "output",
            )
            for each in feedback.comments
        ]
        origins = {
            output: _origin(runs)
            for output in {output for output, _ in labelled}
            if (runs := self._runs.get(output))
            and all((output, verdict.text) in labelled for verdict in asked_blind(runs[0]))
        }
        return ReviewState(self._digest, list(map(self._label_state, feedback.labels)), comments, origins)

    def _label_state(self, label: Label) -> LabelState:
        if verdict := self._verdicts.get((label.output_hash, label.assertion)):
            return LabelState(label, None, verdict.passed, excerpt(verdict.evidence, _LONGEST_EVIDENCE))
        return LabelState(label, "assertion" if label.output_hash in self._runs else "output", None, "")


def _origin(runs: list[RunResult]) -> str:
    models = defaultdict(set)
    for run in runs:
        models[run.arm].add(run.model)
    return "; ".join(f"{ARM_LABELS[arm]}, on {listed(sorted(names))}" for arm, names in models.items())
