"""What the held-out gate lets through, and what it refuses."""

import dataclasses

import pytest
from msgspec.structs import replace

from benchmarks.improve_simulation import Scenario, simulate
from skilleval.improve.attempt import improve
from skilleval.project.settings import ImproveSettings
from skilleval.reports.improvement import render_comparison_card, render_log
from skilleval.scheduling.jobs import Failure
from tests.improve.world import (
    HALVES,
    HELD_OUT_TOPICS,
    SUITE,
    TRAIN_TOPICS,
    adding,
    in_turn,
    obedient,
    padding,
    reply_to,
    skill_of,
    suite_of,
    unvarying,
)
from tests.support.simulated import SimulatedModels, make_assignment

WEAK = skill_of("Say dune.\n")
ONE_ROUND = ImproveSettings(rounds=1)
GOOD = adding("Say apple birch cedar.")


def attempt(reply, answer=obedient, skill=WEAK, suite=SUITE, **more):
    models = SimulatedModels(answer, reply and in_turn(reply))
    return improve(make_assignment(skill, suite, models, settings=ONE_ROUND, **more)), models


def test_an_edit_that_generalises_is_confirmed_on_no_more_unused_repeats_than_it_takes():
    found, models = attempt(GOOD)
    (confirmation,) = found.confirmations
    assert (found.outcome, confirmation.result) == ("improved", "gain")
    assert confirmation.held_out.delta == confirmation.train.delta == 0.6
    assert {spec.repeat for spec in models.specs} == {1, 2, 3, *confirmation.repeats}
    assert len(set(confirmation.repeats) - {1, 2, 3}) == 3
    assert found.runs == len(models.specs) - 60 == 30 + 60
    assert (found.criteria.fixed, found.criteria.failed_before, found.criteria.met) == (30, 30, True)
    assert (found.before.score, found.after.score, found.after.variant) == (4.7, 9.7, "improved")
    card = render_comparison_card(found, "0.1.0")
    for expected in (
        "| Score | 4.7 | 9.7 |",
        "+Say apple birch cedar.",
        "it is missing",
        "Full criteria: met",
    ):
        assert expected in card


def test_an_edit_that_helps_only_train_cases_is_refused():
    def fitted(spec):
        return obedient(
            spec if any(t in spec.prompt for t in TRAIN_TOPICS) else replace(spec, skill=spec.skill and WEAK)
        )

    found, _ = attempt(GOOD, fitted)
    assert (found.outcome, found.confirmations) == ("attempted", ())
    assert (found.steps[0].train_gain, found.steps[0].held_out_gain) == (0.6, 0)
    assert "it helps only the train cases" in render_log([found])


@pytest.mark.parametrize("case", [HALVES.train[0], HALVES.held_out[0]], ids=["train", "held out"])
def test_an_edit_that_regresses_one_assertion_is_refused(case):
    def forgetful(spec):
        answer = obedient(spec)
        return answer.replace(case.prompt, "") if "apple" in answer else answer

    found, _ = attempt(GOOD, forgetful)
    assert found.confirmations[0].held_out.evidence == "helps"
    assert (found.outcome, found.changes) == ("attempted", ())
    assert f"(case {case.id}, openai/model) fell from 12 of 12 runs to 0 of 12" in render_log([found])


def test_an_edit_that_harms_a_second_model_is_refused():
    def second_is_confused(spec):
        if spec.model.name == "openai/second" and "apple" in obedient(spec):
            return spec.prompt if spec.repeat % 4 else f"{spec.prompt} dune"
        return obedient(spec)

    found, _ = attempt(GOOD, second_is_confused, names=("first", "second"))
    assert found.confirmations[0].held_out.evidence == "helps"
    assert found.outcome == "attempted"
    assert "it harms openai/second" in render_log([found])


