import json

import pytest

from skilleval.checks.finished_run import Program
from skilleval.execution.obstacles import NO_NETWORK
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.after_run import sandbox_name
from skilleval.grading import check_programs
from skilleval.grading.typed_checks import grade_typed
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message, ToolCall, Usage
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Case
from tests.checks.grading import grade

needs_sandbox = pytest.mark.skipif(not sandbox_name(Environment()), reason="no sandbox on this machine")


def trace(read, shell, write):
    calls = [(read, {"path": "a.csv"}), (shell, {"command": 'grep "x" a.csv'}), (write, {"path": "b.md"})]
    messages = []
    for name, arguments in calls:
        messages.append(Message("assistant", tool_calls=(ToolCall(name, name, json.dumps(arguments)),)))
        messages.append(Message("tool", tool_call_id=name, failed=name == shell))
    return tuple(messages)


@pytest.mark.parametrize(
    "names",
    [
        ("read_file", "bash", "write_file"),
        ("Read", "Bash", "Edit"),
        ("read", "command_execution", "apply_patch"),
    ],
)
@pytest.mark.parametrize(
    ("written", "passed"),
    [
        ({"type": "tool_called", "tool": "Bash", "pattern": '^grep "x"'}, True),
        ({"type": "tool_called", "tool": "Read", "pattern": r"b\.md"}, False),
        ({"type": "tool_called", "tools": ["Read", "AskUserQuestion"]}, False),
        ({"type": "tool_not_called", "tool": "bash", "pattern": "rm "}, True),
        ({"type": "tool_not_called", "tools": ["WebFetch", "Write"]}, False),
        ({"type": "tool_order", "tools": ["Read", "write_file"]}, True),
        ({"type": "tool_order", "tools": ["Write", "Read"]}, False),
        ({"type": "only_tools", "tools": ["Read", "Write", "Bash", "Grep"]}, True),
        ({"type": "only_tools", "tools": ["Read", "Write"]}, False),
        ({"type": "max_tool_calls", "value": 3}, True),
        ({"type": "max_tool_calls", "value": 2}, False),
        ({"type": "max_tool_calls", "value": 1, "tool": "Bash"}, True),
        ({"type": "max_failed_calls", "value": 1}, True),
        ({"type": "max_failed_calls", "value": 0}, False),
        ({"type": "max_tokens", "value": 30}, True),
        ({"type": "max_tokens", "value": 29}, False),
        ({"type": "max_seconds", "value": 1.5}, True),
        ({"type": "max_seconds", "value": 1}, False),
    ],
)
def test_trace_checks_match_tools_under_any_agents_names(names, written, passed):
    assert grade(written, messages=trace(*names), usage=Usage(20, 10), seconds=1.5).passed is passed


@pytest.mark.parametrize(
    ("written", "tools", "cure"),
    [
        ({"type": "tool_called", "tool": "Read"}, (), '"tools": true'),
        ({"type": "max_tool_calls", "value": 3}, (), '"tools": true'),
        ({"type": "file_exists", "path": "a.md"}, (), '"tools": true'),
        ({"type": "contains", "value": "x", "path": "a.md"}, (), '"tools": true'),
        ({"type": "command", "command": "true"}, (), '"tools": true'),
        ({"type": "tool_called", "tool": "Bash"}, ("read_file",), "install bubblewrap"),
        ({"type": "tool_not_called", "tool": "Bash"}, ("read_file",), "install bubblewrap"),
        ({"type": "tool_order", "tools": ["Read", "WebSearch"]}, ("read_file",), "an agent CLI"),
    ],
)
def test_what_the_run_could_not_do_is_blocked_with_the_cure(written, tools, cure):
    verdict = grade(written, tools=tools)
    assert (verdict.passed, verdict.state) == (None, "blocked")
    assert cure in verdict.evidence


def test_calls_that_failed_for_want_of_a_network_are_not_held_against_the_run():
    messages = trace("read_file", "bash", "write_file")
    assert (
        grade({"type": "max_failed_calls", "value": 0}, messages=messages, obstacles=(NO_NETWORK,)).state
        == "blocked"
    )


@pytest.mark.parametrize("kind", ["max_tokens", "max_seconds"])
def test_an_unknown_amount_is_not_taken_for_zero(kind):
    assert grade({"type": kind, "value": 5}).state == "ungraded"


@needs_sandbox
def test_a_command_runs_on_the_inputs_and_the_files_written():
    check = {"type": "command", "command": "cmp in.txt out/copy.txt"}
    same, different = (grade(check, files={"out/copy.txt": text}, inputs={"in.txt": "a"}) for text in "ab")
    assert (same.passed, different.passed) == (True, False)
    assert "exited with 1" in different.evidence


