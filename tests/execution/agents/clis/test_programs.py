"""`command/<name>`, and the rule on which programs may run. Shell scripts stand in for the CLIs."""

import os
import socket

import msgspec
import pytest
from msgspec.structs import replace

from skilleval.execution.agents.clis.installation import content_version
from skilleval.execution.obstacles import SETUP_FAILED, missing_program
from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.execution.sandbox.machine_state import forget_machine
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError
from skilleval.suites.suite import Turn
from skilleval.suites.world import CaseEnvironment
from tests.checks.grading import grade
from tests.conftest import MADE_UP_KEY
from tests.execution.agents.clis.known_clis import CLIS
from tests.execution.support import CASE, SKILL, in_world, limited, needs_sandbox, perform, script_at, written
from tests.support.meter import RecordingMeter

pytestmark = needs_sandbox

CLAUDE_CODE, CODEX, OPENCODE = CLIS


@pytest.fixture
def own(tmp_path):
    def program(code, *arguments, **settings):
        return ModelSettings(
            "command/mine", command=(*script_at(tmp_path / "agent", code), *arguments), **settings
        )

    return program


@pytest.fixture
def stand_in(tmp_path):
    def program(cli, code="", **settings):
        stream = cli.stream("with-skill").read_text(encoding="utf-8")
        command = script_at(tmp_path / cli.executable, f"{code}\ncat <<'END'\n{stream}END")
        return ModelSettings(cli.model, command=command, **{"api_key_env": "SCRIPTED_KEY", **settings})

    return program


def test_a_users_program_completes_a_paired_evaluation_and_reruns_when_edited(project):
    code = 'echo "Asked: $(head -1)"; cat "$SKILLS_FOLDER"/*/SKILL.md; mkdir out; echo made > out/note.txt'
    script_at(project.root / "agent.sh", code)
    settings = {"command/mine": {"command": ["bash", "agent.sh"]}}
    project.configure(execution_models=["command/mine"], model_settings=settings, repeats=1)
    project.add_skill("fruit")
    project.build()
    assert (project.rows()["fruit"]["status"], project.rows()["fruit"]["delta"]) == ("complete", 1)
    run = (
        f"workspaces/fruit/iteration-1/{project.json('workspaces/fruit/benchmark.json')['runs'][0]['folder']}"
    )
    assert project.text(f"{run}/outputs/response.md").startswith("Asked: Question 1 about fruit?")
    assert project.text(f"{run}/outputs/out/note.txt") == "made\n"
    assert project.json(f"{run}/timing.json")["cost_usd"] is None
    script_at(project.root / "agent.sh", "echo BANANA")
    project.build()
    assert project.rows()["fruit"]["delta"] == 0


@pytest.mark.parametrize(
    "check", [{"type": "tool_called", "tool": "bash"}, {"type": "max_tool_calls", "value": 1}]
)
def test_a_program_with_no_trace_neither_passes_nor_fails_a_check_on_it(own, check):
    tools = run_job(own("echo hello"), CASE, None, 1, Environment()).spec.tools
    assert grade(check, "hello", tools=tools).state == "blocked"


def test_the_prompt_and_the_folder_can_be_arguments(own):
    case = replace(
        CASE, prompt="$(false) {folder}", history=(Turn("user", "I am Ada."),), files=(File("a/b", b"in"),)
    )
    record = perform(own('echo "$1"; cat "$2/b"', "{prompt}", "{folder}"), case)
    assert record.answer.startswith(
        "The conversation so far:\n<user>\nI am Ada.\n</user>\n\n$(false) {folder}\n"
    )
    assert record.answer.endswith("\nin")


