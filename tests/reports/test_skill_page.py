import json
import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from skilleval.analysis.benchmark import Fix, OwnRuleResult
from skilleval.analysis.improvement import Edit, FileChange, Improvement, Step
from skilleval.analysis.runs import PLACEBO, WITH_SKILL, Expectation
from skilleval.analysis.trigger_report import QueryResult, TriggerReport
from skilleval.evaluation.calibrate import Calibration, Disagreement
from skilleval.evaluation.compare import Comparison, Pair
from skilleval.evaluation.explanation import CitedRun, Explanation, FailureCause
from skilleval.evaluation.harness import GradedRun
from skilleval.execution.records import Obstacle
from skilleval.models.chat import Message, ToolCall
from skilleval.preflight.report import Dependency, Preflight
from skilleval.project.errors import Finding
from skilleval.project.files import File
from skilleval.project.paths import Project
from skilleval.project.records import write_record
from skilleval.reports import case_views
from skilleval.reports.formatting import excerpt, span
from skilleval.reports.skill_page import render_report, write_report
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
    report = render_report(inputs)
    assert f'class="pill warning">{status}<' in report
    assert cause in report
    assert "out of 10" not in report
    assert not re.search(r"\bNone\b", report)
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


def test_pages_do_not_depend_on_where_the_project_is(tmp_path):
    first, second = (save_results(Project(tmp_path / name), "adder", helpful_runs()) for name in "ab")
    assert render_report(first) == render_report(second)


def test_a_bound_near_zero_shows_which_side_it_is_on():
    assert span((-0.0012, 0.2)) == "-0.0012 to +0.20"


def test_a_cut_keeps_both_ends_and_says_how_much_is_gone():
    assert excerpt("a" * 500 + "z" * 500, 8) == "aaaaaa [… 992 characters cut …] zz"
    assert excerpt("a" * 20, 8) == "a" * 20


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
    case.get_by_role("button", name="Run 2").first.click()
    expect(case.locator(".run.without_skill:visible .answer")).to_contain_text("Answer 2")
    run = case.locator(".run.with_skill:visible")
    run.get_by_text("Transcript").click()
    expect(run.locator(".answer")).to_contain_text("Answer 2")
    expect(run.locator(".file pre", has_text="Nested text")).to_be_visible()
    expect(run.locator(".trace li")).to_have_text(
        ["Assistant Let me look.", "Call to bash command ls", "Result of bash failed no such file"],
        use_inner_text=True,
    )


def opened(page, site, inputs):
    write_report(site.report("adder"), inputs)
    page.goto(site.report("adder").as_uri())


def test_a_failed_run_is_marked_on_its_tab_and_equal_runs_share_one(page, site):
    runs = [
        made_run("alpha", arm, repeat, (True, repeat != 2), answer=f"{arm} {repeat % 2}")
        for arm in (WITH_SKILL, "without_skill")
        for repeat in (1, 2, 3)
    ]
    opened(page, site, save_results(site, "adder", runs))
    expect(page.locator(".arm.with_skill .run-tabs button")).to_have_text(["✓ Runs 1, 3", "✕ Run 2"])
    page.locator(".arm.with_skill .run-tabs button", has=page.get_by_role("img", name="fail")).click()
    expect(page.locator(".answer:visible")).to_have_text(["with_skill 0", "without_skill 0"])
    page.goto(f"{page.url}#{case_views.run_anchor(runs[2].result)}")
    expect(page.locator(".answer:visible")).to_have_text(["with_skill 1", "without_skill 1"])


def test_advice_leads_to_its_run_or_case_and_doubts_weights_and_other_counts_are_shown(page, site):
    inputs = save_results(site, "adder", helpful_runs())
    first, *runs = inputs.benchmark.runs
    part_marks = replace(first.expectations[0], score=0.75, weight=2)
    advice = (
        Fix(cause="skill", text="Cite.", case="epsilon", run_folder=runs[-1].folder, line=7, line_text="Hm."),
        Fix(cause="suite", text="Harden it.", case="beta"),
    )
    benchmark = replace(
        inputs.benchmark,
        runs=(replace(first, expectations=(part_marks,), stop_reason="max_tokens"), *runs),
        advice=advice,
        fixes=tuple(fix.text for fix in advice),
        flags=("cut-short", "reference-manual"),
        warnings=("Half of the runs were cut short.",),
        own_rules=(OwnRuleResult("promptfoo", "every assertion must pass", 0.8, 0.2),),
    )
    cause = FailureCause("No rule", "It never says.", "Say so.", (CitedRun("alpha", runs[0].folder),), ())
    explanation = Explanation(model="m", summary="Read by m.", causes=(cause,))
    opened(page, site, replace(inputs, benchmark=benchmark, explanation=explanation))
    expect(page.locator("#explanation h3")).to_contain_text("model-written")
    page.locator("#explanation a").click()
    expect(page.get_by_text("Answer 2 to alpha, with_skill")).to_be_in_viewport()
    expect(page.locator(".opening .doubt")).to_have_text("Half of the runs were cut short.")
    expect(page.locator(".flag-meanings p")).to_contain_text(["reference-manual It mostly explains"])
    expect(page.locator(".run").first).to_contain_text("stopped: max_tokens Graded as it stood.")
    expect(page.locator(".own-rule")).to_contain_text("promptfoo counts it: 80% with the skill and 20%")
    expect(page.locator(".verdicts li").first).to_contain_text("75% of the marks weight 2")
    expect(page.locator("#fixes")).to_contain_text("SKILL.md, line 7: Hm.")
    page.get_by_role("link", name="See case epsilon").click()
    expect(page.get_by_text("Answer 2 to epsilon, without_skill")).to_be_in_viewport()
    page.get_by_role("link", name="See case beta").click()
    expect(page.get_by_text("Answer 1 to beta, with_skill")).to_be_in_viewport()


def test_an_edit_that_fixes_one_case_and_breaks_another_is_shown_near_the_top(page, project):
    def script(request):
        case = "case-1" if "Rule two" in request.said_by("system") else "case-2"
        has_skill = "Rule" in request.said_by("system")
        return f"Unlike {case}" + " BANANA" * (has_skill and f"Question {case[-1]}" not in request.text)

    project.server.script = script
    for body in ("Rule one.", "Rule two."):
        project.add_skill("fruit", body)
        project.build()
    page.goto((project.root / "leaderboard/skills/fruit.html").as_uri())
    changes = page.locator("#changes")
    assert changes.bounding_box()["y"] < 900
    expect(changes.locator(".diff :is(del, ins)")).to_have_text(["-Rule one.", "+Rule two."])
    expect(changes.locator("tr.broken")).to_contain_text(re.compile(r"Case case-1\s+2 of 2 → 0 of 2"))
    expect(changes.locator("tr.fixed")).to_contain_text(re.compile(r"Case case-2\s+0 of 2 → 2 of 2"))
    sides = changes.locator("details", has_text="Case case-1").locator(".answer")
    expect(sides).to_have_text(["Unlike case-2 BANANA", "Unlike case-1"])
    assert len({side.bounding_box()["y"] for side in sides.all()}) == 1
