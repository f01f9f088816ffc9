"""What a skill needs and its suite lacks."""

import json
import re

import pytest

from skilleval.preflight.inspect import run_preflight
from skilleval.skills.entry import SkillEntry
from skilleval.suites.reader import read_entry
from tests.preflight.helpers import findings, inspect, rules, skill_text
from tests.preflight.test_dependencies import requiring
from tests.support.folders import write_tree

CASE = {"prompt": "Do it", "assertions": ["Is done"]}
CONVERT = 'import os, helper\nimport subprocess\nsubprocess.run(["no-such-office", "--headless"])\n'


def lint(root, body, files, keys):
    own = {"SKILL.md": skill_text(body), "evals/evals.json": {**keys, "evals": [CASE]}, **files}
    write_tree(root, {"writing-plans/SKILL.md": "Plan.", "tidy-notes/evals/mocks/no-such-office": "true"})
    folder = write_tree(root / "tidy-notes", own)
    return run_preflight("", *read_entry(SkillEntry("", folder, "")), folder=folder)


def needs(report):
    return [finding for finding in report.findings if finding.rule.startswith("needs-")]


@pytest.mark.parametrize(
    ("body", "files", "rule", "named"),
    [
        ("```python\nfrom docx import Document\nimport myapp\n```", {}, "library", '["python-docx"]'),
        ("Work.", {"scripts/a.py": "import json\nimport rich.table\n"}, "library", '["rich"]'),
        ("First `pip install -U 'markitdown[all]>=1'`.", {}, "library", '["markitdown"]'),
        ("Work.", {"a.js": "require('fs'); require('./b'); require('@a/b/c')"}, "library", '["@a/b"]'),
        ("Work.", {"scripts/a.py": CONVERT, "scripts/helper.py": ""}, "program", "no-such-office"),
        ("REQUIRED SUB-SKILL: use kit:writing-plans", {}, "sibling", '["writing-plans"]'),
        ("First use writing-plans to make the plan.", {}, "sibling", '["writing-plans"]'),
        ("Use **openpyxl** for formulas. Do not use pandas.", {}, "library", '["openpyxl"]'),
        ("```js\nrequire('docx'); require('my-app')\n```", {}, "library", '["docx"]'),
        ("- **One question at a time**", {}, "user", "the user is away"),
        ("File it with `mcp__jira__create_issue`.", {}, "tool", "mcp__jira__create_issue"),
        ("Ask questions one at a time.", {}, "user", "the user is away"),
    ],
)
def test_a_need_is_named_and_the_lines_given_meet_it(tmp_path, body, files, rule, named):
    [need] = needs(lint(tmp_path, body, files, {}))
    assert (need.rule, need.level, named in need.message) == (f"needs-{rule}", "warning", True)
    key = re.search(
        r'"(\w+)": (?!\{"image")',
        need.message[need.message.index(" add ") :].replace('"image": …', '"image"'),
    )
    value, _ = json.JSONDecoder().raw_decode(key.string, key.end())
    assert needs(lint(tmp_path, body, files, {key[1]: value})) == []


def test_a_well_known_program_is_found_in_backticks_and_in_a_shell_script(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    body, script = "Run `soffice --headless`, then `say so`.", "tidy() { :; }\ncat a | pdftoppm -png\ntidy up"
    [need] = needs(lint(tmp_path, body, {"scripts/a.sh": script}, {}))
    assert "the skill runs soffice, pdftoppm, which" in need.message


def test_ordinary_prose_needs_nothing(tmp_path):
    body = "Do not ask the user. Use this skill for day-to-day notes.\n```sh\nbrew install jq\n```"
    assert needs(lint(tmp_path, body, {}, {})) == []


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        ({}, ("dependency-gated", "missing-tools")),
        ({"mocks": {"commands": {"no-such-cli": "#!/bin/sh"}}}, ()),
        ({"environment": {"variables": {"NOTES_API_KEY": "made-up"}, "npm": ["no-such-cli@1"]}}, ()),
        ({"environment": {"image": "notes"}}, ("dependency-gated",)),
    ],
)
def test_what_the_cases_supply_neither_gates_nor_flags(monkeypatch, keys, flags):
    monkeypatch.delenv("NOTES_API_KEY", raising=False)
    more = requiring(env=["NOTES_API_KEY"], bins=["no-such-cli"])
    assert inspect(more=more, cases=[CASE | keys]).flags == flags


@pytest.mark.parametrize(
    ("description", "is_cut"),
    [
        ("Drafts the update for the #releases channel. Use when a release ships.", True),
        ('"Drafts the update for the #releases channel. Use when a release ships."', False),
        (">\n  Drafts the update for the #releases channel. Use when a release ships.", False),
        ("Reviews C# and F# code for faults. Use when a release ships.\n# a comment", False),
    ],
)
def test_a_comment_that_cuts_the_description_is_named_and_nothing_else(description, is_cut):
    report = inspect(description=description)
    assert rules(report) == ({"description-cut"} if is_cut else set())
    assert [finding.line for finding in findings(report, "description-cut")] == [3] * is_cut


@pytest.mark.parametrize(
    ("written", "rule"),
    [
        ({"more": "disable-model-invocation: true\n"}, "manual-only"),
        ({"more": "when_to_use: On Fridays\n"}, "when-to-use"),
        ({"body": "The diff: !`git diff`"}, "inline-command"),
        ({"body": "Move $0 to $1, for $0.50."}, "unfilled-argument"),
        ({"body": "Read ${CLAUDE_PLUGIN_ROOT}/shared/style.md."}, "plugin-root"),
    ],
)
def test_what_only_claude_code_honours_gets_a_finding(written, rule):
    assert rules(inspect(**written)) == {rule}


def test_a_setup_that_leaves_a_process_behind_is_told_that_it_ends():
    def warned(setup, **keys):
        return bool(findings(inspect(cases=[{**CASE, "setup": setup, **keys}]), "setup-in-background"))

    assert warned("Xvfb :1 &")
    assert not (warned("a 2>&1 &&\nb") or warned("a &\nwait") or warned("a &", environment={"image": "x"}))


def test_a_setup_that_reads_like_a_sentence_only_warns():
    for setup, count in (("A repository with two modules.", 1), ("Xvfb :1 &", 0)):
        assert len(findings(inspect(cases=[{**CASE, "setup": setup}]), "setup-is-prose")) == count


def test_each_member_of_a_bundle_is_checked_under_its_own_path(tmp_path):
    files = {
        ".claude-plugin/plugin.json": {"name": "kit"},
        "scripts/a.py": "",
        "skills/a/SKILL.md": skill_text(
            "Run `${CLAUDE_PLUGIN_ROOT}/scripts/a.py`; see [b](../b/SKILL.md).", "a"
        ),
        "skills/b/SKILL.md": skill_text("", "b"),
    }
    entry = SkillEntry(
        "kit", write_tree(tmp_path, files), "", members=(tmp_path / "skills/a", tmp_path / "skills/b")
    )
    report = run_preflight("", *read_entry(entry), folder=tmp_path)
    assert [(each.rule, each.file) for each in report.findings] == [
        ("empty-body", "skills/b/SKILL.md"),
        ("no-cases", ""),
    ]