def test_a_users_program_has_no_home_no_key_no_network_and_a_read_only_skill(own, tmp_path):
    (tmp_path / "evals.json").write_text("CANARY", encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tries = f"cat {tmp_path}/evals.json; env; touch $SKILLS_FOLDER/greeter/new || echo read-only"
        tries += f"; echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]} || echo offline; ls -A ~"
        answer = perform(own(tries), skill=SKILL, environment=Environment(fetched=True)).answer
    assert answer.endswith("read-only\noffline")
    assert not any(secret in answer for secret in ("CANARY", "SCRIPTED_KEY"))


def test_an_opted_in_program_gets_its_key_and_no_record_does(own):
    model = own("echo ${#SCRIPTED_KEY} $SCRIPTED_KEY", api_key_env="SCRIPTED_KEY", allow_unconfined=True)
    assert perform(model).answer == f"{len(MADE_UP_KEY)} [redacted]"


@pytest.mark.parametrize(
    ("code", "told"), [("echo half; echo broke >&2; exit 4", "exit code 4. broke"), (":", "no answer")]
)
def test_a_crash_or_silence_is_an_error(own, code, told):
    with pytest.raises(JobError, match=told):
        perform(own(code))


def test_a_start_that_never_reached_the_model_costs_nothing(own):
    meter = RecordingMeter(max_attempts=2)
    with pytest.raises(JobError):
        perform(own("exit 1", input_usd_per_mtok=1.0, output_usd_per_mtok=1.0), meter=meter)
    assert [receipt.cost_usd for receipt in meter.receipts] == [0, 0]


def test_a_program_is_not_started_after_a_setup_that_lacked_something(own):
    record = perform(own("echo hello"), replace(CASE, setup="no-such-tool init"))
    assert (record.stop_reason, record.obstacles[0].cure) == ("not_run", missing_program("no-such-tool").cure)


def test_a_program_that_runs_out_of_time_is_graded_as_it_stands(own):
    record = perform(own("echo half; sleep 600"), environment=limited(max_seconds=1))
    assert (record.answer, record.stop_reason) == ("half", "max_seconds")


@pytest.mark.parametrize(
    ("cli", "sandbox", "opted_in", "fetched", "refusal"),
    [
        *((cli, "auto", False, False, 'set "allow_unconfined"') for cli in (CLAUDE_CODE, OPENCODE)),
        *((cli, "auto", True, False, None) for cli in (CLAUDE_CODE, OPENCODE)),
        *((cli, "auto", True, True, "never runs a fetched skill") for cli in (CLAUDE_CODE, OPENCODE)),
        (CODEX, "auto", False, True, None),
        (CODEX, "none", False, False, 'set "allow_unconfined"'),
        (CODEX, "none", True, False, None),
        (CODEX, "none", True, True, "never runs a fetched skill"),
    ],
)
@pytest.mark.parametrize("skill", [SKILL, None])
def test_the_opt_in_rule(stand_in, cli, sandbox, opted_in, fetched, refusal, skill):
    model = stand_in(cli, allow_unconfined=opted_in)
    environment = Environment(sandbox=sandbox, fetched=fetched)
    if refusal:
        with pytest.raises(JobError, match=refusal) as raised:
            perform(model, skill=skill, environment=environment)
        assert raised.value.kind == "unavailable"
    else:
        assert perform(model, skill=skill, environment=environment).answer == "Ahoy."


def test_with_no_sandbox_a_clis_run_has_its_limits_and_heals(tmp_path, monkeypatch):
    """As on macOS, where its shell is this machine's."""
    stream = CLAUDE_CODE.stream("without-skill").read_text(encoding="utf-8")
    command = script_at(tmp_path / "claude", f"cat <<'END'\n{stream}END")
    model = ModelSettings(
        CLAUDE_CODE.model, command=command, api_key_env="SCRIPTED_KEY", allow_unconfined=True
    )
    bare = replace(limited(max_processes=16), sandbox="docker")
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    forget_machine()

    record, job = perform(model, environment=bare), run_job(model, CASE, None, 1, bare)
    assert record.obstacles == (missing_program("no-such-greeter"),)
    assert not job.is_outdated(msgspec.json.encode(record))
    script_at(programs / "no-such-greeter", "echo ahoy")
    forget_machine()
    assert job.is_outdated(msgspec.json.encode(record))

    script_at(tmp_path / "claude", "for _ in {1..20}; do sleep 600 & done; wait")
    assert perform(model, environment=bare).stop_reason == "max_processes"


def test_a_cli_that_does_not_start_in_a_cases_container_is_not_run(stand_in, podman_image):
    model = stand_in(CLAUDE_CODE, "echo no libc; exit 1", allow_unconfined=True)
    record = perform(model, in_world(environment=CaseEnvironment(image=podman_image)))
    assert record.stop_reason == "not_run"
    assert record.obstacles[0].detail.endswith("does not start in the case's container: no libc")


def test_a_users_program_with_a_key_needs_the_opt_in_too(own):
    with pytest.raises(JobError, match="its key and the network"):
        perform(own("echo hello", api_key_env="SCRIPTED_KEY"))


def test_a_cli_that_is_not_opted_in_is_skipped_and_named_on_the_card(project, stand_in):
    settings = {"command": stand_in(CLAUDE_CODE).command, "api_key_env": "SCRIPTED_KEY"}
    project.configure(
        execution_models=["openai/model", CLAUDE_CODE.model], model_settings={CLAUDE_CODE.model: settings}
    )
    project.add_skill("fruit")
    project.build()
    assert list(project.rows()["fruit"]["models"]) == ["openai/model"]
    assert "allow_unconfined" in project.text("skill-cards/fruit-v0.1.0.md").replace("\\", "")


@pytest.mark.parametrize(
    ("code", "changes", "told"),
    [
        ("", {"command": ("no-such-cli",)}, "no such program"),
        ("", {"api_key_env": "NOT_SET"}, "no key; set NOT_SET"),
        ('[ "$1" = sandbox ] && echo denied && exit 1', {}, "its own sandbox does not start: denied"),
    ],
)
def test_a_cli_that_cannot_work_is_unavailable(stand_in, code, changes, told):
    with pytest.raises(JobError, match=told) as raised:
        perform(replace(stand_in(CODEX, code), **changes))
    assert raised.value.kind == "unavailable"


@pytest.mark.parametrize("cli", CLIS, ids=lambda cli: cli.provider)
def test_both_arms_get_the_same_flags_variables_and_prompt(stand_in, cli):
    code = f'{{ echo "$@"; env | sort; cat; ls -A . ~; }} > seen; ls {cli.skills_folder} > skills'
    model = stand_in(cli, f'[ "$1" = sandbox ] && exit; {code}', allow_unconfined=True)
    skilled, baseline = (written(perform(model, skill=skill)) for skill in (SKILL, None))
    assert skilled == baseline | {"skills": b"greeter\n"}
    assert baseline["skills"] == b""


def test_a_repository_that_a_fetched_case_made_does_not_reach_a_cli(stand_in):
    model = stand_in(CODEX, "chmod 700 .; find . -name config > found")
    case = replace(CASE, setup="git init -q; git init -q inner; chmod 300 .")
    own_skill, fetched = (perform(model, case, environment=Environment(fetched=f)) for f in (False, True))
    assert (len(written(own_skill)["found"].split()), own_skill.obstacles) == (2, ())
    assert written(fetched)["found"] == b""
    assert SETUP_FAILED in fetched.obstacles[0].detail


def test_the_clis_version_is_in_the_key(tmp_path):
    def key(name, version):
        model = ModelSettings(CODEX.model, command=script_at(tmp_path / name, f"echo codex-cli {version}"))
        return run_job(model, CASE, None, 1, Environment()).keys

    assert key("here", "1.2.3") == key("there", "1.2.3") != key("newer", "1.2.4")


def test_one_command_means_each_projects_own_script(tmp_path, monkeypatch):
    model = ModelSettings("command/mine", command=("bash", "own.sh"))
    answers, keys = [], set()
    for name in ("first", "other"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        script_at(tmp_path / name / "own.sh", f"echo {name}")
        # As after unpacking an archive.
        os.utime("own.sh", (0, 0))
        answers.append(perform(model).answer)
        keys.add(content_version(model.command))
    assert (answers, len(keys)) == (["first", "other"], 2)
