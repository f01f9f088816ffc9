"""Companions, linked siblings, bundles and the plugin around a skill."""

import json

import pytest

from skilleval.project.paths import Project
from skilleval.skills.entry import SkillEntry
from skilleval.suites.at_git_ref import entry_at
from skilleval.suites.reader import read_entry
from tests.preflight.helpers import skill_text
from tests.skills.sources.helpers import commit
from tests.suites.test_world_keys import CASE, paths, read, write_plans
from tests.support.folders import write_skill, write_tree
from tests.support.git import needs_git

MANIFEST = {".claude-plugin/plugin.json": json.dumps({"name": "kit"})}


def companions(suite):
    return [(each.skill.name, each.linked_at) for each in suite.cases[0].world.companions]


@pytest.mark.parametrize(
    "files",
    [
        {"SKILL.md": "First [plan](../plans/SKILL.md)."},
        {"SKILL.md": "Run `{baseDir}/../plans/scripts/a.py`."},
        {"SKILL.md": "まず ../plans を読む。"},
        {"references/more.md": "See ../../plans/SKILL.md, ../SKILL.md and ../../absent/SKILL.md."},
    ],
)
def test_a_linked_sibling_is_a_companion_without_its_own_suites(tmp_path, files):
    write_plans(tmp_path, {"scripts/a.py": "", "evals/evals.json": [CASE], "tests/cases.json": [CASE]})
    suite = read(write_skill(tmp_path, {"evals/evals.json": [CASE], **files}), Project(tmp_path))[1]
    assert companions(suite) == [("plans", "../plans")]
    assert paths(suite.linked[0].skill.files) == ["scripts/a.py"]
    assert "plans" in suite.outside_inputs


def test_a_copy_of_the_skill_is_never_its_companion(tmp_path):
    write_tree(tmp_path, {"old/SKILL.md": skill_text(name="notes")})
    files = {"SKILL.md": skill_text("See ../old/SKILL.md", "notes"), "evals/evals.json": [CASE]}
    suite = read(write_skill(tmp_path, files))[1]
    assert (companions(suite), [each.rule for each in suite.findings]) == ([], ["sibling-unusable"])


@pytest.mark.parametrize("named", ["plans", "vendor/plans", "../../vendor/plans/SKILL.md"])
def test_companions_and_neighbours_are_found_by_slug_or_path(tmp_path, named):
    write_plans(tmp_path / "vendor")
    written = {"companions": [named], "neighbours": [named, "absent"], "evals": [CASE]}
    suite = read(write_skill(tmp_path / "skills", {"evals/evals.json": written}), Project(tmp_path))[1]
    assert (companions(suite), [skill.name for skill in suite.neighbours]) == ([("plans", None)], ["plans"])
    assert [finding.rule for finding in suite.findings] == ["neighbour-missing"]


@pytest.mark.parametrize("named", ["plans", "../../../../../plans"])
def test_a_fetched_skill_cannot_ask_for_one_of_the_projects_own(tmp_path, named):
    write_plans(tmp_path)
    files = {"evals/evals.json": [{**CASE, "companions": [named]}]}
    suite = read(write_skill(tmp_path / "workspaces/.store/sources/abc", files), Project(tmp_path))[1]
    assert (suite.cases, len(suite.skipped)) == ((), 1)


def repository(word):
    cases = [{**CASE, "companions": ["review"], "mocks": {"commands": {"gh": "evals/mocks/gh"}}}]
    return {
        **MANIFEST,
        "skills/notes/SKILL.md": skill_text(
            "See ../plans/SKILL.md, ${CLAUDE_PLUGIN_ROOT}/scripts/a.py", "notes"
        ),
        "skills/plans/SKILL.md": skill_text(name="plans"),
        "skills/plans/guide.md": word,
        "vendor/review/SKILL.md": word,
        "scripts/a.py": word,
        "README.md": word,
        "evals/mocks/gh": f"#!{word}",
        "evals/notes.json": json.dumps(cases),
    }


@needs_git
def test_all_that_lies_around_a_skill_is_read_as_it_was_at_a_ref(tmp_path):
    project, entry = Project(tmp_path), SkillEntry("notes", tmp_path / "skills/notes", "")
    commit(tmp_path, repository("old"))
    commit(tmp_path, repository("new"))
    skill, suite = entry_at(entry, "HEAD~1", project)
    world = suite.cases[0].world
    plans, review = (companion.skill for companion in world.companions)
    assert (plans.files[0].text, review.body, world.mocks.commands[0].text) == ("old", "old", "#!old")
    assert [(file.path, file.text) for file in skill.plugin_files] == [("scripts/a.py", "old")]
    assert entry_at(entry, "HEAD", project) == read_entry(entry, project)


def test_a_bundle_has_its_members_and_the_plugins_files_but_no_suite(tmp_path):
    members = (
        write_skill(tmp_path / "skills", {"tests/cases.json": [CASE]}),
        write_plans(tmp_path / "skills"),
    )
    own = {"evals/evals.json": [CASE], "skills/plans/evals/evals.json": [CASE] * 2, "scripts/a.py": ""}
    write_tree(tmp_path, MANIFEST | own)
    bundle, suite = read_entry(SkillEntry("kit", tmp_path, ".", members=members))
    assert (bundle.name, [skill.name for skill in bundle.skills], len(suite.cases)) == (
        "kit",
        ["notes", "plans"],
        1,
    )
    assert paths(bundle.tree) == [*MANIFEST, "scripts/a.py", "skills/notes/SKILL.md", "skills/plans/SKILL.md"]
