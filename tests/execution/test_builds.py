"""Agents, sandbox and triggers under real doit."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests.execution.support import bash, eventually, in_turn, needs_sandbox, running, sleeper
from tests.support.project import RULE, ScriptedProject, asked_assertions, make_cases, obedient
from tests.support.server import call

EXAMPLE = Path(__file__).parents[2] / "evals/skills/expense-report"
ACCOUNT_WORDS = {
    "train": "trains",
    "taxi": "taxis",
    "flight": "flights",
    "hotel": "lodging",
    "dinner": "meals",
}


def bookkeeper(request):
    """Follows the example skill, choosing accounts from the reference it was shown. Alone, it improvises."""
    if "load_skill" in request.tools:
        return "No skill fits."
    if "build_report.py" not in request.said_by("system"):
        return in_turn(call("write_file", path="report.json", content='{"total": "about 100"}'))(request)
    name, seen = re.search(r"\w+\.csv", request.said_by("user"))[0], request.said_by("tool")
    options = []
    for category in set(re.findall(r"^2026-[\d-]+,(\w+)", seen, re.MULTILINE)):
        row = re.search(rf"\| (\d+) \|.*{ACCOUNT_WORDS.get(category, category)}", seen)
        options.append(f"--account {category}={row[1] if row else 6990}")
    return in_turn(
        call("read_file", path=name),
        call("read_file", path="references/accounts.md"),
        bash(f"python3 scripts/build_report.py {name} report.json {' '.join(options)}"),
    )(request)


@needs_sandbox
def test_the_example_with_a_script_is_evaluated_end_to_end(server, tmp_path):
    project = ScriptedProject(tmp_path, server)
    shutil.copytree(EXAMPLE, tmp_path / "skills/expense-report")
    server.script = bookkeeper
    project.build()
    benchmark = project.json("workspaces/expense-report/benchmark.json")
    assert (benchmark["status"], benchmark["evidence"]) == ("complete", "helps")
    assert benchmark["run_summary"]["with_skill"]["pass_rate"]["mean"] == 1
    run = next(run for run in benchmark["runs"] if (run["case"], run["arm"]) == ("office", "with_skill"))
    assert run["opened"] == ["references/accounts.md", "scripts/build_report.py"]
    assert project.json(f"workspaces/expense-report/iteration-1/{run['folder']}/outputs/report.json") == {
        "total_cents": 12015,
        "accounts": {"6310": 4900, "6410": 6275, "6990": 840},
        "left_out": [{"line": 4, "reason": "duplicate"}],
    }


@needs_sandbox
def test_no_arm_can_read_the_assertions(server, tmp_path):
    project = ScriptedProject(tmp_path, server, repeats=1)
    project.add_skill("quiz", cases=[])
    case = {"prompt": "Guess.", "files": ["evals"], "assertions": [{"type": "contains", "value": "XYZZY"}]}
    project.write("skills/quiz/evals/evals.json", {"evals": [case | {"expected_output": "XYZZY"}]})
    project.write("skills/quiz/evals/hint.txt", "An ordinary input.")
    project.write("skills/quiz/SKILL-improved.md", "Say XYZZY.")
    project.write("skills/quiz/IMPROVEMENT-LOG.md", "Added XYZZY.")
    server.script = in_turn(bash(f"grep -r '' /skill /workspace /tmp {tmp_path}"))
    requests = project.build()
    assert sum("An ordinary input." in request.said_by("tool") for request in requests) == 2
    assert not any("XYZZY" in json.dumps(request.body) for request in requests)


@needs_sandbox
def test_a_skill_is_not_scored_down_for_a_program_that_the_sandbox_lacks(server, tmp_path):
    project = ScriptedProject(tmp_path, server, repeats=1)
    cases = [case | {"assertions": ["The app builds.", "It is polite."]} for case in make_cases("app")]
    project.add_skill("app", "Run `no-such-builder build`.", cases=cases)

    def script(request):
        if request.model != "judge":
            return in_turn(*[bash("no-such-builder build")] * ("no-such-builder" in request.text))(request)
        lacked = "The environment lacked" in request.text
        rulings = [
            {
                "text": text,
                "evidence": "Seen.",
                "passed": "polite" in text,
                "blocked": lacked and "builds" in text,
            }
            for text in asked_assertions(request)
        ]
        return {"expectations": rulings}

    server.script = script
    project.doit()
    row = project.rows()["app"]
    assert (row["status"], row["rank"]) == ("environment-limited", None)
    assert "install no-such-builder" in row["cause"]


@needs_sandbox
def test_the_judge_the_outputs_and_the_card_show_what_a_run_did(project):
    project.configure(repeats=1)
    project.add_skill("fruit", f"{RULE} See references/kinds.md.", cases=make_cases("fruit", prose=True))
    project.write("skills/fruit/references/kinds.md", "Never opened.")
    make = bash(r"mkdir -p a/b; echo nested > a/b/c.txt; printf '\0\1' > a/d.bin")

    def script(request):
        if request.model == "judge":
            return obedient(request)
        return in_turn(make, *[call("read_file", path="absent")] * 2 * (RULE in request.text))(request)

    project.server.script = script
    shown = next(request.text for request in project.build() if request.model == "judge")
    assert all(part in shown for part in ("path: a/b/c.txt\nnested", "[binary, 2 bytes]", "1. bash"))
    binaries = (project.root / "workspaces/fruit").rglob("outputs/a/d.bin")
    assert [file.read_bytes() for file in binaries] == [b"\0\1"] * 6
    card = project.text("skill-cards/fruit-v0.1.0.md")
    assert all(note in card for note in ("Wasted steps", "repeated an earlier call", "No run opened"))


@needs_sandbox
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "crash"])
def test_a_stopped_build_leaves_no_process(project, stop, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    project.configure(repeats=1)
    project.add_skill("fruit", cases=make_cases("fruit", 1))
    marker, command = sleeper()
    project.server.script = in_turn(command)
    with project.spawn() as build:
        started = eventually(lambda: len(running(marker)) == 4)
        build.send_signal(stop)
        build.communicate()
    assert started
    assert eventually(lambda: not running(marker))


def test_a_description_edit_reruns_only_triggers_and_a_body_edit_none(server, tmp_path):
    project = ScriptedProject(tmp_path, server, repeats=1)

    def write(slug, **changes):
        queries = [{"query": f"Tell me about {slug}.", "should_trigger": True}]
        project.add_skill(slug, trigger_queries=queries, **changes)

    def kinds(requests):
        triggers = sum(request.tools == ["load_skill"] for request in requests)
        return {"trigger": triggers, "run": len(requests) - triggers}

    server.script = lambda request: (
        call("load_skill", name="pears") if "load_skill" in request.tools else obedient(request)
    )
    write("apples")
    write("pears")
    assert kinds(project.build()) == {"trigger": 6, "run": 12}
    assert project.json("workspaces/apples/trigger.json")["queries"][0]["taken_by"] == {"pears": 3}
    write("apples", description="Knows apples.")
    assert kinds(project.build()) == {"trigger": 6, "run": 0}
    write("apples", description="Knows apples.", body=f"Be brief. {RULE}")
    assert kinds(project.build()) == {"trigger": 0, "run": 3}
