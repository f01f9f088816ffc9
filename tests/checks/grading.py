"""Grading one assertion, as written, on a made-up run."""

from skilleval.execution.records import RunRecord
from skilleval.grading.typed_checks import grade_typed
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import File
from skilleval.suites.reader import parse_suite

ALL_TOOLS = ("read_file", "write_file", "list_files", "bash", "ask_user")


def grade(written, answer="", files=None, *, inputs=None, tools=ALL_TOOLS, skill=None, **record):
    (case,) = parse_suite({"prompt": "Do it", "assertions": [written], "files": inputs}, "evals.json").cases
    made = tuple(
        File(path, text.encode() if isinstance(text, str) else text) for path, text in (files or {}).items()
    )
    attempt = Attempt(case, RunRecord(answer, files=made, **record), tools=tools, snapshot=skill)
    return grade_typed(case.assertions[0], attempt)
