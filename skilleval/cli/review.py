"""`skilleval review SLUG`."""

import contextlib
import webbrowser
from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval.project.errors import ExitCode, UserError, did_you_mean
from skilleval.project.paths import RESULTS_FOLDER, Project, Workspace, enclosing_project
from skilleval.project.terminal import say
from skilleval.reports.formatting import sentence
from skilleval.reports.inputs import load_report_inputs
from skilleval.reports.review.server import open_review


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("slug", metavar="SLUG", help="a skill that has been evaluated")
    parser.add_argument(
        "--project", type=Path, metavar="DIR", help=f"default: this project, or else {RESULTS_FOLDER}"
    )
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: the one it had last time, if free)")
    parser.add_argument(
        "--blind", action="store_true", help="ask Pass or Fail before showing verdict and arm"
    )
    parser.add_argument("--open", action="store_true", help="open the page in the default browser")


def run(arguments: Namespace) -> ExitCode:
    usual = enclosing_project() or Project(RESULTS_FOLDER if RESULTS_FOLDER.is_dir() else Path())
    project = Project(arguments.project) if arguments.project else usual
    workspace = _workspace_of(project, arguments.slug)
    benchmark = load_report_inputs(workspace).benchmark
    if not any(run.output_hash for run in benchmark.runs):
        raise UserError(
            f"{arguments.slug} has no outputs to review. {sentence(benchmark.cause or '')}".strip()
        )
    try:
        server = open_review(workspace, arguments.port, arguments.blind)
    except (OSError, OverflowError) as error:
        cure = f"--port {arguments.port}: {error}; choose another, or leave it out"
        raise UserError(cure if arguments.port else str(error)) from error
    with server, contextlib.suppress(KeyboardInterrupt):
        say(f"Reviewing {arguments.slug} at {server.url}")
        say(f"Feedback is saved to {workspace.feedback(benchmark.provenance.iteration)}. Ctrl-C stops.")
        if arguments.open:
            webbrowser.open(server.url)
        server.serve_forever()
    return ExitCode.PASSED


def _workspace_of(project: Project, slug: str) -> Workspace:
    built = {path.parent.name for path in project.workspaces.glob("*/benchmark.json")}
    if slug not in built:
        cure = did_you_mean(slug, built) or f"; run `doit card:{slug}` in the project's folder first"
        raise UserError(f'{project.workspaces}: no results for "{slug}"{cure}')
    return project.workspace(slug)
