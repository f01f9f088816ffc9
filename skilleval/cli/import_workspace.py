"""`skilleval import`."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from skilleval import __version__
from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.numbers import with_interval
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL
from skilleval.analysis.summary import summarise
from skilleval.evaluation.foreign_results import ForeignResults, read_foreign_results
from skilleval.evaluation.harbor_results import holds_trials, read_harbor_jobs
from skilleval.preflight.report import Preflight
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.paths import Project, safe_name
from skilleval.project.records import write_record
from skilleval.project.terminal import say, warn
from skilleval.reports.card import render_card
from skilleval.reports.escaping import embedded_json
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.skill_page import write_report

_ONE_ARM = "these trials are of one arm; for a gain, give the job with the skills and --baseline JOB without"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "workspace",
        type=Path,
        metavar="WORKSPACE",
        help="a workspace, one of its iterations, or a Harbor job",
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="JOB", help="the Harbor job that ran without the skills"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: imported/<skill>")
    parser.add_argument("--json", action="store_true", help="print benchmark.json")


def run(arguments: Namespace) -> ExitCode:
    is_harbor = holds_trials(arguments.workspace)
    if arguments.baseline and not is_harbor:
        raise UserError(f"{arguments.workspace}: --baseline goes with a Harbor job, and no trial is here")
    results = (
        read_harbor_jobs(arguments.workspace, arguments.baseline)
        if is_harbor
        else read_foreign_results(arguments.workspace)
    )
    benchmark = _benchmark_of(results)
    project = Project(arguments.out or Path("imported", benchmark.slug))
    if project.exists() or project.root.resolve() == results.folder.resolve():
        raise UserError(f"{project.root}: the results there would be replaced; give another --out")
    inputs = ReportInputs(version=__version__, benchmark=benchmark, iteration_folder=results.folder)
    card, report = project.card(benchmark.slug, __version__), project.report(benchmark.slug)
    write_record(project.root / "benchmark.json", benchmark)
    write_file(card, render_card(inputs))
    write_report(report, inputs)
    if arguments.json:
        say(embedded_json(benchmark, indent=1))
    else:
        say(f"{benchmark.slug}, from {results.folder.resolve().name}: {benchmark.headline}")
        if is_harbor:
            say("\n".join(_by_task(benchmark)))
        say(f"Card: {card}\nReport: {report}")
    if benchmark.status != "complete":
        has_one_arm = len({run.arm for run in results.runs}) == 1
        warn(_ONE_ARM if has_one_arm else str(benchmark.cause))
        return ExitCode.INCOMPLETE
    return ExitCode.PASSED


def _by_task(benchmark: Benchmark) -> Iterator[str]:
    rewards: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in benchmark.runs:
        rewards[run.case, run.arm] += [each.score or 0.0 for each in run.expectations]
    for task in sorted({run.case for run in benchmark.runs}):
        means = [
            f"{fmean(found):.2f}" if (found := rewards[task, arm]) else "-"
            for arm in (WITH_SKILL, WITHOUT_SKILL)
        ]
        yield f"  {task}: {means[0]} with the skills, {means[1]} without"
    if benchmark.delta is not None and benchmark.wider_interval:
        yield f"Overall gain: {with_interval(benchmark.delta, benchmark.wider_interval)} over tasks"


def _benchmark_of(results: ForeignResults) -> Benchmark:
    provenance = Provenance(
        source=results.folder.resolve().name,
        iteration=results.iteration,
        engine_version=__version__,
        imported=True,
        baseline_is_old_skill=results.baseline_is_old_skill,
    )
    preflight = Preflight(provenance.source, results.name, cases=len(results.prompts))
    return summarise(safe_name(results.name), results.runs, preflight, provenance, prompts=results.prompts)
