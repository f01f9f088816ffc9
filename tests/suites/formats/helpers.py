import json
import textwrap

from skilleval.execution.records import RunRecord
from skilleval.grading.typed_checks import grade_typed
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message, ToolCall
from skilleval.project.files import File
from skilleval.suites.formats.listing import entries_under
from skilleval.suites.reader import read_entry

BODY = "End every answer with the word BANANA, in capital letters."


def skill(name, body=BODY):
    return f"---\nname: {name}\ndescription: Does {name}. Use when asked for {name}.\n---\n{body}\n"


def write(root, files):
    """Text without its indentation, and anything else as JSON, which is YAML too."""
    for path, content in files.items():
        text = (
            textwrap.dedent(content).lstrip("\n")
            if isinstance(content, str)
            else json.dumps(content, indent=1)
        )
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def read(root, files=None):
    """By slug, each skill or bundle with its suite."""
    return {entry.slug: read_entry(entry) for entry in entries_under(write(root, files or {}))}


def only_suite(root, files):
    """Of a skill called `notes`, with these files in its folder."""
    return read(root / "notes", {"SKILL.md": skill("notes"), **files})["notes"][1]


def verdicts(case, answer="", files=None, calls=(), deleted=()):
    messages = []
    for number, (tool, arguments) in enumerate(calls):
        messages.append(
            Message("assistant", "", tool_calls=(ToolCall(str(number), tool, json.dumps(arguments)),))
        )
        messages.append(Message("tool", "done", tool_call_id=str(number)))
    written = tuple(File(path, text.encode()) for path, text in (files or {}).items())
    attempt = Attempt(
        case,
        RunRecord(answer, tuple(messages), files=written, deleted=deleted, seconds=1),
        tools=("bash", "read_file", "write_file"),
    )
    return [grade_typed(assertion, attempt) for assertion in case.assertions if not assertion.judged]


def passes(*arguments, **options):
    return [verdict.passed for verdict in verdicts(*arguments, **options)]


def findings(suite, rule):
    return [
        (finding.file, finding.line, finding.message) for finding in suite.findings if finding.rule == rule
    ]


def queries(suite):
    return [(query.query, query.should_trigger) for query in suite.trigger_queries]


def paths(files):
    return sorted(file.path for file in files)
