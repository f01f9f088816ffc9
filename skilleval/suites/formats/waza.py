"""waza: eval.yaml with graders for every task, a file for each task, and trigger_tests.yaml."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skilleval.project.files import File
from skilleval.suites.formats.graders import words
from skilleval.suites.formats.task import Routing, Task
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.waza_graders import ROUTING_GRADERS, behaviour, read_grader, read_routing
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion, Case, PassRule
from skilleval.suites.world import CaseEnvironment, CaseLimits, World

_NOT_OFFERED = ("mcp_mocks", "command_mocks", "mcp_servers", "repos", "responder", "checkpoints")


def read_waza(suite: Written, files: TaskFiles) -> Iterator[Task]:
    folder, skills = suite.document.path.parent, suite["skill"].texts()
    if suite["tasks_from"]:
        task = Task(suite["tasks_from"].text(), skills=skills)
        task.skip(suite["tasks_from"], "tasks that are made from a table are not supported")
        yield task
        return
    paths = [path for pattern in suite["tasks"].texts() for path in files.matching(pattern, folder)]
    if not paths:
        raise suite["tasks"].error('"tasks" is missing, or finds no file')
    for path in dict.fromkeys(paths):
        task = Task(path.stem, skills=skills)
        with task.reading(files.about(path)):
            written = files.document(path)
            if not written["enabled"].flag(True):
                continue
            task.id = written["id"].text(task.id)
            _read_task(task, written, suite, files)
        yield task


def read_trigger_tests(tests: Written, files: TaskFiles) -> Iterator[Task]:
    for key, should_load in (("should_trigger_prompts", True), ("should_not_trigger_prompts", False)):
        for number, item in enumerate(tests[key].items(), 1):
            task = Task(f"{key} {number}", skills=tests["skill"].texts())
            with task.reading(item):
                task.routing = [
                    Routing((item if isinstance(item.value, str) else item["prompt"]).text(), should_load)
                ]
            yield task


def _read_task(task: Task, written: Written, suite: Written, files: TaskFiles) -> None:
    inputs, expected = written["inputs"], written["expected"]
    named = inputs["prompt_file"]
    prompt = files.required_text(files.locate(named)) if named else inputs["prompt"].text()
    if "should_trigger" in expected:
        task.routing.append(Routing(prompt, expected["should_trigger"].flag()))
    # A task's grader takes the place of the suite's one of the same name.
    listed = [*suite["graders"].items(), *written["graders"].items()]
    graders = {grader["name"].text(f"grader {number}"): grader for number, grader in enumerate(listed, 1)}
    for name, grader in graders.items():
        if grader["type"].text() in ROUTING_GRADERS:
            task.routing += read_routing(grader, prompt)
        else:
            read = partial(read_grader, grader, suite.document.path.parent, files)
            task.grade_by(grader, name, read, weight=grader["weight"].number(1) or 1)
    _read_expected(task, expected)
    for level in (suite, suite["config"], written, inputs):
        if key := next((key for key in _NOT_OFFERED if level[key]), None):
            raise Unsupported(f'"{key}" is not supported')
    _read_hooks(task, suite["hooks"])
    seconds = (written["timeout_seconds"] or suite["config"]["timeout_seconds"]).optional_number()
    task.case = Case(
        task.id,
        prompt,
        files=tuple(_inputs(written, suite.document.path.parent, files)),
        world=World(
            environment=CaseEnvironment(variables=inputs["environment"].variables()),
            limits=CaseLimits(max_seconds=seconds),
            turns=tuple(inputs["follow_up_prompts"].texts()),
        ),
        pass_rule=PassRule(),
    )


def _read_hooks(task: Task, hooks: Written) -> None:
    """They run on the author's machine, mostly to install the skill. One for each task may prepare it."""
    if hooks["before_task"]:
        raise Unsupported('its "before_task" hook would run outside the sandbox')
    if hooks:
        task.findings.append(
            hooks.finding("hooks-not-run", "the hooks are not run: they are for outside the sandbox")
        )


def _read_expected(task: Task, expected: Written) -> None:
    def each_of(key: str, negate: bool) -> list[Assertion]:
        return [words([text], ignore_case=True, negate=negate) for text in expected[key].texts()]

    for key, negate in (("output_contains", False), ("output_not_contains", True)):
        task.grade_by(expected[key], key, partial(each_of, key, negate))
    if choices := expected["output_contains_any"].texts():
        task.assertions.append(words(choices, "any", ignore_case=True))
    if task.assertions:
        # waza's own verdict leaves these out, so they are reported and count for nothing.
        task.grade_by(expected["behavior"], "behavior", partial(behaviour, expected["behavior"]), weight=0)


def _inputs(task: Written, folder: Path, files: TaskFiles) -> Iterator[File]:
    context = task["context_dir"]
    fixtures = files.locate(context, folder, files.root) if context else folder / "fixtures"
    if isinstance(task["inputs"]["context"].value, dict) and (named := task["inputs"]["context"]["fixture"]):
        yield from files.inputs(files.locate(named, folder, fixtures))
    for entry in task["inputs"]["files"].items():
        if "content" in entry:
            yield File(files.within_work_folder(entry["path"].text()), entry["content"].text("").encode())
        else:
            yield from files.inputs(files.locate(entry["path"], fixtures), entry["path"].text())
