import pytest

from skilleval.project.errors import UserError
from skilleval.project.paths import safe_name
from skilleval.suites.formats.listing import list_skills
from tests.preflight.helpers import write_skill
from tests.skills.sources.helpers import register


def discovered(project, *folders):
    for folder in folders:
        write_skill(project.root / folder)
    return {entry.slug: entry.source for entry in list_skills(project)}


def test_every_skill_at_any_depth_is_found(project):
    write_skill(project.root / "low").joinpath("SKILL.md").rename(project.root / "low/skill.md")
    assert discovered(project, ".", ".claude/skills/a", ".agents/skills/b", "evals/skills/c", "low/d") == {
        "a": ".claude/skills/a",
        "b": ".agents/skills/b",
        "c": "evals/skills/c",
        "d": "low/d",
        "low": "low",
        "project": ".",
    }


def test_generated_ignored_and_fixture_folders_are_not_searched(project):
    write_skill(project.root / "a", files={".gitignore": "drafts/\n", "env/pyvenv.cfg": ""})
    (project.root / ".gitignore").write_text("!\nvendor/*\n!vendor/kept\n", encoding="utf-8")
    hidden = ["workspaces/a/b", "node_modules/c", "vendor/d", "a/drafts/e", "a/evals/files/f", "a/env/g"]
    assert list(discovered(project, *hidden, "vendor/kept", "drafts/h", "skills/leaderboard")) == [
        "a",
        "h",
        "kept",
        "leaderboard",
    ]


def test_a_linked_skill_counts_once(project, tmp_path):
    (project.root / "alias").symlink_to(write_skill(project.root / "real"))
    (project.root / "shared").symlink_to(write_skill(tmp_path / "elsewhere"))
    (project.root / "loop").symlink_to(project.root)
    assert list(discovered(project)) == ["real", "shared"]


def test_colliding_slugs_take_their_parents_names(project):
    found = discovered(project, "a/pdf", "b/PDF", "x/skills/csv", "y/skills/csv", "skills/models", "only/one")
    assert list(found) == ["a-pdf", "b-PDF", "one", "skills-models", "x-skills-csv", "y-skills-csv"]


def test_slugs_stay_apart_where_parents_cannot_help(project):
    slugs = list(discovered(project, "a b", "a=b", "models"))
    assert len(slugs) == 3
    assert "models" not in slugs
    assert slugs == [safe_name(slug) for slug in slugs]


def test_the_registry_chooses_and_orders_the_skills(project):
    discovered(project, "a", "b", "unlisted")
    second, first, gone = register(
        project,
        {"slug": "second", "path": "b/SKILL.md", "cases": "designed", "tier": "T1"},
        {"slug": "first", "path": str(project.root / "a")},
        {"slug": "gone", "path": "nowhere"},
    )
    assert (second.folder, second.designed_cases, second.tier) == (project.root / "b", True, "T1")
    assert (first.source, first.fetched, first.problem) == ("a", False, None)
    assert 'no folder "nowhere"' in gone.problem
    assert not project.lock_file.exists()


@pytest.mark.parametrize(
    ("skill", "message"),
    [
        ({"slug": "b", "pth": "b"}, 'did you mean "path"'),
        ({"slug": "b"}, "exactly one of"),
        ({"slug": "b", "path": "b", "archive": "b.zip"}, "exactly one of"),
        ({"slug": "b", "path": "b", "ref": "main"}, '"ref" goes with git'),
        ({"slug": "../b", "path": "b"}, 'use "b"'),
        ({"slug": "models", "path": "b"}, "project's own files"),
        ({"slug": "A", "path": "b"}, "used twice"),
    ],
)
def test_a_mistake_in_the_registry_names_its_cure(project, skill, message):
    with pytest.raises(UserError, match=rf"^evals/skill-registry\.json.*{message}"):
        register(project, {"slug": "a", "path": "a"}, skill)