@needs_sandbox
def test_a_command_whose_program_is_absent_is_blocked():
    verdict = grade({"type": "command", "command": "made-up-linter a.txt"})
    assert (verdict.state, "install made-up-linter" in verdict.evidence) == ("blocked", True)


@needs_sandbox
def test_a_command_may_use_a_validator_that_the_skill_ships():
    skill = Skill("notes", "", "", files=(File("scripts/verify.sh", b"grep -q total $1"),))
    check = {"type": "command", "command": "sh scripts/verify.sh a.md"}
    assert [grade(check, files={"a.md": text}, skill=skill).passed for text in ("total", "sum")] == [
        True,
        False,
    ]


def test_loading_the_skill_is_not_held_against_its_arm():
    messages = trace("load_skill", "bash", "write_file")
    assert grade({"type": "max_tool_calls", "value": 2}, messages=messages).passed
    assert not grade({"type": "max_tool_calls", "value": 1}, messages=messages).passed


def called(name, **arguments):
    call = ToolCall("1", name, json.dumps(arguments))
    return (
        Message("user", "Do it"),
        Message("assistant", tool_calls=(call,)),
        Message("tool", tool_call_id="1"),
    )


@pytest.mark.parametrize("label", ["Asks about the region", "Enquires about the region", "地域を尋ねる"])
def test_a_question_to_the_user_counts_whatever_the_label(label):
    check, messages = (
        {"type": "contains", "value": "region", "text": label},
        called("ask_user", q="Which region?"),
    )
    verdicts = [grade(check | more, "Done", messages=messages) for more in ({}, {"target": "answer"})]
    assert [verdict.passed for verdict in verdicts] == [True, False]
    assert grade(check | {"target": "questions"}, "The region is EU").passed is False


@pytest.mark.parametrize(
    "name", ["mcp__jira__create_issue", "create_issue", "jira.create_issue", "mcp__jira__*"]
)
def test_an_mcp_tool_is_known_by_its_shorter_names(name):
    tools, check = (
        ("bash", "mcp__jira__create_issue"),
        {"type": "tool_called", "tool": name, "pattern": "Rent"},
    )
    verdicts = [
        grade(check, tools=tools, messages=called(tool, title=title)).passed
        for tool, title in (
            ("mcp__jira__create_issue", "Rent"),
            ("mcp__jira__create_issue", "Tax"),
            ("bash", "Rent"),
        )
    ]
    assert verdicts == [True, False, False]


@needs_sandbox
def test_a_hidden_test_replaces_the_runs_own_and_sees_the_cases_environment():
    check = {
        "type": "command",
        "command": "sh t.sh",
        "files": [{"path": "t.sh", "content": "grep -q $WANTED a"}],
    }
    written = {"prompt": "Do it", "environment": {"variables": {"WANTED": "fixed"}}, "assertions": [check]}
    (case,) = parse_suite(written, "evals.json").cases
    records = [
        RunRecord("", files=(File("t.sh", b"true"), File("a", text))) for text in (b"fixed", b"broken")
    ]
    verdicts = [grade_typed(case.assertions[0], Attempt(case, each, tools=("bash",))) for each in records]
    assert [verdict.passed for verdict in verdicts] == [True, False], verdicts


@needs_sandbox
def test_a_slow_programs_result_is_kept_for_the_same_state_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(check_programs, "KEPT_FROM_SECONDS", 0)
    monkeypatch.setattr(check_programs, "cache_folder", lambda: tmp_path)
    command = "cat; echo $A >&2; od -An -N8 -tx8 /dev/urandom > drawn"
    program = Program(command, variables={"A": "b"}, stdin="in", read_back=("drawn", "absent"))
    first, again, other = (
        check_programs.run_program(Attempt(Case("1", "Do it"), RunRecord(answer)), (), program)
        for answer in "aab"
    )
    assert (first.stdout, first.stderr, [file.path for file in first.files]) == ("in", "b\n", ["drawn"])
    assert first == again != other


def test_a_mock_tool_that_was_never_called_fails_and_is_not_blocked():
    mocks = {"tools": [{"name": "file_ticket", "description": "Files one.", "returns": "ok"}]}
    written = {
        "prompt": "Do it",
        "mocks": mocks,
        "assertions": [{"type": "tool_called", "tool": "file_ticket"}],
    }
    (case,) = parse_suite(written, "evals.json").cases
    assert (
        grade_typed(case.assertions[0], Attempt(case, RunRecord("Filed."), tools=("bash",))).passed is False
    )
