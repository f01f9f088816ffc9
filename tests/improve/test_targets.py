"""The targets, through real doit and a scripted server."""

import shutil

import pytest
import yaml

from tests.improve.world import HELD_OUT_TOPICS, adding, cases_of, padding, reply_to
from tests.support.project import ScriptedProject

RULES = "Say apple birch cedar."


class Models:
    def __init__(self):
        self.edit, self.reply, self.told = RULES, None, []

    def __call__(self, request):
        if request.model != "improver":
            return reply_to(request.said_by("user"), request.said_by("system"))
        self.told.append(request.text)
        if request.text.startswith("Design"):
            return {"evals": cases_of(3)}
        if "failure_modes" in request.text:
            return {"failure_modes": [{"name": "omission", "text": "Words go missing."}]}
        return self.reply or adding(self.edit, "align-rules-with-checks")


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


CARD = "skill-cards/notes-v0.1.0-improved.md"
REWRITE = "skills/notes/SKILL-improved.md"
LOG = "skills/notes/IMPROVEMENT-LOG.md"
SKILL = "skills/notes/SKILL.md"


@pytest.fixture
def improved(project):
    project.build("improve:notes")
    return project


def test_a_stopped_attempt_resumes_and_publishes(project, models):
    original = project.text(SKILL)
    project.build("learn", "reflect=1")
    stopped = project.doit("improve:notes", "budget=0.02")
    assert (stopped.code, "resumes it" in stopped.output) == (3, True)
    assert not (project.root / LOG).exists()
    bought = project.server.take()
    project.write("knowledge/lessons.md", "The knowledge base moves on meanwhile.\n")
    bought += project.build("improve:notes")
    assert len(bought) == 6 + 1 + 10 + 2 * 4
    assert not any(topic in "".join(models.told) for topic in HELD_OUT_TOPICS)

    assert (project.text(SKILL), project.text(REWRITE)) == (original, f"{original}\n{RULES}\n")
    assert "Accepted as a gain" in project.text(LOG)
    assert f"+{RULES}" in project.text(CARD)
    assert project.rows("improved")["notes"]["score"] > 7 > project.rows()["notes"]["score"]
    assert project.build("improve:notes") == project.build() == []

    project.write("knowledge/VERSION", "0.2.0\n")
    assert project.build() == []
    assert project.text(CARD) == project.text(CARD.replace("0.1.0", "0.2.0")).replace("| 0.2.0", "| 0.1.0")

    models.edit = "Be brave."
    assert len(project.build("improve:notes", "again=1")) == 1 + 6
    assert "Attempt 2: attempted" in project.text(LOG)
    assert (RULES in project.text(REWRITE), project.rows()["notes"]["flags"]) == (True, [])


def test_the_store_alone_brings_everything_back(improved):
    def shown():
        return improved.text(CARD), improved.json("leaderboard/leaderboard.json")

    improved.build("learn")
    before, beside = shown(), (improved.text(REWRITE), improved.text(LOG))
    improved.build("clean")
    assert not (improved.root / CARD).exists()
    assert (improved.build(), shown()) == ([], before)

    for pattern in ("skill-cards", "leaderboard", "workspaces/notes", "workspaces/.build"):
        shutil.rmtree(improved.root / pattern)
    for path in (REWRITE, LOG):
        (improved.root / path).unlink()
    assert (improved.build(), shown()) == ([], before)
    assert improved.build("improve:notes") == []
    assert (improved.text(REWRITE), improved.text(LOG)) == beside


def test_gc_spares_the_runs_behind_an_improved_row(improved):
    row = improved.rows("improved")
    shutil.rmtree(improved.root / "workspaces/notes")
    assert improved.skilleval("gc", "--delete").code == 2
    improved.build("offline=1")
    assert improved.skilleval("gc", "--delete").code == 0
    shutil.rmtree(improved.root / "workspaces/notes")
    assert (improved.build(), improved.rows("improved")) == ([], row)


def test_the_improved_row_is_shown_only_while_it_is_true(improved):
    row, original = improved.rows("improved"), improved.text(SKILL)

    def rebuilt():
        improved.build()
        return improved.rows("improved"), (improved.root / CARD).exists()

    improved.write(SKILL, f"{original}Edited.\n")
    assert rebuilt() == ({}, False)
    improved.write(SKILL, original)
    assert rebuilt() == (row, True)
    improved.add_skill("notes", "Say dune.", cases=cases_of(9))
    assert rebuilt() == ({}, False)
    improved.add_skill("notes", "Say dune.", cases=[case | {"id": f"x-{case['id']}"} for case in cases_of()])
    assert rebuilt() == (row, True)
    improved.configure(execution_models=["openai/model", "openai/second"])
    assert list(rebuilt()[0]["notes"]["models"]) == ["openai/model"]
    improved.configure(execution_models=["openai/second"])
    assert rebuilt()[0] == {}
    assert "again=1" in improved.text("skill-cards/notes-v0.1.0.md")


