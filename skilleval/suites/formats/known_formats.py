"""The formats of other tools that come with skilleval: how each is recognised, and its reader."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skilleval.project.documents import read_text
from skilleval.project.errors import UserError
from skilleval.suites.formats.harbor import read_harbor
from skilleval.suites.formats.markers import HARBOR, PLUGIN_EVAL, SUITE_FOLDERS, TESSL, task_folder
from skilleval.suites.formats.own_tasks import suite_of
from skilleval.suites.formats.plugin_eval import read_plugin_eval
from skilleval.suites.formats.promptfoo.configuration import read_promptfoo
from skilleval.suites.formats.skillgrade import read_skillgrade
from skilleval.suites.formats.spreadsheet import Spreadsheet
from skilleval.suites.formats.task import Task
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.tessl import read_tessl
from skilleval.suites.formats.vally import read_vally
from skilleval.suites.formats.waza import read_trigger_tests, read_waza
from skilleval.suites.formats.written import Written
from skilleval.suites.suite import Suite
from skilleval.suites.suite_files import SuiteFiles

_YAML = ("*.yaml", "*.yml")
_EVAL_YAML = ("*eval*.yaml", "*eval*.yml")


@dataclass(frozen=True)
class Tool:
    name: str
    file_names: tuple[str, ...]
    reader: Callable[[Path, TaskFiles], Iterator[Task]]
    shape: str = ""
    """A pattern for the text of the file. It is not parsed, so that a broken suite is recognised too."""
    is_folder: bool = False
    beside: tuple[str, ...] = ()
    """The folders that belong to a suite at the top of a skill."""

    def recognises(self, path: Path) -> bool:
        if self.is_folder and task_folder(str(path.parent), os.listdir(path.parent)) != (
            self.name,
            path.name,
        ):
            return False
        if not self.shape or (self.is_folder and path.with_name("graders").is_dir()):
            return True
        try:
            return bool(re.search(self.shape, read_text(path, path.name), re.MULTILINE))
        except UserError:
            # Such as UTF-16. Where the name is this tool's alone, reading it tells the author.
            return self.is_folder or path.name == "eval.yaml"

    def parts(self, path: Path) -> list[Path]:
        folder = path.parent
        if self.is_folder or (
            folder.name in SUITE_FOLDERS - {"evals"} and (folder.parent / "SKILL.md").is_file()
        ):
            return [folder]
        return [folder / name for name in self.beside if (folder / "SKILL.md").is_file()]

    def tasks(self, path: Path, files: TaskFiles) -> list[Task]:
        """A mistake that spoils the whole file is one more task, which is skipped."""
        tasks, whole = [], Task(path.name)
        with whole.reading(files.about(path)):
            for task in self.reader(path, files):
                tasks.append(task)
        return [*tasks, whole] if whole.skipped else tasks

    def read(self, path: Path, files: SuiteFiles) -> Suite:
        return suite_of(self.tasks(path, TaskFiles(files, path)), path, files)


def _of_document(
    read: Callable[[Written, TaskFiles], Iterator[Task]],
) -> Callable[[Path, TaskFiles], Iterator[Task]]:
    return lambda path, files: read(files.document(path), files)


def _with_key(*keys: str) -> str:
    """A pattern for a key at the top of a YAML file."""
    return rf"(?=[\s\S]*?^(?:{'|'.join(keys)})[ \t]*:)"


_PLUGIN_KEYS = _with_key(
    "schema_version", "execution", "graders", "runs", "max_turns", "timeout_seconds", "allowed_tools"
)
_SKILLGRADE = r"(?:(?=[\s\S]*?(?:instruction|\$import)\W?:)|" + _with_key("defaults") + ")"
_WAZA = _with_key("tasks", "tasks_from") + _with_key("skill", "config", "metrics", "graders")
# A file that has a tool's settings and no list of cases at all is that tool's, half-written.
_NO_CASES = f"(?!{_with_key('tasks', 'stimuli', 'evals', 'cases', 'tests', 'test_cases', 'scenarios')})"
_HALF_VALLY = rf"{_NO_CASES}(?=[\s\S]*?^type: *(?:capability|regression)$)"
_HALF_SKILLGRADE = rf"{_NO_CASES}{_with_key('defaults')}(?=[\s\S]*?^ +trials:)"
_HALF_WAZA = rf"{_NO_CASES}{_with_key('skill')}(?=[\s\S]*?^ +(?:trials_per_task|executor):)"
_PROMPTFOO_KEYS = r"""(?=[\s\S]*?^\W{0,6}(?:prompts|providers|targets|defaultTest)["']?[ \t]*:)"""

TOOLS = (
    Tool(HARBOR, ("task.toml", "instruction.md", "task.md"), read_harbor, is_folder=True),
    Tool(TESSL, ("criteria.json", "task.md"), read_tessl, r"checklist|\A(?!\s*[\[{])", is_folder=True),
    Tool(PLUGIN_EVAL, ("case.yaml", "prompt.md"), read_plugin_eval, rf"\A{_PLUGIN_KEYS}", is_folder=True),
    Tool("promptfoo", ("promptfooconfig.y*ml", "promptfooconfig.json"), _of_document(read_promptfoo)),
    Tool(
        "promptfoo",
        ("*promptfoo*.yaml", "*promptfoo*.yml", "*promptfoo*.json"),
        _of_document(read_promptfoo),
        rf"\A{_PROMPTFOO_KEYS}",
    ),
    Tool(
        "promptfoo",
        _YAML,
        _of_document(read_promptfoo),
        rf"\A{_with_key('prompts')}{_with_key('providers')}{_with_key('tests')}",
    ),
    Tool(
        "Vally",
        _YAML,
        _of_document(read_vally),
        rf"\A(?:{_with_key('stimuli')}|{_HALF_VALLY})",
        beside=("fixtures",),
    ),
    Tool(
        "skillgrade",
        _EVAL_YAML,
        _of_document(read_skillgrade),
        rf"\A(?:{_with_key('tasks')}{_SKILLGRADE}|{_HALF_SKILLGRADE})",
        beside=("graders", "fixtures", "solutions"),
    ),
    Tool(
        "waza",
        _EVAL_YAML,
        _of_document(read_waza),
        rf"\A(?:{_WAZA}|{_HALF_WAZA})",
        beside=("tasks", "graders", "fixtures"),
    ),
    Tool(
        "waza",
        ("trigger_tests.yaml", "trigger_tests.yml"),
        _of_document(read_trigger_tests),
        rf"\A{_with_key('should_trigger_prompts', 'should_not_trigger_prompts')}",
    ),
)
FORMATS = (*TOOLS, Spreadsheet())
