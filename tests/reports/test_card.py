import json

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from skilleval.analysis.improvement import Improvement
from skilleval.analysis.runs import PLACEBO, Expectation
from skilleval.analysis.trigger_report import QueryResult, TriggerReport
from skilleval.evaluation.calibrate import Calibration
from skilleval.evaluation.compare import Comparison
from skilleval.evaluation.harness import GradedRun
from skilleval.preflight.report import Dependency, Preflight
from skilleval.project.errors import Finding
from skilleval.project.paths import Project
from skilleval.project.records import write_record
from skilleval.reports.card import render_card
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import PassRule
from tests.reports.made_results import CASES, CHECKS, MODELS, helpful_runs, made_run, save_results

BARE = Preflight(path="skills/adder", name="adder")


@pytest.fixture
def card_of(tmp_path):
    return lambda runs, preflight=None: render_card(save_results(Project(tmp_path), "adder", runs, preflight))


def changed(**fields):
    return [GradedRun(replace(run.result, **fields), run.record) for run in helpful_runs()]


def without_verdicts(state):
    return changed(expectations=(Expectation(CHECKS[0], None, f"It was {state}.", state=state),))


def test_the_card_gives_the_numbers_and_the_evidence(card_of):
    card = card_of(helpful_runs())
    for line in [
        "| Date | 2026-03-04 |",
        f"| Models used | {MODELS[0]} |",
        "| Quality | 5.0 of 5 | a pass rate of 100% with the skill |",
        "| Pass rate | 100% | 50% | +0.50 |",
        "| Tokens | 250 | 150 | +100 |",
        "| Time | 1.5 s | 1.5 s | 0.0 s |",
        "> What is the total of alpha?",
        f"- **Without skill:** **0/2** Evidence against: {CHECKS[1]}",
    ]:
        assert line in card.splitlines()
    assert card.startswith("# adder\n\n**Recommended, 10.0 out of 10.** The skill helps")
    assert "$" not in card, "an unknown cost is not a zero"
    metadata = json.loads(MarkdownIt().parse(card)[-1].content)
    assert (metadata["delta"], metadata["evidence"], metadata["engine_version"]) == (0.5, "helps", "0.1.0")


def test_what_always_passes_is_folded_away_and_no_table_has_one_row(card_of):
    findings = (Finding("warning", "long-body", "Too | long.", "SKILL.md", 501),)
    card = card_of(helpful_runs(), replace(BARE, findings=findings))
    shown, _, folded = card.partition("<details>")
    assert CHECKS[0] not in shown
    assert f"- {CHECKS[0]} (alpha, beta, gamma, delta, epsilon)" in folded.partition("</details>")[0]
    tables = MarkdownIt().enable("table").render(card).split("<tbody>")[1:]
    assert min(table.partition("</tbody>")[0].count("<tr>") for table in tables) == 2
    assert "- **Finding:** Too \\| long." in card


@pytest.mark.parametrize(
    ("status", "runs", "preflight", "cause"),
    [
        ("invalid", [], replace(BARE, invalid="No frontmatter"), "No frontmatter"),
        ("no-evals", [], BARE, "It has no cases"),
        ("dependency-gated", [], replace(BARE, gated_reason="Grant the key"), "Grant the key"),
        ("environment-limited", without_verdicts("blocked"), BARE, "It was blocked"),
        ("incomplete", without_verdicts("ungraded"), BARE, "It was ungraded"),
        ("incomplete", changed(expectations=(), error=Failure("outage", "It said no")), BARE, "It said no"),
    ],
)
def test_a_skill_with_no_score_gets_its_cause_and_no_number(card_of, status, runs, preflight, cause):
    card = card_of(runs, preflight)
    assert f"**Status: {status}.**" in card
    assert cause in card.partition("## Recommendation")[2].partition("\n## ")[0]
    assert "out of 10" not in card and "None" not in card


def test_two_cases_get_no_verdict(card_of):
    card = card_of(helpful_runs(CASES[:2], repeats=6)).partition("## Score")[0]
    assert "**No verdict: too few cases.** The skill helps" in card
    assert "Recommended" not in card and "Install it" not in card


def test_another_tools_own_rule_stands_beside_the_delta(card_of):
    opening = card_of(changed(suite_tool="promptfoo", pass_rule=PassRule())).partition("##")[0]
    assert (
        "(a run passes if every check does), the pass rate is 100% with the skill and 0% without" in opening
    )


def test_a_card_does_not_depend_on_where_the_project_is(tmp_path):
    first, second = (save_results(Project(tmp_path / name), "adder", helpful_runs()) for name in "ab")
    assert render_card(first) == render_card(second)


@pytest.mark.parametrize(("text", "judge", "shown"), [("first", "j", True), ("older", "other", False)])
def test_other_results_are_shown_unless_of_another_text_or_judge(tmp_path, card_of, text, judge, shown):
    workspace, of_text = Project(tmp_path).workspace("adder"), {"skill_fingerprint": text}
    write_record(
        workspace.improvement, Improvement(slug="adder", outcome="attempted", summary="No.", **of_text)
    )
    write_record(workspace.comparison, Comparison(other="without_skill", judge_model="j", **of_text))
    write_record(workspace.calibration, Calibration(judge_model=judge, standing="doubtful"))
    card = card_of(changed(judge_model="j"))
    expected = ("improvement-attempted", "Judged by j.", "j (standing: doubtful)")
    assert [each in card for each in expected] == [shown] * 3


def test_the_card_has_the_placebo_the_triggers_and_the_tooling(tmp_path, card_of):
    missed = QueryResult(query="Sum this", should_trigger=True, rate=0, passed=False, taken_by={"rival": 3})
    write_record(Project(tmp_path).workspace("adder").trigger, TriggerReport(queries=(missed, missed)))
    needs = (Dependency("MAIL_KEY", "variable", True, True, granted=False),) * 2
    runs = helpful_runs() + [made_run(case, PLACEBO, 1, (True, False)) for case in CASES]
    card = card_of(runs, replace(BARE, dependencies=needs, phantom_paths=("scripts/add.py",)))
    for text in [
        "| Pass rate | 100% | 50% | 50% | +0.50 |",
        "| Sum this | false negative | 0% | rival |",
        "- **Instructions:** Recommended",
        "- **Tooling:** not ready. Cited but not shipped: scripts/add.py.",
        "| MAIL_KEY | variable | yes | not granted |",
    ]:
        assert text in card