def test_adopt_shows_the_diff_keeps_the_old_text_and_refuses_a_changed_skill(improved):
    original = improved.text(SKILL)
    improved.write(SKILL, f"{original}Edited.\n")
    refused = improved.doit("adopt:notes")
    assert (refused.code, "SKILL.md: changed since" in refused.output) == (2, True)
    with_crlf = original.replace("\n", "\r\n").encode()
    (improved.root / SKILL).write_bytes(with_crlf)
    assert f"+{RULES}" in improved.doit("adopt:notes").output
    assert (improved.root / SKILL).read_bytes() == with_crlf + f"\r\n{RULES}\r\n".encode()
    (kept,) = improved.root.glob("workspaces/notes/replaced/*/SKILL.md")
    assert kept.read_bytes() == with_crlf
    assert improved.build() == []
    assert (improved.rows()["notes"]["score"] > 7, improved.rows("improved")) == (True, {})
    assert [(improved.root / path).exists() for path in (REWRITE, CARD)] == [False, True]
    assert "already adopted" in improved.doit("adopt:notes").output


def test_a_persons_edits_to_the_rewrite_are_never_lost(improved, models):
    mine = improved.text(REWRITE) + "Mine.\n"
    improved.write(REWRITE, mine)
    assert (improved.build("improve:notes"), improved.text(REWRITE)) == ([], mine)
    models.edit = "Say apple birch."
    improved.build("improve:notes", "again=1")
    (kept,) = improved.root.glob("workspaces/notes/replaced/*/SKILL-improved.md")
    assert (kept.read_text(encoding="utf-8"), "Mine." in improved.text(REWRITE)) == (mine, False)
    improved.write(REWRITE, mine)
    assert "has not been measured" in improved.doit("adopt:notes").output
    assert improved.text(SKILL) == mine


def test_bulk_moves_to_a_reference_file_and_adopt_writes_it(project, models):
    body = f"Say dune.\n\n{padding('Ink', 2)}"
    project.add_skill("notes", body, cases=cases_of())
    models.reply = {
        "edits": [
            {"op": "replace", "old": "Ink has a long history, part 1.", "new": RULES},
            {"op": "add", "new": "Part 1.", "path": "references/ink.md"},
        ]
    }
    project.build("improve:notes")
    assert not (project.root / "skills/notes/references").exists()
    project.build("adopt:notes")
    assert project.text("skills/notes/references/ink.md") == "Part 1.\n"
    assert project.build() == []


def test_a_case_that_the_model_has_seen_is_never_held_out_later(project, models):
    models.edit, seen = "Be brave.", set()
    for count in (7, 8, 10):
        project.add_skill("notes", "Say dune.", cases=cases_of(count))
        project.build("improve:notes")
        record = project.json("workspaces/notes/improvement.json")
        assert not seen & set(record["held_out_cases"])
        seen |= set(record["train_cases"])
    assert (record["attempt"], len(record["held_out_cases"])) == (3, 4)


def test_batch_closes_the_loop_and_then_rests(project, models):
    models.edit = "Be brave."
    for slug in ("memos", "cards"):
        project.add_skill(slug, "Say dune.", f"Writes {slug}. Use when asked for one.", cases_of())
    project.build("batch")
    assert project.rows()["notes"]["flags"] == ["improvement-attempted"]
    assert not (project.root / "skills/notes/SKILL-improved.md").exists()
    assert "0 of 3 attempts confirmed" in project.text("knowledge/improve/patterns.md")
    assert "Dead end: align-rules-with-checks with" in project.text("knowledge/improve/failures.md")
    assert project.text("knowledge/VERSION") == "0.2.0\n"
    assert {path.name for path in project.root.glob("skill-cards/notes-*")} == {
        "notes-v0.1.0.md",
        "notes-v0.2.0.md",
    }

    before = project.snapshot()
    assert project.build("batch") == []
    assert project.snapshot() == before

    assert "such skills: align-rules-with-checks" in models.told[-1]
    project.add_skill("lists", "Say dune.", cases=cases_of())
    project.build("improve:lists")
    assert "such skills: align-rules-with-checks" not in models.told[-1]
    assert not any(topic in "".join(models.told) for topic in HELD_OUT_TOPICS)

    project.add_skill("fresh", cases=[])
    project.build("design:fresh")
    method = models.told[-1].partition('<knowledge file="SKILL-EVAL.md">')[2].partition("</knowledge>")[0]
    assert "contains assertions fail in both arms" in method


def test_a_second_batch_writes_nothing_where_the_only_skill_needs_no_improving(project):
    project.add_skill("notes", RULES, cases=cases_of())
    project.build("batch")
    assert project.doit("info", "improve:notes").code == 0
    before = project.snapshot()
    assert (project.build("batch"), project.snapshot()) == ([], before)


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
