"""`skilleval diff`: compare two reports, and fail on a regression."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.regressions import CONFIRMING_REPEATS
from skilleval.analysis.report_diff import Change, ReportDiff, Tally, diff_benchmarks, diff_checks
from skilleval.grading.saved_outputs import CheckReport
from skilleval.project.documents import parse_json, read_text
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.records import FORMAT
from skilleval.project.terminal import say
from skilleval.project.validation import validated
from skilleval.skills.folder import MAX_FOLDER_BYTES

_ORDER = get_args(Change)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="BEFORE", help="a `check` report, or a benchmark.json")
    parser.add_argument("after", type=Path, metavar="AFTER", help="a later one of the same kind")
    parser.add_argument("--json", action="store_true", help="print the changes as JSON")


def run(arguments: argparse.Namespace) -> ExitCode:
    before, after = _read_report(arguments.before), _read_report(arguments.after)
    both = f"{arguments.before} and {arguments.after}"
    if isinstance(before, CheckReport) and isinstance(after, CheckReport):
        diff = diff_checks(before, after)
    elif isinstance(before, Benchmark) and isinstance(after, Benchmark):
        diff = diff_benchmarks(before, after)
    else:
        raise UserError(f"{both}: one is a `check` report and one a benchmark; give two of a kind")
    if not diff.shared:
        raise UserError(f"{both} have no check in common; give reports of the same cases and models")
    if arguments.json:
        say(json.dumps(msgspec.to_builtins(diff), indent=1))
    else:
        say("\n".join(_describe(diff)))
    if diff.regressed:
        return ExitCode.FAILED
    return ExitCode.INCOMPLETE if diff.undecided else ExitCode.PASSED


def _read_report(given: Path) -> CheckReport | Benchmark:
    path = given / "benchmark.json" if given.is_dir() else given
    data = parse_json(read_text(path, str(path), MAX_FOLDER_BYTES), str(path))
    fields = data if isinstance(data, dict) else {}
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise UserError(f"{path}: format {fields['format']} is from a later release; upgrade skilleval")
    if "checks" in fields:
        return validated(data, CheckReport, str(path))
    if "run_summary" not in fields:
        raise UserError(f"{path}: neither a report of `skilleval check` nor a benchmark.json")
    if "format" not in fields:
        raise UserError(f"{path}: another tool's benchmark; `skilleval import` its folder first")
    return validated(data, Benchmark, str(path))


def _describe(diff: ReportDiff) -> Iterator[str]:
    for each in sorted(diff.changes, key=lambda each: _ORDER.index(each.change)):
        where = f"case {each.case}{f', {each.model}' if each.model else ''}"
        line = f"{where}: {each.text} ({_shown(each.before)} -> {_shown(each.after)})"
        yield f"{each.change:<12}{' '.join(line.split())}"
    counts = Counter(each.change for each in diff.changes)
    tally = ", ".join(f"{counts[change]} {change}" for change in _ORDER if counts[change])
    yield f"{diff.compared} compared: {tally or 'no change'}"
    if overall := diff.overall:
        low, high = overall.interval
        yield f"Pass rate with the skill: {overall.delta:+.2f} (95% interval {low:+.2f} to {high:+.2f})"
    if counts["unconfirmed"] and not diff.regressed:
        yield f"Chance could explain this. To settle it, build both with repeats={CONFIRMING_REPEATS}."


def _shown(tally: Tally | None) -> str:
    if tally is None:
        return "absent"
    return {(0, 0): "ungraded", (0, 1): "failed", (1, 1): "passed"}.get(tally, f"{tally[0]} of {tally[1]}")
