"""The parsers, on streams that test_real_clis.py recorded from the real CLIs."""

import json
import re

import pytest

from skilleval.execution.agents.clis.cli_faults import ending_of
from skilleval.execution.agents.clis.executor import PROGRAMS
from skilleval.execution.agents.clis.subscription import UsageLimitError
from skilleval.execution.obstacles import missing_program
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.models.chat import Usage
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError
from tests.execution.agents.clis.known_clis import CLIS, STREAMS
from tests.execution.support import SKILL, limited, perform, script_at
from tests.support.meter import RecordingMeter

every_cli = pytest.mark.parametrize("cli", CLIS, ids=lambda cli: cli.provider)


def recorded(cli, name):
    return cli.stream(name).read_text(encoding="utf-8")


@pytest.fixture
def replay(tmp_path):
    def replayed(cli, name, exit_code=0, **run):
        program = script_at(tmp_path / "cli", f"cat <<'END'\n{recorded(cli, name)}END\nexit {exit_code}")
        prices = {"input_usd_per_mtok": 1.0, "output_usd_per_mtok": 2.0}
        model = ModelSettings(
            cli.model, api_key_env="SCRIPTED_KEY", command=program, allow_unconfined=True, **prices
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(PROGRAMS[cli.provider], "shell_test", ())
            return perform(model, meter=RecordingMeter(max_attempts=1), **run)

    return replayed


@every_cli
def test_a_stream_becomes_the_built_in_agents_record(cli, replay):
    record = replay(cli, "with-skill", skill=SKILL)
    step = record.steps[-1]
    assert (record.answer, record.stop_reason, record.obstacles) == ("Ahoy.", "answered", ())
    assert (record.skill_loaded, record.opened) == (True, ("scripts/greet.py",))
    fresh, cached, written = 180 * 1.0, 120 * 0.1, 60 * 2.0
    assert record.usage == Usage(300, 60, pytest.approx((fresh + cached + written) / 1e6))
    assert (step.tool, step.result.strip(), step.failed) == ("bash", "ahoy", False)
    assert step.texts[0] == f"python3 {cli.skills_folder}/greeter/scripts/greet.py | tee greeting.txt"


@every_cli
def test_a_failed_command_and_an_unloaded_skill_are_recorded(cli, replay):
    record = replay(cli, "without-skill", skill=SKILL)
    (step,) = record.steps
    assert (step.failed, record.skill_loaded) == (True, False)
    assert "exit code 127" in step.result.lower()
    assert record.obstacles == (missing_program("no-such-greeter"),)


@every_cli
@pytest.mark.parametrize(("status", "kind"), [("401", "unavailable"), ("429", "outage"), ("500", "outage")])
def test_an_outage_is_an_error_whatever_the_exit_code(cli, replay, status, kind):
    with pytest.raises(JobError) as raised:
        replay(cli, status)
    assert raised.value.kind == kind


@pytest.mark.parametrize("cli", CLIS[:2], ids=lambda cli: cli.provider)
def test_no_credit_is_unavailable_and_a_usage_limit_is_neither(cli):
    def error_in(name):
        with pytest.raises(JobError) as raised:
            ending_of(cli.model, PROGRAMS[cli.provider].read(recorded(cli, name)), CommandResult(1, ""), "")
        return raised.value

    assert error_in("no-credit").kind == "unavailable"
    assert isinstance(error_in("usage-limit"), UsageLimitError)


def test_a_rate_limit_within_codexs_stream_is_no_failure_to_connect():
    message = "stream disconnected before completion: Rate limit reached for gpt-5.5"
    stream = PROGRAMS["codex"].read(json.dumps({"type": "turn.failed", "error": {"message": message}}))
    with pytest.raises(JobError) as raised:
        ending_of("codex", stream, CommandResult(1, ""), "")
    assert raised.value.cause == "rate_limit"


@every_cli
def test_running_out_of_turns_is_a_result(cli, replay):
    assert replay(cli, "max-turns", 1, environment=limited(max_turns=2)).stop_reason == "max_turns"


@every_cli
def test_a_stream_that_breaks_off_anywhere_is_no_answer(cli):
    whole = recorded(cli, "with-skill").rstrip()
    for end in range(0, len(whole), 97):
        with pytest.raises(JobError, match="no answer"):
            ending_of(cli.model, PROGRAMS[cli.provider].read(whole[:end]), CommandResult(0, ""), "")


def test_opencodes_silent_retries_are_not_a_slow_run():
    lines = recorded(CLIS[2], "with-skill").splitlines()

    def ending_after(count):
        stream = PROGRAMS["opencode"].read("\n".join(lines[:count]))
        return ending_of("opencode", stream, CommandResult(-9, "", timed_out=True), "")

    assert ending_after(4) == "max_seconds"
    with pytest.raises(JobError, match="no word from the model"):
        ending_after(3)


def test_the_streams_name_no_folder_but_the_sandboxs():
    text = "".join(file.read_text(encoding="utf-8") for file in STREAMS.iterdir())
    assert set(re.findall(r'(?<=[" ])/(?:home|root|tmp|Users|var)/[\w-]+', text)) <= {
        "/home/user",
        "/tmp/cc-socks",
    }
