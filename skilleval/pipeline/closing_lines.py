"""The end of a build: a table, where to look, what it cost, and what is wrong."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark, Row
from skilleval.analysis.numbers import counted, dollars, signed, span
from skilleval.analysis.overall_gain import overall_gains
from skilleval.analysis.terminal_lines import terminal_lines
from skilleval.pipeline.session import Session
from skilleval.pipeline.steps import Step
from skilleval.preflight.report import Preflight
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.records import read_record
from skilleval.project.terminal import say, warn
from skilleval.reports.glossary import verdict_or_why_not
from skilleval.scheduling.jobs import JobKind

_MOST_ROWS = 20
_MOST_UNREAD = 3
_INTERRUPTED = 130
_SUMMED_UP_BY_BENCHMARK = ("preflight", "design", "execute", "grade")
_JOB_NAMES: dict[JobKind, str] = {
    "run": "run",
    "judge": "judge call",
    "trigger": "trigger run",
    "ask": "other call",
}


def close_build(session: Session, selected: Sequence[Step]) -> ExitCode:
    slugs = [step.skill.slug for step in selected if step.stage == "benchmark" and step.skill]
    carded = {step.skill.slug for step in selected if step.stage == "card" and step.skill}
    _print_table(session, slugs, carded)
    _print_overall_gains(session, set(slugs))
    if any(step.stage == "leaderboard" for step in selected):
        say(f"Leaderboard: {session.project.leaderboard / 'index.html'}")
    if any(step.stage not in ("plan", "preflight") for step in selected):
        say(spending(session))
    if (code := _print_problems(session, set(slugs))) == ExitCode.INCOMPLETE:
        _warn_of_rerun(session)
    return code


def exit_interrupted(session: Session) -> NoReturn:
    in_flight = session.dispatcher.budget.calls_in_flight
    lost = f" The provider may also bill {counted(in_flight, 'call')} in flight." if in_flight else ""
    warn(f"Stopped. {spending(session)}{lost} Every finished call is stored: build again to go on.")
    _warn_of_rerun(session)
    # Threads inside a provider's client or the local runtime would hold up a normal exit.
    os._exit(_INTERRUPTED)


def _warn_of_rerun(session: Session) -> None:
    if session.options.rerun and session.dispatcher.tally.done:
        warn("Leave out rerun= to go on: with it, the runs that have just finished are bought once more.")


@contextmanager
def exit_on_mistakes() -> Iterator[None]:
    """One line and our own exit code, where doit would give a traceback and 3, our "incomplete"."""
    try:
        yield
    except UserError as error:
        warn(f"error: {error}")
        raise SystemExit(error.exit_code) from error
    except OSError as error:
        warn(f"error: {error.filename or 'workspaces'}: {error.strerror or error}")
        raise SystemExit(ExitCode.INVALID) from error


def _print_table(session: Session, slugs: Sequence[str], carded: set[str]) -> None:
    rows = []
    for slug in slugs[:_MOST_ROWS]:
        with suppress(OSError, UserError):
            rows.append(replace(read_record(session.project.workspace(slug).benchmark, Benchmark), runs=()))
    if not rows:
        return
    rows.sort(key=lambda row: -(row.score or 0) if row.status == "complete" else 1)
    table = [["skill", "score", "verdict", "delta (95% interval)", "evidence", "card" if carded else ""]]
    for row in rows:
        card = session.project.card(row.slug, session.version) if row.slug in carded else ""
        table.append([row.slug, *_findings(row), str(card)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    if len(slugs) > _MOST_ROWS:
        say(f"... and {len(slugs) - _MOST_ROWS} more")
    for row in rows:
        if row.cause and f"benchmark:{row.slug}" not in session.problems:
            say(f"{row.slug}: {row.cause}")
        for sentence in terminal_lines(row):
            say(f"{row.slug}: {sentence}")
        with suppress(OSError, UserError):
            preflight = read_record(session.project.workspace(row.slug).preflight, Preflight)
            for unread in preflight.unread[:_MOST_UNREAD]:
                warn(f"warning: {row.slug}: {unread}")


def _print_overall_gains(session: Session, slugs: set[str]) -> None:
    grouped = [each.workspace.benchmark for each in session.skills if each.entry.group and each.slug in slugs]
    for gain in overall_gains([read_record(path, Row) for path in grouped if path.is_file()]):
        say(f"{gain.group}: {gain.summary}")


def _findings(row: Row) -> list[str]:
    if row.status != "complete" or row.delta is None or row.interval is None:
        return ["-", row.status, "-", "-"]
    delta = f"{signed(row.delta)} ({span(row.interval)})"
    return [
        f"{row.score:.1f}",
        "partial" if "partial" in row.flags else verdict_or_why_not(row),
        delta,
        row.evidence or "",
    ]


def job_counts(counts: Counter[JobKind]) -> str:
    """Such as "90 runs, 1 judge call"."""
    return ", ".join(counted(counts[kind], name) for kind, name in _JOB_NAMES.items() if counts[kind])


def spending(session: Session) -> str:
    tally, budget = session.dispatcher.tally, session.dispatcher.budget
    made = f"Made {job_counts(tally.done)}." if tally.done else "No result was bought."
    spent = f"Spent {dollars(budget.spent_usd)}"
    if budget.unpriced_calls:
        spent += f", besides {counted(budget.unpriced_calls, 'call')} of unknown price"
    asked = tally.done or tally.failed or tally.put_off or tally.reused
    if not (asked or budget.spent_usd or budget.calls_in_flight):
        return "No model was called. Spent $0.00."
    failed = f" Failed: {job_counts(tally.failed)}." if tally.failed else ""
    put_off = f" Left for the next build: {job_counts(tally.put_off)}." if tally.put_off else ""
    saved = f"the store saved {dollars(tally.saved_usd)} by reusing {counted(tally.reused.total(), 'result')}"
    return f"{made}{failed}{put_off} {spent}; {saved}."


def _print_problems(session: Session, benchmarked: set[str]) -> ExitCode:
    if session.dispatcher.halted_by:
        return ExitCode.INCOMPLETE
    shown = {}
    for name, (problem, code) in session.problems.items():
        stage, _, rest = name.partition(":")
        slug = rest.partition(":")[0]
        summed_up = stage in _SUMMED_UP_BY_BENCHMARK and slug in benchmarked
        if not (summed_up or (stage == "trigger" and f"benchmark:{slug}" in session.problems)):
            shown[f"{rest if stage == 'benchmark' else name}: {problem}"] = code
    if session.dispatcher.budget.exhausted:
        shown["The budget is used up. Finished results are stored: build again to go on."] = (
            ExitCode.INCOMPLETE
        )
    if session.overspending and session.dispatcher.tally.put_off:
        shown[f"Stopped, with every finished call stored: {session.overspending}."] = ExitCode.INCOMPLETE
    lines = list(shown)
    if len(lines) > _MOST_ROWS:
        lines[_MOST_ROWS - 1 : -1] = [f"... and {len(lines) - _MOST_ROWS} more"]
    for line in lines:
        warn(line)
    # A definite failure outranks bad input, which outranks work left undone.
    return min(shown.values(), default=ExitCode.PASSED)
