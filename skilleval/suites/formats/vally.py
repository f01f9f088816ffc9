"""Vally: a suite of stimuli, each with an environment and graders."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skilleval.project.files import File
from skilleval.skills.discovery import is_skill_file
from skilleval.suites.formats.markers import VALLY_SETTINGS
from skilleval.suites.formats.task import Routing, Task, in_turn, pass_rule
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.vally_graders import JUDGED, read_grader, read_seconds
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Case
from skilleval.suites.world import CaseEnvironment, CaseLimits, World

_NOT_OFFERED = {"git": "a git checkout", "mcpServers": "MCP servers of its own"}


def read_vally(suite: Written, files: TaskFiles) -> Iterator[Task]:
    if not suite["stimuli"]:
        raise suite["stimuli"].error('"stimuli" is missing or empty')
    for number, stimulus in enumerate(suite["stimuli"].items(), 1):
        task = Task(str(number))
        with task.reading(stimulus):
            task.id = stimulus["name"].text(task.id)
            _read_stimulus(task, stimulus, suite, files)
        yield task


def _read_stimulus(task: Task, stimulus: Written, suite: Written, files: TaskFiles) -> None:
    environments = [_environment(level, files) for level in (suite, stimulus)]
    task.skills = [_skill_folder(named) for each in environments for named in each["skills"].items()]
    task.hints = [
        name
        for level in (stimulus, suite)
        if "skill" in level["tags"]
        for name in level["tags"]["skill"].texts()
    ]
    prompt, *turns = stimulus["turns"].texts() or [stimulus["prompt"].text()]
    _read_routing(task, stimulus, prompt)
    workspace = tuple(file for each in environments for file in _staged(each["files"], files))
    commands = dict.fromkeys(command for each in environments for command in each["commands"].texts())
    _read_graders(task, stimulus, suite, workspace, bool(commands), files)
    for key, needed in _NOT_OFFERED.items():
        if any(each[key] for each in environments):
            raise Unsupported(f"it needs {needed}")
    if stimulus["simulation"]:
        raise Unsupported("it simulates the results of tools")
    constraints, defaults = stimulus["constraints"], suite["defaults"] or suite["config"]
    duration = constraints["max_agent_duration"] or constraints["max_duration"] or defaults["timeout"]
    limits = CaseLimits(
        int(constraints["max_turns"].number(0)) or None, read_seconds(duration) if duration else None
    )
    variables = environments[0]["env"].variables() | environments[1]["env"].variables()
    attached = [files.locate(named) for named in stimulus["attachments"].items()]
    task.case = Case(
        task.id,
        prompt,
        files=tuple(file for path in attached for file in files.inputs(path, path.name)),
        setup=in_turn(commands),
        world=World(workspace, CaseEnvironment(variables=variables), limits, turns=tuple(turns)),
        pass_rule=pass_rule(suite["scoring"]["threshold"]),
    )


def _environment(level: Written, files: TaskFiles) -> Written:
    """One that is only named stands in .vally.yaml."""
    written = level["agent_environment"] or level["environment"]
    if not isinstance(written.value, str):
        return written
    for folder in level.document.path.parents:
        if files.exists(folder / VALLY_SETTINGS):
            if named := files.document(folder / VALLY_SETTINGS)["environments"][written.value]:
                # Its paths start from the suite that names it.
                return written.holding(named.value)
            break
    raise written.error(f'{VALLY_SETTINGS} has no environment "{written.value}"')


def _skill_folder(named: Written) -> str:
    path = Path(os.path.realpath(named.document.path.parent / named.text()))
    return str(path.parent if is_skill_file(path.name) else path)


def _staged(entries: Written, files: TaskFiles, hidden: bool = False) -> Iterator[File]:
    for entry in entries.items():
        if entry["dest_root"].text("workdir") != "workdir":
            raise Unsupported("it stages files outside the work folder")
        yield from (files.hidden if hidden else files.inputs)(
            files.locate(entry["src"]), entry["dest"].text()
        )


def _read_routing(task: Task, stimulus: Written, prompt: str) -> None:
    constraints = stimulus["constraints"]
    lists = [(constraints["expect_skills"], True), (constraints["reject_skills"], False)]
    for grader in stimulus["graders"].items():
        if grader["type"].value == "skill-invocation":
            lists += [(grader["config"]["required"], True), (grader["config"]["disallowed"], False)]
    task.routing = list(
        dict.fromkeys(Routing(prompt, wanted, name) for names, wanted in lists for name in names.texts())
    )
    task.hints += [routing.skill for routing in task.routing if routing.skill and routing.should_load]


def _read_graders(
    task: Task,
    stimulus: Written,
    suite: Written,
    workspace: tuple[File, ...],
    has_setup: bool,
    files: TaskFiles,
) -> None:
    graders = [
        grader for grader in stimulus["graders"].items() if grader["type"].text() != "skill-invocation"
    ]
    hidden = tuple(
        file
        for level in (suite, stimulus)
        for file in _staged(level["grading_environment"]["files"], files, True)
    )
    weights, of_type = suite["scoring"]["weights"], Counter(grader["type"].text() for grader in graders)
    for grader in graders:
        kind = grader["type"].text()
        # A type's weight is shared among its graders, and a type with none listed counts for nothing.
        weight = weights[kind].number(0) / of_type[kind] if weights else 1.0
        name = grader["name"].text(kind)
        if kind == "pairwise":
            # It ranks two runs, and has no part in either's score.
            task.leave_ungraded(grader, name, "it compares two runs; `doit compare` does that", weight=0)
        elif has_setup and kind in ("diff-contains", "diff-not-contains"):
            task.leave_ungraded(grader, name, "what its commands made is not kept to compare with", weight)
        else:
            read = partial(read_grader, grader, stimulus["rubric"].texts(), workspace, hidden)
            task.grade_by(grader, name, read, weight=weight)
    unused = {"rubric": stimulus["rubric"] if of_type.keys().isdisjoint(JUDGED) else None}
    unused |= {key: stimulus["constraints"][key] for key in ("expect_tools", "reject_tools")}
    for key, written in unused.items():
        if written:
            task.leave_ungraded(written, key, "Vally itself does not grade it; add a grader for it", weight=0)
