"""The real agent CLIs against a scripted server. Opt-in: docs/agent-clis.md says how to run these."""

import json
import os
import re
import socket
import time
from base64 import b64decode, urlsafe_b64encode
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from skilleval.execution.agents.clis.executor import PROGRAMS
from skilleval.execution.records import Environment
from skilleval.execution.user_side import END
from skilleval.models.chat import ChatRequest, Image, Message, Text
from skilleval.models.providers import model_for
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Grants
from skilleval.scheduling.jobs import JobError
from skilleval.skills.skill import Member, Skill
from skilleval.suites.world import CaseEnvironment, Companion, Mocks, MockTool, World
from tests.conftest import MADE_UP_KEY
from tests.execution.agents.clis.known_clis import BODY, CLIS
from tests.execution.agents.clis.streaming_server import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Call,
    Refusal,
    StreamingServer,
    results_in,
)
from tests.execution.support import CASE, SKILL, TRACKER, limited, perform, results, written
from tests.support.meter import RecordingMeter
from tests.support.project import RULE, ScriptedProject, make_cases

INSTALLED = os.environ.get("SKILLEVAL_TEST_CLIS")
HOME_SKILLS = (".claude", ".agents", ".codex", ".opencode", ".config/opencode")
HOME_INSTRUCTIONS = (".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md", "AGENTS.md")

pytestmark = pytest.mark.skipif(not INSTALLED, reason="SKILLEVAL_TEST_CLIS names no npm folder")
codex_only = pytest.mark.parametrize("cli", [cli for cli in CLIS if cli.provider == "codex"], ids=["codex"])
subscribed = pytest.mark.parametrize("cli", CLIS[:2], ids=lambda cli: cli.provider)
TICKETS = MockTool(
    "mcp__jira__create_issue", "Files a ticket.", command='cat; echo " filed, ${SKILLEVAL_MODEL_KEY-no key}"'
)
PLANNER = Skill("planner", "Writes plans.", "PLAN-BODY")
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"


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


def in_order(*replies):
    waiting = iter(replies)
    return lambda request: next(waiting)


@pytest.mark.parametrize("place", ["bubblewrap", "none", "container"])
def test_a_case_with_mocks_a_companion_and_a_second_turn(cli, model, endpoint, place, request):
    image = request.getfixturevalue("podman_image") if place == "container" else None
    world = World(
        environment=CaseEnvironment(image=image, variables={"REGION": "eu"}),
        companions=(Companion(PLANNER),),
        turns=("Now file it.",),
        mocks=Mocks(
            (File("gh", b"#!/bin/sh\necho mocked gh in $REGION"),),
            (TICKETS, MockTool("weather", returns="Rain.")),
        ),
        system_prompt="HOUSE-RULE",
    )
    endpoint.script = in_order(
        cli.load("planner"),
        cli.shell("gh > seen.txt"),
        "Planned.",
        cli.use("jira", "create_issue", {"title": "Totals"}),
        cli.use("case", "weather", {}),
        "Filed.",
    )
    model = replace(model, allow_unconfined=model.allow_unconfined or place != "bubblewrap")
    ripgrep = tuple(str(path.parent) for path in Path(INSTALLED).glob("node_modules/@openai/**/rg"))
    environment = Environment(sandbox="podman" if image else place, grants=Grants(paths=ripgrep))
    record = perform(model, replace(CASE, world=world), SKILL, environment)

    assert (record.answer, record.user_messages, record.skill_loaded) == ("Filed.", 1, False)
    assert [(step.tool, step.result) for step in record.steps[2:]] == [
        ("mcp__jira__create_issue", '{"title":"Totals"} filed, no key'),
        ("weather", "Rain."),
    ]
    assert written(record) == {"seen.txt": b"mocked gh in eu\n"}
    assert (record.usage.input_tokens, record.usage.output_tokens) == (6 * INPUT_TOKENS, 6 * OUTPUT_TOKENS)
    last = json.dumps(endpoint.requests[-1].body)
    assert [
        text
        for text in ("PLAN-BODY", "Planned.", "Now file it.", "HOUSE-RULE", "Files a ticket.")
        if text not in last
    ] == []