@pytest.mark.parametrize(
    ("text", "result", "logged"),
    [
        (
            "Say apple.\nSay birch.\nSay cedar.\nBe kind.",
            "over-budget",
            "changes 4 lines; a step may change 3",
        ),
        (f"Say apple birch cedar. {HALVES.train[0].expected_output}", "pastes-case", "pastes a case"),
    ],
)
def test_a_forbidden_edit_is_refused_unrun(text, result, logged):
    found, models = attempt(adding(text))
    assert [step.result for step in found.steps] == [result]
    assert logged in render_log([found])
    assert not [spec for spec in models.specs if spec.skill and "apple" in spec.skill.body]


def test_a_partial_gain_passes_with_four_held_out_cases():
    """An all-or-nothing gate would see no case that passes, before or after."""
    found, _ = attempt(adding("Say apple."))
    assert len(found.held_out_cases) == 4
    assert (found.outcome, found.confirmations[0].held_out.delta) == ("improved", 0.2)
    assert (found.criteria.fixed, found.criteria.met) == (10, False)


def test_where_repeats_are_copies_all_cases_decide_if_the_held_out_ones_agree():
    def but_for_one(spec):
        return unvarying(
            replace(spec, skill=spec.skill and WEAK) if HELD_OUT_TOPICS[0] in spec.prompt else spec
        )

    (agreed,) = attempt(adding("Say apple."), unvarying)[0].confirmations
    assert (agreed.result, agreed.held_out.evidence) == ("gain", "inconclusive")
    assert "repeats are copies" in agreed.reason
    assert attempt(adding("Say apple birch."), but_for_one)[0].confirmations[0].result == "refused"
    assert attempt(None, unvarying, PADDED, force=True)[0].confirmations[0].result == "saving"


def test_a_gain_that_too_few_cases_cannot_confirm_is_no_reason_to_retire():
    models = SimulatedModels(
        unvarying, in_turn(Failure("unreadable", "no cases"), adding("Say apple birch."))
    )
    found = improve(make_assignment(WEAK, suite_of(4), models, settings=ONE_ROUND))
    assert (found.outcome, "more cases would narrow it" in found.summary) == ("attempted", True)


def test_the_search_ends_at_full_marks():
    models = SimulatedModels(unvarying, in_turn(GOOD))
    assert len(improve(make_assignment(WEAK, SUITE, models)).steps) == len(models.prompts) == 1


def test_luck_on_the_step_repeats_does_not_survive_confirmation():
    found, _ = attempt(GOOD, lambda spec: obedient(spec if spec.repeat <= 3 else replace(spec, skill=WEAK)))
    assert [found.steps[0].result, found.confirmations[0].result] == ["kept", "refused"]
    assert "does not lie above 0" in found.summary


def test_added_assertions_are_reported_apart_and_change_no_figure():
    plain, _ = attempt(GOOD)
    typed = {"type": "contains", "value": "cedar", "text": "Names a conifer"}
    found, _ = attempt(GOOD | {"assertions": ["It names three trees.", typed, {"type": "nonsense"}]})
    assert [(each.text, each.before, each.after) for each in found.added_assertions] == [
        ("It names three trees.", (0, 0), (0, 0)),
        ("Names a conifer", (0, 30), (30, 30)),
    ]
    assert replace(found, added_assertions=(), proposed_assertions=()) == plain


def test_null_stands_for_a_field_left_out():
    edit = {"op": "add", "old": None, "new": "Say apple.", "reason": None, "path": None}
    assert attempt({"strategy": None, "edits": [edit], "assertions": None})[0].outcome == "improved"


def test_an_edit_that_overflows_the_context_is_refused_and_the_attempt_finishes():
    def cramped(spec):
        return Failure("context", "too long") if "apple" in obedient(spec) else obedient(spec)

    found, _ = attempt(GOOD, cramped)
    assert (found.outcome, found.steps[0].result) == ("attempted", "over-budget")


def test_a_step_that_is_not_kept_names_the_harm_but_not_to_the_model():
    def second_forgets(spec):
        lost = spec.model.name == "openai/second" and "apple" in obedient(spec)
        return "Nothing." if lost and any(t in spec.prompt for t in HELD_OUT_TOPICS) else obedient(spec)

    models = SimulatedModels(second_forgets, in_turn(adding("Say apple.")))
    found = improve(make_assignment(WEAK, SUITE, models, names=("first", "second")))
    assert "it harms openai/second, by -0.33" in found.steps[0].reason
    assert f'a regression that "It is all about {min(HELD_OUT_TOPICS)}"' in found.steps[0].reason
    assert len(models.prompts) > 1
    assert not any(topic in "".join(models.prompts) for topic in HELD_OUT_TOPICS)


