"""skillgrade: eval.yaml, whose graders are programs that print a score, and rubrics."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skilleval.project.files import File
from skilleval.skills.discovery import is_skill_file
from skilleval.suites.formats.graders import scored_rubric
from skilleval.suites.formats.task import Task, in_turn
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion, Case, PassRule, Solution
from skilleval.suites.values import as_text
from skilleval.suites.world import CaseEnvironment, CaseLimits, Dockerfile, Mocks, World

_DEFAULT_IMAGE = "node:20-slim"
_WORK_FOLDER = "/workspace"
_ON_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SKILL_FOLDERS = ("skills", ".agents/skills", ".claude/skills")
_IN_A_HOME = re.compile(r"(?<![\w./])/(?:Users|home)/[\w./-]+\.(?:py|sh|[cm]?js|ts)\b")
_MOST_IMPORTS = 32
# skillgrade marks a trial as passed from this score.
_PASSING = 0.5


def read_skillgrade(suite: Written, files: TaskFiles) -> Iterator[Task]:
    if not suite["tasks"]:
        raise suite["tasks"].error('"tasks" is missing or empty')
    folder = suite.document.path.parent
    skills = _skills(suite, folder, files)
    defaults = next(iter(_imported(suite["defaults"], files)), suite["defaults"])
    for number, written in enumerate(_imported(suite["tasks"], files), 1):
        task = Task(str(number), skills=skills)
        with task.reading(written):
            task.id = written["name"].text()
            _read_task(task, written, defaults, (written.document.path.parent, folder), files)
        yield task


def _skills(suite: Written, folder: Path, files: TaskFiles) -> list[str]:
    if suite["skill"]:
        path = (folder / suite["skill"].text()).resolve()
        return [str(path.parent if is_skill_file(path.name) else path)]
    if files.exists(folder / "SKILL.md"):
        return [str(folder)]
    return [str(folder / name) for name in _SKILL_FOLDERS if files.exists(folder / name)]


def _imported(written: Written, files: TaskFiles, chain: tuple[Path, ...] = ()) -> Iterator[Written]:
    """A list's items, with each `$import` replaced by what its files hold."""
    for item in written.items():
        if "$import" not in item:
            yield item
            continue
        overrides = {key: value for key, value in item.value.items() if key != "$import"}
        for path in _import_paths(item["$import"], files):
            if path in chain or len(chain) > _MOST_IMPORTS:
                raise item.error(f"{path.name} imports itself")
            for found in _imported(files.document(path), files, (*chain, path)):
                yield found.holding(found.value | overrides) if isinstance(found.value, dict) else found


def _import_paths(named: Written, files: TaskFiles) -> Iterator[Path]:
    folder = named.document.path.parent
    for name in named.texts():
        found = files.matching(f"{name}/**/*.y*ml" if (folder / name).is_dir() else name, folder)
        if not found:
            raise named.error(f'"$import" finds no file at "{name}"')
        yield from found


def _read_task(
    task: Task, written: Written, defaults: Written, folders: tuple[Path, ...], files: TaskFiles
) -> None:
    graders = list(_imported(written["graders"], files))
    if not graders:
        raise written.error(f'task "{task.id}" has no graders')
    prompt = _file_or_text(written["instruction"], folders, files)
    levels = (defaults, written)
    placed = dict(pair for level in levels for pair in _placed(level["workspace"], folders, files))
    for grader in graders:
        read = partial(_grader, grader, written, folders, placed, files)
        task.grade_by(grader, grader["type"].text(), read, grader["weight"].number(1))
    if any(level["environment"]["mounts"] or level["agentWorkingDir"] for level in levels):
        raise Unsupported("it mounts folders of this machine, or starts the agent in another folder")
    trials = [level["trialConfig"] for level in levels]
    variables = {
        name: value for each in (*levels, *trials) for name, value in each["env"].variables().items()
    }
    setups = [_file_or_text(trial["setup"], folders, files) for trial in trials if trial["setup"]]
    docker = defaults["docker"].entries() | written["docker"].entries()
    steps = [step.text().strip() for step in (docker.get("setup"), *(g["setup"] for g in graders)) if step]
    image = docker["base"].text() if docker.get("base") else _DEFAULT_IMAGE
    seconds = (written["timeout"] or defaults["timeout"]).optional_number()
    solution = files.locate(written["solution"], *folders) if written["solution"] else None
    task.case = Case(
        task.id,
        prompt,
        expected_output=as_text(written["expected"].value),
        setup=in_turn(setups),
        world=_world(placed, image, steps, variables, CaseLimits(max_seconds=seconds)),
        solution=Solution(solution.name, files.hidden(solution)) if solution else None,
        pass_rule=PassRule(averaged=True),
    )


