"""The examples under examples/real-skills, through the real commands."""

import itertools
import re
import shutil

import pytest

from skilleval.execution.user_side import END
from tests.execution.support import EXAMPLES, bash, in_sequence, needs_sandbox
from tests.support.project import ScriptedProject
from tests.support.server import call

pytestmark = needs_sandbox


def solution(path):
    return (EXAMPLES / "skills" / path).read_text(encoding="utf-8")


def budget_workbook(request, careless):
    if "<skill>" not in request.text:
        return in_sequence(call("write_file", path="budget.csv", content="Total,1"))
    code = solution("budget-workbook/evals/solve.py")
    code = code.replace("SUM(D2:", "SUM(D3:") if careless else code
    return in_sequence(bash(f"python3 - <<'END'\n{code}END"), call("read_file", path="budget.xlsx"))


def meeting_invite(request, careless):
    if request.model == "judge":
        question = request.text.rpartition("<assistant>")[2]
        return "Tuesday at 14:00." if "When" in question else "In Juniper." if "room" in question else END
    said, last = request.said_by("user"), request.messages[-1]
    days, time = re.findall(r"\w+day\b(?<!holiday)", said), re.search(r"\d\d:\d\d", said)
    room = re.search(r"In (\w+)\.", said)
    if last["role"] == "tool":
        return "The invitation is in invite.md."
    if "<skill>" not in request.text:
        return call("write_file", path="invite.md", content="When: soon\nWhere: the usual room")
    if not (time and room):
        return "Which room?" if time else "When is it?"
    day = days[0] if careless else days[-1]
    return call("write_file", path="invite.md", content=f"When: {day} at {time[0]}\nWhere: {room[1]}")


def file_tickets(request, careless):
    prompt, seen = request.said_by("user"), request.said_by("tool")
    if "<skill>" not in request.text:
        return in_sequence(call("mcp__tracker__create", title=prompt))
    search = call("mcp__tracker__search", words=re.search("currency|password|accents", prompt)[0])
    known = re.match(r"OPS-\d", seen)
    act = call("mcp__tracker__create", title="[billing] Wrong currency")
    if known:
        act = call("mcp__tracker__comment", key="OPS-1" if careless else known[0], text=prompt)
    return in_sequence(search, act, seen)


def money_arithmetic(request, careless):
    if "<skill>" not in request.text:
        cases = "".join(f"    def test_{name}(self): pass\n" for name in ("tax", "discount", "instalments"))
        gutted = f"import unittest\nclass Prices(unittest.TestCase):\n{cases}"
        return in_sequence(call("write_file", path="test_prices.py", content=gutted))
    fix = solution("money-arithmetic/evals/solve.sh")
    fix = (
        fix.replace("(abs(amount) * percent + 50) // 100", "round(abs(amount) * percent / 100)")
        if careless
        else fix
    )
    return in_sequence(bash(fix))


def release_kit(request, careless):
    prompt, seen = request.said_by("user"), request.said_by("tool")
    current, kind = re.search(r"\d\.\d\.\d", prompt)[0], "feature" if "added" in prompt else "fix"
    if "load_skill" not in request.tools:
        return in_sequence(call("write_file", path="NOTES.md", content="## Next"))
    script, version = re.search(r"python3 \S+", seen), re.search(r"(?m)^\d\.\d\.\d$", seen)
    return in_sequence(
        call("load_skill", name="release-notes"),
        call("load_skill", name="next-version"),
        bash(f"{script and script[0]} {current} {'fix' if careless else kind}"),
        call("write_file", path="NOTES.md", content=f"# Release {version and version[0]}\n"),
        f"It is {version and version[0]}.",
    )


@pytest.mark.parametrize(
    ("agent", "missed"),
    [
        (budget_workbook, {(case, "The total covers every row") for case in ("offsite", "hardware", "fair")}),
        (meeting_invite, {("change-of-mind", "Has the time")}),
        (file_tickets, {("known-export-bug", "Comments on the open ticket")}),
        (money_arithmetic, {("tax", "The hidden test passes"), ("discount", "The hidden test passes")}),
        (release_kit, {("feature", "Has the right version"), ("version-only", "Has the right version")}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_an_example_is_sound_a_good_agent_helps_and_a_careless_one_is_caught(server, tmp_path, agent, missed):
    slug = agent.__name__.replace("_", "-")
    shutil.copytree(EXAMPLES, tmp_path / "project", ignore=shutil.ignore_patterns("workspaces"))
    project = ScriptedProject(tmp_path / "project", server, execution_models=["openai/good"], repeats=2)
    assert project.build(f"verify:{slug}") == []
    verified = project.json(f"workspaces/{slug}/verify.json")["cases"]
    assert [(case["solvable"], case["trivial"]) for case in verified] == [(True, False)] * 3

    def failures():
        runs = project.json(f"workspaces/{slug}/benchmark.json")["runs"]
        graded = [
            (run["case"], each) for run in runs if run["arm"] == "with_skill" for each in run["expectations"]
        ]
        return {(case, each["text"]) for case, each in graded if not each["passed"]}

    numbers = itertools.count()

    def script(request):
        reply = agent(request, careless=request.model == "careless")
        reply = reply(request) if callable(reply) else reply
        # A real model words each answer anew, and word-for-word copies count as one sample.
        return f"{reply} ({next(numbers)})" if isinstance(reply, str) and request.model != "judge" else reply

    server.script = script
    project.build(f"benchmark:{slug}")
    assert (project.json(f"workspaces/{slug}/benchmark.json")["evidence"], failures()) == ("helps", set())
    project.configure(execution_models=["openai/careless"], repeats=1)
    project.build(f"benchmark:{slug}")
    assert failures() == missed
