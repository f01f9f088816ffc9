import json
import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from playwright.sync_api import expect

from skilleval.analysis.improvement import Edit, FileChange, Improvement, Step
from skilleval.analysis.runs import PLACEBO, WITH_SKILL, Expectation
from skilleval.analysis.trigger_report import QueryResult, TriggerReport
from skilleval.evaluation.calibrate import Calibration, Disagreement
from skilleval.evaluation.compare import Comparison, Pair
from skilleval.evaluation.harness import GradedRun
from skilleval.execution.records import Obstacle
from skilleval.models.chat import Message, ToolCall
from skilleval.preflight.report import Dependency, Preflight
from skilleval.project.errors import Finding
from skilleval.project.files import File
from skilleval.project.paths import Project
from skilleval.project.records import write_record
from skilleval.reports import case_views
from skilleval.reports.card import render_card
from skilleval.reports.formatting import excerpt, span
from skilleval.reports.outputs import fair_limit
from skilleval.reports.skill_page import render_report
from skilleval.scheduling.jobs import Failure
from tests.reports.made_results import CASES, CHECKS, MODELS, helpful_runs, made_run, publish, save_results

BARE = Preflight(path="skills/adder", name="adder")


def summary_of(report):
    return json.loads(re.search(r'<script type="application/json" id="summary">(.*?)</script>', report)[1])


def without_verdicts(state):
    verdicts = (Expectation(CHECKS[0], None, f"It was {state}.", state=state),)
    return [GradedRun(replace(run.result, expectations=verdicts), run.record) for run in helpful_runs()]


def failed(run, kind):
    return GradedRun(replace(run.result, expectations=(), error=Failure(kind, "The server said no")), None)


def test_the_card_gives_the_numbers_and_the_evidence(site):
    card, check = render_card(save_results(site, "adder", helpful_runs())), CHECKS[1]
    for line in [
        "| Date | 2026-03-04 |",
        f"| Models used | {MODELS[0]} |",
        "| Quality | 5.0 of 5 | a pass rate of 100% with the skill |",
        "| Pass rate | 100% | 50% | +0.50 |",
        "| Tokens | 250 | 150 | +100 |",
        "| Time | 1.5 s | 1.5 s | 0.0 s |",
        "> What is the total of alpha?",
        f"| {check} | **2/2** Evidence for: {check} | **0/2** Evidence against: {check} | skill-dependent |",
    ]:
        assert line in card.splitlines()
    assert card.startswith("# adder\n\n**Recommended, 10.0 out of 10.** The skill helps")
    assert "$" not in card, "an unknown cost is not a zero"
    metadata = json.loads(MarkdownIt().parse(card)[-1].content)
    assert (metadata["delta"], metadata["evidence"], metadata["engine_version"]) == (0.5, "helps", "0.1.0")


def test_the_report_opens_with_a_summary_for_machines(site):
    report = render_report(save_results(site, "adder", helpful_runs(), iteration=5))
    summary = summary_of(report)
    assert report.index('id="summary"') < report.index("<style>")
    assert (summary["skill"], summary["iteration"], summary["report_date"]) == (
        "adder",
        "iteration-5",
        "2026-03-04",
    )
    assert summary["delta"] == {"pass_rate": 0.5, "tokens": 100, "time": 0}
    assert summary["without_skill"] == {
        "pass_rate": 0.5,
        "stddev": 0,
        "samples": 10,
        "tokens": 150,
        "time": 1.5,
    }
    assert summary["eval_count"] == len(summary["evals"]) == 5
    assert summary["evals"][0]["assertions"][1] == {
        "id": CHECKS[1],
        "pass": True,
        "evidence": f"Evidence for: {CHECKS[1]}",
    }
    assert [(each["type"], each["count"]) for each in summary["patterns"]] == [
        ("always-pass", 5),
        ("skill-dependent", 5),
    ]
    assert set(summary["readiness"]) == {"score", "total", "band"}


