"""The steps of an attempt: what the model is told, when it stops, and how it resumes."""

from skilleval.evaluation.feedback import Comment, Feedback
from skilleval.improve.ablate import ablate
from skilleval.improve.attempt import improve
from skilleval.improve.brief import write_brief
from skilleval.improve.held_out import split_queries
from skilleval.project.settings import ImproveSettings
from tests.improve.world import (
    HALVES,
    HELD_OUT_TOPICS,
    SUITE,
    TOPICS,
    TRAIN_TOPICS,
    adding,
    cases_of,
    in_turn,
    obedient,
    padding,
    skill_of,
    suite_of,
)
from tests.support.simulated import SimulatedModels, make_assignment

WEAK = skill_of("Say dune.\n")


def test_the_model_sees_train_cases_feedback_and_rejections_but_nothing_held_out(tmp_path):
    secret = HALVES.held_out[0]
    wrapped = secret.prompt.replace("a note", "a\nnote")
    (tmp_path / "lessons.md").write_text(
        f"Mind the commas.\n- {secret.expected_output}\n\n{wrapped}\n", encoding="utf-8"
    )
    feedback = Feedback(
        comments=(Comment("1", "Too curt.", HALVES.train[0].id), Comment("2", "Too long.", secret.id))
    )
    pasted = adding(f"If asked '{secret.prompt}', say apple.")
    models = SimulatedModels(
        obedient, in_turn(pasted, adding("Be brave."), adding("Say apple birch.", "other"))
    )
    improve(make_assignment(WEAK, SUITE, models, knowledge=tmp_path, feedback=feedback))
    for expected in (*TRAIN_TOPICS, "Mind the commas.", "Too curt.", "Be brave.", "A run without the skill"):
        assert expected in models.prompts[2]
    for hidden in (*HELD_OUT_TOPICS, "Too long."):
        assert hidden not in "".join(models.prompts)


def test_two_flat_rounds_end_the_search():
    models = SimulatedModels(
        obedient,
        in_turn(
            adding("Be brave.", "align-rules-with-checks"), adding("Be calm.", "Calm Down", rationale="Why.")
        ),
    )
    found = improve(make_assignment(WEAK, SUITE, models, settings=ImproveSettings(rounds=5)))
    assert [(step.strategy, step.devised) for step in found.steps] == [
        ("align-rules-with-checks", False),
        ("calm-down", True),
    ]
    assert found.steps[1].rationale == "Why."


def test_another_attempt_repeats_no_text_or_repeat_number():
    def lucky(spec):
        return obedient(spec) if spec.repeat <= 3 else spec.prompt

    models = SimulatedModels(lucky, in_turn(adding("Say apple.")))
    first = improve(make_assignment(WEAK, SUITE, models, settings=ImproveSettings(rounds=1)))
    models.improver = in_turn(adding("Say apple.", "new"), adding("Say cedar.", "newer"))
    again = make_assignment(WEAK, SUITE, models, earlier=[first], settings=ImproveSettings(rounds=2))
    second = improve(again)
    assert [step.result for step in second.steps] == ["already-tried", "kept"]
    assert not set(first.confirmations[0].repeats) & set(second.confirmations[0].repeats)


def test_an_attempt_stopped_again_and_again_buys_nothing_twice():
    def improver(prompt):
        return adding("Say birch." if "Say apple." in prompt else "Say apple.")

    straight, stopped = SimulatedModels(obedient, improver), SimulatedModels(obedient, improver)
    settings = ImproveSettings(rounds=2)
    expected = improve(make_assignment(WEAK, SUITE, straight, settings=settings))
    assignment, outcomes = make_assignment(WEAK, SUITE, stopped, settings=settings), []
    while "improved" not in outcomes:
        stopped.calls_left = 27
        found = improve(assignment)
        outcomes.append(found.outcome)
    assert outcomes == ["unfinished"] * 4 + ["improved"]
    assert found == expected
    assert (len(stopped.specs), stopped.prompts) == (len(straight.specs), straight.prompts)


