"""With no `max_tokens` in models.json, only the model's own limit cuts a reply."""

import pytest

from skilleval.models.chat import Usage, limit_has_changed, model_identity
from tests.models.calls import complete, failure, served, settings_for
from tests.support.meter import RecordingMeter
from tests.support.server import completion, error

PRICES = {"input_usd_per_mtok": 0, "output_usd_per_mtok": 10}


def needing(tokens, default=None, most=None, cut_text=None):
    """A model whose reply takes this many tokens, on a server with this default and this highest limit."""

    def answer(request):
        limit = request.body.get("max_tokens") or default or tokens
        if most and limit > most:
            return error(400, f"max_tokens must be at most {most}")
        if limit < tokens:
            return completion(cut_text, finish="length", usage=(10, limit))
        return completion("Whole.", usage=(10, tokens))

    return answer


def limits(server):
    return [request.body.get("max_tokens") for request in server.take()]


def with_budget(usd):
    meter = RecordingMeter()
    meter.usd_left = usd
    return meter


def test_no_limit_is_sent_or_recorded(server):
    server.script = needing(50_000)
    reply = complete(served(server))
    assert (reply.message.text, reply.sampling, limits(server)) == ("Whole.", {}, [None])


def test_a_servers_own_short_default_is_raised_and_remembered(server):
    server.script = needing(6000, default=4096, most=8192)
    assert [complete(served(server, "openai/short")).finish for _ in range(2)] == ["stop", "stop"]
    assert limits(server) == [None, 16_384, 8192, 8192]


def test_the_models_own_limit_is_a_result(server):
    server.script = needing(9000, default=4096, most=4096, cut_text="Half")
    reply = complete(served(server))
    assert (reply.finish, reply.message.text) == ("length", "Half")


def test_under_a_budget_each_limit_is_reserved_and_a_cut_reply_is_asked_for_again(server):
    server.script, meter = needing(10_000), with_budget(0.2)
    assert complete(served(server, "openai/budgeted", **PRICES), meter=meter).message.text == "Whole."
    assert limits(server) == [4096, 16_384]
    assert meter.reserves == pytest.approx([0.04096, 0.16384])


def test_a_large_budget_opens_high_and_comes_down_to_what_the_server_takes(server):
    server.script = needing(5000, most=8192)
    assert complete(served(server, **PRICES), meter=with_budget(100)).finish == "stop"
    assert limits(server) == [32_768, 16_384, 8192]


@pytest.mark.parametrize("cut_text", [None, "<think>Still thinking"])
def test_a_users_limit_that_is_spent_on_reasoning_is_an_error_that_names_the_cure(server, cut_text):
    server.script = needing(6000, cut_text=cut_text)
    assert 'raise or remove its "max_tokens" of 500' in failure(served(server, max_tokens=500)).message
    assert limits(server) == [500]


@pytest.mark.parametrize(("name", "former"), [("openai/house", 4096), ("local/any", 256)])
def test_the_former_default_and_none_share_a_key(name, former):
    assert model_identity(settings_for(name)) == model_identity(settings_for(name, max_tokens=former))


@pytest.mark.parametrize(
    ("written", "sampling", "was_cut", "output_tokens", "changed"),
    [
        ({}, {"max_tokens": 4096}, True, 4096, True),
        ({}, {"max_tokens": 4096}, False, 300, False),
        ({}, {}, True, 64_000, False),
        ({"max_tokens": 4096}, {"max_tokens": 4096}, True, 4096, False),
        ({"max_tokens": 4096}, {}, False, 9000, True),
        ({"max_tokens": 4096}, {}, False, 300, False),
    ],
)
def test_which_stored_runs_are_redone(written, sampling, was_cut, output_tokens, changed):
    model = settings_for("openai/house", **written)
    assert limit_has_changed(model, sampling, was_cut, Usage(9, output_tokens)) is changed
