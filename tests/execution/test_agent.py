import tempfile

import pytest
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS
from skilleval.execution.records import Environment
from skilleval.models.chat import Usage
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError
from skilleval.suites.suite import Assertion, Turn
from tests.execution.support import CASE, SKILL, limited, play, results, written
from tests.support.server import call, completion, error

TOO_LONG = error(400, "context_length_exceeded")
WITH_INPUT = replace(CASE, files=(File("evals/files/names.csv", b"name\nAda\n"),))


def test_the_arms_differ_in_the_skill_and_nothing_else(server):
    case = replace(WITH_INPUT, assertions=(Assertion("Says ahoy."),), expected_output="Ahoy, Ada.")
    records = [play(server, case=case, skill=skill) for skill in (SKILL, None)]
    skilled, baseline = server.take()
    assert {**skilled.body, "messages": skilled.messages[1:]} == {
        **baseline.body,
        "messages": baseline.messages[1:],
    }
    assert skilled.said_by("system").startswith(baseline.said_by("system"))
    assert SKILL.body in skilled.said_by("system")
    assert "skill" not in baseline.text.lower()
    assert "The user is away" in baseline.text
    assert "ahoy" not in skilled.text.lower()
    assert SKILL.description not in skilled.text
    assert [record.skill_loaded for record in records] == [True, None]


def test_a_model_without_tools_answers_once_with_the_inputs_inlined(server):
    case = replace(WITH_INPUT, files=(*WITH_INPUT.files, File("logo.png", b"\0\xff")))
    record = play(server, tools=False, case=case, skill=SKILL)
    (request,) = server.requests
    assert request.tools == []
    assert request.said_by("system").endswith(f"no questions.\n\n{SKILL.body}")
    assert '<file path="evals/files/names.csv">\nname\nAda\n</file>' in request.said_by("user")
    assert '<file path="logo.png">\n(binary, not shown)' in request.said_by("user")
    assert (record.answer, record.obstacles) == ("Done.", (NO_TOOLS,))


def test_a_run_that_opens_no_file_makes_no_folder(server, monkeypatch, tmp_path):
    play(server)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "not-there"))
    assert play(server, call("ask_user", question="Who?"), case=WITH_INPUT, skill=SKILL).answer == "Done."


def test_history_comes_before_the_prompt(server):
    play(server, case=replace(CASE, history=(Turn("user", "I am Ada."), Turn("assistant", "Noted."))))
    said = [(message["role"], message["content"]) for message in server.requests[0].messages[1:]]
    assert said == [("user", "I am Ada."), ("assistant", "Noted."), ("user", "Greet me.")]


def test_questions_are_answered_from_the_replies_until_they_run_out(server):
    ask = call("ask_user", question="Which?")
    record = play(server, ask, ask, case=replace(CASE, replies=("The blue one.",)))
    assert results(record) == ["The blue one.", "The user is away: use your best judgement."]
    assert record.usage == Usage(300, 60, pytest.approx(0.00042))


def test_inputs_are_at_their_path_and_where_unique_by_bare_name(server):
    files = (*WITH_INPUT.files, File("a/same.txt", b"a"), File("b/same.txt", b"b"))
    paths = [
        "evals/files/names.csv",
        "names.csv",
        "/mnt/user-data/uploads/names.csv",
        "b/same.txt",
        "same.txt",
    ]
    record = play(server, *(call("read_file", path=path) for path in paths), case=replace(CASE, files=files))
    assert results(record) == [*["name\nAda\n"] * 3, "b", "same.txt does not exist"]
    assert record.files == ()


@pytest.mark.parametrize("folder", ["", "./", "/skill/", "{baseDir}/", "${CLAUDE_SKILL_DIR}/"])
def test_the_skills_files_are_found_as_its_author_names_them(server, folder):
    record = play(server, call("read_file", path=f"{folder}references/style.md"), skill=SKILL)
    assert (results(record), record.opened) == (["Say ahoy."], ("references/style.md",))