def test_with_too_few_cases_more_are_designed_and_kept_out_of_the_score():
    suite = suite_of(3)
    models = SimulatedModels(obedient, in_turn({"evals": cases_of()[3:8]}, adding("Say apple birch.")))
    found = improve(make_assignment(WEAK, suite, models, settings=ImproveSettings(rounds=1)))
    assert (len(found.train_cases), len(found.held_out_cases), len(found.designed_cases)) == (4, 4, 5)
    assert (found.outcome, found.after.case_count, len(found.designed_suite["evals"])) == ("improved", 3, 5)
    (own_held_out,) = set(found.held_out_cases) - set(found.designed_cases)
    assert own_held_out.removeprefix("about-") not in "".join(models.prompts)
    assert sum(topic in models.prompts[1] for topic in TOPICS) == 4
    again = improve(make_assignment(WEAK, suite, models, earlier=[found], settings=ImproveSettings(rounds=1)))
    assert (again.train_cases, again.held_out_cases) == (found.train_cases, found.held_out_cases)
    assert sum(prompt.startswith("Design") for prompt in models.prompts) == 1


QUERIES = [{"query": f"Jot down a memo: {t}", "should_trigger": True} for t in TOPICS] + [
    {"query": f"Paint a picture of {t} for me", "should_trigger": False} for t in TOPICS
]
MEMOS = {
    "op": "replace",
    "old": "Writes notes.",
    "new": "Writes notes and memos.",
    "reason": "people say memo",
}


def loads(description, query, repeat):
    return "memo" in description and "memo" in query and repeat % 6 != 0


def test_triggering_is_mended_first_and_never_in_one_step_with_behaviour():
    both = {"edits": [MEMOS, *adding("Say apple.")["edits"]]}
    replies = in_turn(
        both,
        {"edits": [MEMOS]},
        {"edits": [MEMOS | {"new": "Notes."} | {"old": "Writes notes and memos."}]},
        adding("Say apple birch."),
    )
    suite, models = suite_of(trigger_queries=QUERIES), SimulatedModels(obedient, replies, loads)
    found = improve(make_assignment(WEAK, suite, models, settings=ImproveSettings(rounds=2)))
    assert [(step.layer, step.result) for step in found.steps] == [
        ("activation", "wrong-layer"),
        ("activation", "kept"),
        ("execution", "wrong-layer"),
        ("execution", "kept"),
    ]
    assert [each.result for each in found.confirmations] == ["gain", "gain"]
    assert (found.before.trigger_accuracy, found.after.trigger_accuracy) == (0.5, 1.0)
    halves = split_queries(suite.trigger_queries)
    assert all(query.query in models.prompts[0] for query in halves.train)
    assert not any(query.query in "".join(models.prompts) for query in halves.held_out)


def test_a_good_skill_that_triggers_badly_gets_a_new_description_only():
    good, models = (
        skill_of("Say apple birch cedar.\n"),
        SimulatedModels(obedient, in_turn({"edits": [MEMOS]}), loads),
    )
    assignment = make_assignment(
        good, suite_of(trigger_queries=QUERIES), models, settings=ImproveSettings(rounds=1)
    )
    runs_before = len(models.specs)
    (change,) = improve(assignment).changes
    assert change.after == good.text.replace("Writes notes.", "Writes notes and memos.")
    assert len(models.specs) == runs_before


def test_ablation_and_brief_name_what_earns_and_what_does_not():
    skill = skill_of("# Notes\n\n## Rules\n\nSay dune.\n\n```\n## not a heading\n```\n\n" + padding("Ink"))
    models = SimulatedModels(obedient)
    assignment = make_assignment(skill, SUITE, models)
    ablation = ablate(skill, SUITE.cases, assignment.trial)
    assert [(each.heading, each.line, round(each.earns, 2), each.evidence) for each in ablation.sections] == [
        ("Rules", 7, 0.13, "helps"),
        ("Ink", 15, 0, "inconclusive"),
    ]
    assert len(models.specs) == 60 + 2 * 30
    brief = write_brief(assignment, "SKILL.md", ablation)
    assert [change.section for change in brief.changes if change.type == "delete"] == ["Ink"]
    assert any("18 of 18 runs fail" in change.reason for change in brief.changes)
    assert not any(topic in brief.as_yaml() for topic in HELD_OUT_TOPICS)
