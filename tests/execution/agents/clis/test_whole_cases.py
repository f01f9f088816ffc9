"""Tools, turns, roles and logins through the real build, with a small program in place of Claude Code."""

import time
from pathlib import Path

import pytest

from skilleval.execution.agents.clis import subscription
from tests.execution.agents.clis.known_clis import CLIS
from tests.execution.support import needs_sandbox
from tests.support.project import make_cases

pytestmark = needs_sandbox

CLAUDE = CLIS[0].model
STAND_IN = Path(__file__).with_name("claude_stand_in.py")
TOKEN = "made-up-login-0123456789"


@pytest.fixture
def subscriber(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    monkeypatch.setattr(subscription, "_paused_until", {})
    settings = {"command": ["python3", str(STAND_IN)], "login": True, "allow_unconfined": True}
    project.configure(
        execution_models=[CLAUDE], judge_model=CLAUDE, model_settings={CLAUDE: settings}, repeats=1
    )
    return project


def test_with_only_a_login_a_case_has_its_mock_its_second_turn_and_its_judge(subscriber):
    case = {
        "prompt": "Plan it.",
        "turns": ["Now file it."],
        "mocks": {"tools": [{"name": "mcp__jira__create", "returns": "OPS-1"}]},
        "assertions": [
            {"type": "tool_called", "tool": "mcp__jira__create"},
            {"type": "contains", "value": "Filed OPS-1"},
            "It is polite.",
        ],
    }
    subscriber.add_skill("tickets", cases=[case])
    assert subscriber.build() == []
    runs = subscriber.json("workspaces/tickets/benchmark.json")["runs"]
    assert [[each["passed"] for each in run["expectations"]] for run in runs] == [[True] * 3] * 2
    assert [(run["input_tokens"], run["output_tokens"]) for run in runs] == [(200, 40)] * 2
    assert not any(TOKEN.encode() in content for _, content in subscriber.snapshot().values())


def test_a_login_is_not_used_unless_the_project_asks(subscriber):
    subscriber.configure(
        model_settings={CLAUDE: subscriber.settings["model_settings"][CLAUDE] | {"login": False}}
    )
    subscriber.add_skill("tickets")
    finished = subscriber.doit()
    assert finished.code != 0
    assert 'no key; set ANTHROPIC_API_KEY, or "login"' in " ".join(finished.output.split())


def test_a_limit_that_lifts_next_week_stops_the_build_and_is_no_result(subscriber):
    cases = make_cases("tickets", 1)
    cases[0]["environment"] = {"variables": {"LIMITED_UNTIL": str(int(time.time()) + 7 * 86400)}}
    subscriber.add_skill("tickets", cases=cases)
    finished = subscriber.doit()
    row = subscriber.rows()["tickets"]
    assert (finished.code != 0, row["status"], row["score"]) == (True, "incomplete", None)
    assert "its usage limit is reached; build again after" in " ".join(finished.output.split())
