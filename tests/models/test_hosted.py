import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from skilleval.models.chat import Image, Message, Usage
from skilleval.models.prices import Price, price_of
from skilleval.models.providers import context_size, takes_images, why_unavailable
from tests.conftest import MADE_UP_KEY
from tests.models.calls import complete, failure, in_turn, served, settings_for
from tests.support.meter import RecordingMeter
from tests.support.server import Raw, completion, error

PRICES = {"input_usd_per_mtok": 1.0, "output_usd_per_mtok": 2.0}
PROVIDERS = ["openai/house", "anthropic/claude-opus-4-6", "google/gemini-2.5-pro", "ollama/small"]


def test_a_reply_is_priced_and_its_reserve_is_settled(server):
    meter = RecordingMeter()
    reply = complete(served(server, temperature=0.3, max_tokens=50, **PRICES), meter=meter)
    (request,) = server.take()
    assert (reply.message, reply.finish) == (Message("assistant", "Hello."), "stop")
    assert reply.usage == Usage(100, 20, pytest.approx(0.00014))
    assert reply.sampling == {"temperature": 0.3, "max_tokens": 50}
    assert meter.receipts[0].cost_usd == reply.usage.cost_usd
    assert request.headers["authorization"] == f"Bearer {MADE_UP_KEY}"
    assert (request.body["temperature"], request.body["max_tokens"]) == (0.3, 50)


@pytest.mark.parametrize(
    "written", [{"max_tokens": 500}, {"max_tokens": 1, "extra_params": {"max_completion_tokens": 500}}]
)
def test_the_reserve_covers_a_token_for_every_byte_and_a_full_answer(server, written):
    prompt, meter = "語" * 1000, RecordingMeter()
    server.script = lambda request: completion("Hello.", usage=(len(prompt.encode()) + 20, 500))
    reply = complete(served(server, **written, **PRICES), [Message("user", prompt)], meter=meter)
    assert reply.usage.cost_usd <= meter.reserves[0] < 1.1 * reply.usage.cost_usd


def test_missing_usage_is_unknown_and_spends_the_reserve(server):
    server.script, meter = lambda request: completion("Hello.", usage=None), RecordingMeter()
    assert complete(served(server, **PRICES), meter=meter).usage == Usage(None, None, None)
    assert meter.receipts[0].cost_usd is None


def test_an_unknown_price_is_not_zero(server):
    meter = RecordingMeter()
    assert complete(served(server), meter=meter).usage == Usage(100, 20, None)
    assert meter.reserves == [None]


@pytest.mark.parametrize(
    ("name", "written", "price"),
    [
        ("anthropic/claude-opus-4-6", {}, Price(5, 25)),
        ("google/gemini-2.5-pro", {}, Price(1.25, 10)),
        ("google/gemini-2.5-pro", {"input_usd_per_mtok": 0}, Price(0, 10)),
        ("openrouter/anthropic/claude-opus-4.6", {}, Price(5, 25)),
        ("openrouter/google/gemini-2.5-pro", {}, Price(1.25, 10)),
        ("openai/responses/gpt-5", {}, Price(1.25, 10)),
        ("openai/claude-opus-4-6", {}, None),
        ("openai/house", {"input_usd_per_mtok": 1}, None),
        ("ollama/small", {}, Price(0, 0)),
        ("claude-code/opus", {}, None),
        ("nobody/model", {}, None),
    ],
)
def test_prices(name, written, price):
    assert price_of(settings_for(name, **written)) == price


def test_written_prices_and_a_missing_key_need_no_litellm():
    program = (
        "import sys; from skilleval.models import prices, providers; "
        "model = providers.ModelSettings('openai/a', api_key_env='UNSET', context_tokens=9, "
        "input_usd_per_mtok=1, output_usd_per_mtok=1); "
        "assert prices.price_of(model) and providers.why_unavailable(model); "
        "assert providers.context_size(model); "
        "assert 'litellm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("name", "written", "reason"),
    [
        ("anthropic/claude-opus-4-6", {}, "no key; set ANTHROPIC_API_KEY"),
        ("openai/gpt-5", {}, "no key; set OPENAI_API_KEY"),
        ("google/gemini-2.5-pro", {}, "GEMINI_API_KEY"),
        ("openai/house", {"api_key_env": "HOUSE_KEY"}, "no key; set HOUSE_KEY"),
        ("nobody/model", {}, "unknown model"),
        ("opnai/gpt-5", {}, 'did you mean "openai"?'),
        ("local", {}, "the default local one is local/"),
        ("openai/house", {"api_base": "localhost:8080/v1"}, "must start with http://"),
        ("openai/house", {"extra_params": {"n": 3}}, 'skilleval sets "n" itself'),
        ("opencode/openai/gpt-5", {}, "can only execute"),
    ],
)
def test_what_is_unavailable_before_any_call(monkeypatch, name, written, reason):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    assert reason in why_unavailable(settings_for(name, **written))


def test_a_server_of_ones_own_needs_no_key(server):
    assert complete(settings_for("openai/house", api_base=server.url)).message.text == "Hello."


