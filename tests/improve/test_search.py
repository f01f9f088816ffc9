"""How a round spends its runs, and what the record says of it."""

import pytest
from msgspec.structs import replace

from skilleval.design.designer import design_suite
from skilleval.improve.attempt import improve
from skilleval.improve.confirmation import level_after
from skilleval.knowledge.absorb import absorb
from skilleval.knowledge.evidence import evidence_file
from skilleval.knowledge.learn import gather_evidence, rewrite_pages
from skilleval.preflight.report import Preflight
from skilleval.project.records import write_record
from skilleval.project.settings import ImproveSettings
from skilleval.reports.improvement import render_comparison_card, render_log
from skilleval.suites.reader import parse_suite
from tests.improve.world import (
    HALVES,
    SUITE,
    TOPICS,
    adding,
    cases_of,
    in_turn,
    obedient,
    padding,
    reply_to,
    skill_of,
    suite_of,
    unvarying,
)
from tests.support.simulated import IMPROVER, SimulatedModels, make_assignment

WEAK = skill_of("Say dune.\n")
GOOD = adding("Say apple birch cedar.")


def attempt(*replies, answer=obedient, skill=WEAK, suite=SUITE, earlier=(), force=False, **settings):
    models, settings = (
        SimulatedModels(answer, in_turn(*replies)),
        ImproveSettings(**{"rounds": 1, **settings}),
    )
    return improve(
        make_assignment(skill, suite, models, earlier=earlier, force=force, settings=settings)
    ), models


def runs_with(models, text):
    return sum(text in spec.skill.body for spec in models.specs if spec.skill)


def test_an_obvious_gain_takes_at_most_135_runs_with_the_usual_settings():
    offered = {"candidates": [adding("Be brave."), GOOD, adding("Be calm.")]}
    found, models = attempt(offered, rounds=4)
    rates = {(round(each.before, 1), round(each.after, 1)) for each in found.confirmations[0].cases}
    assert (found.outcome, rates) == ("improved", {(0.3, 0.9)})
    assert found.runs == len(models.specs) - 60 <= 135


def test_a_loser_is_dropped_on_one_run_of_each_train_case_and_sees_no_held_out_one():
    found, models = attempt({"candidates": [adding("Be brave."), adding("Say apple.")]}, answer=unvarying)
    assert [step.result for step in found.steps] == ["no-gain", "kept"]
    tried = [spec.prompt for spec in models.specs if spec.skill and "brave" in spec.skill.body]
    assert sorted(tried) == sorted(case.prompt for case in HALVES.train)


def test_edits_that_mend_different_things_are_combined_and_a_twin_is_not():
    offered = [adding("Say apple.", "one"), adding("Say birch.", "two"), adding("Say apple. Do.", "twin")]
    found, _ = attempt({"candidates": offered})
    assert [step.result for step in found.steps] == ["kept", "kept", "outdone"]
    assert found.changes[0].after.endswith("Say apple.\n\nSay birch.\n")
    assert found.confirmations[0].held_out.delta == 0.4


def test_where_the_leader_helps_only_train_cases_the_next_gets_its_turn():
    def fitted(spec):
        body = spec.skill.body if spec.skill else ""
        is_held_out = spec.prompt in {case.prompt for case in HALVES.held_out}
        return obedient(replace(spec, skill=WEAK) if is_held_out and "cedar" in body else spec)

    found, _ = attempt({"candidates": [GOOD, adding("Say apple birch.")]}, answer=fitted)
    assert ([step.result for step in found.steps], found.outcome) == (["no-gain", "kept"], "improved")


def test_a_confirmation_stops_once_the_gain_is_out_of_reach():
    found, _ = attempt(
        GOOD, answer=lambda spec: obedient(spec if spec.repeat < 4 else replace(spec, skill=WEAK))
    )
    assert (found.confirmations[0].result, len(found.confirmations[0].repeats)) == ("refused", 6)
    assert (found.outcome, found.summary[:14]) == ("attempted", "Not confirmed:")


