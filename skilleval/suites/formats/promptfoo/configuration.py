"""A promptfoo configuration's tests, each with each prompt, as tasks."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from skilleval.project.files import File
from skilleval.skills.discovery import find_skills
from skilleval.suites.formats.promptfoo.asserts import AssertReader
from skilleval.suites.formats.promptfoo.listed_tests import tests_in
from skilleval.suites.formats.promptfoo.prompts import Conversation, Prompt, filled_in, read_prompts
from skilleval.suites.formats.promptfoo.variables import Variables, combinations
from skilleval.suites.formats.task import Routing, Task, pass_rule
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Case
from skilleval.suites.values import excerpt
from skilleval.suites.world import World

_MESSAGE_VARIABLE = re.compile(r"^q$|user|prompt|task|input|query|question|message|request|scenario", re.I)


def read_promptfoo(config: Written, files: TaskFiles) -> Iterator[Task]:
    reader = _Configuration(config, files)
    if config["scenarios"]:
        task = Task("scenarios")
        task.skip(config["scenarios"], '"scenarios" are not supported; write them out under "tests"')
        yield task
    elif not config["tests"]:
        raise config["tests"].error('"tests" is missing or empty')
    number = 0
    for entry in config["tests"].items():
        name = entry.value.removeprefix("file://") if isinstance(entry.value, str) else str(number + 1)
        # Stands for a file of tests that cannot be read, and goes to the skill that its path names.
        whole = Task(name, hints=list(reversed(Path(name).with_suffix("").parts)) if Path(name).name else [])
        with whole.reading(entry):
            for test in tests_in(entry, files):
                number += 1
                yield from reader.tasks_of(test, number)
        if whole.skipped:
            yield whole


@dataclass
class _Configuration:
    config: Written
    files: TaskFiles

    @property
    def folder(self) -> Path:
        return self.config.document.path.parent

    @cached_property
    def prompts(self) -> list[Prompt]:
        return read_prompts(self.config["prompts"], self.files)

    @cached_property
    def default(self) -> Written:
        written = self.config["defaultTest"]
        return self.files.document(self.files.locate(written)) if isinstance(written.value, str) else written

    @cached_property
    def work_folder(self) -> Path | None:
        """Of the first agent among the providers, unless it is the repository around the suite."""
        providers = (each for each in self.config["providers"].items() if isinstance(each.value, dict))
        named = next(
            (each["config"]["working_dir"] for each in providers if "working_dir" in each["config"]), None
        )
        path = self.files.locate(named) if named else None
        return None if path is None or self.folder.is_relative_to(path) else path

    def tasks_of(self, test: Written, number: int) -> Iterator[Task]:
        whole = Task(str(number))
        with whole.reading(test):
            whole.id = test["description"].text(whole.id)
            path = test.document.path
            whole.hints = [*test["metadata"]["skill"].texts(), path.stem, path.parent.name]
            if test["options"]["transformVars"] or self.default["options"]["transformVars"]:
                raise Unsupported("its variables are first changed by a program")
            for variables in combinations(test, self.default, self.files, self.folder):
                for prompt in self._prompts_for(test, variables):
                    task = Task(whole.id, hints=list(whole.hints))
                    with task.reading(test):
                        self._read(task, test, prompt, variables)
                    yield task
        if whole.skipped:
            yield whole

    def _prompts_for(self, test: Written, variables: Variables) -> list[Prompt]:
        """Where some prompts paste the skill in, the others are the author's own baseline."""
        wanted = test["prompts"].texts()
        prompts = [
            p
            for p in self.prompts
            if not wanted or any(fnmatchcase(label, w) for label in p.labels for w in wanted)
        ]
        with_skill = [
            prompt for prompt in prompts if prompt.skill or prompt.variables & variables.skills.keys()
        ]
        return list({prompt.messages: prompt for prompt in with_skill or prompts}.values())

    def _read(self, task: Task, test: Written, prompt: Prompt, variables: Variables) -> None:
        task.skills = [*variables.skills.values(), *([str(prompt.skill)] if prompt.skill else [])]
        installed = find_skills(self.work_folder) if self.work_folder else []
        task.hints += [
            value
            for name, value in variables.values.items()
            if "skill" in name.lower() and isinstance(value, str)
        ]
        task.hints += [skill.name for skill in installed]
        said = self._conversation(task, test, prompt, variables)
        uses_default = not test["options"]["disableDefaultAsserts"].flag()
        asserts = [*(self.default["assert"].items() if uses_default else []), *test["assert"].items()]
        options = test["options"].holding(
            (self.default["options"].value or {}) | (test["options"].value or {})
        )
        threshold = test["threshold"] or self.default["threshold"]
        reader = AssertReader(self.folder, self.files, variables.values, options)
        for written, weight in self._flattened(asserts, bool(threshold)):
            if written["type"].text().removeprefix("not-") == "skill-used":
                _read_routing(task, written, said.prompt)
            else:
                task.grade_by(written, written["type"].text(), partial(reader.read, written), weight=weight)
        if len(asserts) == 1 and asserts[0]["type"].value == "equals" and not task.skills:
            task.expected_name = (
                asserts[0]["value"].value if isinstance(asserts[0]["value"].value, str) else None
            )
        task.case = Case(
            task.id,
            f"{options['prefix'].text('')}{said.prompt}{options['suffix'].text('')}",
            history=said.history,
            world=World(self._workspace(installed), system_prompt=said.system),
            pass_rule=pass_rule(threshold),
        )

    def _conversation(self, task: Task, test: Written, prompt: Prompt, variables: Variables) -> Conversation:
        if needed := prompt.variables & variables.computed:
            raise Unsupported(f'"{min(needed)}" comes from a program, and code runs only in the sandbox')
        if prompt.messages:
            return filled_in(prompt, variables.values)
        named = {name for name in variables.values if "skill" in name.lower()}
        rest = variables.values.keys() - variables.skills.keys() - variables.computed - named
        cause = "its prompt is the skill itself" if prompt.skill else "a program builds its prompt"
        if len(rest) != 1 or not _MESSAGE_VARIABLE.search(min(rest)):
            raise Unsupported(f"{cause}, and no one variable is the user's message")
        name = rest.pop()
        message = f'{cause}, so "{excerpt(name)}", the one variable, is sent as the user\'s message'
        task.findings.append(self.config["prompts"].finding("prompt-replaced", message))
        return filled_in(Prompt((("user", "{{message}}"),)), {"message": variables.values[name]})

    def _flattened(self, asserts: list[Written], is_scored: bool) -> Iterator[tuple[Written, float]]:
        """Each assertion with its weight. A set's members share the set's, which gives the same score."""
        for listed in asserts:
            written = self._referred(listed["$ref"]) if "$ref" in listed else listed
            weight = written["weight"].number(1)
            if written["type"].value != "assert-set" or (written["threshold"] and not is_scored):
                yield written, weight
                continue
            members = list(self._flattened(written["assert"].items(), is_scored))
            total = sum(share for _, share in members) or 1
            yield from ((member, weight * share / total) for member, share in members)

    def _referred(self, reference: Written) -> Written:
        name, _, pointer = reference.text().partition("#")
        found = (
            self.files.document(self.files.locate(reference.holding(name), self.folder))
            if name
            else self.config
        )
        for key in filter(None, pointer.split("/")):
            found = found[key]
        if not found or found["type"].value == "assert-set":
            raise reference.error(f'"{reference.text()}" is not one assertion')
        return found

    def _workspace(self, installed: list[Path]) -> tuple[File, ...]:
        if not self.work_folder:
            return ()
        left_out = tuple(f"{os.path.relpath(skill, self.work_folder)}/" for skill in installed)
        return tuple(
            file for file in self.files.inputs(self.work_folder) if not file.path.startswith(left_out)
        )


def _read_routing(task: Task, written: Written, prompt: str) -> None:
    value, should_load = written["value"], not written["type"].text().startswith("not-")
    if isinstance(value.value, dict):
        if not value["name"]:
            task.leave_ungraded(written, "skill-used", "it names no one skill", weight=0)
            return
        should_load, value = should_load and value["max"].number(1) > 0, value["name"]
    task.routing += [Routing(prompt, should_load, name) for name in value.texts()]
    task.hints[:0] = value.texts() if should_load else []
