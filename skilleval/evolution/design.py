"""Cases and trigger queries, written by the improvement model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from skilleval.evolution.knowledge import FOR_DESIGN, read_guidance
from skilleval.models.asking import ask
from skilleval.preflight.report import Preflight
from skilleval.project.errors import UserError
from skilleval.project.records import FORMAT
from skilleval.project.settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure, Scheduler
from skilleval.skills.skill import Skill
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Case

_TRIES = 3


class _InlineFile(Struct):
    path: str
    content: str


class _DesignedCase(Struct, omit_defaults=True, kw_only=True):
    id: str | int | None = None
    prompt: Annotated[str, Meta(min_length=1)]
    expected_output: str = ""
    files: tuple[_InlineFile, ...] = ()
    assertions: Annotated[tuple[str | dict[str, Any], ...], Meta(min_length=1)]


class _DesignedQuery(Struct):
    query: str
    should_trigger: bool


class Design(Struct):
    evals: Annotated[tuple[_DesignedCase, ...], Meta(min_length=1)]
    trigger_queries: tuple[_DesignedQuery, ...] = ()


class Commission(Struct, frozen=True):
    """What to design."""

    skill: Skill
    preflight: Preflight
    guidance: Mapping[str, str]
    count: int = 8
    queries: int = 16
    examples: Sequence[Case] = ()


def design_suite(
    skill: Skill,
    preflight: Preflight,
    knowledge_folder: Path,
    model: ModelSettings,
    scheduler: Scheduler,
    slug: str,
) -> dict[str, Any] | Failure:
    """A suite document for a skill that has no cases."""
    guidance = read_guidance(knowledge_folder, slug, FOR_DESIGN)
    return design(Commission(skill, preflight, guidance), model, scheduler, slug)


def design(
    commission: Commission, model: ModelSettings, scheduler: Scheduler, slug: str
) -> dict[str, Any] | Failure:
    """A document that `parse_suite` reads whole. The model is told what was wrong with one that is not."""
    problem = None
    for attempt in range(_TRIES):
        values = msgspec.structs.asdict(commission)
        prompt = render_prompt(__package__, "design.md.j2", problem=problem, **values)
        reply = ask(scheduler, model, prompt, Design, attempt=attempt)
        if isinstance(reply, Failure):
            return reply
        header = {"format": FORMAT, "skill_slug": slug, "designed_by": model.name}
        document: dict[str, Any] = header | msgspec.json.decode(msgspec.json.encode(reply))
        if not (problem := _problem_with(document)):
            return document
    return Failure("unreadable", f"{model.name} designed no usable cases in {_TRIES} tries: {problem}")


def _problem_with(document: dict[str, Any]) -> str | None:
    try:
        suite = parse_suite(document, "the suite")
    except UserError as error:
        return str(error)
    return next((f'case "{case.id}": {case.reason}' for case in suite.skipped), None)
