"""The page of `review --blind`. It holds no verdict and no arm, so none can show through."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from msgspec import Struct

from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.feedback import Feedback, Subject, Subjects
from skilleval.reports.case_views import MAX_RUNS
from skilleval.reports.glossary import counts_toward_calibrate
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.outputs.attachments import Attachments
from skilleval.reports.outputs.run_output import Output, show_output
from skilleval.reports.page import Layout, render_page

_LAYOUT = Layout(
    "blind",
    ("report", "outputs", "review"),
    ("attachments", "review_saving", "review_controls", "review_keys"),
    calls_server=True,
)


class BlindOutput(Struct, frozen=True):
    output_hash: str
    case: str
    prompt: str
    output: Output | None
    assertions: dict[str, bool]
    """Whether a label on each counts toward `calibrate`."""


def render_blind(inputs: ReportInputs, attachments: Attachments, review: object) -> str:
    benchmark = inputs.benchmark
    prompts = {case.id: case.prompt for case in benchmark.cases}
    runs = most_telling_first(benchmark.runs, inputs.feedback)
    outputs = [
        BlindOutput(
            run.output_hash,
            run.case,
            prompts.get(run.case, ""),
            show_output(inputs.iteration_folder, run, attachments, f"output-{number}"),
            {verdict.text: counts_toward_calibrate(verdict) for verdict in asked_blind(run)},
        )
        for number, run in enumerate(runs[:MAX_RUNS], 1)
    ]
    return render_page(
        _LAYOUT,
        None,
        name=benchmark.name or benchmark.slug,
        outputs=outputs,
        briefs=inputs.briefs,
        outputs_cut=len(runs) - len(outputs),
        attachments=attachments,
        review=review,
    )


def asked_blind(run: RunResult) -> list[Expectation]:
    """The judge's assertions, or else the checks. One that names the skill would give the arm away."""
    fair = [verdict for verdict in run.expectations if verdict.in_delta]
    return list(filter(counts_toward_calibrate, fair)) or fair


def is_answered(run: RunResult, labelled: Container[Subject]) -> bool:
    return all(Subject(run.output_hash, run.case, verdict.text) in labelled for verdict in asked_blind(run))


def most_telling_first(runs: Sequence[RunResult], feedback: Feedback) -> list[RunResult]:
    """Each output once. Those that the judge graded and that still lack a label come first.

    Every case gives one output for each way that it was graded before it gives a second, so a few labels
    cover passes and failures alike. Within such a round, outputs whose repeats were graded otherwise lead,
    and then the hash decides, so that a place in the list does not tell a verdict or an arm.
    """
    labelled = Subjects(runs).match(feedback.labels)
    outcomes = defaultdict(set)
    for run in runs:
        outcomes[run.case, run.model, run.arm].add(_outcome(run))
    distinct = {(run.output_hash, run.case): run for run in runs if run.output_hash and asked_blind(run)}
    offered: Counter[object] = Counter()

    def place(run: RunResult) -> tuple[bool, bool, int, bool, str]:
        offered[run.case, _outcome(run)] += 1
        return (
            is_answered(run, labelled),
            not counts_toward_calibrate(asked_blind(run)[0]),
            offered[run.case, _outcome(run)],
            len(outcomes[run.case, run.model, run.arm]) == 1,
            run.output_hash,
        )

    return sorted((distinct[key] for key in sorted(distinct)), key=place)


def _outcome(run: RunResult) -> tuple[bool | None, ...]:
    return tuple(verdict.passed for verdict in asked_blind(run))