@codex_only
def test_a_model_that_calls_tools_from_code_leaves_the_same_trace(cli, model, endpoint):
    code = """text(await tools.exec_command({cmd: "cat .agents/skills/greeter/SKILL.md"}));
        text(await tools.mcp__case__weather({}));"""
    endpoint.script = in_order(Call("exec", code), "Done.")
    case = replace(CASE, world=World(mocks=Mocks(tools=(MockTool("weather", returns="Rain."),))))
    record = perform(replace(model, name="codex/gpt-6.2-sol"), case, SKILL)
    assert ([step.tool for step in record.steps], record.skill_loaded) == (["bash", "weather"], True)
    assert "Rain." in json.dumps(endpoint.requests[-1].body)


def test_a_bundles_skills_are_loaded_by_name_and_find_their_plugin(cli, model, endpoint):
    member = replace(PLANNER, body="Run ${CLAUDE_PLUGIN_ROOT}/shared.sh")
    members = (Member("skills/planner", member), Member("skills/greeter", SKILL))
    bundle = Skill("kit", "", "", files=(File("shared.sh", b"echo shared"),), members=members)
    endpoint.script = in_order(cli.load("planner"), cli.shell("sh $CLAUDE_PLUGIN_ROOT/shared.sh"), "Done.")
    record = perform(model, skill=bundle)
    assert (record.skill_loaded, record.opened, results(record)[1].strip()) == (
        True,
        ("skills/planner/SKILL.md",),
        "shared",
    )
    assert "Run /plugins/kit/shared.sh" in json.dumps(endpoint.requests[-1].body)


