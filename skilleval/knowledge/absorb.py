"""Folding well-supported lessons into the method that `design` and `improve` follow."""

import re
from pathlib import Path

from msgspec import Struct

from skilleval.knowledge.evidence import read_evidence
from skilleval.knowledge.findings import headed
from skilleval.knowledge.lessons import cite, lessons_on_cases, lessons_on_strategies
from skilleval.knowledge.managed_lines import with_managed_lines
from skilleval.knowledge.pages import METHOD, read_page, update_page
from skilleval.project.errors import UserError
from skilleval.project.files import write_file

DEFERRED = "deferred.md"
_MOST_ABSORBED = 20
_MOST_DEFERRED = 100


class Absorption(Struct, frozen=True):
    absorbed: int
    deferred: int
    version: str
    changed: bool


def absorb(knowledge: Path) -> Absorption:
    """A lesson that has lost its support leaves the method again."""
    evidence = read_evidence(knowledge)
    method: list[str] = []
    absorbed, deferred = 0, []
    topics = {"writing cases": lessons_on_cases(evidence), "improving": lessons_on_strategies(evidence)}
    for topic, lessons in topics.items():
        ready = [lesson for lesson in lessons if not lesson.why_deferred][:_MOST_ABSORBED]
        method += headed(f"Learned in this project: {topic}", sorted(lesson.advice for lesson in ready))
        absorbed += len(ready)
        for lesson in lessons[len(ready) :]:
            reason = lesson.why_deferred or f"{_MOST_ABSORBED} others have more support"
            deferred.append(f"{lesson.advice} Deferred: {reason}. {cite(lesson.supported_by)}")
    version, text = read_page(knowledge, "VERSION").strip(), read_page(knowledge, METHOD)
    if changed := with_managed_lines(text, method) != text:
        # First, so that a crash in between cannot leave a new method under the old number.
        version = _next_version(version)
        write_file(knowledge / "VERSION", f"{version}\n")
        update_page(knowledge, METHOD, method)
    update_page(knowledge, DEFERRED, headed("Lessons not yet in the method", deferred, _MOST_DEFERRED))
    return Absorption(absorbed, len(deferred), version, changed)


def _next_version(version: str) -> str:
    if not (found := re.fullmatch(r"(\d+)\.(\d+)\.\d+", version)):
        raise UserError(f'knowledge/VERSION: "{version}" is not a version; write three numbers, as in 0.1.0')
    return f"{found[1]}.{int(found[2]) + 1}.0"
