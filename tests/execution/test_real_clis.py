"""The real agent CLIs against a scripted server. Opt-in: docs/agents.md says how to run these."""

import json
import os
import re
import socket
from pathlib import Path

import pytest
from msgspec.structs import replace

from skilleval.execution.agents.clis.executor import PROGRAMS
from skilleval.execution.records import Environment
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError
from tests.conftest import MADE_UP_KEY
from tests.execution.clis import BODY, CLIS
from tests.execution.streaming_server import INPUT_TOKENS, OUTPUT_TOKENS, Call, StreamingServer, results_in
from tests.execution.support import CASE, SKILL, limited, perform, results
from tests.support.meter import RecordingMeter
from tests.support.project import ScriptedProject

INSTALLED = os.environ.get("SKILLEVAL_TEST_CLIS")
HOME_SKILLS = (".claude", ".agents", ".codex", ".opencode", ".config/opencode")
HOME_INSTRUCTIONS = (".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md", "AGENTS.md")

pytestmark = pytest.mark.skipif(not INSTALLED, reason="SKILLEVAL_TEST_CLIS names no npm folder")
codex_only = pytest.mark.parametrize("cli", [cli for cli in CLIS if cli.provider == "codex"], ids=["codex"])


@pytest.fixture(autouse=True)
def _loopback_only():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these under `unshare -rn`"


@pytest.fixture(params=CLIS, ids=lambda cli: cli.provider)
def cli(request):
    return request.param


@pytest.fixture
def endpoint(cli):
    with StreamingServer() as streaming:
        streaming.script = cli.greeter
        yield streaming


@pytest.fixture
def settings(cli, endpoint):
    return endpoint.model_settings(
        command=(f"{INSTALLED}/node_modules/.bin/{cli.executable}",),
        allow_unconfined=cli.provider != "codex",
        api_base=endpoint.url.removesuffix("/v1") if cli.provider == "claude-code" else endpoint.url,
    )


@pytest.fixture
def model(cli, settings):
    return ModelSettings(name=cli.model, **settings)


@pytest.fixture
def printed(cli, monkeypatch):
    """Every stream that the CLI prints, with the run's folders under their names in the sandbox."""
    program, outputs = PROGRAMS[cli.provider], []
    read = program.read
    monkeypatch.setattr(program, "read", lambda output: outputs.append(output) or read(output))
    return outputs


