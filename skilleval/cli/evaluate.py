"""`skilleval eval`: the build's own graph, for a skill or a folder of them."""

from argparse import ArgumentParser, Namespace

from skilleval.api.evaluations import Evaluation, build_cards
from skilleval.api.opening import open_session
from skilleval.cli.skill_arguments import add_skill_arguments, skill_request
from skilleval.pipeline.closing_lines import close_build, exit_interrupted
from skilleval.pipeline.run import PipelineRun
from skilleval.project.errors import ExitCode
from skilleval.project.terminal import say


def configure(parser: ArgumentParser) -> None:
    add_skill_arguments(parser)
    parser.add_argument("--repeats", metavar="N|auto")


def run(arguments: Namespace) -> int:
    session, slugs = open_session(skill_request(arguments, repeats=arguments.repeats))
    try:
        with PipelineRun(session, on_terminal=True) as pipeline:
            results = build_cards(pipeline, slugs)
    except KeyboardInterrupt:
        exit_interrupted(session)
    code = close_build(session, list(pipeline.selected.values()))
    report = session.project.report(slugs[0])
    if code != ExitCode.INVALID and len(slugs) == 1 and report.is_file():
        say(f"Report: {report}")
    return code or min(filter(None, map(_exit_code, results.values())), default=ExitCode.PASSED)


def _exit_code(result: Evaluation) -> ExitCode:
    if result.status != "complete":
        return ExitCode.INCOMPLETE
    return ExitCode.FAILED if result.evidence == "hurts" else ExitCode.PASSED
