"""One model call with no scheduler."""

import pytest

from skilleval.models.chat import ChatRequest, Message, Tool
from skilleval.models.providers import model_for
from skilleval.project.settings import Settings
from skilleval.scheduling.jobs import JobError
from tests.support.meter import RecordingMeter

OPENING = (Message("system", "Be brief."), Message("user", "What is in a.txt?"))
READ_FILE = Tool("read_file", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})


def settings_for(name, **written):
    return Settings(model_settings={name: written}).model(name)


def served(server, name="openai/house", **written):
    """A model at the scripted server, with the prices that litellm has for it, if any."""
    return settings_for(name, **{"api_base": server.url, "api_key_env": "SCRIPTED_KEY", **written})


def complete(settings, messages=OPENING, tools=(), meter=None):
    return model_for(settings).complete(ChatRequest(tuple(messages), tools), meter or RecordingMeter())


def failure(settings, messages=OPENING, meter=None):
    with pytest.raises(JobError) as raised:
        complete(settings, messages, meter=meter)
    return raised.value


def answer_tools(settings, reply):
    """The turn after `reply`, with a result for each of its calls."""
    results = [Message("tool", "alpha", tool_call_id=call.id) for call in reply.message.tool_calls]
    return complete(settings, (*OPENING, reply.message, *results), (READ_FILE,))


def in_turn(*replies):
    """A script that gives these replies, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]