@pytest.mark.parametrize(
    ("status", "runs", "preflight", "cause"),
    [
        ("invalid", [], replace(BARE, invalid="No frontmatter"), "No frontmatter"),
        ("no-evals", [], BARE, "It has no cases"),
        ("dependency-gated", [], replace(BARE, gated_reason="Grant the key"), "Grant the key"),
        ("environment-limited", without_verdicts("blocked"), BARE, "It was blocked"),
        ("incomplete", without_verdicts("ungraded"), BARE, "It was ungraded"),
        ("incomplete", [failed(run, "unavailable") for run in helpful_runs()], BARE, "The server said no"),
        (
            "incomplete",
            [*helpful_runs()[1:], failed(helpful_runs()[0], "outage")],
            BARE,
            "The server said no",
        ),
    ],
)
def test_a_skill_with_no_score_gets_its_cause_and_no_number_in_its_place(
    site, status, runs, preflight, cause
):
    inputs = save_results(site, "adder", runs, preflight)
    card, report = render_card(inputs), render_report(inputs)
    assert f"**Status: {status}.**" in card
    for text in (card, report):
        assert cause in text
        assert "out of 10" not in text
        assert not re.search(r"\bNone\b", text)
    assert summary_of(report)["score"] is None
    assert summary_of(report)["fixes"][0]["priority"] == 1


@pytest.mark.parametrize("state", ["blocked", "ungraded"])
def test_an_obstacle_is_shown_only_where_it_blocked_an_assertion(site, state):
    obstacles = (Obstacle("network", "the network is off", "grant it"),)
    runs = [
        GradedRun(replace(run.result, obstacles=obstacles), run.record) for run in without_verdicts(state)
    ]
    report = render_report(save_results(site, "adder", runs))
    assert ("The network is off. Cure: grant it." in report) == (state == "blocked")


def test_results_with_no_run_folders_and_no_preflight_still_make_pages(site):
    runs = [GradedRun(run.result, None) for run in helpful_runs()]
    inputs = replace(save_results(site, "adder", runs), preflight=None)
    assert render_report(inputs).count("No output was saved") == len(runs)
    assert "| Pass rate | 100% | 50% | +0.50 |" in render_card(inputs)


def test_pages_do_not_depend_on_where_the_project_is(tmp_path):
    first, second = (save_results(Project(tmp_path / name), "adder", helpful_runs()) for name in "ab")
    assert (render_card(first), render_report(first)) == (render_card(second), render_report(second))


def test_results_of_another_text_or_another_judge_are_not_shown(site):
    workspace, older = site.workspace("adder"), {"summary": "Stale.", "skill_fingerprint": "older"}
    write_record(workspace.improvement, Improvement(slug="adder", outcome="attempted", **older))
    write_record(workspace.comparison, Comparison(other="without_skill", judge_model="j", **older))
    write_record(workspace.calibration, Calibration(judge_model="j", summary="Stale."))
    card = render_card(save_results(site, "adder", helpful_runs()))
    assert not any(text in card for text in ("Stale.", "improvement-attempted"))


def test_a_bound_near_zero_shows_which_side_it_is_on():
    assert span((-0.0012, 0.2)) == "-0.0012 to +0.20"


def test_a_cut_keeps_both_ends_and_says_how_much_is_gone():
    assert excerpt("a" * 500 + "z" * 500, 8) == "aaaaaa [… 992 characters cut …] zz"
    assert excerpt("a" * 20, 8) == "a" * 20
    assert fair_limit([10, 20, 500, 900], budget=230) == 100


def test_a_report_stays_small_whatever_the_runs_wrote(site):
    files = (File("big.txt", b"x" * 200_000), File("big.png", b"\0" * 400_000))
    talk = tuple(Message("assistant", "y" * 500) for _ in range(200))
    runs = helpful_runs(CASES[:3], repeats=8, answer="z" * 200_000, files=files, messages=talk)
    report = render_report(save_results(site, "adder", runs))
    assert len(report) < 8_000_000
    assert (report.count("<img"), report.count("Not shown here")) == (7, len(runs) - 7)
    assert report.count("more entries cut") == len(runs)


