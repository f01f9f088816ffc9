"""A bundle, a simulated user and `versus`, from the real build to the pages."""

import pytest
from playwright.sync_api import expect

from skilleval.execution.user_side import END
from skilleval.project.paths import Project
from tests.conftest import MADE_UP_KEY
from tests.reports.reviewing import serving
from tests.support.project import RULE, ScriptedProject, make_cases, obedient
from tests.support.server import ScriptedServer

PERSON = "You have forty guests."
PROMPTFOO = {
    "prompts": ["{{question}}"],
    "tests": [
        {
            "vars": {"question": question},
            "assert": [{"type": "contains", "value": v} for v in ("A", "BANANA")],
        }
        for question in ("One", "Two", "Three")
    ],
}


def models(request):
    if PERSON in request.said_by("system"):
        return END if "Forty." in request.text else "Forty."
    return "How many?" if request.said_by("user") == "Plan a party." else obedient(request)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with ScriptedServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCRIPTED_KEY", MADE_UP_KEY)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        project = ScriptedProject(tmp_path_factory.mktemp("project"), server, sandbox="none", repeats=1)
        server.script = models
        party = {"prompt": "Plan a party.", "user": PERSON, "expected_output": "A plan for forty."}
        project.add_skill("party", "Ask first.", cases=[make_cases("party")[0] | party])
        project.add_skill("tone", RULE, cases=[])
        project.write("skills/tone/evals/promptfooconfig.yaml", PROMPTFOO)
        project.write("kit/.claude-plugin/plugin.json", {"name": "kit", "description": "For releases."})
        project.write("kit/evals/evals.json", {"evals": make_cases("kit")})
        for name in ("notes", "version"):
            project.write(f"kit/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Does.\n---\nDo.\n")
        project.build("card:party", "card:tone", "card:kit")
        project.build("versus:tone", "rival=party")
        project.build("versus:party", "rival=tone")
        project.write("skills/party/SKILL.md", project.text("skills/party/SKILL.md") + "Be brief.\n")
        project.doit()
    return Project(project.root)


def test_a_bundle_is_marked_as_one_and_found_by_its_skills(page, built):
    page.goto((built.leaderboard / "index.html").as_uri() + "?q=version")
    expect(page.locator(".entry .bundle")).to_have_text("bundle of 2")
    page.locator(".expand button").click()
    expect(page.locator(".about")).to_contain_text("Measured together: notes and version.")
    page.get_by_role("link", name="Report").click()
    expect(page.locator(".facts")).to_contain_text("Skills measured togethernotes, version")


def test_a_reviewer_sees_what_was_expected_and_that_a_model_played_the_user(tabs, built):
    with serving(built.workspace("party")) as server:
        for page in map(tabs, (built.report("party").as_uri(), f"{server.url}?blind")):
            case = page.locator(".case").first
            expect(case.locator(".brief p")).to_contain_text(["A plan for forty.", "A model plays the user"])
            expect(case.locator(".brief")).to_contain_text(PERSON)
            said = case.locator(".answer").first.locator("pre")
            expect(said).to_contain_text(["Plan a party.", "How many?", "Forty.", "Answer to"])


def test_versus_is_on_the_report_until_the_skill_is_edited(page, built):
    page.goto(built.report("tone").as_uri())
    expect(page.locator("#versus tbody th")).to_contain_text(
        ["Over all cases", "100% against 50%, on 3 cases", "On the cases of party"]
    )
    assert 'id="versus"' not in built.report("party").read_text(encoding="utf-8")
