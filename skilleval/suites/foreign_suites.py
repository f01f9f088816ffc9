"""Finding and reading the suites of other formats that belong to one skill."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.errors import Finding, UserError
from skilleval.suites.suite import Suite
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.suite_format import SuiteFormat, format_of

_PLACE_OF_AN_ERROR = re.compile(r"([^:,]+)(?:, line (\d+))?[:,] ")


def find_foreign(files: SuiteFiles, candidates: Iterable[Path]) -> dict[Path, SuiteFormat]:
    """By the file at which each starts, and with their parts hidden. A part of one suite starts no other."""
    found = {path: suite_format for path in dict.fromkeys(candidates) if (suite_format := format_of(path))}
    owners: dict[Path, set[Path]] = defaultdict(set)
    for path, suite_format in found.items():
        for part in (part.resolve() for part in suite_format.parts(path)):
            if files.reaches(part) and not files.folder.is_relative_to(part):
                owners[part].add(path)
                files.hidden.add(part)
                files.looked_outside.update([] if part.is_relative_to(files.folder) else [part])

    def is_a_part(path: Path) -> bool:
        holders = [owners[each] for each in (path, *path.parents) if each in owners]
        return bool(holders) and not any(path in suites for suites in holders)

    return {path: suite_format for path, suite_format in found.items() if not is_a_part(path)}


def read_foreign(files: SuiteFiles, path: Path, suite_format: SuiteFormat) -> Suite:
    """A broken suite is a finding, so that the skill's other suites still run."""
    shown = files.shown(path)
    files.suites.add(path)
    files.note_use(path)
    try:
        suite = suite_format.read(path, files)
    except UserError as error:
        return Suite(findings=(_as_finding(str(error), shown),), unread_files=(shown,))
    return replace(
        suite,
        cases=tuple(replace(case, format=case.format or suite_format.name) for case in suite.cases),
        case_files=suite.case_files or ((shown,) if suite.cases or suite.skipped else ()),
        written_cases=suite.written_cases or len(suite.cases) + len(suite.skipped),
        written_assertions=suite.written_assertions or sum(len(case.assertions) for case in suite.cases),
    )


def _as_finding(error: str, shown: str) -> Finding:
    if where := _PLACE_OF_AN_ERROR.match(error):
        line = int(where[2]) if where[2] else None
        return Finding("error", "suite-unreadable", error[where.end() :], where[1], line)
    return Finding("error", "suite-unreadable", error, shown)
