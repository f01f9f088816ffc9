"""The end of a build: a table, where to look, what it cost, and what is wrong."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from skilleval.analysis.benchmark import Row
from skilleval.analysis.numbers import counted, dollars, signed, span
from skilleval.build.rules import Rule
from skilleval.pipeline.session import Session
from skilleval.preflight.report import Preflight
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.records import read_record
from skilleval.project.terminal import say, warn
from skilleval.scheduling.jobs import JobKind

_MOST_ROWS = 20
_MOST_UNREAD = 3
_SUMMED_UP_BY_BENCHMARK = ("preflight", "design", "execute", "grade")
_JOB_NAMES: dict[JobKind, str] = {
    "run": "run",
    "judge": "judge call",
    "trigger": "trigger run",
    "ask": "other call",
}


def close_build(session: Session, selected: Sequence[Rule]) -> ExitCode:
    slugs = [rule.indexed.slug for rule in selected if rule.stage == "benchmark" and rule.indexed]
    carded = {rule.indexed.slug for rule in selected if rule.stage == "card" and rule.indexed}
    _print_table(session, slugs, carded)
    if any(rule.stage == "leaderboard" for rule in selected):
        say(f"Leaderboard: {session.project.leaderboard / 'index.html'}")
    if any(rule.stage not in ("plan", "preflight") for rule in selected):
        say(spending(session))
    return _print_problems(session, set(slugs))


def _print_table(session: Session, slugs: Sequence[str], carded: set[str]) -> None:
    rows = []
    for slug in slugs[:_MOST_ROWS]:
        with suppress(OSError, UserError):
            rows.append(read_record(session.project.workspace(slug).benchmark, Row))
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
        with suppress(OSError, UserError):
            preflight = read_record(session.project.workspace(row.slug).preflight, Preflight)
            for unread in preflight.unread[:_MOST_UNREAD]:
                warn(f"warning: {row.slug}: {unread}")


def _findings(row: Row) -> list[str]:
    if row.status != "complete" or row.delta is None or row.interval is None:
        return ["-", row.status, "-", "-"]
    delta = f"{signed(row.delta)} ({span(row.interval)})"
    return [f"{row.score:.1f}", row.verdict or "", delta, row.evidence or ""]


def job_counts(counts: Counter[JobKind]) -> str:
    """Such as "90 runs, 1 judge call"."""
    return ", ".join(counted(counts[kind], name) for kind, name in _JOB_NAMES.items() if counts[kind])


def spending(session: Session) -> str:
    tally, budget = session.dispatcher.tally, session.dispatcher.budget
    made = f"Made {job_counts(tally.done)}." if tally.done else "No result was bought."
    spent = f"Spent {dollars(budget.spent_usd)}"
    if budget.unpriced_calls:
        spent += f", besides {counted(budget.unpriced_calls, 'call')} of unknown price"
    if not (tally.done or tally.failed or tally.reused or budget.spent_usd):
        return "No model was called. Spent $0.00."
    failed = f" Failed: {job_counts(tally.failed)}." if tally.failed else ""
    saved = f"the store saved {dollars(tally.saved_usd)} by reusing {counted(tally.reused.total(), 'result')}"
    return f"{made}{failed} {spent}; {saved}."


def _print_problems(session: Session, benchmarked: set[str]) -> ExitCode:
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
    lines = list(shown)
    if len(lines) > _MOST_ROWS:
        lines[_MOST_ROWS - 1 : -1] = [f"... and {len(lines) - _MOST_ROWS} more"]
    for line in lines:
        warn(line)
    # A definite failure outranks bad input, which outranks work left undone.
    return min(shown.values(), default=ExitCode.PASSED)
