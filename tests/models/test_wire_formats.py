"""A tool round trip with reasoning and an image, on each wire, against that provider's rules."""

import msgspec
import pytest

from skilleval.models.chat import ChatReply, Image, Message
from skilleval.models.providers import context_size
from skilleval.scheduling.jobs import JobError
from tests.models import strict_providers as strict
from tests.models.calls import OPENING, READ_FILE, complete, failure, served

EFFORT = {"extra_params": {"reasoning_effort": "high"}}


@pytest.mark.parametrize(
    ("name", "written", "script"),
    [
        ("anthropic/claude-haiku-4-5", EFFORT, strict.messages_api),
        ("anthropic/claude-haiku-4-5", EFFORT | {"max_tokens": 4096}, strict.messages_api),
        ("openai/gpt-6-sol", EFFORT | {"max_tokens": 500}, strict.responses_api),
        ("openai/gpt-5.2", {"max_tokens": 500}, strict.chat_api),
        ("openrouter/google/gemini-3.5-flash", {}, strict.openrouter_api),
        ("google/gemini-3.5-flash", {}, strict.gemini_api),
        ("ollama/small", {}, strict.ollama_api()),
    ],
    ids=["messages", "messages-with-a-limit", "responses", "chat", "openrouter", "gemini", "ollama"],
)
def test_a_round_trip(server, name, written, script):
    server.script, settings = script, served(server, name, **written)
    stored = msgspec.json.encode(complete(settings, tools=(READ_FILE,)))
    turn = msgspec.json.decode(stored, type=ChatReply).message
    first, second = turn.tool_calls
    results = [
        Message("tool", "alpha", tool_call_id=first.id),
        Message("tool", (Image("image/png", strict.PNG),), tool_call_id=second.id),
    ]
    reply = complete(settings, (*OPENING, turn, *results), (READ_FILE,))
    assert (reply.message.text, reply.finish, reply.served_by) == ("Alpha.", "stop", "served-1")
    assert reply.usage.output_tokens and reply.usage.cost_usd is not None


def test_ollama_gets_no_prompt_beyond_the_size_that_the_model_was_trained_on(server):
    server.script, settings = strict.ollama_api(trained_context=1000), served(server, "ollama/short")
    failed = failure(settings, [Message("user", "word " * 2000)])
    assert failed.kind == "context" and "context of 1,000" in failed.message
    assert context_size(settings) == 1000
    assert not [request for request in server.take() if request.path.endswith("/chat")]


def test_a_model_without_tools_is_unavailable_and_the_cure_is_named(server):
    server.script = strict.ollama_api(capabilities=["completion"])
    with pytest.raises(JobError, match='set "tools": false') as raised:
        complete(served(server, "ollama/plain"), tools=(READ_FILE,))
    assert raised.value.kind == "unavailable"


def test_a_message_stored_as_a_string_and_one_in_parts_both_open():
    old = msgspec.json.decode(b'{"role":"user","content":"Hi"}', type=Message)
    assert (old.text, old.images, msgspec.json.encode(old)) == ("Hi", (), b'{"role":"user","content":"Hi"}')
    new = Message("user", (*old.parts, Image("image/png", strict.PNG)))
    assert msgspec.json.decode(msgspec.json.encode(new), type=Message) == new
