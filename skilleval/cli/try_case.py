"""`skilleval try`."""

import json
import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation
from skilleval.api.opening import SkillRequest, only_one, open_session
from skilleval.cli.run_printing import RunPrinter
from skilleval.cli.skill_arguments import add_skill_arguments, skill_request
from skilleval.execution.watching import watching
from skilleval.pipeline.closing_lines import exit_interrupted, spending
from skilleval.pipeline.run import PipelineRun
from skilleval.pipeline.try_case import choose_case, try_case
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.paths import model_slug
from skilleval.project.records import FORMAT
from skilleval.project.terminal import say, warn

if TYPE_CHECKING:
    from skilleval.pipeline.loaded_skill import LoadedSkill
    from skilleval.project.model_settings import ModelSettings
    from skilleval.suites.suite import Case

_SECONDS_BETWEEN_LOOKS = 0.1
_ARM_NAMES = {WITH_SKILL: "with the skill", WITHOUT_SKILL: "without the skill"}


class TriedRun(Struct, frozen=True):
    case: str
    arm: str
    model: str
    answer: str | None
    """None where `error` says why."""
    expectations: tuple[Expectation, ...]
    files: list[str]
    stop_reason: str | None
    error: str | None


class Tried(Struct, frozen=True):
    runs: list[TriedRun]
    format: int = FORMAT


def configure(parser: ArgumentParser) -> None:
    add_skill_arguments(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--case", metavar="ID", help="default: the first")
    what.add_argument("--prompt", metavar="TEXT", help="a prompt of the moment, with no assertions")
    parser.add_argument("--baseline", action="store_true", help="also run it without the skill")
    parser.add_argument("--watch", action="store_true", help="run again whenever a file is saved")
    parser.add_argument("--json", action="store_true", help="print the runs as JSON")


def run(arguments: Namespace) -> ExitCode:
    request = skill_request(arguments)
    watched: dict[str, tuple[int, ...]] = {str(arguments.skill): ()}
    if not arguments.watch:
        return _try(request, arguments, watched)
    with suppress(KeyboardInterrupt):
        while True:
            try:
                _try(request, arguments, watched)
            except UserError as error:
                # A file that is half typed must not end the watch.
                if not os.path.exists(arguments.skill) and len(watched) == 1:
                    raise
                warn(f"error: {error}")
            warn("Watching for a save. Ctrl-C stops.")
            while all(_state(path) == state for path, state in watched.items()):
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            # An editor may save in several steps.
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    return ExitCode.PASSED


def _state(path: str) -> tuple[int, ...]:
    """A folder's changes when a file is added to it."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _try(request: SkillRequest, arguments: Namespace, watched: dict[str, tuple[int, ...]]) -> ExitCode:
    """Fills `watched` with the state of the sources before they are read."""
    watched.update({path: _state(path) for path in watched})
    session, slugs = open_session(request, alone=True)
    indexed = session.registry[only_one([session.registry[slug].entry for slug in slugs], request).slug]
    sources = [*indexed.sources, str(session.project.settings_file)]
    watched.update(
        {path: _state(path) for path in {*sources, *map(os.path.dirname, sources)} - watched.keys()}
    )
    loaded = session.load(indexed.slug)
    case = choose_case(loaded, arguments.case, arguments.prompt)
    models = loaded.models if request.options.model else loaded.models[:1]
    arms = [WITH_SKILL, WITHOUT_SKILL] if arguments.baseline else [WITH_SKILL]
    with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        try:
            with PipelineRun(session, on_terminal=True) as pipeline:
                pipeline.start()
                runs = [_show_run(loaded, case, model, arm) for model in models for arm in arms]
        except KeyboardInterrupt:
            exit_interrupted(session)
        say(spending(session))
    if arguments.json:
        say(json.dumps(msgspec.to_builtins(Tried(runs)), indent=1))
    return _exit_code(runs)


def _show_run(loaded: "LoadedSkill", case: "Case", model: "ModelSettings", arm: str) -> TriedRun:
    say(f"{loaded.indexed.slug}, case {case.id}, {_ARM_NAMES[arm]}, on {model.name}")
    printer = RunPrinter()
    with watching(lambda _, message: printer.show(message)):
        graded = try_case(loaded, case, model, arm)
    result, record = graded.result, graded.record
    outputs = loaded.indexed.workspace.folder / "tried" / model_slug(model.name) / arm
    shutil.rmtree(outputs, ignore_errors=True)
    files = record.files if record else ()
    for file in files:
        write_file(outputs / file.path, file.content)
    printer.finish(graded, outputs)
    answer, error = record.answer if record else None, result.error.message if result.error else None
    paths = [file.path for file in files]
    return TriedRun(case.id, arm, model.name, answer, result.expectations, paths, result.stop_reason, error)


def _exit_code(runs: list[TriedRun]) -> ExitCode:
    """The baseline is expected to fail, so only the skill's verdicts count."""
    verdicts = [verdict for run in runs if run.arm == WITH_SKILL for verdict in run.expectations]
    if any(verdict.passed is False for verdict in verdicts):
        return ExitCode.FAILED
    undecided = any(verdict.state in ("error", "blocked") for verdict in verdicts)
    return ExitCode.INCOMPLETE if undecided or any(run.error for run in runs) else ExitCode.PASSED
