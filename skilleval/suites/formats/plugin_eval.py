"""`claude plugin eval`: a case is a folder with prompt.md, case.yaml or both, and graders."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from skilleval.checks.patterns import search
from skilleval.project.documents import parse_json
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.skills.discovery import find_skills, skill_name
from skilleval.suites.formats.graders import javascript_pattern
from skilleval.suites.formats.plugin_graders import read_grader
from skilleval.suites.formats.plugin_mocks import read_mocks
from skilleval.suites.formats.plugins import is_plugin, plugin_skills, read_manifest
from skilleval.suites.formats.task import Routing, Task, setup_from
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Case, PassRule, Turn
from skilleval.suites.world import CaseEnvironment, CaseLimits, World

_NOT_FIXTURES = ("prompt.md", "case.yaml", "graders", "mocks", "results")


def read_plugin_eval(start: Path, files: TaskFiles) -> Iterator[Task]:
    folder = start.parent
    plugin = next(
        (each for each in folder.parents if each.is_relative_to(files.root) and is_plugin(each)), None
    )
    task = Task(folder.name, skills=[str(plugin)] if plugin else [])
    with task.reading(files.about(start)):
        case = files.document(start) if start.name == "case.yaml" else files.about(start)
        has_prompt = files.exists(folder / "prompt.md")
        fields, body = files.markdown(folder / "prompt.md") if has_prompt else (case.holding(None), "")
        settings = case.entries() | case["execution"].entries() | fields.entries()
        task.id = settings["name"].text(task.id) if "name" in settings else task.id
        prompt = body or settings.get("prompt", case["execution"]["prompt"]).text().strip()
        graders = [
            (grader["name"].text(grader["type"].text()), grader, "") for grader in case["graders"].items()
        ]
        graders += [(path.stem, *files.markdown(path)) for path in files.matching("graders/*.md", folder)]
        if not graders:
            raise case["graders"].error("the case has no graders; add graders/<name>.md")
        for name, grader, text in graders:
            if grader["type"].text() == "tool_used" and grader["tool"].text() == "Skill":
                _read_routing(task, grader, name, prompt, plugin, files)
                continue
            arm = "with_skill" if grader["arm"].value == "with-only" else "both"
            task.grade_by(
                grader,
                name,
                partial(read_grader, name, grader, text),
                weight=grader["weight"].number(1),
                arm=arm,
            )
        if all(assertion.arm == "with_skill" for assertion in task.assertions):
            task.assertions = [replace(assertion, arm="both") for assertion in task.assertions]
        if task.is_case:
            task.case = _case(
                task, prompt, case.holding({key: each.value for key, each in settings.items()}), plugin, files
            )
    yield task


def _read_routing(
    task: Task, grader: Written, name: str, prompt: str, plugin: Path | None, files: TaskFiles
) -> None:
    """The pattern is tried on the call that would load each of the plugin's skills."""
    should_load = grader["max"].number(1) > 0
    if not grader["input_match"] or not plugin:
        task.routing.append(Routing(prompt, should_load))
        return
    pattern, flags = javascript_pattern(grader["input_match"].text())
    skills = plugin_skills(plugin) or find_skills(plugin)
    files.looked_at.update(path for skill in skills for path in (skill.parent, skill / "SKILL.md"))
    prefix = read_manifest(plugin).get("name", plugin.name)
    meant = [
        skill
        for skill in skills
        for called in (f"{prefix}:{skill.name}", f"{prefix}:{skill_name(skill)}", skill.name)
        if search(pattern, json.dumps({"skill": called}, separators=(",", ":")), flags)
    ]
    meant = list(dict.fromkeys(meant))
    if len(meant) == 1 or (meant and not should_load):
        task.routing += [Routing(prompt, should_load, str(skill)) for skill in meant]
    else:
        cause = "several of the plugin's skills" if meant else "none of the plugin's skills"
        task.findings.append(
            grader.finding("check-ungraded", f'"{name}" is no trigger query: it matches {cause}')
        )


def _case(task: Task, prompt: str, settings: Written, plugin: Path | None, files: TaskFiles) -> Case:
    folder, context = settings.document.path.parent, settings["context"]
    added = [files.locate(named) for named in context["add_dirs"].items()]
    workspace = [file for path in added for file in files.inputs(path, _staged_name(path, folder))]
    setup, scripts = (
        _scaffold(files.locate(context["scaffold_script"]), folder, files)
        if context["scaffold_script"]
        else (None, ())
    )
    mocks, guarded = read_mocks(folder, plugin, files)
    for guard in guarded:
        name = f"The input that {guard.document.path.stem} expects"
        task.leave_ungraded(guard, name, 'a mock\'s "expect" is not enforced')
    limits = CaseLimits(
        int(settings["max_turns"].number(0)) or None, settings["timeout_seconds"].optional_number()
    )
    world = World(
        (*workspace, *scripts),
        CaseEnvironment(variables=settings["env"].variables()),
        limits,
        mocks=mocks,
        system_prompt=settings["append_system_prompt"].text("") or None,
    )
    history = tuple(_history(context["history_file"], files)) if context["history_file"] else ()
    return Case(task.id, prompt, history=history, setup=setup, world=world, pass_rule=PassRule())


def _staged_name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if folder in path.parents else path.name


def _scaffold(script: Path, folder: Path, files: TaskFiles) -> tuple[str, tuple[File, ...]]:
    """The script may copy from its own folder, so the fixtures there go with it."""
    beside = [folder / name for name in sorted(os.listdir(folder)) if name not in _NOT_FIXTURES]
    paths = dict.fromkeys([script, *(path for path in beside if files.exists(path))])
    return setup_from(
        [_staged_name(script, folder)],
        [file for path in paths for file in files.inputs(path, _staged_name(path, folder))],
    )


def _history(named: Written, files: TaskFiles) -> Iterator[Turn]:
    for line in filter(str.strip, files.text(files.locate(named)).split("\n")):
        try:
            message = named.holding(parse_json(line, named.text()))["message"]
        except UserError as error:
            raise named.error(str(error)) from error
        if (role := message["role"].value) not in ("user", "assistant"):
            continue
        content = message["content"]
        parts = (
            [content.holding({"type": "text", "text": content.value})]
            if isinstance(content.value, str)
            else content.items()
        )
        if any(part["type"].value in ("tool_use", "tool_result") for part in parts):
            raise Unsupported("its history holds tool calls, which may have loaded the skill")
        if text := "\n".join(part["text"].text("") for part in parts).strip():
            yield Turn(role, text)
