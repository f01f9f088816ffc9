"""The environment's fault is not the skill's. Each case has the shape of one in a published skill."""

import shutil

import pytest
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_NETWORK, NO_PROJECT, NO_REPOSITORY, missing_program
from skilleval.execution.records import Environment
from skilleval.grading.allowances import grade_with_allowances
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import File
from skilleval.suites.reader import parse_suite
from tests.execution.support import CASE, SKILL, bash, granted, in_turn, needs_sandbox, play, results
from tests.support.project import make_cases
from tests.support.server import call

pytestmark = needs_sandbox

REPORT = {"type": "file_contains", "path": "report.md", "pattern": "Summary"}
OFFLINE = bash("echo 'curl: (6) Could not resolve host' >&2; exit 6")
WRONG_REPORT = call("write_file", path="report.md", content="Something else.")
QUESTION = call("ask_user", question="Which platform?")


def state_of(server, check, body, *replies, sandbox="auto", **case_fields):
    (case,) = parse_suite({"prompt": "Do it.", "assertions": [check], **case_fields}, "evals.json").cases
    skill, environment = replace(SKILL, body=body), Environment(sandbox=sandbox)
    record = play(server, *replies, case=case, skill=skill, environment=environment)
    verdict = grade_with_allowances(case.assertions[0], Attempt(case, record, environment, ("bash",), skill))
    return verdict.state if verdict.passed is None else verdict.passed


@pytest.mark.parametrize(
    ("check", "body", "replies", "state"),
    [
        (REPORT, "Run no-such-maker.", [bash("no-such-maker")], "blocked"),
        (REPORT, "Search with curl.", [OFFLINE], "blocked"),
        ({"type": "command", "command": "test -s report.md"}, "Search with curl.", [OFFLINE], "blocked"),
        (REPORT, "Write a report.", [bash("no-such-maker")], False),
        (REPORT, "Write a report.", [OFFLINE], False),
        (REPORT, "Run no-such-maker.", [], False),
        (REPORT, "Run no-such-maker.", [bash("no-such-maker"), WRONG_REPORT], False),
        ({"type": "contains", "value": "Summary"}, "Run no-such-maker.", [bash("no-such-maker")], False),
    ],
)
def test_a_file_is_excused_only_if_missing_for_what_the_skill_needs(server, check, body, replies, state):
    assert state_of(server, check, body, *replies) == state


def test_with_no_sandbox_a_scripts_file_and_a_case_with_a_setup_are_unmeasurable(server):
    answer = {"type": "contains", "value": "two commits"}
    assert state_of(server, REPORT, "Run the script.", sandbox="podman") == "blocked"
    assert state_of(server, answer, "Count.", sandbox="podman", setup="git init") == "blocked"
    assert state_of(server, answer, "Count.", sandbox="podman") is False


@pytest.mark.parametrize(
    ("check", "replies", "passed"),
    [
        ({"text": "Asks for the platform", "type": "contains", "value": "platform"}, [QUESTION], True),
        ({"text": "Asks for the source", "type": "contains", "value": "source"}, [QUESTION], False),
        ({"text": "Names the platform", "type": "contains", "value": "platform"}, [QUESTION], False),
        ({"text": "No result without asking", "type": "not_contains", "value": "Done"}, [QUESTION], True),
        ({"text": "No result without asking", "type": "not_contains", "value": "Done"}, [], False),
    ],
)
def test_a_check_about_asking_sees_the_questions(server, check, replies, passed):
    assert state_of(server, check, "Ask first.", *replies) is passed


def test_a_request_about_a_repository_that_is_not_there_is_marked(server):
    case = replace(CASE, prompt="Find the duplicates in this repository.")
    assert play(server, case=case).obstacles == (NO_PROJECT,)
    assert play(server, case=replace(case, files=(File("a.py", b""),))).obstacles == ()


@pytest.mark.skipif(not shutil.which("npm", path="/usr/bin:/usr/local/bin"), reason="npm is not installed")
def test_npm_does_not_spend_the_skills_time_on_retries(server):
    retries = bash("npm config get fetch-retries")
    assert results(play(server, retries)) == ["0\n"]
    assert results(play(server, retries, environment=granted(network=True))) == ["2\n"]


def test_a_skill_whose_files_need_the_network_is_unranked_and_told_the_grant(project):
    cases = [case | {"assertions": [REPORT]} for case in make_cases("papers")]
    project.add_skill("papers", "Search with curl.", cases=cases)
    project.configure(repeats=1)
    project.server.script = lambda request: in_turn(*[OFFLINE] * ("curl" in request.text))(request)
    project.build()
    row = project.rows()["papers"]
    assert (row["status"], row["rank"], row["score"]) == ("environment-limited", None, None)
    assert NO_NETWORK.cure in project.text("skill-cards/papers-v0.1.0.md").replace("\\", "")


@pytest.mark.parametrize(
    ("command", "obstacles"),
    [
        ("aio app build | tail", [missing_program("aio")]),
        ("command -v aio", [missing_program("aio")]),
        ("python3 -c 'import absent_module'", [missing_program("absent_module")]),
        ("echo 'Temporary failure in name resolution' >&2; false", [NO_NETWORK]),
        ("git status", [NO_REPOSITORY]),
        ("cat help.md", []),
        ("python3 -c 'import greet'", []),
        ("python3 scripts/not_shipped.py", []),
    ],
)
def test_what_the_environment_lacks_is_told_from_a_mistake(server, command, obstacles):
    case = replace(CASE, files=(File("help.md", b"On ECONNREFUSED, retry.\nsh: jq: not found\n"),))
    assert list(play(server, bash(command), case=case, skill=SKILL).obstacles) == obstacles
