"""The environment's fault is not the skill's. Each case has the shape of one in a published skill."""

import shutil

import pytest
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_NETWORK, NO_REPOSITORY, missing_program
from skilleval.execution.records import Environment
from skilleval.grading.excused_checks import grade_with_allowances
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import File
from skilleval.suites.reader import parse_suite
from tests.execution.support import CASE, SKILL, bash, granted, in_turn, needs_sandbox, play, results
from tests.support.project import make_cases
from tests.support.server import call

pytestmark = needs_sandbox

REPORT = {"type": "file_contains", "path": "report.md", "pattern": "Summary"}
OFFLINE = bash("echo > /dev/tcp/127.0.0.1/8080")
WRONG_REPORT = call("write_file", path="report.md", content="Something else.")
SCRIPTS = (
    File(
        "scripts/convert.py",
        b"import shutil, sys\nif not shutil.which('soffice-x'): sys.exit('Office fehlt')",
    ),
    File(
        "scripts/recalc.py",
        b"import subprocess\ncommand = ['soffice-x', '--headless']\n"
        b"try: subprocess.run(command)\nexcept OSError as error: print({'fehler': error.filename})",
    ),
    File("scripts/chart.py", b"try: import absent_module\nexcept ImportError: exit('Instala absent_module')"),
)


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
        ("aio 2>/dev/null", [missing_program("aio")]),
        ("aio || echo 'aio: command not found'", [missing_program("aio")]),
        ("timeout 5 aio; true", [missing_program("aio")]),
        ("""python3 -c 'import subprocess; subprocess.run(["aio"])'""", [missing_program("aio")]),
        ("python3 scripts/convert.py", [missing_program("soffice-x")]),
        ("python3 scripts/recalc.py", [missing_program("soffice-x")]),
        ("python3 scripts/chart.py", [missing_program("absent_module")]),
        ("(echo > /dev/tcp/127.0.0.1/8080) 2>/dev/null", [NO_NETWORK]),
        ("echo 'Temporary failure in name resolution' >&2; false", []),
        ("echo 'bash: aio: command not found'; exit 127", []),
        ("printf '%s: command not found' aio", []),
        ("""python3 -c "print('No module named absent_module')" """, []),
        ("echo 'fatal: not a git repository'", []),
        ("PATH=/nowhere; ls", []),
        ("cat scripts/convert.py; grep -n soffice scripts/recalc.py", []),
        ("git status", [NO_REPOSITORY]),
        ("cat help.md", []),
        ("python3 -c 'import greet'", []),
        ("python3 scripts/not_shipped.py", []),
    ],
)
def test_what_the_environment_lacks_is_told_from_a_mistake(server, command, obstacles):
    case = replace(CASE, files=(File("help.md", b"On ECONNREFUSED, retry.\nsh: jq: not found\n"),))
    assert (
        list(
            play(
                server, bash(command), case=case, skill=replace(SKILL, files=(*SKILL.files, *SCRIPTS))
            ).obstacles
        )
        == obstacles
    )