def test_placeholders_and_install_paths_in_the_body_are_filled_in(server):
    link = "https://example.com/skills/greeter/scripts/greet.py"
    body = "{baseDir}/a ${CLAUDE_SKILL_DIR}/b [$ARGUMENTS] /mnt/skills/public/greeter/scripts/greet.py "
    body += f"~/.claude/skills/greeter/references/style.md skills/other/scripts/greet.py {link}"
    play(server, case=replace(CASE, prompt=r"Greet \1."), skill=replace(SKILL, body=body))
    filled = r"/skill/a /skill/b [Greet \1.] /skill/scripts/greet.py /skill/references/style.md"
    assert f"{filled} skills/other/scripts/greet.py {link}" in server.requests[0].text


def test_the_description_is_not_in_the_staged_skill(server):
    assert results(play(server, call("read_file", path="/skill/SKILL.md"), skill=SKILL)) == [SKILL.body]


def test_written_files_are_recorded_and_listed(server):
    record = play(
        server,
        call("write_file", path="out/deep/a.md", content="é"),
        call("write_file", path="/mnt/user-data/outputs/b.md", content="b"),
        call("write_file", path="/tmp/scratch", content="not an output"),
        call("list_files"),
    )
    assert written(record) == {"b.md": b"b", "out/deep/a.md": "é".encode()}
    assert results(record)[-1] == "b.md\nout/\nout/deep/\nout/deep/a.md"


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("read_file", '{"path": ', "not a JSON object"),
        ("read_file", "[1]", "not a JSON object"),
        ("write_file", {"path": "a", "content": 3}, "needs a string for: content"),
        ("write_file", {"path": ".", "content": ""}, "write_file failed"),
        ("write_file", {"path": "a" * 5000, "content": ""}, "File name too long"),
        ("write_file", {"path": "/skill/SKILL.md", "content": ""}, "read-only"),
        ("read_file", {"path": "a\0b"}, "null"),
        ("read_file", {"path": "."}, "not a file"),
        ("browse", {}, 'There is no tool "browse"'),
    ],
)
def test_a_bad_call_goes_back_to_the_model(server, tool, arguments, told):
    record = play(server, completion(None, [(tool, arguments)]), skill=SKILL)
    assert record.steps[0].failed
    assert told in server.requests[-1].said_by("tool")
    assert "skilleval-" not in server.requests[-1].text
    assert (record.answer, record.stop_reason) == ("Done.", "answered")


def test_a_long_file_is_cut_with_a_mark(server):
    case = replace(CASE, files=(File("long.txt", b"x" * 50),))
    record = play(
        server, call("read_file", path="long.txt"), case=case, environment=limited(max_tool_output_chars=10)
    )
    assert results(record) == ["xxxxxxxxxx\n[40 more characters cut]"]


@pytest.mark.parametrize(
    ("replies", "limits", "stop_reason"),
    [
        ([call("list_files")] * 3, {"max_turns": 2}, "max_turns"),
        ([call("list_files")], {"max_seconds": 1e-9}, "max_seconds"),
        ([call("write_file", path="big", content="x" * 3000)], {"max_bytes_written": 2000}, "max_bytes"),
        ([completion("Half an ans", finish="length")], {}, "max_tokens"),
        ([call("list_files"), TOO_LONG], {}, "context"),
    ],
)
def test_reaching_a_limit_is_a_result(server, replies, limits, stop_reason):
    assert play(server, *replies, environment=limited(**limits)).stop_reason == stop_reason


@pytest.mark.parametrize(
    ("replies", "kind"), [([TOO_LONG], "context"), ([call("list_files"), error(503)], "outage")]
)
def test_no_fair_chance_is_an_error(server, replies, kind):
    with pytest.raises(JobError) as raised:
        play(server, *replies)
    assert raised.value.kind == kind


def test_with_no_sandbox_there_is_no_shell_and_the_record_says_so(server, tmp_path):
    marker = tmp_path / "ran"
    case = replace(CASE, setup=f"touch {marker}")
    record = play(
        server, call("bash", command=case.setup), case=case, environment=Environment(sandbox="podman")
    )
    assert server.requests[0].tools == ["read_file", "write_file", "list_files", "ask_user"]
    assert record.obstacles == (NO_SANDBOX,)
    assert not marker.exists()
