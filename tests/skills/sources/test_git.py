import os
import shutil

import pytest

from skilleval.skills.sources.lock import read_lock
from skilleval.suites.formats.listing import list_skills
from tests.skills.sources.helpers import commit, contents, register
from tests.support.git import git


@pytest.fixture
def origin(tmp_path):
    folder = tmp_path / "origin"
    commit(folder, {"skills/a/SKILL.md": "first", "skills/b/SKILL.md": "other"})
    git(folder, "tag", "--annotate", "--message=release", "v1")
    commit(folder, {"skills/a/SKILL.md": "second"})
    return folder


def test_a_ref_is_a_tag_a_branch_a_commit_or_nothing(project, origin):
    first = git(origin, "rev-parse", "v1^{commit}")
    refs = {"tag": "v1", "branch": "main", "full": first, "short": first[:8], "none": None}
    skills = [
        {"slug": slug, "git": origin.as_uri(), "ref": ref, "subdir": "skills/a"} for slug, ref in refs.items()
    ]
    texts = [contents(entry.folder)["SKILL.md"] for entry in register(project, *skills)]
    assert texts == ["first", "second", "first", "first", "second"]
    assert read_lock(project.lock_file).skills["tag"].revision == first
    assert str(origin) not in project.lock_file.read_text(encoding="utf-8")


def test_a_pin_holds_when_the_branch_moves_and_goes_when_the_entry_changes(project, origin):
    skill = {"slug": "a", "git": "../origin", "ref": "main"}
    register(project, skill)
    commit(origin, {"skills/a/SKILL.md": "third"})
    shutil.rmtree(project.store)
    assert contents(list_skills(project)[0].folder) == {"SKILL.md": "second"}
    assert contents(register(project, {**skill, "ref": "v1"})[0].folder) == {"SKILL.md": "first"}
    register(project)
    assert read_lock(project.lock_file).skills == {}


def test_skills_of_one_repository_share_a_fetch(project, origin, capsys):
    entries = register(project, {"slug": "a", "git": "../origin"}, {"slug": "b", "git": "../origin"})
    assert [contents(entry.folder)["SKILL.md"] for entry in entries] == ["second", "other"]
    assert capsys.readouterr().err == "fetching ../origin\n"


def test_modes_are_kept_and_links_out_of_the_skill_are_not(project, origin):
    (origin / "skills/a/run.sh").touch(mode=0o755)
    (origin / "skills/a/theirs.md").symlink_to("../b/SKILL.md")
    commit(origin, {})
    [entry] = register(project, {"slug": "a", "git": "../origin"})
    assert set(contents(entry.folder)) == {"SKILL.md", "run.sh"}
    assert os.access(entry.folder / "run.sh", os.X_OK)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"ref": "v9"}, 'no branch, tag or commit "v9"'),
        ({"ref": "--help"}, 'no branch, tag or commit "--help"'),
        ({"subdir": "skills/c"}, "one of skills/a, skills/b"),
        ({"subdir": "../a"}, "leaves its folder"),
        ({"git": "../nowhere"}, "cannot fetch ../nowhere"),
    ],
)
def test_a_failed_fetch_is_a_problem_with_its_cause(project, origin, tmp_path, more, cause):
    [entry] = register(project, {"slug": "a", "git": "../origin", **more})
    assert cause in entry.problem
    assert str(tmp_path) not in entry.problem
