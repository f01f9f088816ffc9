import json
import os
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt
from msgspec.structs import replace

from skilleval.evaluation.gate import Edit, gate_report, judge_skill
from skilleval.project.errors import Finding, UserError
from skilleval.project.settings import GateSettings
from skilleval.reports.ci_outputs import gate_junit, gate_markdown
from skilleval.reports.ci_workflow import github_workflow
from tests.analysis.made_runs import PREFLIGHT, benchmark_of, paired
from tests.support.git import commit_all, git

HOSTILE = '<script>"&]]>\x1b[31m | [link](x)'


def test_findings_fail_their_own_checks_and_stay_text():
    findings = (
        Finding("error", "rule-case", HOSTILE, "SKILL.md", 3),
        Finding("warning", "long-body", "It is long."),
    )
    benchmark = benchmark_of(paired(["11"] * 5, ["00"] * 5))
    preflight, edit = replace(PREFLIGHT, findings=findings), Edit(removed_assertions=(HOSTILE,))
    report = gate_report([judge_skill(benchmark, preflight, None, GateSettings(), edit)], "main", ["other"])
    cases = ElementTree.fromstring(gate_junit(report)).iter("testcase")
    failures = {case.get("name"): case.findtext("failure") for case in cases}
    assert (failures["lint"], failures["baseline"]) == (None, None)
    assert 'SKILL.md:3: <script>"&]]>' in failures["rule-cases"]
    page = MarkdownIt().enable("table").render(gate_markdown(report))
    assert "<h2>Gate failed: of 1 changed skill, 1 failed.</h2>" in page
    assert (page.count("<td>"), page.count("<li>")) == (5, 4)
    assert "<script>" not in page and "<a " not in page


def test_a_pull_requests_summary_mentions_and_links_nothing():
    live = [
        "@team/leads",
        "#12,",
        "(owner/repo#3)",
        "GH-7",
        "!4",
        "https://example.com/`x`",
        "www.example.com",
    ]
    edit = Edit(removed_assertions=(f"It *tells* {' and '.join(live)} so",))
    skill = judge_skill(benchmark_of(paired(["11"] * 5, ["00"] * 5)), PREFLIGHT, None, GateSettings(), edit)
    blocks = MarkdownIt().parse(gate_markdown(gate_report([skill], "main", [])))
    (line,) = [block.children for block in blocks if "tells" in block.content]
    assert [part.content for part in line if part.type == "code_inline"] == live
    assert "".join(part.content for part in line) == edit.removed_assertions[0]


def script_of(workflow, name):
    steps = yaml.safe_load(workflow)["jobs"]["evaluate"]["steps"]
    return next(step["run"] for step in steps if step.get("name", "").startswith(name))


def test_the_workflow_compares_with_where_the_branch_began_though_main_has_moved_on(tmp_path):
    (tmp_path / "README.md").write_text("First.", encoding="utf-8")
    commit_all(tmp_path)
    start = (tmp_path / ".git/refs/heads/main").read_text(encoding="utf-8")
    git(tmp_path, "commit", "--allow-empty", "-m", "Someone else's change")
    git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(tmp_path, "checkout", "-b", "edit", "HEAD^")
    variables = {"PATH": os.environ["PATH"], "GITHUB_BASE_REF": "main", "GITHUB_ENV": "exported"}
    script = script_of(github_workflow(), "Find the commit")
    subprocess.run(["bash", "-ec", script], env=variables, cwd=tmp_path, check=True)
    assert (tmp_path / "exported").read_text(encoding="utf-8") == f"AGAINST=against={start}"


@pytest.mark.parametrize(("folder", "inside"), [(".", ""), ("tools/skill evals", "tools/skill evals/")])
def test_the_workflow_runs_in_the_projects_folder(folder, inside):
    job = yaml.safe_load(github_workflow(folder))["jobs"]["evaluate"]
    assert job["defaults"]["run"]["working-directory"] == folder
    paths = [line for step in job["steps"] for line in step.get("with", {}).get("path", "").splitlines()]
    store, results = ["workspaces/.store"] * 2, ["leaderboard/", "skill-cards/", "workspaces/gate.*"]
    assert paths == [inside + path for path in store + results]
    assert f"hashFiles('{inside}workspaces/gate.md')" in github_workflow(folder)
    with pytest.raises(UserError, match="cannot name this folder"):
        github_workflow("it's ${{ here }}")


@pytest.mark.parametrize(
    ("keyless", "outcome", "code"),
    [
        ("false", "failed", 1),
        ("false", "incomplete", 1),
        ("true", "incomplete", 0),
        ("true", "failed", 1),
        ("true", "", 1),
    ],
)
def test_the_workflow_forgives_only_what_a_fork_cannot_measure(tmp_path, keyless, outcome, code):
    script = script_of(github_workflow(), "Build and gate")
    for name, body in {"doit": 'echo "$@"; exit 1', "jq": f"echo {outcome}"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    variables = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "KEYLESS": keyless,
        "AGAINST": "against=origin/main",
    }
    done = subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.splitlines()[0]) == (code, "gate against=origin/main")


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://me:token@example.com/s.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://example.com/s.git@abc",
        ),
        ({"url": "https://example.com/s.whl", "archive_info": {}}, "https://example.com/s.whl"),
        ({"url": "https://example.com/s.whl?token=1", "archive_info": {}}, ""),
        ({"url": "file:///home/me/skilleval", "dir_info": {"editable": True}}, ""),
    ],
)
def test_the_workflow_installs_from_where_this_copy_came_and_never_by_name(
    tmp_path, monkeypatch, origin, source
):
    (installed := tmp_path / "skilleval-1.dist-info").mkdir()
    (installed / "direct_url.json").write_text(json.dumps(origin), encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    workflow = yaml.safe_load(github_workflow())
    assert workflow["env"] == {"SKILLEVAL_SOURCE": source}
    installs = [step["run"] for step in workflow["jobs"]["evaluate"]["steps"] if "pip" in step.get("run", "")]
    assert installs == ['pip install "${SKILLEVAL_SOURCE:?set it at the top of this workflow}"']
