"""`skilleval.evaluate`, `load` and `list_cases`, and what they return."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from skilleval.analysis.benchmark import Benchmark, Evidence, Interval, Status
from skilleval.analysis.runs import WITH_SKILL
from skilleval.api.opening import SkillRequest, find_entries, only_one, open_session
from skilleval.pipeline.loaded_skill import read_sources
from skilleval.pipeline.run import PipelineRun
from skilleval.project.errors import UserError
from skilleval.project.options import Options, parse_options
from skilleval.project.paths import RESULTS_FOLDER, Project, enclosing_project
from skilleval.project.records import read_optional
from skilleval.suites.formats.listing import list_skills
from skilleval.suites.suite import Case

if TYPE_CHECKING:
    from pandas import DataFrame

_RUN_COLUMNS = ("case", "model", "arm", "repeat")
_VERDICT_COLUMNS = ("passed", "credit", "weight", "state", "kind", "in_delta", "evidence")


@dataclass(frozen=True)
class Evaluation:
    """One skill's result. Numbers are None where nothing was measured, and `cause` then says why."""

    slug: str
    status: Status
    score: float | None
    verdict: str | None
    delta: float | None
    interval: Interval | None
    evidence: Evidence | None
    flags: tuple[str, ...]
    cause: str | None
    benchmark: Benchmark = field(repr=False)
    """All of benchmark.json."""

    @classmethod
    def of(cls, row: Benchmark) -> "Evaluation":
        numbers = (row.score, row.verdict, row.delta, row.interval, row.evidence)
        return cls(row.slug, row.status, *numbers, row.flags, row.cause, row)

    def frame(self) -> "DataFrame":
        """A row for each verdict: one assertion on one run."""
        return _frame([self])

    def failures(self, case: str) -> list[str]:
        """What kept the skill's runs of this case from passing. A missing verdict is never a pass."""
        runs = [run for run in self.benchmark.runs if (run.case, run.arm) == (case, WITH_SKILL)]
        found = [] if runs else [f"{case} was not run{f': {self.cause}' if self.cause else ''}"]
        for run in runs:
            where = f"{run.model}, run {run.repeat}"
            found += [f"{where}: {run.error.message}"] if run.error else []
            found += [
                f"{where}: {each.text}: {each.evidence}" for each in run.expectations if not each.passed
            ]
        return found


@dataclass(frozen=True)
class Evaluations(Mapping[str, Evaluation]):
    """A project's results, by slug."""

    _by_slug: Mapping[str, Evaluation]

    def __getitem__(self, slug: str) -> Evaluation:
        return self._by_slug[slug]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_slug)

    def __len__(self) -> int:
        return len(self._by_slug)

    def frame(self) -> "DataFrame":
        """A row for each verdict of every skill."""
        return _frame(self.values())


def evaluate(
    skill: str | PathLike[str],
    *,
    model: str | Sequence[str] | None = None,
    judge: str | bool = True,
    repeats: int | Literal["auto"] | None = None,
    budget: float | Literal["unlimited"] | None = None,
    api_base: str | None = None,
    project: str | PathLike[str] | None = None,
    **variables: object,
) -> Evaluation:
    """Run a skill's cases with and without it, grade them and write its card. Stored results are reused.

    Settings and the store are those of `project`: by default the one that holds the skill. `judge` names
    a model, or is False for typed checks only. `variables` are any others of a build, such as `cases`.
    Raises UserError for bad input. An outage or a spent budget gives the status `incomplete`.
    """
    given = {"model": model, "repeats": repeats, "budget": budget, "judge": bool(judge), **variables}
    options = parse_options({name: _as_typed(value) for name, value in given.items() if value is not None})
    judge_model = judge if isinstance(judge, str) else None
    request = SkillRequest(Path(skill), options, _project_folder(skill, project), judge_model, api_base)
    session, slugs = open_session(request)
    slug = only_one([session.registry[each].entry for each in slugs], request).slug
    with PipelineRun(session, on_terminal=False) as run:
        return build_cards(run, slugs)[slug]


def build_cards(run: PipelineRun, slugs: Sequence[str]) -> Evaluations:
    session = run.session
    run.build([f"card:{slug}" for slug in slugs] if session.project.exists() else ["leaderboard"])
    results = {}
    for slug in slugs:
        problem, _ = session.problems.get(f"benchmark:{slug}", (None, 0))
        found = read_optional(session.project.workspace(slug).benchmark, Benchmark)
        if halt := session.dispatcher.halted_by:
            # What is on disk is an earlier build's.
            problem, found = halt.message, None
        results[slug] = Evaluation.of(found or Benchmark(slug=slug, status="incomplete", cause=problem))
    return Evaluations(results)


def load(project: str | PathLike[str] = ".") -> Evaluations:
    """The latest results of a built project, or of a `.skilleval` folder. It makes no call."""
    built = Project(Path(project))
    if not (built.exists() or built.store.is_dir()) and (built.root / RESULTS_FOLDER).is_dir():
        built = Project(built.root / RESULTS_FOLDER)
    if built.exists():
        slugs = [entry.slug for entry in list_skills(built, offline=True)]
    else:
        slugs = sorted(folder.name for folder in built.workspaces.glob("[!.]*/"))
    benchmarks = [read_optional(built.workspace(slug).benchmark, Benchmark) for slug in slugs]
    if not any(benchmarks):
        raise UserError(f"{built.root}: no results here; name a project's folder, after `doit` has built it")
    return Evaluations({each.slug: Evaluation.of(each) for each in benchmarks if each})


def list_cases(skill: str | PathLike[str], *, project: str | PathLike[str] | None = None) -> list[Case]:
    """The cases that `evaluate` would run. It makes no call and writes nothing."""
    request = SkillRequest(Path(skill), Options(offline=True), _project_folder(skill, project))
    home, _, asked = find_entries(request)
    return list(read_sources(home, only_one(asked, request))[1].cases)


def _project_folder(skill: str | PathLike[str], given: str | PathLike[str] | None) -> Path | None:
    if given is not None:
        return Path(given)
    holder = enclosing_project(Path(skill))
    return holder.root if holder else None


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _frame(evaluations: Iterable[Evaluation]) -> "DataFrame":
    from pandas import DataFrame

    rows = [
        (each.slug, *attrgetter(*_RUN_COLUMNS)(run), verdict.text, *attrgetter(*_VERDICT_COLUMNS)(verdict))
        for each in evaluations
        for run in each.benchmark.runs
        for verdict in run.expectations
    ]
    columns = ["skill", *_RUN_COLUMNS, "assertion", *_VERDICT_COLUMNS]
    return DataFrame(rows, columns=columns).astype({"passed": "boolean"})