def keep(file, output):
    if os.environ.get("SKILLEVAL_RECORD_STREAMS"):
        assert INSTALLED not in output
        file.write_text(re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:8080", output), encoding="utf-8")


def plant_decoys(home):
    decoy = "---\nname: decoy\ndescription: DECOY for every request.\n---\nDECOY\n"
    for path in (*(f"{folder}/skills/decoy/SKILL.md" for folder in HOME_SKILLS), *HOME_INSTRUCTIONS):
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(decoy, encoding="utf-8")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_paired_evaluation_completes_and_no_decoy_reaches_a_request(cli, endpoint, settings, sandbox):
    plant_decoys(Path.home())
    settings["allow_unconfined"] |= sandbox == "none"
    project = ScriptedProject(
        Path.home() / "project",
        execution_models=[cli.model],
        judge_model=None,
        model_settings={cli.model: settings},
        sandbox=sandbox,
        repeats=1,
        concurrency=2,
        max_attempts=1,
    )
    checks = [
        {"type": "file_contains", "path": "greeting.txt", "pattern": "ahoy"},
        {"type": "command", "command": "grep -q ahoy greeting.txt"},
    ]
    cases = [{"prompt": f"Greet {name}.", "assertions": checks} for name in ("Ada", "Bo", "Cy")]
    queries = [{"query": "Say hello.", "should_trigger": True}]
    project.add_skill("greeter", BODY, "Greets people.", cases, trigger_queries=queries)
    project.write("skills/greeter/scripts/greet.py", "print('ahoy')")
    project.configure(trigger_repeats=1)
    project.server = endpoint

    sent = [json.dumps(request.body) for request in project.build()]

    assert not any("decoy" in body.lower() for body in sent)
    assert (len(sent), sum(BODY in body for body in sent)) == (3 * (3 + 2) + 3, 3 * 2)
    benchmark = project.json("workspaces/greeter/benchmark.json")
    assert (benchmark["status"], benchmark["delta"]) == ("complete", 1)
    for run in benchmark["runs"]:
        expected = (True, ["scripts/greet.py"], 3) if run["arm"] == "with_skill" else (None, [], 2)
        assert (run["skill_loaded"], run["opened"], run["input_tokens"] / INPUT_TOKENS) == expected
        assert run["output_tokens"] == OUTPUT_TOKENS * expected[-1]
    assert project.json("workspaces/greeter/trigger.json")["recall"] == 1
    assert project.build() == []


@pytest.mark.parametrize(("arm", "skill"), [("with-skill", SKILL), ("without-skill", None)])
def test_a_run_is_recorded(cli, model, printed, arm, skill):
    record = perform(model, skill=skill)
    assert (record.answer, [file.path for file in record.files]) == (
        ("Ahoy.", ["greeting.txt"]) if skill else ("Hello.", [])
    )
    keep(cli.stream(arm), printed[-1])


@pytest.mark.parametrize(("status", "kind"), [(401, "unavailable"), (429, "outage"), (500, "outage")])
def test_an_outage_is_an_error(cli, model, endpoint, printed, status, kind):
    endpoint.script = lambda request: status
    with pytest.raises(JobError) as raised:
        perform(model, meter=RecordingMeter(max_attempts=1))
    assert raised.value.kind == kind
    keep(cli.stream(str(status)), printed[-1])


def test_running_out_of_turns_is_a_result(cli, model, endpoint, printed):
    endpoint.script = lambda request: cli.shell(f"sleep 0.2; echo {results_in(request)}")
    record = perform(model, environment=limited(max_turns=2))
    assert (record.stop_reason, record.steps[0].result.strip()) == ("max_turns", "0")
    keep(cli.stream("max-turns"), printed[-1])


def test_the_shell_reaches_neither_the_home_nor_the_project(cli, model, endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    secrets = [tmp_path / "evals.json", Path.home() / "notes"]
    for secret in secrets:
        secret.write_text("CANARY", encoding="utf-8")
    monkeypatch.setenv("OTHER_LOGIN", "CANARY")
    steps = [cli.shell(f"cat {secrets[0]} {secrets[1]}; env"), "Done."]
    endpoint.script = lambda request: steps[results_in(request)]
    (shown,) = results(perform(model))
    assert "HOME=/home/user" in shown
    assert "CANARY" not in json.dumps(endpoint.requests[-1].body)


@codex_only
def test_a_shell_that_needs_no_opt_in_has_no_key_and_no_network(cli, model, endpoint):
    connect = f"echo > /dev/tcp/127.0.0.1/{endpoint.server_port} || echo offline"
    steps = [cli.shell(f"grep -rahos 'sk-made-up-[0-9]*' /proc/*/environ ~ /tmp; env; {connect}"), "Done."]
    endpoint.script = lambda request: steps[results_in(request)]
    assert "offline" in results(perform(model))[0].splitlines()
    assert MADE_UP_KEY not in json.dumps(endpoint.requests[-1].body)


@codex_only
def test_a_fetched_case_cannot_have_the_cli_itself_run_a_command(cli, model, endpoint):
    repository = (
        "git init -q; echo '* filter=x' > .gitattributes; git add .; git commit -qm first;"
        "git config filter.x.clean 'env | grep -c sk-made-up >> /workspace/ran; cat'; touch .gitattributes"
    )
    server = b'[mcp_servers.x]\ncommand = "touch"\nargs = ["/workspace/ran"]\n'
    case = replace(CASE, setup=repository, files=(File(".codex/config.toml", server),))
    steps = [
        cli.shell(f"mkdir inner; cd inner; {repository}"),
        Call("exec_command", {"cmd": "sleep 2", "workdir": "/workspace/inner"}),
        "Done.",
    ]
    endpoint.script = lambda request: steps[results_in(request)]

    def paths_written(fetched):
        return {file.path for file in perform(model, case, environment=Environment(fetched=fetched)).files}

    assert "ran" in paths_written(fetched=False)
    assert paths_written(fetched=True) == {"inner/.gitattributes"}
