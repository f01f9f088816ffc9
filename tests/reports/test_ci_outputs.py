import json
import os
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt
from msgspec.structs import replace

from skilleval.evaluation.gate import Edit, gate_report, judge_skill
from skilleval.project.errors import Finding
from skilleval.project.settings import GateSettings
from skilleval.reports.ci_outputs import gate_junit, gate_markdown
from skilleval.reports.ci_workflow import github_workflow
from tests.analysis.made_runs import PREFLIGHT, benchmark_of, paired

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
    steps = yaml.safe_load(github_workflow())["jobs"]["evaluate"]["steps"]
    (script,) = [step["run"] for step in steps if step.get("name") == "Build and gate"]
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