def test_past_the_limit_the_last_repeats_are_cut_and_the_page_says_so(site, monkeypatch):
    monkeypatch.setattr(case_views, "MAX_RUNS", 10)
    report = render_report(save_results(site, "adder", helpful_runs()))
    assert (report.count("Answer 1 to"), report.count("Answer 2 to")) == (10, 0)
    assert "the last 10 runs are cut" in report


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A skill with every kind of result."""
    project = Project(tmp_path_factory.mktemp("site"))
    workspace = project.workspace("adder")
    call = Message("assistant", "Let me look.", (ToolCall("1", "bash", '{"command": "ls"}'),))
    runs = helpful_runs(
        messages=(
            Message("system", "The skill."),
            call,
            Message("tool", "no such file", tool_call_id="1", failed=True),
        ),
        files=(File("deep/in/here.txt", b"Nested text"),),
    )
    runs += [made_run(case, PLACEBO, 1, (True, False)) for case in CASES]
    runs[0] = GradedRun(replace(runs[0].result, judge_model="j"), runs[0].record)
    missed = QueryResult(query="Sum this", should_trigger=True, rate=0, passed=False, taken_by={"rival": 3})
    step = Step(
        layer="execution",
        strategy="slim",
        result="kept",
        reason="Rose.",
        edits=(Edit("add", reason="Clearer."),),
    )
    change = FileChange("SKILL.md", "same\nold\n", "same\nnew\n")
    disagreement = Disagreement("alpha", CHECKS[0], runs[0].result.output_hash, False, "It looked fine.")
    records = {
        workspace.trigger: TriggerReport(accuracy=0.0, queries=(missed,)),
        workspace.comparison: Comparison(
            other="without_skill",
            judge_model="j",
            skill_fingerprint="first",
            summary="It won.",
            pairs=(Pair("beta", MODELS[0], 2, "win"),),
        ),
        workspace.calibration: Calibration(
            judge_model="j", standing="doubtful", disagreements=(disagreement,)
        ),
        workspace.improvement: Improvement(
            slug="adder",
            outcome="improved",
            summary="Better.",
            skill_fingerprint="first",
            steps=(step,),
            changes=(change,),
        ),
    }
    for path, record in records.items():
        write_record(path, record)
    preflight = replace(
        BARE,
        findings=(Finding("warning", "long-body", "Too long.", "SKILL.md", 501),),
        dependencies=(Dependency("MAIL_KEY", "variable", True, True, granted=False),),
        phantom_paths=("scripts/add.py",),
    )
    save_results(project, "adder", [run for run in helpful_runs() if run.result.arm == WITH_SKILL], preflight)
    inputs = save_results(project, "adder", runs, preflight, iteration=2)
    publish(project)
    return project, inputs


def test_the_card_has_every_other_result(full):
    card = render_card(full[1])
    for text in [
        "| Pass rate | 100% | 50% | 50% | +0.50 |",
        "| Sum this | false negative | 0% | rival |",
        "It won. Judged by j.",
        "j (standing: doubtful)",
        "- **Instructions:** Recommended",
        "- **Tooling:** not ready. Cited but not shipped: scripts/add.py.",
        "| MAIL_KEY | variable | yes | not granted |",
        "| warning | long-body | SKILL.md:501 | Too long. |",
    ]:
        assert text in card


def test_the_report_has_every_other_result_and_no_dead_link(page, full):
    page.goto(full[0].report("adder").as_uri())
    expect(page.locator("#triggers tbody")).to_contain_text("Taken by rival")
    expect(page.locator("#trend tbody th")).to_contain_text(["incomplete", "Score 10.0"])
    expect(page.locator(".diff :is(del, ins)")).to_have_text(["-old", "+new"])
    expect(page.locator("#preflight")).to_contain_text("long-body · SKILL.md:501")
    targets = (
        "links => links.map(link => link.getAttribute('href')).filter(to => !document.querySelector(to))"
    )
    assert page.locator("a[href^='#']").evaluate_all(targets) == []


def test_a_case_shows_its_arms_side_by_side_with_the_trace_and_nested_files(page, full):
    page.goto(full[0].report("adder").as_uri())
    case = page.locator("#case-1")
    assert len({run.bounding_box()["y"] for run in case.locator(".run:visible").all()}) == 1
    case.get_by_role("button", name="Run 2").click()
    run = case.locator(".with_skill:visible")
    run.get_by_text("deep/in/here.txt").click()
    run.get_by_text("Transcript").click()
    expect(run.locator(".answer")).to_contain_text("Answer 2")
    expect(run.get_by_text("Nested text")).to_be_visible()
    expect(run.locator(".trace li")).to_have_text(
        ["AssistantLet me look.", 'Call to bash{"command": "ls"}', "Result of bash failedno such file"]
    )