@pytest.fixture
def on_a_login(cli, model, tmp_path, monkeypatch):
    """The model on a made-up subscription, and the token that the server should be sent."""
    claims = {
        "exp": 4102444800,
        "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"},
    }
    token = ".".join(
        urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims, "made-up")
    )
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up-refresh", "account_id": "a"}
    login = {
        "auth_mode": "chatgpt",
        "tokens": tokens,
        "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }
    (tmp_path / "auth.json").write_text(json.dumps(login), encoding="utf-8")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", token)
    monkeypatch.setattr("skilleval.execution.agents.clis.subscription._paused_until", {})
    named = str(tmp_path / "auth.json") if cli.provider == "codex" else True
    return replace(model, login=named, api_key_env=None, allow_unconfined=True), token


@subscribed
def test_a_login_is_used_and_kept_out_of_the_record(cli, endpoint, on_a_login):
    model, token = on_a_login
    endpoint.script = in_order(cli.shell("cat ~/.codex/auth.json; env"), "Done.")
    record = perform(model)
    assert {name.lower(): value for name, value in endpoint.requests[0].headers.items()}[
        "authorization"
    ] == f"Bearer {token}"
    assert (record.answer, token in repr(record)) == ("Done.", False)


@subscribed
def test_a_usage_limit_pauses_and_is_no_result(cli, endpoint, on_a_login, printed):
    resets = int(time.time()) + 7200
    unified = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    kind = "usage_limit_reached" if cli.provider == "codex" else "rate_limit_error"
    endpoint.script = in_order(
        Refusal(429, {"type": kind, "message": "No.", "resets_at": resets}, headers), "Done."
    )
    meter = RecordingMeter(max_attempts=1)
    assert perform(on_a_login[0], meter=meter).answer == "Done."
    assert meter.sleeps == [pytest.approx(600 if cli.provider == "codex" else 7200, abs=120)]
    keep(cli.stream("usage-limit"), printed[0])


@subscribed
def test_no_credit_is_unavailable(cli, model, endpoint, printed):
    low = Refusal(
        400, {"type": "invalid_request_error", "message": "Your credit balance is too low to access the API."}
    )
    spent = Refusal(
        429,
        {
            "type": "insufficient_quota",
            "code": "insufficient_quota",
            "message": "You exceeded your current quota.",
        },
    )
    endpoint.script = lambda request: spent if cli.provider == "codex" else low
    with pytest.raises(JobError) as raised:
        perform(model, meter=RecordingMeter(max_attempts=1))
    assert raised.value.kind == "unavailable"
    keep(cli.stream("no-credit"), printed[-1])


@subscribed
def test_outgrowing_the_context_is_a_result_only_after_a_first_reply(cli, model, endpoint):
    words = "prompt is too long: 300000 tokens > 200000 maximum"
    full = Refusal(
        400, {"type": "invalid_request_error", "code": "context_length_exceeded", "message": words}
    )
    endpoint.script = lambda request: full if len(endpoint.requests) > 1 else cli.shell("true")
    assert perform(model).stop_reason == "context"
    with pytest.raises(JobError) as raised:
        perform(model)
    assert raised.value.kind == "context"


@subscribed
def test_in_another_role_it_has_no_tools_and_takes_text_as_text(
    cli, endpoint, on_a_login, tmp_path, monkeypatch
):
    monkeypatch.setattr("skilleval.execution.agents.clis.as_model._walls", lambda: "none")
    (tmp_path / "notes.txt").write_text("CANARY", encoding="utf-8")
    endpoint.script = lambda request: '{"passed": true}'
    asked = (Text(f"/clear Is it red? See @{tmp_path}/notes.txt"), Image("image/png", b64decode(PIXEL)))
    request = ChatRequest((Message("system", "You judge."), Message("user", asked)))
    reply = model_for(replace(on_a_login[0], allow_unconfined=False)).complete(request, RecordingMeter())
    (sent,) = endpoint.requests
    assert (reply.message.text, reply.usage.output_tokens) == ('{"passed": true}', OUTPUT_TOKENS)
    assert [tool.get("name") for tool in sent.body.get("tools", [])] == []
    wanted = ["You judge.", "/clear Is it red?", "image/png"]
    assert [text for text in (*wanted, "CANARY") if text in json.dumps(sent.body)] == wanted


def as_written(model):
    return {name: value for name, value in msgspec.to_builtins(model).items() if value and name != "name"}


@subscribed
def test_a_build_on_a_login_runs_a_suite_with_a_server_a_companion_and_a_user(
    cli, endpoint, on_a_login, project
):
    written_as = {cli.model: as_written(on_a_login[0])}
    project.configure(
        execution_models=[cli.model], judge_model=cli.model, model_settings=written_as, repeats=1
    )
    project.write("evals/tracker.py", TRACKER.files[0].content.decode())
    project.add_skill("planner", "PLAN-BODY", cases=[])
    case = {
        "prompt": "Plan it.",
        "user": "You want a ticket.",
        "companions": ["planner"],
        "mcp_servers": {"tracker": {"command": TRACKER.command}},
        "assertions": [{"type": "tool_called", "tool": "mcp__tracker__create"}, "It is polite."],
    }
    project.add_skill("tickets", cases=[case])

    def script(request):
        text = json.dumps(request.body)
        if "You want a ticket." in text:
            return END if "Filed." in text else "Yes, file it."
        if not request.body.get("tools"):
            return json.dumps(
                {"expectations": [{"text": "It is polite.", "evidence": "Seen.", "passed": True}]}
            )
        steps = [cli.load("planner"), "Shall I?", cli.use("tracker", "create", {"title": "Totals"}), "Filed."]
        return steps[results_in(request) + ("Yes, file it." in text)]

    endpoint.script = script
    project.build("card:tickets")
    runs = project.json("workspaces/tickets/benchmark.json")["runs"]
    assert [[each["passed"] for each in run["expectations"]] for run in runs] == [[True, True]] * 2
    assert [run["output_tokens"] for run in runs] == [4 * OUTPUT_TOKENS] * 2
    of_runs = [json.dumps(request.body) for request in endpoint.requests if request.body.get("tools")]
    assert sum("PLAN-BODY" in body for body in of_runs) == 2 * 3


@subscribed
def test_it_designs_cases_and_improves_a_skill(cli, endpoint, on_a_login, project):
    project.configure(improvement_model=cli.model, model_settings={cli.model: as_written(on_a_login[0])})
    project.add_skill("fruit", "Answer briefly.", cases=[])
    edit = {"strategy": "add-a-rule", "edits": [{"op": "add", "new": RULE, "reason": "It is never said."}]}
    endpoint.script = lambda request: json.dumps(
        edit if "Improve an agent skill" in json.dumps(request.body) else {"evals": make_cases("fruit", 10)}
    )
    project.build("improve:fruit")
    assert project.json("evals/fruit.json")["designed_by"] == cli.model
    assert RULE in project.text("skills/fruit/SKILL-improved.md")
    assert not any(request.body.get("tools") for request in endpoint.requests)
