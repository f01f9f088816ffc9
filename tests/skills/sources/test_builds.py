"""Sources and unreadable skills, through the real build."""

import json
import shutil

import pytest

from tests.preflight.helpers import skill_text
from tests.skills.sources.helpers import commit, zipped
from tests.support.project import RULE, ScriptedProject, make_cases


@pytest.fixture
def project(tmp_path, server):
    return ScriptedProject(tmp_path / "project", server, repeats=1)


def files(name, folder=""):
    return {
        f"{folder}SKILL.md": skill_text(RULE, name),
        f"{folder}evals/evals.json": json.dumps(make_cases(name)),
    }


def test_each_kind_of_source_is_built_and_then_needs_no_origin(project, site, tmp_path):
    revision = commit(tmp_path / "origin", files("cloned", "skills/cloned/"))
    (project.root / "packed.skill").write_bytes(zipped(files("packed", "packed/")))
    site.pages["/served.zip"] = zipped(files("served"))
    site.pages["/api/v1/skills/listed"] = {"latestVersion": {"version": "1.0.0"}}
    site.pages["/api/v1/download?slug=listed&version=1.0.0"] = zipped(files("listed"))
    skills = [
        {"slug": "cloned", "git": (tmp_path / "origin").as_uri(), "ref": "main", "subdir": "skills/cloned"},
        {"slug": "packed", "archive": "packed.skill"},
        {"slug": "served", "archive": f"{site.url}/served.zip"},
        {"slug": "listed", "clawhub": "listed"},
    ]
    project.write("evals/skill-registry.json", {"skills": skills})
    assert len(project.build()) == 4 * 3 * 2
    rows = project.rows()
    assert {slug: row["delta"] for slug, row in rows.items()} == {skill["slug"]: 1 for skill in skills}
    assert project.json("evals/skill-lock.json")["skills"]["cloned"]["revision"] == revision
    assert str(tmp_path) not in project.text("evals/skill-lock.json")

    shutil.rmtree(tmp_path / "origin")
    (project.root / "packed.skill").unlink()
    shutil.rmtree(project.root / "leaderboard")
    site.asked.clear()
    assert (project.build(), site.asked, project.rows()) == ([], [], rows)


def test_what_cannot_be_fetched_or_read_is_invalid_and_the_rest_is_built(project):
    for slug in ("sound", "long", "comma"):
        project.add_skill(slug, "x" * 2**21 if slug == "long" else RULE)
    project.write("evals/comma.json", '{"evals": [{"prompt": "a"},]}')
    (project.root / "escape.zip").write_bytes(zipped({**files("escape"), "../out.txt": ""}))
    skills = [{"slug": slug, "path": f"skills/{slug}"} for slug in ("sound", "long", "comma")]
    skills += [{"slug": "escape", "archive": "escape.zip"}, {"slug": "gone", "clawhub": "gone"}]
    project.write("evals/skill-registry.json", {"skills": skills})
    assert project.doit().code != 0
    rows = project.rows()
    assert rows.pop("sound")["rank"] == 1
    causes = {"long": "2 MB", "comma": "trailing comma", "escape": "leaves its folder", "gone": "HTTP 404"}
    assert {slug: (row["status"], causes[slug] in row["cause"]) for slug, row in rows.items()} == (
        dict.fromkeys(causes, ("invalid", True))
    )


def test_a_gated_skill_runs_once_its_credential_is_set_and_granted(project, monkeypatch):
    project.add_skill("mail", frontmatter='metadata: {"clawdbot": {"requires": {"env": ["MAIL_KEY"]}}}\n')
    project.add_skill("other")
    monkeypatch.setenv("MAIL_KEY", "made-up")
    assert not any("mail" in request.text for request in project.build())
    assert (project.rows()["mail"]["status"], project.rows()["mail"]["rank"]) == ("dependency-gated", None)
    project.configure(grants={"mail": {"env": ["MAIL_KEY"]}})
    assert len(project.build()) == 3 * 2
    monkeypatch.delenv("MAIL_KEY")
    assert (project.build(), project.rows()["mail"]["status"]) == ([], "complete")
