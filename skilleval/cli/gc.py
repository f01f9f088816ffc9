"""`skilleval gc`."""

import shutil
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
from skilleval.store.call_journal import journal_folders
from skilleval.store.entries import Store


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
    wanted = current_references(session) | recorded_references(session.project, iterations_kept)
    unused, leftovers = stored - wanted, _leftovers(store, wanted)
    entries = [path for key in unused for path in store.paths(key)]
    if unused:
        size = _size_and_cost(store, entries, leftovers)
        say(f"Nothing refers to {len(unused)} of {len(stored)} stored results: {size}.")
    else:
        say(f"All {len(stored)} stored results are in use.")
        if not leftovers:
            return
        say(f"Work that was never finished, and is no longer asked for, takes {_megabytes(leftovers)}.")
    if not delete:
        keep = f" --keep {iterations_kept}" if iterations_kept else ""
        say(f"`skilleval gc{keep} --delete` removes them.")
        return
    _refuse_if_unsure(session)
    for path in [*entries, *leftovers]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    say("Removed them.")


def _leftovers(store: Store, wanted: set[str]) -> list[Path]:
    """The large files and the journals that no wanted result needs."""
    entries = filter(None, (store.read(path) for key in wanted for path in store.paths(key)))
    needed = {file.digest for entry in entries for file in entry.files}
    files = [path for path in store.large_files.paths() if path.name not in needed]
    return files + [folder for key, folder in journal_folders(store) if key not in wanted]


def _size_and_cost(store: Store, entries: list[Path], leftovers: list[Path]) -> str:
    costs = [entry.cost_usd for path in entries if (entry := store.read(path))]
    unknown = f" besides {costs.count(None)} of unknown price" if None in costs else ""
    return f"{_megabytes(entries + leftovers)}, bought for {dollars(sum(filter(None, costs)))}{unknown}"


def _megabytes(paths: list[Path]) -> str:
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return f"{sum(file.stat().st_size for file in files) / 1e6:.1f} MB"


def _refuse_if_unsure(session: Session) -> None:
    for slug, indexed in session.registry.items():
        if not indexed.facts.readable:
            raise UserError(
                f"{slug} is invalid, so its results cannot be told apart; mend or remove it first"
            )
        if not indexed.workspace.benchmark.is_file() and Journal(session.project.store, slug).attempts():
            raise UserError(f"only a build can tell which runs improved {slug}; run `doit offline=1` first")