@pytest.mark.parametrize("limit", [54, 70, 100])
def test_an_attempt_fits_its_runs_and_keeps_enough_to_confirm(limit):
    rounds = [
        {"candidates": [adding(f"Say {words}."), adding(f"Be {words}.")]}
        for words in ("apple birch", "cedar")
    ]
    found, models = attempt(*rounds, rounds=4, max_runs=limit + 6)
    assert found.outcome == "improved"
    assert len(models.specs) - 60 == found.runs <= limit + 6


def test_too_few_runs_for_one_step_buy_nothing():
    found, models = attempt(GOOD, max_runs=40)
    assert (found.outcome, models.prompts, len(models.specs)) == ("unfinished", [], 60)
    assert "need 54 runs" in found.summary


def many_cases():
    cases = [
        case | {"id": f"{n}-{case['id']}", "prompt": f"{n}. {case['prompt']}"}
        for n in range(3)
        for case in cases_of()
    ]
    return parse_suite({"evals": cases}, "cases")


def test_copies_are_not_bought_again_to_confirm():
    found, _ = attempt(GOOD, answer=unvarying, suite=many_cases())
    assert (found.outcome, found.runs) == ("improved", 30 + 2 * 6)


def test_where_runs_are_copies_a_step_that_breaks_a_case_is_shown_to_the_model_or_allowed_by_a_setting():
    broken = HALVES.train[0]

    def clumsy(spec):
        answer = unvarying(spec)
        return answer.replace(broken.prompt, "") if "cedar" in answer else answer

    found, models = attempt(GOOD, adding("Say apple birch."), answer=clumsy, rounds=2)
    assert [step.result for step in found.steps] == ["regresses", "kept"]
    assert f"(case {broken.id}, openai/model) fell" in models.prompts[1]
    allowed, _ = attempt(GOOD, answer=clumsy, max_regressions=1)
    assert (allowed.outcome, allowed.criteria.regressed, allowed.criteria.met) == ("improved", 1, False)


def test_attempts_on_the_same_held_out_cases_share_one_error_rate():
    first, _ = attempt(adding("Say apple."))
    edited, _ = attempt(GOOD, skill=skill_of("Say dune. Please.\n"), earlier=[first])
    fresh, _ = attempt(GOOD, suite=many_cases(), earlier=[first])
    levels = [each.confirmations[0].level for each in (first, edited, fresh)]
    assert levels == pytest.approx([0.05, 0.05 / 3, 0.05])
    assert "| 98.3% |" in render_comparison_card(edited, "0.1.0")
    assert sum(level_after(earlier) / 2 for earlier in range(1000)) < 0.05


MANUAL = skill_of("Say dune.\n\n" + padding("Ink", 250))


def test_a_diagnosis_orders_nothing_and_slimming_is_not_blamed_for_an_added_rule(tmp_path):
    models = SimulatedModels(unvarying, in_turn(adding("Write whole sentences.", "slim-reference-manual")))
    assignment = make_assignment(MANUAL, SUITE, models, settings=ImproveSettings(rounds=1))
    found = improve(assignment)
    assert "It may be reference-manual" in models.prompts[0]
    assert "It is advice, and you may ignore it" in models.prompts[0]
    as_released = replace(found, steps=(replace(found.steps[0], strategy="slim-reference-manual"),))
    for record in (found, as_released):
        write_record(
            evidence_file(tmp_path, "notes"), gather_evidence(tmp_path, assignment.benchmark, [record])
        )
        rewrite_pages(tmp_path)
        lessons = (tmp_path / "improve/lessons.md").read_text(encoding="utf-8")
        assert ("add-rule tends to fail" in lessons, "slim-reference-manual" in lessons) == (True, False)


