"""Documents and images, mocks, and MCP servers."""

import json
import sys

import pytest
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS
from skilleval.execution.records import Environment
from skilleval.execution.tools.file_views import NO_IMAGES
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import CaseLimits, McpServer, Mocks, MockTool
from tests.documents.made import image, pdf, workbook
from tests.execution.support import (
    CASE,
    TRACKER,
    bash,
    in_turn,
    in_world,
    limited,
    needs_sandbox,
    perform,
    play,
    results,
    written,
)
from tests.support.harness import scripted_model
from tests.support.server import call, error

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
SDK_SERVER = b"""
from mcp.server.mcpserver import MCPServer

server = MCPServer("sums", instructions="Sums are exact.")

@server.tool()
def add(numbers: list[int]) -> int:
    "Adds numbers."
    return sum(numbers)

print("a line that is no message", flush=True)
server.run()
"""


def mocking(*tools, **world):
    return in_world(mocks=Mocks(tools=tools), **world)


def test_a_document_is_read_as_text_and_a_picture_or_page_is_seen(server):
    case = replace(CASE, files=(workbook([["Total", "#REF!"]]), image(), pdf("First", "Second")))
    paths = ["report.xlsx", "report.pdf", "chart.png", "report.pdf#page=2", "report.pdf#page=3"]
    server.script = in_turn(*(call("read_file", path=path) for path in paths))
    record = perform(scripted_model(server, images=True), case)
    book, text, *_, beyond = results(record)
    assert "#REF!" in book
    assert all(part in text for part in ("Second", "report.pdf#page=N"))
    assert "no page or picture 3" in beyond
    assert [len(message.images) for message in record.messages if message.role == "tool"] == [0, 0, 1, 1, 0]
    assert json.dumps(server.requests[-1].messages).count("data:image/") == 2


def test_a_long_document_can_be_read_on_from_where_it_was_cut(server):
    case = replace(CASE, files=(workbook([["x" * 80], ["The end"]]),))
    reads = [call("read_file", path=f"report.xlsx{place}") for place in ("", "#from=80")]
    start, rest = results(play(server, *reads, case=case, environment=limited(max_tool_output_chars=80)))
    assert start.endswith('read "report.xlsx#from=80"]')
    assert ("The end" in start, "The end" in rest) == (False, True)


@needs_sandbox
def test_a_model_that_takes_no_images_is_told_so_and_the_record_names_the_cure(server):
    record = play(server, call("read_file", path="chart.png"), case=replace(CASE, files=(image(),)))
    assert (record.steps[0].failed, record.obstacles) == (True, (NO_IMAGES,))


def test_a_corrupt_input_is_an_error_before_any_call_unless_it_is_in_the_workspace(server):
    broken = (File("budget.xlsx", b"item,cost\n"),)
    with pytest.raises(JobError, match=r"the input budget\.xlsx is not a valid xlsx"):
        play(server, case=replace(CASE, files=broken))
    assert server.requests == []
    record = play(server, call("read_file", path="budget.xlsx"), case=in_world(workspace=broken))
    assert "not a valid xlsx" in results(record)[0]


def test_a_workspace_is_the_root_with_no_flat_copies(server):
    case = in_world(workspace=(File("src/calc.py", b""), File("setup.cfg", b"")))
    assert results(play(server, call("list_files"), case=case)) == ["setup.cfg\nsrc/\nsrc/calc.py"]
    assert "- src/calc.py" in server.requests[0].said_by("user")


def test_a_mock_gives_its_result_for_arguments_that_fit_its_schema(server):
    case = mocking(MockTool("order", "Orders.", SCHEMA, returns='{"id": 7}'))
    record = play(server, call("order", count=2, extra=[{"a": None}]), call("order", count="two"), case=case)
    assert [step.failed for step in record.steps] == [False, True]
    assert results(record) == ['{"id": 7}', "Invalid arguments. $.count: 'two' is not of type 'integer'"]
    assert server.requests[0].body["tools"][-1]["function"]["parameters"] == SCHEMA
    assert record.tools[-1] == "order"


@needs_sandbox
def test_a_mock_command_reads_the_arguments_and_is_no_part_of_the_work_folder(server):
    code = b"import json, sys; print('noise', file=sys.stderr); print(1 / json.load(sys.stdin)['count'])"
    mock = MockTool("invert", command="python3 'my mocks/a.py'")
    case = mocking(replace(mock, files=(File("my mocks/a.py", code),)))
    record = play(server, call("invert", count=4), call("invert", count=0), call("list_files"), case=case)
    quarter, failure, listed = results(record)
    assert (quarter, listed) == ("0.25", "(empty folder)")
    assert "ZeroDivisionError" in failure


