"""`skilleval import`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval import __version__
from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.summary import summarise
from skilleval.evaluation.foreign_results import ForeignResults, read_foreign_results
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


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "workspace", type=Path, metavar="WORKSPACE", help="a workspace, or one of its iterations"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: imported/<skill>")
    parser.add_argument("--json", action="store_true", help="print benchmark.json")


def run(arguments: Namespace) -> ExitCode:
    results = read_foreign_results(arguments.workspace)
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
        say(f"Card: {card}\nReport: {report}")
    if benchmark.status != "complete":
        warn(str(benchmark.cause))
        return ExitCode.INCOMPLETE
    return ExitCode.PASSED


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
