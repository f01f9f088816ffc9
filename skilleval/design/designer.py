"""Cases and trigger queries, written by the improvement model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from skilleval.checks.catalog import describe_checks
from skilleval.design.case_faults import fault_of
from skilleval.execution.records import Environment
from skilleval.knowledge.pages import FOR_DESIGN, read_guidance
from skilleval.models.asking import ask
from skilleval.preflight.report import Preflight
from skilleval.project.errors import UserError
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import FORMAT
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure, Scheduler
from skilleval.skills.skill import Skill
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Case, Suite
from skilleval.suites.writing import suite_document

_TRIES = 3
_DEFAULT_ENVIRONMENT = Environment()


class Design(Struct, omit_defaults=True):
    """The parts of a reply that are read, in any dialect. A model does not get to choose `models`."""

    evals: Annotated[tuple[dict[str, Any], ...], Meta(min_length=1)]
    common_assertions: Any = None
    environment: Any = None
    limits: Any = None
    mocks: Any = None
    replies: Any = None
    setup: Any = None
    user: Any = None
    trigger_queries: Any = None
    queries: Any = None
    triggers: Any = None
    should_trigger: Any = None
    should_not_trigger: Any = None


class Commission(Struct, frozen=True):
    """What to design."""

    skill: Skill
    preflight: Preflight
    guidance: Mapping[str, str]
    count: int = 8
    queries: int = 16
    examples: Sequence[Case] = ()
    environment: Environment = _DEFAULT_ENVIRONMENT
    """Where the cases' setups are tried."""


def design_suite(
    skill: Skill,
    preflight: Preflight,
    knowledge_folder: Path,
    model: ModelSettings,
    scheduler: Scheduler,
    slug: str,
    environment: Environment = _DEFAULT_ENVIRONMENT,
) -> dict[str, Any] | Failure:
    """A suite document for a skill that has no cases."""
    guidance = read_guidance(knowledge_folder, slug, FOR_DESIGN)
    return design(Commission(skill, preflight, guidance, environment=environment), model, scheduler, slug)


def design(
    commission: Commission, model: ModelSettings, scheduler: Scheduler, slug: str
) -> dict[str, Any] | Failure:
    """A document that fits the suite schema. The model is told what was wrong with an unusable reply."""
    problem = None
    for attempt in range(_TRIES):
        values = msgspec.structs.asdict(commission)
        prompt = render_prompt(
            __package__, "design.md.j2", problem=problem, checks=describe_checks(), **values
        )
        reply = ask(scheduler, model, prompt, Design, attempt=attempt)
        if isinstance(reply, Failure):
            return reply
        try:
            suite = _read_whole(reply, commission.environment, is_last=attempt == _TRIES - 1)
        except UserError as error:
            problem = str(error)
        else:
            return {"format": FORMAT, "skill_slug": slug, "designed_by": model.name, **suite_document(suite)}
    return Failure("unreadable", f"{model.name} designed no usable cases in {_TRIES} tries: {problem}")


def _read_whole(reply: Design, environment: Environment, is_last: bool) -> Suite:
    suite = parse_suite(msgspec.json.decode(msgspec.json.encode(reply)), "the suite")
    if suite.skipped:
        raise UserError(f'case "{suite.skipped[0].id}": {suite.skipped[0].reason}')
    if not suite.cases:
        raise UserError("it has trigger queries only, and no case with assertions")
    if faults := [
        f'case "{case.id}": {fault}' for case in suite.cases if (fault := fault_of(case, environment))
    ]:
        raise UserError("; ".join(faults))
    # A key that is not read may have been what a case depends on, so it is worth another try.
    if not is_last and (unread := [each for each in suite.findings if each.rule == "unknown-key"]):
        raise UserError(unread[0].message)
    return suite