@needs_sandbox
@pytest.mark.parametrize(
    ("mock", "told"),
    [
        (MockTool("x", parameters={"type": "thing"}, returns=""), '"parameters" of the mock tool "x"'),
        (MockTool("x", parameters={"$ref": "other.json"}, returns=""), "leads nowhere"),
        (MockTool("x", command="no-such-program"), "did not start.*no-such-program"),
    ],
)
def test_a_broken_mock_is_an_error_and_not_the_runs_result(server, mock, told):
    with pytest.raises(JobError, match=told):
        play(server, call("x"), case=mocking(mock))


@needs_sandbox
def test_a_server_remembers_within_a_run_and_not_between_runs(server):
    create, comment = (
        call("mcp__tracker__create", title="Slow"),
        call("mcp__tracker__comment", key="X", text=""),
    )
    for _ in range(2):
        record = play(server, create, bash("true"), create, comment, case=in_world(mcp_servers=(TRACKER,)))
        assert results(record) == ["Filed OPS-3.", "(no output)", "Filed OPS-4.", "KeyError('X')"]
        assert [step.failed for step in record.steps] == [False, False, False, True]
        assert written(record) == {}
    assert "mcp__tracker__delete" in server.requests[0].tools


def test_a_server_made_with_the_sdk_works_and_its_instructions_reach_the_model(server):
    sums = McpServer("my.sums", (sys.executable, "server.py"), (File("server.py", SDK_SERVER),))
    add = call("mcp__my_sums__add", numbers=[1, 2, 39])
    record = play(server, add, case=in_world(mcp_servers=(sums,)), environment=Environment(sandbox="none"))
    assert results(record) == ["42"]
    assert "Sums are exact." in server.requests[0].said_by("system")


@needs_sandbox
@pytest.mark.parametrize(
    ("command", "seconds", "told"),
    [
        (("python3", "-c", "import absent_library"), None, "did not start: it ended.*absent_library"),
        (("no-such-server",), None, "did not start: it ended.*no-such-server"),
        (("sleep", "600"), 0.2, "did not start: no answer in 0.2 s"),
    ],
)
def test_a_server_that_does_not_start_is_one_error_before_any_call(server, command, seconds, told):
    case = in_world(mcp_servers=(McpServer("jira", command),), limits=CaseLimits(max_seconds=seconds))
    with pytest.raises(JobError, match=f'the MCP server "jira" {told}'):
        play(server, case=case)
    assert server.requests == []


@needs_sandbox
@pytest.mark.parametrize(("fault", "told"), [("sys.exit(1)", "it ended"), ("input()", "no answer in 0.1 s")])
def test_a_server_that_dies_or_hangs_in_a_call_is_an_error(server, monkeypatch, fault, told):
    (file,) = TRACKER.files
    code = file.content.replace(b'return f"Filed {key}."', fault.encode())
    case = in_world(mcp_servers=(replace(TRACKER, files=(replace(file, content=code),)),))

    def script(request):
        # Only now, so that a slow start is not taken for the hang.
        if "answer" in told:
            monkeypatch.setattr("skilleval.execution.tools.mocks._LONGEST_CALL_SECONDS", 0.1)
        return call("mcp__tracker__create", title="Slow")

    server.script = script
    with pytest.raises(JobError, match=f'"tracker" failed in "create": {told}'):
        perform(scripted_model(server), case)


@needs_sandbox
def test_an_outage_beside_a_running_server_is_still_an_outage(server):
    with pytest.raises(JobError) as raised:
        play(server, error(503), case=in_world(mcp_servers=(TRACKER,)))
    assert raised.value.kind == "outage"


@pytest.mark.parametrize(
    ("run", "obstacle"),
    [({"tools": False}, NO_TOOLS), ({"environment": Environment(sandbox="docker")}, NO_SANDBOX)],
)
def test_no_call_is_paid_for_where_the_cases_tools_cannot_be_had(server, run, obstacle):
    record = play(server, case=in_world(mcp_servers=(TRACKER,)), **run)
    assert (record.stop_reason, record.obstacles, server.requests) == ("not_run", (obstacle,), [])