def test_a_long_skill_may_be_cut_wholesale_whatever_its_words():
    orders = skill_of("Say dune.\n\n" + "".join(f"Always check item {n}.\n" for n in range(250)))
    cut = {"op": "replace", "old": "Always check item 0.", "until": "item 249.", "new": "Say apple birch."}
    found, _ = attempt({"strategy": "slim-reference-manual", "edits": [cut]}, skill=orders)
    assert "reference-manual" not in {each.cause for each in found.diagnoses}
    assert (found.outcome, found.steps[0].strategy) == ("improved", "slim-reference-manual")
    assert "beyond the size of a step" in found.cautions[0]


def four_of_ten_fail(worded_anew):
    failing = [case.prompt for case in (*HALVES.train[:2], *HALVES.held_out[:2])]

    def answer(spec):
        is_mended = spec.prompt not in failing or (spec.skill and "whole" in spec.skill.body)
        wording = f" ({spec.repeat})" if worded_anew else ""
        return ("A sentence." if is_mended else "fragment") + wording

    return answer


@pytest.mark.parametrize("worded_anew", [True, False], ids=["samples", "copies"])
def test_an_edit_that_mends_all_four_failing_cases_is_never_logged_as_retire(worded_anew):
    checks = [{"type": "contains", "value": "sentence"}]
    suite = parse_suite({"evals": [case | {"assertions": checks} for case in cases_of()]}, "cases")
    found, _ = attempt(adding("Write whole ones."), answer=four_of_ten_fail(worded_anew), suite=suite)
    assert found.steps[0].result == "kept"
    assert found.outcome == ("improved" if worded_anew else "attempted")
    assert "retire" not in render_log([found])


def test_the_card_shows_the_designed_cases_that_made_the_gain():
    def only_designed_gain(spec):
        is_own = any(topic in spec.prompt for topic in TOPICS[:3])
        return obedient(replace(spec, skill=spec.skill and WEAK) if is_own else spec)

    found, _ = attempt({"evals": cases_of()[3:8]}, GOOD, answer=only_designed_gain, suite=suite_of(3))
    (confirmation,) = found.confirmations
    held_out = [each.after - each.before for each in confirmation.cases if each.held_out]
    assert sum(held_out) / 4 == pytest.approx(confirmation.held_out.delta)
    assert "fixed" not in {each.change for each in found.assertions}
    rows = [line for line in render_comparison_card(found, "0.1.0").splitlines() if "| a model |" in line]
    assert len(rows) == 5
    assert all("Please write a note on" in row and "+0.60" in row for row in rows)


def test_a_deferred_lesson_does_not_reach_the_designer(tmp_path):
    benchmark = make_assignment(WEAK, SUITE, SimulatedModels(obedient)).benchmark
    lesson = "contains assertions fail in both arms"

    def told_after(*slugs):
        for slug in slugs:
            write_record(
                evidence_file(tmp_path, slug), gather_evidence(tmp_path, replace(benchmark, slug=slug), [])
            )
        rewrite_pages(tmp_path)
        absorb(tmp_path)
        models = SimulatedModels(None, in_turn({"evals": cases_of(3)}))
        design_suite(WEAK, Preflight("", "new"), tmp_path, IMPROVER, models, "new")
        return models.prompts[0]

    told = told_after("a", "b")
    assert lesson in (tmp_path / "deferred.md").read_text(encoding="utf-8")
    assert (lesson in told, "Evidence: a" in told) == (False, False)
    assert lesson in told_after("c")


def test_a_doubtful_wording_is_flagged_and_decides_nothing():
    found, _ = attempt(adding("Say apple birch cedar. Write for a fifth grader."))
    assert found.outcome == "improved"
    for page in (render_log([found]), render_comparison_card(found, "0.1.0")):
        assert "It may speak to a grader" in page


def test_passing_cases_take_the_places_that_the_failures_leave():
    failing = HALVES.train[0]

    def nearly_right(spec):
        return reply_to(spec.prompt, "" if spec.prompt == failing.prompt else "Say apple birch cedar dune.")

    _, models = attempt(GOOD, answer=nearly_right, force=True)
    assert models.prompts[0].count("A successful run with the skill") == len(HALVES.train) - 1 > 3
