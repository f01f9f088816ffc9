"""Replies, turns, the simulated user, and earlier messages."""

import pytest
from msgspec.structs import replace

from skilleval.execution.records import Environment
from skilleval.execution.user_side import END
from skilleval.execution.watching import watching
from skilleval.models.chat import Usage
from skilleval.project.sandbox_settings import Ceilings, Limits
from skilleval.scheduling.jobs import JobError
from skilleval.suites.suite import Assertion, PastCall, Turn
from skilleval.suites.world import CaseLimits
from tests.execution.support import CASE, SKILL, in_sequence, in_world, perform, play, results
from tests.support.harness import scripted_model
from tests.support.server import call, completion, error

PERSON = "You have 40 users, who sign in by email."
WITH_USER = replace(in_world(user=PERSON), assertions=(Assertion("Mentions XYZZY."),))


def talk(server, agent, user, case=WITH_USER, **environment):
    """`user` is the simulated user's replies, in order."""
    said = iter(user)
    server.script = lambda request: next(said) if request.model == "user" else in_sequence(*agent)(request)
    world = Environment(user_model=scripted_model(server, "user"), **environment)
    return perform(scripted_model(server), case, SKILL, world)


def said_by_user(record):
    return [message.text for message in record.messages if message.role == "user"][1:]


@pytest.mark.parametrize("tools", [True, False])
def test_a_plain_question_gets_the_next_reply_and_a_statement_ends_the_run(server, tools):
    case = replace(CASE, replies=("Forty.", "By email.", "Never asked for."))
    server.script = in_sequence("How many users?", "How do they sign in?", "Here is the design.")
    record = perform(scripted_model(server, tools=tools), case)
    assert said_by_user(record) == ["Forty.", "By email."]
    assert (record.answer, record.user_messages) == ("Here is the design.", 2)
    assert "away" not in server.requests[0].text


def test_turns_follow_each_ending_and_wait_while_a_question_is_answered(server):
    case = replace(in_world(turns=("Shorter.", "In French.")), replies=("Ada.",))
    server.script = in_sequence("Your name?", "Hello, Ada.", "Hi. Anything else?", "Salut.")
    record = perform(scripted_model(server), case)
    assert (said_by_user(record), record.answer) == (["Ada.", "Shorter.", "In French."], "Salut.")


def test_runs_that_end_alike_after_different_conversations_are_different_outputs(server):
    def output(first):
        server.script = in_sequence(first)
        return perform(scripted_model(server), in_world(turns=("Go on.",))).output_hash

    assert output("One.") != output("Two.")


def test_a_talk_that_goes_in_circles_ends_as_answered(server):
    record = talk(server, ["Here it is."] * 50, ["Thanks."] * 50)
    assert (record.stop_reason, said_by_user(record)) == ("answered", ["Thanks."] * 2)


def test_the_simulated_user_answers_and_ends_and_sees_only_what_was_said(server):
    agent = [
        call("read_file", path="references/style.md"),
        call("ask_user", question="How many?"),
        "And how?",
    ]
    record = talk(server, agent, ["Forty.", "By email.", END])
    assert (results(record)[1], said_by_user(record), record.answer) == ("Forty.", ["By email."], "Done.")
    asked = [request for request in server.requests if request.model == "user"]
    assert all(part in asked[-1].text for part in (PERSON, "Greet me.", "How many?", "Forty.", "And how?"))
    assert not any(part in request.text for request in asked for part in (SKILL.body, "ahoy", "XYZZY"))
    assert not any(PERSON in request.text for request in server.requests if request.model != "user")
    assert (record.usage.input_tokens, record.user_usage) == (400, Usage(300, 60, pytest.approx(0.00042)))


def test_a_user_who_both_answers_and_ends_is_asked_which(server):
    assert said_by_user(talk(server, ["Go ahead?"], [f"Yes. {END}", "Yes.", END])) == ["Yes."]


def test_a_user_who_never_ends_meets_the_limit_on_turns(server):
    record = talk(server, [], ["More.", "More yet.", "Again."], limits=Limits(max_turns=3))
    assert (record.stop_reason, record.answer, record.user_messages) == ("max_turns", "Done.", 2)


@pytest.mark.parametrize("fault", [error(400, "context_length_exceeded"), completion("For", finish="length")])
def test_a_fault_of_the_users_model_is_an_error_and_not_the_runs_result(server, fault):
    with pytest.raises(JobError, match="user"):
        talk(server, [call("ask_user", question="How many?")], [fault])


def test_a_user_that_no_model_can_play_is_an_error_before_any_call(server):
    with pytest.raises(JobError, match="user_model"):
        play(server, case=WITH_USER)
    assert server.requests == []


@pytest.mark.parametrize(("asked", "turns"), [(None, 2), (1, 1), (3, 3), (50, 4)])
def test_a_case_sets_its_own_limit_up_to_the_ceiling(server, asked, turns):
    environment = Environment(limits=Limits(max_turns=2), ceilings=Ceilings(max_turns=4))
    case = in_world(limits=CaseLimits(max_turns=asked))
    record = play(server, *[call("list_files")] * 9, case=case, environment=environment)
    assert (record.stop_reason, len(server.requests)) == ("max_turns", turns)


@pytest.mark.parametrize("tools", [True, False])
def test_tool_calls_in_the_history_are_shown_and_are_no_part_of_the_trace(server, tools):
    looked = Turn("assistant", "", (PastCall("old", "read_file", '{"path": "a.txt"}'),))
    history = (Turn("user", "Read a.txt."), looked, Turn("tool", "Ada", (), "old"), Turn("assistant", "Ada."))
    server.script = in_sequence()
    record = perform(scripted_model(server, tools=tools), replace(CASE, history=history))
    sent = server.requests[0].messages
    assert [message["role"] for message in sent[2:4]] == ["assistant", "tool" if tools else "user"]
    assert "a.txt" in str(sent[2])
    assert (record.steps, record.answer) == ([], "Done.")


def test_a_watcher_is_told_of_each_message_before_the_next_call(server):
    seen = []
    with watching(lambda spec, message: seen.append((message.role, len(server.requests)))):
        play(server, call("list_files"))
    play(server)
    assert seen == [("assistant", 1), ("tool", 1), ("assistant", 2)]
