"""What would make a designed case unfair to any skill, though it reads without a mistake."""

import re

from msgspec.structs import replace

from skilleval.documents.contents import Locked, Unreadable
from skilleval.documents.reading import is_document, is_image, read_document, read_pictures
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.installs import pending_installs, perform
from skilleval.execution.solution_run import run_solution
from skilleval.execution.tools.mocks import last_words
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError
from skilleval.suites.suite import Case, Solution

_WRITTEN_AS_TEXT = re.compile(
    r"""(?:\b(?:echo|printf|cat)\b[^\n|&;>]*>>?\s*|\btouch\s+|\bto_csv\(|\bopen\((?=[^)]*,\s*["']w["']))"""
    r"""["']?([\w./-]+\.(?:xlsx|docx|pptx|pdf|png|jpe?g))\b"""
)
_CURE = 'make it in "setup" with a library that is listed under "environment", or give it a text file\'s name'


def fault_of(case: Case, environment: Environment) -> str | None:
    """In words for the model that wrote it. Its setup is run, or only read where it cannot be."""
    if case.world.environment.needs_container or case.world.mcp_servers:
        return 'a container or a server may not be there; use "environment.python", ".npm" and "mocks"'
    fakes = [file.path for file in (*case.files, *case.world.workspace) if _is_fake(file)]
    if case.setup and not fakes:
        if (record := _rehearsed(case, case.setup, environment)) is None:
            fakes = _WRITTEN_AS_TEXT.findall(case.setup)
        elif record.steps[0].failed or record.obstacles:
            return f'its "setup" fails: {last_words(record.steps[0].result)}'
        else:
            fakes = [file.path for file in record.files if _is_fake(file)]
    return f'"{fakes[0]}" would hold plain text, which is not a file of that kind; {_CURE}' if fakes else None


def _rehearsed(case: Case, setup: str, environment: Environment) -> RunRecord | None:
    """None where this machine is at fault, which another design would not mend."""
    script = Solution("setup", (File("setup", setup.encode()),))
    try:
        for install in pending_installs(case.world, environment):
            perform(install)
        record = run_solution(replace(case, setup=None, solution=script), environment)
    except JobError:
        return None
    return None if record.stop_reason == "not_run" else record


def _is_fake(file: File) -> bool:
    try:
        if is_document(file.path):
            read_document(file)
        elif is_image(file.path):
            read_pictures(file, 1, 1)
    except Locked:
        return False
    except Unreadable:
        return True
    return False
