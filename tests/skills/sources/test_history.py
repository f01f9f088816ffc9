import json

import pytest

from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.skills.entry import SkillEntry
from skilleval.suites.at_git_ref import entry_at, resolve_ref
from tests.preflight.helpers import skill_text
from tests.skills.sources.helpers import commit, register, zipped
from tests.support.git import git, needs_git


def skill_at(folder, ref, project, slug):
    return entry_at(SkillEntry(slug, folder, ""), ref, project)


def version(word):
    cases = [{"prompt": word, "files": ["data/in put.txt"], "assertions": ["Names an owner"]}]
    return {
        "skills/a/SKILL.md": skill_text(word),
        "skills/a/guide.md": word,
        "evals/a.json": json.dumps(cases),
        "data/in put.txt": word,
    }


def test_the_skill_its_suite_and_their_inputs_are_read_as_they_were(tmp_path):
    project = Project(tmp_path / "repository/inner")
    commit(project.root.parent, {f"inner/{path}": text for path, text in version("old").items()})
    commit(project.root.parent, {f"inner/{path}": text for path, text in version("new").items()})
    skill, suite = skill_at(project.root / "skills/a", "HEAD~1", project, "a")
    [case] = suite.cases
    assert (skill.body, skill.files[0].text, case.prompt, case.files[0].text) == (
        "old\n",
        "old",
        "old",
        "old",
    )
    assert git(project.root, "status", "--porcelain") == ""


def test_a_skill_at_the_root_is_read_without_the_projects_files(project):
    own = {"dodo.py": "", "evals/models.json": "{}", "workspaces/a/benchmark.json": "{}"}
    commit(project.root, {"SKILL.md": "old", "guide.md": "", **own})
    skill, _ = skill_at(project.root, "main", project, "project")
    assert (skill.name, [file.path for file in skill.files]) == ("project", ["guide.md"])


def test_a_skill_that_is_new_has_no_past(project):
    before = commit(project.root, {"README.md": ""})
    commit(project.root, version("new"))
    assert skill_at(project.root / "skills/a", before, project, "a") is None


def test_a_fetched_skills_past_is_its_earlier_pin(project):
    for word in ("old", "new"):
        (project.root / f"{word}.zip").write_bytes(zipped({"SKILL.md": word}))
        [entry] = register(project, {"slug": "a", "archive": f"{word}.zip"})
        commit(project.root, {".gitignore": "workspaces/"})
    assert skill_at(entry.folder, "HEAD~1", project, "a")[0].body == "old"


def test_a_branch_may_be_known_only_on_the_remote(project):
    head = commit(project.root, version("old"))
    git(project.root, "update-ref", "refs/remotes/origin/release", head)
    assert resolve_ref(project.root, "release") == head
    with pytest.raises(UserError, match="git fetch origin gone"):
        resolve_ref(project.root, "gone")


@needs_git
def test_outside_a_repository(project):
    with pytest.raises(UserError, match="commit the skill to git"):
        resolve_ref(project.root, "main")


def test_a_past_mistake_does_not_stop_the_change_that_mends_it(project):
    no_skill = commit(project.root, {**version("old"), "skills/a/SKILL.md": ""})
    no_suite = commit(project.root, {**version("old"), "evals/a.json": "[{},]"})
    commit(project.root, version("new"))
    assert skill_at(project.root / "skills/a", no_skill, project, "a") is None
    skill, suite = skill_at(project.root / "skills/a", no_suite, project, "a")
    assert (skill.body, suite.cases) == ("old\n", ())
