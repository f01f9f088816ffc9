"""`design:<slug>`: cases for a skill that has none. What it writes is a source file from then on."""

import json
from typing import Any

from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.project.files import write_file
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Failure, Scheduler


def awaits_cases(loaded: LoadedSkill) -> bool:
    """Whether a build would design them."""
    model = loaded.session.settings.improver()
    if not (loaded.indexed.facts.needs_cases and model) or loaded.gated:
        return False
    return not loaded.session.why_unavailable(model)


def buy_cases(loaded: LoadedSkill, scheduler: Scheduler) -> dict[str, Any] | Failure | None:
    """None where there is nothing to design, or no model to do it."""
    from skilleval.design.designer import design_suite

    session, model = loaded.session, loaded.session.settings.improver()
    if not (loaded.indexed.facts.needs_cases and model) or loaded.gated:
        return None
    return design_suite(
        loaded.skill,
        loaded.preflight,
        session.project.knowledge,
        model,
        scheduler,
        loaded.indexed.slug,
        loaded.environment,
    )


def write_cases(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    session, indexed = loaded.session, loaded.indexed
    suite = buy_cases(loaded, scheduler)
    if isinstance(suite, Failure):
        return Done(problem=f"its cases could not be designed: {suite.message}")
    path = session.project.evals / f"{indexed.slug}.json"
    if suite and not path.exists():
        write_file(path, json.dumps(suite, indent=2, ensure_ascii=False) + "\n")
        session.reread(indexed.slug)
        say(f"Designed {path}: read it, and commit it as a source file.")
    if not indexed.facts.needs_cases:
        return Done()
    if not session.settings.improver():
        return Done(problem='no model to design its cases: set "improvement_model" in evals/models.json')
    return Done(variables=loaded.skill.requires.credentials)