def test_the_usual_variable_is_used_when_none_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    complete(settings_for("openai/house", api_base=server.url))
    assert server.take()[0].headers["authorization"] == f"Bearer {MADE_UP_KEY}"


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize(
    ("status", "kind", "attempts"),
    [
        (400, "rejected", 1),
        (401, "unavailable", 1),
        (402, "unavailable", 1),
        (403, "unavailable", 1),
        (404, "unavailable", 1),
        (413, "context", 1),
        (429, "outage", 3),
        (500, "outage", 3),
        (529, "outage", 3),
    ],
)
def test_a_status_is_sorted_alike_on_every_provider_and_costs_nothing(server, name, status, kind, attempts):
    server.script, meter = lambda request: error(status, f"no good: {MADE_UP_KEY}"), RecordingMeter(3)
    failed = failure(served(server, name), meter=meter)
    calls = [request for request in server.take() if not request.path.endswith("/show")]
    assert (failed.kind, len(calls)) == (kind, attempts)
    assert [receipt.cost_usd for receipt in meter.receipts] == [0] * attempts
    assert failed.message.startswith(f"{name}: ") and f"(HTTP {status}: no good: " in failed.message
    assert MADE_UP_KEY not in failed.message


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize("reply", [Raw(None), Raw(200, {"unexpected": True})], ids=["dropped", "garbled"])
def test_a_lost_reply_is_retried_and_may_have_been_paid_for(server, name, reply):
    server.script, meter = lambda request: reply, RecordingMeter(2)
    failed = failure(served(server, name), meter=meter)
    assert failed.kind == "outage" and "Traceback" not in failed.message
    assert [receipt.cost_usd for receipt in meter.receipts] == [None, None]


@pytest.mark.parametrize("name", PROVIDERS)
def test_nothing_listening_is_unreachable(name):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address, meter = f"http://127.0.0.1:{silent.getsockname()[1]}", RecordingMeter(2)
        assert failure(settings_for(name, api_base=address), meter=meter).kind == "unreachable"
    assert [receipt.cost_usd for receipt in meter.receipts] == [0, 0]


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_timeout_is_tried_again_and_spends_its_reserve(server, name):
    released, meter = threading.Event(), RecordingMeter(2)
    server.script = lambda request: (request.path.endswith("/show") or released.wait(30)) and "Late."
    failed = failure(served(server, name, timeout_seconds=0.05), meter=meter)
    released.set()
    assert failed.kind == "outage" and "timed out" in failed.message
    assert [receipt.cost_usd for receipt in meter.receipts] == [None, None]


def test_server_errors_and_empty_replies_are_tried_again(server):
    server.script = in_turn(
        error(500), Raw(200, {"choices": []}), completion(None), completion(" "), "Hello."
    )
    meter = RecordingMeter(5)
    assert complete(served(server, **PRICES), meter=meter).message.text == "Hello."
    assert [cause for cause, _ in meter.setbacks] == ["server", *["bad_reply"] * 3]
    assert meter.receipts[2].cost_usd == pytest.approx(0.00014)


def test_retry_after_is_honoured_in_seconds_and_as_a_date(server):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=300), usegmt=True)
    server.script = in_turn(
        error(429, headers={"Retry-After": "7"}), error(503, headers={"Retry-After": date}), "Hello."
    )
    meter = RecordingMeter()
    complete(served(server), meter=meter)
    assert meter.setbacks == [("rate_limit", 7), ("overloaded", pytest.approx(250, abs=50))]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"Retry-After": "soon"}, None), ({"retry-after-ms": "1500", "Retry-After": "2"}, 1.5)],
)
def test_retry_after_in_other_forms(server, headers, seconds):
    server.script, meter = in_turn(error(429, headers=headers), "Hello."), RecordingMeter()
    complete(served(server), meter=meter)
    assert meter.setbacks == [("rate_limit", seconds)]


def test_a_reply_that_trickles_is_timed_out(server):
    slow = completion("Late.")
    slow.seconds_per_byte = 0.02
    server.script = lambda request: slow
    assert "timed out" in failure(served(server, timeout_seconds=0.3), meter=RecordingMeter(1)).message


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        ('<think>Avoid sorry.</think>{"ok": true}', '{"ok": true}'),
        ('Avoid sorry.</think>\n\n{"ok": true}', '{"ok": true}'),
        ('<think>Avoid <think>it</think> sorry.</think>{"ok": true}', '{"ok": true}'),
        ("\n<think>a <think>b</think> c</think>\n<think>d</think> Yes.", "Yes."),
        ("\n<think>No <think> tags.</think>Yes.", "Yes."),
        ("Close it with `</think>`.", None),
        ('{"stop": "</think>"}', None),
        ("Use:\n```\nplan</think>\n```", None),
        ("A model writes <think>its plan</think> first.", None),
        ("  indented", None),
        ("Half a pair: \ud83d.", "Half a pair: \ufffd."),
    ],
    ids=ascii,
)
def test_the_answer_is_the_text_without_reasoning(server, sent, answer):
    server.script = lambda request: sent
    assert complete(served(server)).message.text == (answer or sent)


def test_a_lone_surrogate_in_a_tools_arguments_is_replaced(server):
    server.script = lambda request: completion(None, [("read_file", {"path": "a\ud83d"})])
    assert complete(served(server)).message.tool_calls[0].arguments == '{"path": "a\ufffd"}'


def test_an_image_is_not_sent_to_a_model_that_is_not_known_to_take_one(server):
    shown = [Message("user", (Image("image/png", b"png"),))]
    assert '"images": true' in failure(served(server), shown).message and not server.take()
    assert complete(served(server, images=True), shown).finish == "stop"
    assert takes_images(settings_for("anthropic/claude-opus-4-6"))
    assert not takes_images(settings_for("anthropic/claude-opus-4-6", images=False))


def test_a_prompt_beyond_a_written_context_is_never_sent(server):
    settings = served(server, context_tokens=1000)
    failed = failure(settings, [Message("user", "word " * 1100)])
    assert failed.kind == "context" and "context of 1,000" in failed.message and not server.take()
    assert complete(settings, [Message("user", "word " * 900)]).finish == "stop"


def test_context_sizes():
    assert context_size(settings_for("google/gemini-2.5-pro")) == 1_048_576
    assert context_size(settings_for("google/gemini-2.5-pro", context_tokens=5)) == 5
    assert context_size(settings_for("openai/house")) is None
