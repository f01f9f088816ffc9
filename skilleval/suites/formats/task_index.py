"""Whose each task says that it is, remembered so that an unchanged build parses no suite."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from skilleval import __version__
from skilleval.project.errors import Finding
from skilleval.project.files import digest_bytes, digest_value, write_file


class TaskClaim(Struct, frozen=True, omit_defaults=True):
    """The part of a `Task` that says where it goes."""

    key: str
    is_case: bool
    skills: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    routing: tuple[tuple[str, bool, str | None], ...] = ()
    router_test: tuple[str, str] | None = None
    """A prompt, and the exact answer that may be a skill's name."""
    findings: tuple[Finding, ...] = ()
    """Its errors, for where it goes to no skill."""


class IndexedSuite(Struct, frozen=True, omit_defaults=True):
    tool: str
    """Empty for a file that is no suite after all."""
    tasks: tuple[TaskClaim, ...]
    digest: str
    """Of the files that were read."""
    stamps: dict[str, tuple[int, int]]
    """By path, what tells that a file or a folder has not been touched."""


class _Index(Struct, frozen=True):
    version: str
    suites: dict[str, IndexedSuite]


def index_suites(starts: Iterable[Path], root: Path, cache: Path | None) -> dict[Path, IndexedSuite]:
    """`root` bounds what the suites may read."""
    known: dict[str, IndexedSuite] = {}
    # The index holds this machine's paths and times, so it is no JSON file for people or their tools.
    with suppress(OSError, ValueError, msgspec.DecodeError):
        saved = msgspec.msgpack.decode(cache.read_bytes() if cache else b"", type=_Index)
        known = saved.suites if saved.version == __version__ else {}
    found = {}
    for start in starts:
        held = known.get(str(start))
        is_current = held and all(_stamp(path) == stamp for path, stamp in held.stamps.items())
        found[start] = held if held and is_current else _read(start, root)
    suites = known | {str(start): suite for start, suite in found.items()}
    if cache and suites != known:
        write_file(cache, msgspec.msgpack.encode(_Index(__version__, suites)))
    return {start: suite for start, suite in found.items() if suite.tool}


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0, 0
    return status.st_ctime_ns, status.st_size


def _read(start: Path, root: Path) -> IndexedSuite:
    from skilleval.skills.entry import SkillEntry
    from skilleval.skills.skill import Skill
    from skilleval.suites.formats.known_formats import TOOLS, Tool
    from skilleval.suites.formats.task_files import TaskFiles
    from skilleval.suites.suite_files import SuiteFiles
    from skilleval.suites.suite_format import format_of

    files = TaskFiles(SuiteFiles(SkillEntry("", root, ""), Skill("", "", "")), start, contents=False)
    before = {str(start): _stamp(str(start))}
    tool = format_of(start, TOOLS)
    if not isinstance(tool, Tool):
        return IndexedSuite("", (), "", before | {str(start.parent): _stamp(str(start.parent))})
    claims = tuple(
        TaskClaim(
            task.key,
            task.is_case,
            tuple(task.skills),
            tuple(task.hints),
            tuple((each.prompt, each.should_load, each.skill) for each in task.routing),
            (task.case.prompt, task.expected_name) if task.case and task.expected_name else None,
            tuple(finding for finding in task.findings if finding.level == "error"),
        )
        for task in tool.tasks(start, files)
    )
    paths = sorted(files.looked_at)
    stamps = {str(path): _stamp(str(path)) for path in paths} | before
    return IndexedSuite(tool.name, claims, _digest_of(paths, root), stamps)


def _digest_of(paths: Sequence[Path], root: Path) -> str:
    contents = []
    for path in filter(Path.is_file, paths):
        with suppress(OSError):
            contents.append((os.path.relpath(path, root), digest_bytes(path.read_bytes())))
    return digest_value(contents)[:24]