def _file_or_text(written: Written, folders: tuple[Path, ...], files: TaskFiles) -> str:
    text = written.text().strip()
    paths = [] if "\n" in text or len(text) > 200 else [folder / text for folder in folders]
    found = next((path for path in paths if files.exists(path) and path.is_file()), None)
    return files.text(found.resolve()).strip() if found else text


def _placed(workspace: Written, folders: tuple[Path, ...], files: TaskFiles) -> Iterator[tuple[str, File]]:
    """Each file, by its absolute path in skillgrade's container."""
    for item in _imported(workspace, files):
        if isinstance(item.value, str):
            item = item.holding({"src": item.value, "dest": Path(item.value).name})
        source = None if "content" in item else files.locate(item["src"], *folders)
        target = item["dest"].text()
        if source and source.is_file() and posixpath.basename(target) in ("", "."):
            target = posixpath.join(target, source.name)
        path = posixpath.normpath(posixpath.join(_WORK_FOLDER, target)).lstrip("/")
        executable = bool(re.search(r"\+\w*x|^0?[1357]\d\d$", item["chmod"].text("")))
        for file in files.inputs(source, path) if source else [File(path, item["content"].text("").encode())]:
            yield f"/{file.path}", File(file.path, file.content, file.executable or executable)


def _grader(
    grader: Written, task: Written, folders: tuple[Path, ...], placed: dict[str, File], files: TaskFiles
) -> list[Assertion]:
    kind = grader["type"].text()
    if kind == "llm_rubric":
        return [scored_rubric(_file_or_text(grader["rubric"], folders, files), 0, 10, _PASSING)]
    if kind != "deterministic":
        raise Unsupported(f'skillgrade has no grader "{kind}"')
    script = _file_or_text(grader["run"], folders, files)
    if elsewhere := _IN_A_HOME.search(script):
        raise Unsupported(f'"{elsewhere[0]}" lies outside the repository')
    named = {found.partition("/")[0] for found in re.findall(r"[\w-][\w.-]*/[\w./-]+\.\w{1,4}", script)}
    sources = {
        name: folder / name for folder in reversed(folders) for name in named if files.exists(folder / name)
    }
    hidden = [file for name in sorted(sources) for file in files.hidden(sources[name], name)]
    given = {
        "task": task["name"].text(),
        **{key: task[key].value for key in ("expected", "metadata") if key in task},
    }
    assertion = Assertion(
        "The grader's score" if "\n" in script else f"The score of `{script}`",
        "printed_score",
        {"script": script, "variables": {"SKILLGRADE_INPUT": json.dumps(given)}, "passing": _PASSING},
        files=tuple(file for file in hidden if f"{_WORK_FOLDER}/{file.path}" not in placed),
    )
    return [assertion]


def _world(
    placed: dict[str, File], image: str, steps: list[str], variables: dict[str, str], limits: CaseLimits
) -> World:
    """A task that asks for nothing but the default image runs in the plain sandbox, which needs no engine."""
    workspace, programs, others = [], [], []
    for path, file in placed.items():
        if path.startswith(f"{_WORK_FOLDER}/"):
            workspace.append(File(path.removeprefix(f"{_WORK_FOLDER}/"), file.content, file.executable))
        elif posixpath.dirname(path) in _ON_PATH:
            programs.append(File(posixpath.basename(path), file.content, True))
        else:
            others.append(file)
    environment = CaseEnvironment(variables=variables)
    if steps or others or image != _DEFAULT_IMAGE:
        text = "\n".join([f"FROM {image}", f"WORKDIR {_WORK_FOLDER}", *(f"RUN {step}" for step in steps), ""])
        environment = CaseEnvironment(
            dockerfile=Dockerfile(text), variables=variables, root_files=tuple(others)
        )
    return World(tuple(workspace), environment, limits, mocks=Mocks(commands=tuple(programs)))
