"""`skilleval gc`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval.analysis.numbers import dollars
from skilleval.improve.journal import Journal
from skilleval.pipeline.session import Session
from skilleval.pipeline.used_results import current_references, recorded_references
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.lock import lock_project
from skilleval.project.options import Options
from skilleval.project.paths import Project, enclosing_project
from skilleval.project.settings import read_settings
from skilleval.project.terminal import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--delete", "--remove", action="store_true", help="remove them, for good")
    parser.add_argument("--keep", type=int, metavar="N", help="spare only each skill's last N iterations")


def run(arguments: Namespace) -> ExitCode:
    if arguments.keep is not None and arguments.keep < 1:
        raise UserError(f"--keep {arguments.keep}: give a whole number from 1")
    project = enclosing_project() or Project(Path())
    session = Session(project, read_settings(project), Options(offline=True))
    with lock_project(project):
        _collect(session, arguments.keep, arguments.delete)
    return ExitCode.PASSED


def _collect(session: Session, iterations_kept: int | None, delete: bool) -> None:
    store = session.dispatcher.store
    stored = set(store.keys())
    unused = stored - current_references(session) - recorded_references(session.project, iterations_kept)
    if not unused:
        say(f"All {len(stored)} stored results are in use.")
        return
    megabytes = sum(store.path(key).stat().st_size for key in unused) / 1e6
    costs = [entry.cost_usd for key in unused if (entry := store.get(key))]
    size = f"{megabytes:.1f} MB, bought for {dollars(sum(filter(None, costs)))}"
    if None in costs:
        size += f" besides {costs.count(None)} of unknown price"
    say(f"Nothing refers to {len(unused)} of {len(stored)} stored results: {size}.")
    if not delete:
        keep = f" --keep {iterations_kept}" if iterations_kept else ""
        say(f"`skilleval gc{keep} --delete` removes them.")
        return
    _refuse_if_unsure(session)
    for key in unused:
        store.path(key).unlink()
    say("Removed them.")


def _refuse_if_unsure(session: Session) -> None:
    for slug, indexed in session.registry.items():
        if not indexed.facts.readable:
            raise UserError(
                f"{slug} is invalid, so its results cannot be told apart; mend or remove it first"
            )
        if not indexed.workspace.benchmark.is_file() and Journal(session.project.store, slug).attempts():
            raise UserError(f"only a build can tell which runs improved {slug}; run `doit offline=1` first")
