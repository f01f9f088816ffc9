"""The graph: a step is one stage of one skill, or of the project. What each depends on is stated here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from skilleval.pipeline.neighbours import neighbours_by_slug
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.pipeline.step_settings import StepSettings, short_digest
from skilleval.project.errors import UserError, did_you_mean
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import model_slug


@dataclass(slots=True, eq=False)
class Step:
    skill: IndexedSkill | None
    """Its source files are dependencies of the step. None for a step of the whole project."""
    stage: str
    targets: Sequence[Path] = ()
    needs: Sequence["Step"] = ()
    """Steps whose first target it reads."""
    after: Sequence["Step"] = ()
    """Steps that only have to come first."""
    settings: Mapping[str, object] = field(default_factory=dict)
    model: ModelSettings | None = None
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = f"{self.stage}:{self.skill.slug}" if self.skill else self.stage
        if self.model:
            self.name += f":{model_slug(self.model.name)}"

    def call(self, function: str, session: Session, last: object) -> Any:
        """Call one of its stage's functions."""
        about = session.load(self.skill.slug) if self.skill else session
        return resolve_name(f"skilleval.pipeline.{function}")(about, *filter(None, [self.model]), last)


def list_steps(session: Session) -> list[Step]:
    """Each after those that it depends on. The session is told what the graph was made for."""
    settings, project = StepSettings(session), session.project
    session.neighbours = neighbours_by_slug(session)
    built = _skills_to_build(session)
    steps = [step for skill in built for step in _steps_of(session, skill, settings)]
    benchmarks = {step.skill.slug: step for step in steps if step.skill and step.stage == "benchmark"}
    session.skills_to_gate = _skills_to_gate(session, built)
    step = partial(Step, None)
    leaderboard = step(
        "leaderboard",
        [project.leaderboard / name for name in ("index.html", "leaderboard.json", "leaderboard.csv")],
        needs=list(benchmarks.values()),
        after=[step for step in steps if step.stage == "card"],
        settings={"knowledge/VERSION": session.version},
    )
    gate = step(
        "gate",
        [project.workspaces / f"gate.{ending}" for ending in ("json", "xml", "md")],
        after=[benchmarks[skill.slug] for skill in session.skills_to_gate if skill.slug in benchmarks],
    )
    learn = step("learn", after=[leaderboard])
    plan = step("plan", [project.workspaces / "plan.json"])
    return [*steps, leaderboard, plan, gate, learn, step("absorb", after=[learn]), step("batch")]


def _steps_of(session: Session, skill: IndexedSkill, settings: StepSettings) -> Iterator[Step]:
    workspace, project, options, shared = (
        skill.workspace,
        session.project,
        session.options,
        settings.of(skill),
    )
    step = partial(Step, skill, settings=shared)
    yield (design := step("design"))
    # Design is first, so that pre-flight reviews its cases.
    designed = [design] if skill.facts.needs_cases else []
    yield (preflight := step("preflight", [workspace.preflight, workspace.cases]))
    measuring = partial(step, after=[*designed, preflight] if designed else ())
    graded = []
    for model in session.models_of(skill):
        executed, manifest = (
            workspace.manifest(name, model_slug(model.name)) for name in ("execute", "grade")
        )
        yield (execute := measuring("execute", [executed], [preflight], model=model))
        yield (grade := step("grade", [manifest], [execute], model=model))
        graded.append(grade)
    neighbours = {"a neighbour's description": short_digest(session.neighbours.get(skill.slug))}
    yield (trigger := measuring("trigger", needs=[preflight], settings=shared | neighbours))
    after = [trigger] if session.is_triggered(skill) else []
    yield (benchmark := step("benchmark", [workspace.benchmark], [preflight, *graded], after))
    pages = [project.card(skill.slug, session.version), project.report(skill.slug)]
    # As targets, so that `clean` removes them.
    pages += filter(Path.is_file, project.improved_pages(skill.slug, session.version))
    yield step("card", pages, [benchmark, preflight], settings={"knowledge/VERSION": session.version})
    yield step("verify", [workspace.verification])
    yield measuring("compare", needs=[preflight])
    yield measuring("versus", needs=[preflight])
    yield step("explain", needs=[benchmark])
    yield step("calibrate", needs=[benchmark])
    yield step("ablate", [workspace.ablation], [benchmark])
    yield step("brief", [workspace.brief], [benchmark])
    yield step(
        "improve", needs=[benchmark], settings=shared | {"force": options.force, "again": options.again}
    )
    yield step("adopt")


def _skills_to_build(session: Session) -> list[IndexedSkill]:
    """Under `cases=`, a skill with none of those cases keeps the results that it has."""
    if not (wanted := set(session.options.cases)):
        return session.skills
    ids = {skill.slug: {case.id for case in session.load(skill.slug).suite.cases} for skill in session.skills}
    known = {id_ for own in ids.values() for id_ in own}
    if unknown := min(wanted - known, default=None):
        raise UserError(f'cases=: no case "{unknown}"{did_you_mean(unknown, known)}')
    return [skill for skill in session.skills if wanted & ids[skill.slug]]


def _skills_to_gate(session: Session, built: list[IndexedSkill]) -> list[IndexedSkill]:
    """Every changed skill is judged, so that `cases=` lets none pass unmeasured."""
    if not session.against_commit:
        return built
    from skilleval.pipeline.changed_skills import changed_skills

    return changed_skills(session, session.against_commit)


def steps_named(steps: Sequence[Step], target: str) -> list[Step]:
    """A target is a step's name, a stage's, or a pattern with `*`."""
    named = [step for step in steps if step.stage == target or fnmatchcase(step.name, target)]
    if not named:
        raise UserError(f'no target "{target}"{did_you_mean(target, [step.name for step in steps])}')
    return named


def with_dependencies(steps: Sequence[Step], wanted: Iterable[Step]) -> list[Step]:
    reached: set[Step] = set()
    waiting = list(wanted)
    while waiting:
        if (step := waiting.pop()) not in reached:
            reached.add(step)
            waiting += [*step.needs, *step.after]
    return [step for step in steps if step in reached]
