"""The targets, through real doit and a scripted server."""

import pytest
import yaml

from tests.evolution.world import HELD_OUT_TOPICS, adding, cases_of, padding, reply_to
from tests.support.project import ScriptedProject

RULES = "Say apple birch cedar."


class Models:
    def __init__(self):
        self.edit, self.told = RULES, []

    def __call__(self, request):
        if request.model != "improver":
            return reply_to(request.said_by("user"), request.said_by("system"))
        self.told.append(request.text)
        if request.text.startswith("Design"):
            return {"evals": cases_of(3)}
        if "failure_modes" in request.text:
            return {"failure_modes": [{"name": "omission", "text": "Words go missing."}]}
        return adding(self.edit)


@pytest.fixture
def models():
    return Models()


@pytest.fixture
def project(tmp_path, server, models):
    settings = {
        "improvement_model": "openai/improver",
        "improve": {"rounds": 1},
        "repeats": 1,
        "sandbox": "none",
    }
    scripted = ScriptedProject(
        tmp_path, server, model_settings={"openai/model": {"tools": False}}, **settings
    )
    server.script = models
    scripted.add_skill("notes", "Say dune.", cases=cases_of())
    return scripted


def test_improve_resumes_publishes_rests_and_is_adopted(project, models):
    original = project.text("skills/notes/SKILL.md")
    project.build("learn", "reflect=1")
    stopped = project.doit("improve:notes", "budget=0.02")
    assert (stopped.code, "resumes it" in stopped.output) == (3, True)
    bought = project.server.take()
    project.write("knowledge/lessons.md", "The knowledge base moves on meanwhile.\n")
    bought += project.build("improve:notes")
    assert len(bought) == 1 + 10 + 2 * 12 * 10
    assert not any(topic in "".join(models.told) for topic in HELD_OUT_TOPICS)

    assert project.text("skills/notes/SKILL.md") == original
    assert project.text("skills/notes/SKILL-improved.md") == f"{original}\n{RULES}\n"
    assert "Accepted as a gain" in project.text("skills/notes/IMPROVEMENT-LOG.md")
    assert f"+{RULES}" in project.text("skill-cards/notes-v0.1.0-improved.md")
    assert project.rows("improved")["notes"]["score"] > 7 > project.rows()["notes"]["score"]
    assert project.build("improve:notes") == project.build() == []

    project.write("knowledge/VERSION", "0.2.0\n")
    models.edit = "Be brave."
    assert len(project.build("improve:notes", "again=1")) == 1 + 10
    assert "Attempt 2" in project.text("skills/notes/IMPROVEMENT-LOG.md")
    assert f"+{RULES}" in project.text("skill-cards/notes-v0.2.0-improved.md")

    project.write("skills/notes/SKILL.md", f"{original}Edited.\n")
    refused = project.doit("adopt:notes")
    assert (refused.code, "SKILL.md: changed since" in refused.output) == (2, True)
    project.write("skills/notes/SKILL.md", original)
    assert f"+{RULES}" in project.doit("adopt:notes").output
    assert project.text("skills/notes/SKILL.md") == f"{original}\n{RULES}\n"
    (kept,) = project.root.glob("workspaces/notes/replaced/*/SKILL.md")
    assert kept.read_text(encoding="utf-8") == original
    assert project.build() == []
    assert (project.rows()["notes"]["score"] > 7, project.rows("improved")) == (True, {})


def test_batch_closes_the_loop_and_then_rests(project, models):
    models.edit = "Be brave."
    for slug in ("memos", "cards"):
        project.add_skill(slug, "Say dune.", f"Writes {slug}. Use when asked for one.", cases_of())
    project.build("batch")
    assert project.rows()["notes"]["flags"] == ["improvement-attempted"]
    assert not (project.root / "skills/notes/SKILL-improved.md").exists()
    assert "0 of 3 attempts confirmed" in project.text("knowledge/improve/patterns.md")
    assert "Dead end: align-rules-with-checks" in project.text("knowledge/improve/failures.md")
    assert project.text("knowledge/VERSION") == "0.2.0\n"
    assert {path.name for path in project.root.glob("skill-cards/notes-*")} == {
        "notes-v0.1.0.md",
        "notes-v0.2.0.md",
    }

    before = project.snapshot()
    assert project.build("batch") == []
    assert project.snapshot() == before

    assert 'Follow the strategy "align-rules-with-checks"' in models.told[-1]
    project.add_skill("lists", "Say dune.", cases=cases_of())
    project.build("improve:lists")
    assert "Devise one" in models.told[-1]
    assert not any(topic in "".join(models.told) for topic in HELD_OUT_TOPICS)

    project.add_skill("fresh", cases=[])
    project.build("design:fresh")
    method = models.told[-1].partition('<knowledge file="SKILL-EVAL.md">')[2].partition("</knowledge>")[0]
    assert "contains assertions fail in both arms" in method


def test_ablate_and_brief_change_nothing(project):
    project.add_skill("notes", f"## Rules\n\nSay apple birch.\n\n{padding('Ink')}", cases=cases_of())
    original = project.text("skills/notes/SKILL.md")
    project.build("ablate:notes", "brief:notes")
    sections = project.json("workspaces/notes/ablation.json")["sections"]
    assert [(each["heading"], each["earns"]) for each in sections] == [("Rules", 0.4), ("Ink", 0)]
    brief = yaml.safe_load(project.text("workspaces/notes/brief.yaml"))
    assert (brief["skill_path"], brief["iteration"], brief["benchmark_delta"]) == (
        "skills/notes/SKILL.md",
        1,
        0.4,
    )
    assert {tuple(change) for change in brief["changes"]} == {("type", "section", "reason", "suggestion")}
    assert brief["changes"][0]["suggestion"] == f"Add:\n{RULES}"
    assert [path.read_text(encoding="utf-8") for path in project.root.glob("skills/notes/*")] == [original]


def test_a_gated_skill_is_not_improved_and_there_is_nothing_to_adopt(project):
    needs = "metadata: {openclaw: {requires: {env: [NOTES_API_KEY]}}}\n"
    project.add_skill("gated", cases=cases_of(), frontmatter=needs)
    assert "It is dependency-gated" in project.doit("improve:gated", "force=1").output
    refused = project.doit("adopt:gated")
    assert (refused.code, "no confirmed rewrite" in refused.output) == (2, True)