PADDED = skill_of("# Notes\n\n" + padding("Ink") + "## Rules\n\nSay apple birch dune.\n\n" + padding("Paper"))


def test_with_no_model_idle_sections_are_cut_as_a_saving():
    found, _ = attempt(None, skill=PADDED, force=True)
    assert found.changes[0].after.endswith("---\n# Notes\n\n## Rules\n\nSay apple birch dune.\n")
    assert (found.outcome, found.confirmations[0].result) == ("improved", "saving")
    assert found.summary.startswith("A saving, not a gain")
    assert found.after.score > found.before.score
    assert "The margin for a saving is 0.20." in render_comparison_card(found, "0.1.0")


def test_of_two_sections_that_say_the_same_one_stays():
    rules = "## {}\n\nSay apple birch.\n\n"
    twice = skill_of(
        "## Main\n\nSay cedar dune.\n\n" + rules.format("One") + rules.format("Two") + padding("Ink")
    )
    found, _ = attempt(None, skill=twice, force=True)
    assert found.changes[0].after.count("Say apple birch.") == 1
    assert "Ink" not in found.changes[0].after


def test_a_shorter_skill_that_does_not_help_is_to_be_retired():
    found, _ = attempt(None, lambda spec: reply_to(spec.prompt, "Say dune." * (spec.repeat % 2)), PADDED)
    assert (found.outcome, found.confirmations[0].result) == ("retire", "refused")
    assert "does not help" in found.summary


def test_advice_to_retire_says_what_the_cases_leave_open_and_spares_a_saving():
    def failed(**changes):
        models = SimulatedModels(obedient, None)
        assignment = make_assignment(WEAK, SUITE, models, settings=ONE_ROUND)
        benchmark = replace(assignment.benchmark, evidence="inconclusive", **changes)
        return improve(dataclasses.replace(assignment, benchmark=benchmark))

    assert failed(interval=(-0.05, 0.05)).summary.endswith("retire it.")
    assert failed(interval=(-0.3, 0.3)).summary.endswith("these leave room for a gain of 0.30.")
    assert failed(interval=(-0.3, 0.3), flags=("saves-tokens",)).outcome == "attempted"


def test_a_cut_that_costs_held_out_cases_is_refused():
    def needs_the_padding(spec):
        lost = spec.skill and "Ink" not in spec.skill.body and not any(t in spec.prompt for t in TRAIN_TOPICS)
        return spec.prompt if lost else obedient(spec)

    found, _ = attempt(None, needs_the_padding, PADDED, force=True)
    assert (found.outcome, found.steps[0].result) == ("attempted", "no-gain")


def test_a_skill_that_the_model_beats_is_written_up_and_left():
    found, models = attempt(
        GOOD, lambda spec: spec.prompt if spec.skill else f"{spec.prompt} apple birch cedar"
    )
    assert (found.outcome, found.steps, models.prompts) == ("retire", (), [])


def test_a_good_skill_is_left_unless_forced():
    good = skill_of("Say apple birch dune.\n")
    assert attempt(GOOD, skill=good)[0].outcome == "ineligible"
    assert attempt(GOOD, skill=good, force=True)[0].outcome == "improved"


def test_one_case_is_too_few_with_no_model_to_design_more():
    found, _ = attempt(None, suite=suite_of(1))
    assert (found.outcome, found.summary[:20]) == ("ineligible", "It has too few cases")


def test_under_noise_worthless_edits_seldom_pass_and_good_ones_mostly_do():
    assert sum(simulate(Scenario(), seed)[0] for seed in range(10)) <= 1
    assert sum(simulate(Scenario(((0.3, 0.3),)), seed)[0] for seed in range(10)) >= 8
