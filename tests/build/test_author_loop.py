"""What an author is told after a build, and by `explain` and `versus`."""

import re
from urllib.parse import unquote

import pytest

from tests.execution.support import needs_sandbox
from tests.support.git import commit_all
from tests.support.project import JUDGE, RULE, ScriptedProject, make_cases, obedient
from tests.support.server import call, error

CARD = "skill-cards/alpha-v0.1.0.md"
CHECKS = [{"type": "contains", "value": word} for word in ("Answer", "BANANA")]


@pytest.fixture
def project(tmp_path, server):
    project = ScriptedProject(tmp_path, server, repeats=3)
    add_alpha(project, f"Be kind.\n{RULE}\nBe brief.")
    return project


def add_alpha(project, body):
    project.add_skill("alpha", body, cases=[case | {"assertions": CHECKS} for case in make_cases("alpha")])


def test_the_terminal_and_the_card_say_what_an_edit_broke_and_where(project):
    project.build()
    add_alpha(project, "Be kind.\nEnd with a fruit.\nBe brief.")
    output, card = project.doit().output, project.text(CARD)
    assert 'broken: the check contains "BANANA", cases case-1, case-2 and case-3: 9/9 to 0/9\n' in output
    assert "(case case-3): 3/3 to 0/3\n" in card
    advice = card.partition("## What to fix first")[2].partition("\n## ")[0]
    assert "1. **The skill, up to +0.50.** Look at what changed since iteration 1" in advice
    assert f'was: "Answer to: Question 1 about alpha?" At line 6, the edit took out: "{RULE}"' in advice
    assert "SKILL.md line 6: End with a fruit." in advice
    links = [unquote(link).partition("#") for link in re.findall(r"\]\((.*?)\)", advice)]
    assert [(project.root / "skill-cards" / path).exists() for path, *_ in links] == [True, True]
    assert f'id="{links[0][2]}"' in project.text("leaderboard/skills/alpha.html")


def test_a_wrong_instruction_is_found_by_what_it_made_the_run_say(project, server):
    cases = [
        case | {"assertions": [{"type": "regex", "pattern": r"\b\d+ euros"}]} for case in make_cases("a")
    ]
    project.add_skill("alpha", "# Totals\nBe kind.\nShow amounts in dollars.", cases=cases)
    server.script = lambda request: f"Total: 12 {'dollars' if 'dollars' in request.text else 'euros'}"
    project.build()
    advice = project.text(CARD).partition("## What to fix first")[2].partition("\n## ")[0]
    assert "SKILL.md line 7: Show amounts in dollars." in advice
    assert 'works against the check for text of the expected form, around "euros"' in advice


def test_part_of_a_suite_gets_no_verdict_on_the_card(project):
    assert "Flagged partial: 2 cases of its suite did not run" in project.doit("max_cases=1").output
    opening = project.text(CARD).partition("## Score")[0]
    assert "**No verdict: a partial run, of 1 case.**" in opening
    assert "out of 10" not in opening and "Install it" not in opening
    project.build()
    assert project.rows()["alpha"]["flags"] == []


def test_a_gate_under_cases_lets_no_changed_skill_pass_unmeasured(project):
    project.add_skill("beta", cases=[make_cases("beta")[0] | {"id": "own"}])
    assert project.doit("gate", "cases=own").code == 0
    commit_all(project.root)
    add_alpha(project, "Be rude.")
    finished = project.doit("gate", "cases=own", "against=HEAD")
    assert (finished.code, "cases= names none of its cases" in finished.output) == (3, True)
    assert "case case-2," in project.skilleval("try", "alpha", "cases=case-2").output


def test_a_rerun_that_is_stopped_says_how_to_go_on_without_paying_twice(project, server):
    assert project.doit("rerun=alpha", "offline=1").code == 2
    server.script = lambda request: error(400) if "Question 2" in request.text else obedient(request)
    assert "Leave out rerun=" in project.doit("rerun=alpha").output


