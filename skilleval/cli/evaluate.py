"""`skilleval eval`: the build's own graph, for one skill."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Row
from skilleval.pipeline.closing_lines import close_build
from skilleval.pipeline.run import PipelineRun
from skilleval.pipeline.session import Session
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.options import parse_options
from skilleval.project.paths import RESULTS_FOLDER, Project, enclosing_project, safe_name
from skilleval.project.records import read_record
from skilleval.project.settings import LOCAL_MODEL, Settings, read_settings
from skilleval.project.terminal import say
from skilleval.skills.entry import SkillEntry
from skilleval.skills.reader import read_skill
from skilleval.skills.registry import list_skills


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("skill", type=Path, metavar="SKILL_DIR")
    parser.add_argument("variables", nargs="*", metavar="NAME=VALUE", help="any of doit's, such as placebo=1")
    parser.add_argument(
        "--model", action="append", metavar="NAME", help="may be repeated (default: a small local one)"
    )
    parser.add_argument(
        "--judge", "--judge-model", metavar="NAME", help="the model that grades prose assertions"
    )
    parser.add_argument("--api-base", metavar="URL", help="the endpoint of the models named here")
    parser.add_argument("--repeats", metavar="N|auto")
    parser.add_argument("--budget", metavar="USD")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"default: this project, or else {RESULTS_FOLDER}"
    )


def run(arguments: Namespace) -> int:
    folder = arguments.skill.parent if arguments.skill.is_file() else arguments.skill
    read_skill(folder)
    options = parse_options(_variables(arguments))
    project = Project(arguments.out) if arguments.out else enclosing_project() or Project(RESULTS_FOLDER)
    if not project.root.exists():
        write_file(project.root / ".gitignore", "*\n")
    settings = read_settings(project) if project.exists() else Settings(execution_models=(LOCAL_MODEL,))
    listed = list_skills(project, options.offline) if project.exists() else []
    entry = next((entry for entry in listed if entry.folder.resolve() == folder.resolve()), None)
    if entry is None:
        entry = _new_entry(folder, taken={entry.slug for entry in listed})
        listed.append(entry)
    session = Session(project, _with_models(settings, arguments), options, listed)
    with PipelineRun(session, on_terminal=True) as pipeline:
        pipeline.build([f"card:{entry.slug}" if project.exists() else "leaderboard"])
    code = close_build(session, list(pipeline.selected.values()))
    if code != ExitCode.INVALID and project.report(entry.slug).is_file():
        say(f"Report: {project.report(entry.slug)}")
    return code or _verdict_code(read_record(project.workspace(entry.slug).benchmark, Row))


def _variables(arguments: Namespace) -> dict[str, str]:
    variables = {name: value for name in ("repeats", "budget") if (value := getattr(arguments, name))}
    if arguments.model:
        variables["model"] = ",".join(arguments.model)
    for word in arguments.variables:
        name, equals, value = word.partition("=")
        if not equals:
            raise UserError(f'"{word}": give one skill, and variables as NAME=VALUE')
        variables[name] = value
    return variables


def _new_entry(folder: Path, taken: set[str]) -> SkillEntry:
    name = folder.resolve().name
    slug = safe_name(name)
    while slug in taken:
        slug += "-2"
    return SkillEntry(slug, folder, name if folder.is_absolute() else folder.as_posix())


def _with_models(settings: Settings, arguments: Namespace) -> Settings:
    if arguments.judge:
        settings = replace(settings, judge_model=arguments.judge)
    if arguments.api_base:
        given = dict(settings.model_settings)
        for name in filter(None, [*(arguments.model or ()), arguments.judge]):
            given[name] = given.get(name, {}) | {"api_base": arguments.api_base}
        settings = replace(settings, model_settings=given)
    return settings


def _verdict_code(row: Row) -> ExitCode:
    if row.status != "complete":
        return ExitCode.INCOMPLETE
    return ExitCode.FAILED if row.evidence == "hurts" else ExitCode.PASSED
