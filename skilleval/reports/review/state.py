"""What a review page is told after every change: the feedback, set against the latest results."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import listed
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.feedback import Feedback, Label, Subject, Subjects
from skilleval.project.files import digest_value
from skilleval.reports.formatting import excerpt
from skilleval.reports.glossary import ARM_LABELS
from skilleval.reports.review.blind import is_answered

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
    origins: dict[str, dict[str, str]]
    """By output hash and case, the arms and models of each output that has all its blind labels."""


class ResultIndex:
    """A benchmark's runs and verdicts by subject. There is none between `doit clean` and the next build."""

    def __init__(self, benchmark: Benchmark | None) -> None:
        runs = benchmark.runs if benchmark else ()
        self.subjects = Subjects(runs)
        self._runs: dict[Subject, list[RunResult]] = defaultdict(list)
        self._verdicts: dict[Subject, Expectation] = {}
        for run in runs:
            self._runs[Subject(run.output_hash, run.case)].append(run)
            self._verdicts |= {
                Subject(run.output_hash, run.case, each.text): each for each in run.expectations
            }
        self._digest = digest_value(sorted((*key, str(each.passed)) for key, each in self._verdicts.items()))

    def arm_of(self, output: Subject) -> str:
        return self._runs[output][0].arm if output in self._runs else ""

    def state_of(self, feedback: Feedback) -> ReviewState:
        labels = self.subjects.match(feedback.labels)
        comments = [
            CommentState(
                output.output_hash,
                output.case,
                each.text,
                each.rejected,
                None if output in self._runs else "output",
            )
            for output, each in self.subjects.match(feedback.comments).items()
        ]
        origins: dict[str, dict[str, str]] = defaultdict(dict)
        for output in {subject._replace(assertion=None) for subject in labels} & self._runs.keys():
            if is_answered(self._runs[output][0], labels):
                origins[output.output_hash][output.case] = _origin(self._runs[output])
        states = [self._label_state(subject, label) for subject, label in labels.items()]
        return ReviewState(self._digest, states, comments, dict(origins))

    def _label_state(self, subject: Subject, label: Label) -> LabelState:
        label = replace(label, case=subject.case)
        if verdict := self._verdicts.get(subject):
            return LabelState(label, None, verdict.passed, excerpt(verdict.evidence, _LONGEST_EVIDENCE))
        has_output = subject._replace(assertion=None) in self._runs
        return LabelState(label, "assertion" if has_output else "output", None, "")


def _origin(runs: list[RunResult]) -> str:
    models = defaultdict(set)
    for run in runs:
        models[run.arm].add(run.model)
    return "; ".join(f"{ARM_LABELS[arm]}, on {listed(sorted(names))}" for arm, names in models.items())
