"""Harbor, the format of SkillsBench: a task is a folder with an image, a verifier and a solution."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.errors import Finding
from skilleval.skills.discovery import find_skills
from skilleval.suites.formats.harbor_image import without_skills
from skilleval.suites.formats.task import Task
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion, Case, PassRule, Solution
from skilleval.suites.world import CaseEnvironment, CaseLimits, Dockerfile, World

_LABEL = "The task's verifier gives its reward"
# Harbor limits time alone. The project's ceiling still applies.
_TURNS = 200
_INSTALLS = re.compile(r"^[^#\n]*\b(?:(?:pip3?|apt-get|npm|uv) (?:install|add)|uvx|curl) ", re.MULTILINE)
_VARIABLE = re.compile(r"\$\{\w+(?::-(.*))?\}")


def read_harbor(start: Path, files: TaskFiles) -> Iterator[Task]:
    """Later SkillsBench has one task.md, with the settings as its frontmatter, and other folder names."""
    folder = start.parent
    shipped = _shipped_skills(folder / "environment", files)
    task = Task(folder.name, skills=[str(shipped)] if shipped else [])
    with task.reading(files.about(start)):
        if start.name != "task.md":
            settings, tests, solution = files.document(folder / "task.toml"), "tests", "solution"
            _require_supported(settings, folder, files)
            prompt = _without_canary(files.text(folder / "instruction.md"))
        else:
            (settings, prompt), tests, solution = files.markdown(start), "verifier", "oracle"
            _require_supported(settings, folder, files)
        if not prompt:
            raise settings.error("the task's instruction is empty")
        task.grade_by(settings["verifier"], _LABEL, lambda: [_verifier(settings, folder / tests, files)])
        task.findings += _note_installs(folder / tests / "test.sh", files)
        limits = CaseLimits(_TURNS, settings["agent"]["timeout_sec"].optional_number())
        world = World(environment=_environment(settings, folder, shipped, files), limits=limits)
        solved = _solution(folder / solution, files)
        task.case = Case(task.id, prompt, world=world, solution=solved, pass_rule=PassRule(averaged=True))
    yield task


def _shipped_skills(environment: Path, files: TaskFiles) -> Path | None:
    """The folder of the build context that holds the task's skills."""
    usual = environment / "skills"
    skills = find_skills(environment) if files.exists(environment) else []
    files.looked_at.update([environment, usual, *(skill.parent for skill in skills)])
    if any(skill.is_relative_to(usual) for skill in skills):
        return usual
    parents = {skill.parent for skill in skills if skill.parent.name in ("skills", "skill")}
    return min(parents, default=None)


def _require_supported(settings: Written, folder: Path, files: TaskFiles) -> None:
    environment = settings["environment"]
    needs = {
        "several steps": settings["steps"],
        "a GPU": environment["gpus"].number(0) or environment["tpu"],
        "Windows": environment["os"].text("linux").lower() != "linux",
        "MCP servers of its own": environment["mcp_servers"],
        "a separate container for its verifier": settings["verifier"]["environment"]
        or settings["verifier"]["environment_mode"].value == "separate",
        "several containers": _has_other_services(folder / "environment/docker-compose.yaml", files),
    }
    if lacking := [name for name, needed in needs.items() if needed]:
        raise Unsupported(f"it needs {lacking[0]}")


def _has_other_services(compose: Path, files: TaskFiles) -> bool:
    return files.exists(compose) and bool(files.document(compose)["services"].entries().keys() - {"main"})


def _without_canary(instruction: str) -> str:
    return re.sub(r"\A(?:(?:<!--|#)[^\n]*canary[^\n]*\n)+", "", instruction, flags=re.IGNORECASE).strip()


def _verifier(settings: Written, tests: Path, files: TaskFiles) -> Assertion:
    if not files.exists(tests / "test.sh"):
        raise settings.error(f"{tests.name}/test.sh is missing, so nothing could grade the task")
    params = {
        "folder": f"/{tests.name}",
        "seconds": settings["verifier"]["timeout_sec"].number(600),
        "variables": _variables(settings["verifier"]["env"]),
    }
    return Assertion(_LABEL, "verifier_reward", params, files=files.hidden(tests))


def _note_installs(script: Path, files: TaskFiles) -> list[Finding]:
    if not (files.exists(script) and _INSTALLS.search(files.text(script))):
        return []
    cure = 'set "network": true under "grants" in evals/models.json, for its slug or for "FOLDER/*"'
    return [files.about(script).finding("verifier-installs", f"the verifier downloads what it needs: {cure}")]


def _variables(written: Written) -> dict[str, str]:
    """`${NAME}` would come from the user's own environment, which a suite is not granted."""
    variables = written.variables()
    for name, value in variables.items():
        if found := _VARIABLE.fullmatch(value):
            if found[1] is None:
                raise Unsupported(f"it takes {name} from your environment")
            variables[name] = found[1]
    return variables


def _environment(settings: Written, folder: Path, shipped: Path | None, files: TaskFiles) -> CaseEnvironment:
    written, context = settings["environment"], folder / "environment"
    common = CaseEnvironment(
        workdir=written["workdir"].text("") or None,
        variables=_variables(written["env"]),
        skill_paths=tuple(written["skills_dir"].texts()),
        memory_mb=_megabytes(written),
        build_seconds=written["build_timeout_sec"].optional_number(),
        wants_network=written["allow_internet"].flag(written["network_mode"].value != "no-network"),
    )
    # A prebuilt image may hold the skills, so the Dockerfile comes first.
    if files.exists(context / "Dockerfile"):
        folders = _skill_folders(context, shipped) if shipped else []
        text, targets = without_skills(files.text(context / "Dockerfile"), folders)
        left_out = tuple(f"{folder}/" for folder in folders)
        given = tuple(file for file in files.inputs(context) if not file.path.startswith(left_out))
        return replace(
            common, dockerfile=Dockerfile(text, given), skill_paths=(*targets, *common.skill_paths)
        )
    if not written["docker_image"]:
        raise settings.error("the task has neither environment/Dockerfile nor a docker_image")
    if shipped:
        raise Unsupported(
            "its prebuilt image may hold the skills; add the environment/Dockerfile that built it"
        )
    return replace(common, image=written["docker_image"].text())


def _megabytes(environment: Written) -> int | None:
    """Earlier tasks write `memory = "2G"`."""
    if found := re.fullmatch(r"(\d{1,6})([GM])", environment["memory"].text("").upper()):
        return int(found[1]) * (1024 if found[2] == "G" else 1)
    return int(environment["memory_mb"].number(0)) or None


def _skill_folders(context: Path, shipped: Path) -> list[str]:
    """Where the build context holds the skills, or a second copy of one of them."""
    names = {skill.name for skill in find_skills(shipped)}
    copies = [skill for skill in find_skills(context) if skill.name in names and shipped not in skill.parents]
    folders = [shipped, *(skill if skill.parent == context else skill.parent for skill in copies)]
    return [folder.relative_to(context).as_posix() for folder in dict.fromkeys(folders)]


def _solution(folder: Path, files: TaskFiles) -> Solution | None:
    if not files.exists(folder / "solve.sh"):
        return None
    return Solution("solve.sh", files.hidden(folder), f"/{folder.name}")