def test_explain_keeps_only_quotes_and_runs_that_exist(project, server):
    causes = [
        {"title": "No fruit", "why": "It <b>never</b> says which.", "runs": [2, 1, 9], "change": "Name it."}
        | {"quotes": ["End with  a fruit, please.", "Always say APPLE."]},
        {"title": "Made up", "why": "No run shows it.", "runs": [40]},
    ]
    server.script = lambda request: {"causes": causes} if "<failed_run" in request.text else obedient(request)
    project.configure(improvement_model=JUDGE)
    assert "nothing to explain" in project.doit("explain:alpha").output
    add_alpha(project, "Be kind.\nEnd with a\nfruit, please.")
    project.build()
    (request,) = project.build("explain:alpha")
    assert request.text.count("<failed_run") == 3, "equal outputs are shown once"
    card = project.text(CARD).partition("## Why runs failed (model-written)")[2].partition("\n## ")[0]
    assert "SKILL.md line 6: End with a fruit, please." in card
    assert "Left out: 1 quote" in card and card.count("[case ") == 2
    assert not any(text in card for text in ("APPLE", "Made up", "<b>"))
    assert project.build("explain:alpha") == []
    add_alpha(project, "Be kind.")
    project.build()
    assert "model-written" not in project.text(CARD)


def test_versus_runs_both_skills_on_both_suites_and_pays_only_for_what_is_new(project, server):
    project.add_skill("beta", "Be brief.", cases=[*make_cases("beta", 4), *make_cases("alpha", 1)])
    project.write("evals/beta.json", project.text("evals/beta.json").replace('"case-1"', '"first"', 1))
    project.build()
    assert len(project.build("versus:beta", "rival=alpha")) == (4 + 2) * 3
    found = project.json("workspaces/beta/versus-alpha.json")
    assert (found["cases"], found["delta"], found["evidence"]) == (
        7,
        pytest.approx(-6 / 7, abs=1e-5),
        "hurts",
    )
    assert {slug: suite["delta"] for slug, suite in found["suites"].items()} == {"beta": -1, "alpha": -0.5}
    assert "## Against alpha" in project.text("skill-cards/beta-v0.1.0.md")
    assert project.build("versus:alpha", "rival=beta") == []
    assert project.json("workspaces/alpha/versus-beta.json")["evidence"] == "helps"


def test_versus_needs_a_rival_and_concludes_nothing_from_missing_runs(project, server):
    project.add_skill("beta", "Be brief.")
    for variables, words in (((), "rival="), (("rival=betta",), 'did you mean "beta"')):
        finished = project.doit("versus:alpha", *variables)
        assert (finished.code, words in finished.output, server.take()) == (2, True, []), finished.output
    server.script = lambda request: (
        error(400) if "Question 2 about beta" in request.text else obedient(request)
    )
    assert project.doit("versus:alpha", "rival=beta").code == 3
    assert project.json("workspaces/alpha/versus-beta.json")["delta"] is None


@needs_sandbox
def test_three_faults_in_every_case_are_not_an_item_for_each_case(project, server):
    def checks(day):
        wanted = [f"2026-03-0{day}", f"{day}9.00", "Accounts Recievable"]
        return [{"type": "contains", "value": value} for value in wanted]

    def script(request):
        day, has_skill = request.said_by("user")[9], "late_fee" in request.text
        if has_skill and request.messages[-1]["role"] != "tool":
            return call("read_file", path="scripts/late_fee.py")
        date = f"0{day}/03/2026" if has_skill else f"2026-03-0{day}"
        return f"{'Payment reminder' if has_skill else 'Hello'}\nIt was due on {date}.\nAccounts Receivable"

    cases = [case | {"assertions": checks(day)} for day, case in enumerate(make_cases("a"), 1)]
    project.add_skill("alpha", "Run `scripts/late_fee.py`.\nBegin with Payment reminder.", cases=cases)
    project.write("skills/alpha/scripts/fees.py", "print(1)")
    server.script = script
    project.build("repeats=2")
    script, fee, spelling, date = project.json("workspaces/alpha/benchmark.json")["advice"]
    assert 'unless it means "scripts/fees.py"' in script["evidence"]
    assert (fee["cause"], fee["gain"]) == ("set-up", pytest.approx(1 / 3, abs=1e-5))
    assert (spelling["cause"], 'close, with "Accounts Receivable"' in spelling["evidence"]) == ("suite", True)
    assert date["text"].endswith("2 checks like it, in cases case-2 and case-3.")
    assert ('has "It was due on 01/03/2026." where' in date["evidence"], date["line"]) == (True, None)
