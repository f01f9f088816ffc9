"""Each provider's own request, reply and error formats, through real litellm."""

import json
import sys

import msgspec
import pytest

from skilleval.models.chat import ChatReply, Message, ToolCall, Usage
from tests.conftest import MADE_UP_KEY
from tests.models.calls import (
    OPENING,
    READ_FILE,
    answer_tools,
    complete,
    failure,
    in_turn,
    served,
    settings_for,
)
from tests.models.strict_providers import (
    claude,
    claude_error,
    gemini,
    gemini_error,
    openai_error,
    responses,
    said,
)
from tests.support.meter import RecordingMeter
from tests.support.server import Raw, call, completion

CLAUDE, GEMINI, GPT = "anthropic/claude-opus-4-6", "google/gemini-2.5-pro", "openai/gpt-5"
RESPONSES, ROUTED = "openai/responses/gpt-6-sol", "openrouter/google/gemini-2.5-pro"
CACHED = {"type": "ephemeral"}


def gemini_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}
    return gemini_error(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "20s"},
    )


def openai_message(**fields):
    reply = completion(None)
    reply.body["choices"][0]["message"].update(fields)
    return reply


def tool_turn(settings):
    """A reply with calls, as it is after being stored and read again."""
    reply = complete(settings, tools=(READ_FILE,))
    return msgspec.json.decode(msgspec.json.encode(reply), type=ChatReply)


def test_claude_gets_its_signed_thinking_back_with_the_turn(server):
    blocks = [
        {"type": "thinking", "thinking": "Read it first.", "signature": "c2lnbmVk"},
        {"type": "redacted_thinking", "data": "aGlkZGVu"},
        {"type": "text", "text": "Reading."},
        {"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {"path": "a.txt"}},
    ]
    server.script = in_turn(claude(*blocks, stop="tool_use"), claude({"type": "text", "text": "Alpha."}))
    settings = served(server, CLAUDE, extra_params={"thinking": {"type": "enabled", "budget_tokens": 1024}})
    assert answer_tools(settings, tool_turn(settings)).message.text == "Alpha."
    request = server.take()[1]
    assert request.headers["x-api-key"] == MADE_UP_KEY
    assert request.body["system"] == [{"type": "text", "text": "Be brief.", "cache_control": CACHED}]
    assert request.body["tools"][0]["input_schema"] == READ_FILE.parameters
    assert request.messages[1] == {"role": "assistant", "content": blocks}
    assert request.messages[2]["content"] == [
        {"type": "tool_result", "tool_use_id": "toolu_1", "content": "alpha", "cache_control": CACHED}
    ]


def test_claudes_cached_tokens_are_counted_and_priced_apart(server):
    text = {"type": "text", "text": "Alpha."}
    server.script = lambda request: claude(
        text, cache_creation_input_tokens=100, cache_read_input_tokens=1000
    )
    cost = (10 * 5 + 100 * 6.25 + 1000 * 0.5 + 50 * 25) / 1e6
    assert complete(served(server, CLAUDE)).usage == Usage(1110, 50, pytest.approx(cost))


def test_the_reserve_covers_claudes_dearer_cache_writes(server):
    text, meter = {"type": "text", "text": "Alpha."}, RecordingMeter()
    server.script = lambda request: claude(text, cache_creation_input_tokens=20_000)
    messages = [Message("system", "x" * 20_000), OPENING[1]]
    reply = complete(served(server, CLAUDE, max_tokens=50), messages, meter=meter)
    assert reply.usage.cost_usd <= meter.reserves[0]


def test_claude_may_end_in_silence_after_a_tool_but_not_before(server):
    use = {"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {}}
    server.script, settings = in_turn(claude(use, stop="tool_use"), claude()), served(server, CLAUDE)
    assert answer_tools(settings, tool_turn(settings)).message == Message("assistant")
    assert "an empty reply" in failure(settings).message


def test_gemini_gets_its_thought_signature_back_on_the_same_call(server):
    first, second = ({"name": "read_file", "args": {"path": path}} for path in ("a.txt", "b.txt"))
    calls = gemini({"functionCall": first, "thoughtSignature": "c2lnbmVk"}, {"functionCall": second})
    server.script, settings = in_turn(calls, gemini({"text": "Alpha."})), served(server, GEMINI)
    assert answer_tools(settings, tool_turn(settings)).message.text == "Alpha."
    request = server.take()[1]
    _, turn, results = request.body["contents"]
    assert request.path.endswith("/models/gemini-2.5-pro:generateContent")
    assert request.headers["x-goog-api-key"] == MADE_UP_KEY
    assert request.body["system_instruction"] == {"parts": [{"text": "Be brief."}]}
    assert turn["parts"] == [
        {"function_call": first, "thoughtSignature": "c2lnbmVk"},
        {"function_call": second},
    ]
    assert [part["function_response"]["name"] for part in results["parts"]] == ["read_file"] * 2


def test_geminis_thoughts_are_output_and_a_long_prompt_is_dearer(server):
    usage = {"promptTokenCount": 300_000, "thoughtsTokenCount": 30, "totalTokenCount": 300_050}
    server.script = lambda request: gemini({"text": "Hm.", "thought": True}, {"text": "Alpha."}, **usage)
    reply = complete(served(server, GEMINI))
    assert reply.message.text == "Alpha."
    assert reply.usage == Usage(300_000, 50, pytest.approx((300_000 * 2.5 + 50 * 15) / 1e6))


def test_geminis_limit_per_minute_is_waited_out(server):
    server.script, meter = in_turn(gemini_quota("Minute"), gemini({"text": "Alpha."})), RecordingMeter()
    assert complete(served(server, GEMINI), meter=meter).message.text == "Alpha."
    assert meter.setbacks == [("rate_limit", 20)]


def test_openai_gets_its_calls_back_as_written_and_nothing_meant_for_others(server):
    broken = completion(None, [("read_file", '{"path": ')])
    broken.body["choices"][0]["message"].update(refusal=None, annotations=[])
    server.script, settings = in_turn(broken, "Alpha."), served(server, GPT)
    answer_tools(settings, tool_turn(settings))
    request = server.take()[1]
    assert request.messages[2:] == [
        {"role": "assistant", "tool_calls": broken.body["choices"][0]["message"]["tool_calls"]},
        {"role": "tool", "content": "alpha", "tool_call_id": "call_0"},
    ]
    assert "cache_control" not in json.dumps(request.body)


def test_a_gateway_gets_its_own_fields_of_a_call_back(server):
    signed, signature = call("read_file", path="a.txt"), {"google": {"thought_signature": "c2lnbmVk"}}
    signed.body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signature
    server.script, settings = in_turn(signed, "Alpha."), served(server)
    answer_tools(settings, tool_turn(settings))
    assert server.take()[1].messages[2]["tool_calls"][0]["extra_content"] == signature


def test_a_setting_that_the_model_refuses_is_neither_sent_nor_recorded(server):
    reply = complete(served(server, GPT, temperature=0.2, max_tokens=99, extra_params={"seed": 7}))
    sent = server.take()[0].body
    assert "temperature" not in sent and (sent["max_completion_tokens"], sent["seed"]) == (99, 7)
    assert reply.sampling == {"max_tokens": 99, "seed": 7}


def test_openais_cached_tokens_are_cheaper(server):
    reply = completion("Alpha.", usage=(1000, 20))
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 800}
    server.script = lambda request: reply
    cost = (200 * 1.25 + 800 * 0.125 + 20 * 10) / 1e6
    assert complete(served(server, GPT)).usage == Usage(1000, 20, pytest.approx(cost))


def test_ollama_is_given_its_context_and_nothing_that_it_might_cut(server):
    body = {
        "message": {"role": "assistant", "content": "Alpha."},
        "done": True,
        "prompt_eval_count": 9,
        "eval_count": 3,
    }
    server.script, settings = (
        lambda request: Raw(200, body),
        served(server, "ollama/small", context_tokens=1000),
    )
    assert complete(settings).usage == Usage(9, 3, 0)
    assert failure(settings, [Message("user", "word " * 900)]).kind == "context"
    (request,) = [each for each in server.take() if each.path.endswith("/api/chat")]
    assert request.body["options"]["num_ctx"] == 1000


@pytest.mark.parametrize(
    ("name", "reply", "finish"),
    [
        (CLAUDE, claude(stop="refusal"), "refusal"),
        (CLAUDE, claude({"type": "text", "text": "Al"}, stop="max_tokens"), "length"),
        (CLAUDE, claude({"type": "text", "text": "Al"}, stop="model_context_window_exceeded"), "length"),
        (GEMINI, gemini(finish="SAFETY"), "refusal"),
        (
            GEMINI,
            Raw(200, {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9}}),
            "refusal",
        ),
        (GEMINI, gemini({"text": "Al"}, finish="MAX_TOKENS"), "length"),
        (GEMINI, gemini(finish="RECITATION"), "refusal"),
        (RESPONSES, responses(said({"type": "refusal", "refusal": "I cannot."})), "refusal"),
        ("azure/mine", openai_error(400, "content_filter", "The response was filtered."), "refusal"),
        (
            ROUTED,
            Raw(403, {"error": {"code": 403, "message": "No.", "metadata": {"flagged_input": "x"}}}),
            "refusal",
        ),
        (GPT, openai_message(refusal="I cannot help with that."), "refusal"),
        (GPT, completion(None, finish="content_filter"), "refusal"),
        (
            GPT,
            openai_error(
                400, "content_policy_violation", "Your request was rejected as a result of our safety system."
            ),
            "refusal",
        ),
        (
            GPT,
            openai_error(
                400,
                "invalid_prompt",
                "Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
            ),
            "refusal",
        ),
    ],
)
def test_a_refusal_or_a_cut_answer_is_a_reply(server, name, reply, finish):
    server.script = lambda request: reply
    assert (complete(served(server, name)).finish, len(server.take())) == (finish, 1)


@pytest.mark.parametrize(
    ("name", "reply", "kind"),
    [
        (
            CLAUDE,
            claude_error(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
            "context",
        ),
        (
            CLAUDE,
            claude_error(400, "invalid_request_error", "Your credit balance is too low to access the API."),
            "unavailable",
        ),
        (CLAUDE, claude_error(401, "authentication_error", "invalid x-api-key"), "unavailable"),
        (
            GEMINI,
            gemini_error(
                400,
                "INVALID_ARGUMENT",
                "API key not valid. Please pass a valid API key.",
                {"reason": "API_KEY_INVALID"},
            ),
            "unavailable",
        ),
        (
            GEMINI,
            gemini_error(
                400,
                "INVALID_ARGUMENT",
                "API key expired. Please renew the API key.",
                {"reason": "API_KEY_INVALID"},
            ),
            "unavailable",
        ),
        (
            GEMINI,
            gemini_error(
                400,
                "INVALID_ARGUMENT",
                "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
            ),
            "context",
        ),
        (GEMINI, gemini_quota("Day"), "unavailable"),
        (
            GPT,
            openai_error(400, "context_length_exceeded", "Input tokens exceed the configured limit."),
            "context",
        ),
        (GPT, openai_error(400, None, "This model's maximum context length is 8192 tokens."), "context"),
        (GPT, openai_error(400, "model_not_found", "The requested model does not exist."), "unavailable"),
        (GPT, openai_error(429, "insufficient_quota", "Check your plan and billing details."), "unavailable"),
        (GPT, openai_error(429, "rate_limit_exceeded", "Request too large for gpt-5 on TPM."), "rejected"),
        (GPT, openai_error(429, None, "You exceeded your current quota."), "unavailable"),
    ],
)
def test_an_error_that_no_retry_can_mend(server, name, reply, kind):
    server.script = lambda request: reply
    assert (failure(served(server, name, max_tokens=99)).kind, len(server.take())) == (kind, 1)


@pytest.mark.parametrize(
    ("name", "reply", "words"),
    [
        (GPT, completion("Half", finish="error"), "broke off the reply (error)"),
        (
            "deepseek/deepseek-chat",
            completion("Half", finish="insufficient_system_resource"),
            "insufficient_",
        ),
        (GEMINI, gemini({"text": "Half"}, finish="OTHER"), "(OTHER)"),
        (GEMINI, gemini({"text": "Half"}, finish="MALFORMED_FUNCTION_CALL"), "MALFORMED"),
        (
            GPT,
            Raw(200, {"error": {"code": 429, "message": "Upstream is busy"}}),
            "rate limited (HTTP 429: Upstream is",
        ),
        (GPT, Raw(200, {"error": {"message": "The engine fell over"}}), "The engine fell over"),
        (
            RESPONSES,
            responses(status="failed", error={"code": "server_error", "message": "Fell over"}),
            "Fell over",
        ),
    ],
)
def test_a_fault_inside_a_200_is_tried_again_and_is_never_an_answer(server, name, reply, words):
    server.script = lambda request: reply
    failed = failure(served(server, name), meter=RecordingMeter(2))
    assert (failed.kind, len(server.take())) == ("outage", 2)
    assert words in failed.message


@pytest.mark.parametrize(
    ("name", "silence"),
    [(GPT, completion(None)), (GEMINI, gemini({"text": ""})), (RESPONSES, responses())],
)
def test_any_model_may_end_in_silence_after_a_tool(server, name, silence):
    server.script = lambda request: silence
    used = Message("assistant", tool_calls=(ToolCall("call_a", "read_file", "{}"),))
    reply = answer_tools(served(server, name), ChatReply(used, "stop", Usage(), 0))
    assert (reply.finish, reply.message.text, len(server.take())) == ("stop", "", 1)
    assert reply.usage.cost_usd


@pytest.mark.parametrize(("completion_tokens", "total"), [(100, 10_100), (100, 1100), (9100, 10_100)])
def test_reasoning_tokens_are_billed_once_wherever_they_are_reported(server, completion_tokens, total):
    reply = completion("Alpha.", usage=(1000, completion_tokens))
    reply.body["usage"] |= {"total_tokens": total, "completion_tokens_details": {"reasoning_tokens": 9000}}
    server.script = lambda request: reply
    usage = complete(served(server, input_usd_per_mtok=10, output_usd_per_mtok=20)).usage
    assert usage == Usage(1000, 9100, pytest.approx(0.192))


def test_openais_cache_writes_are_dearer(server):
    details = {"cached_tokens": 100, "cache_write_tokens": 800}
    usage = {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1020, "input_tokens_details": details}
    server.script = lambda request: responses(said("Alpha."), usage=usage)
    cost = (100 * 2 + 100 * 0.2 + 800 * 2.5 + 20 * 10) / 1e6
    assert complete(served(server, RESPONSES)).usage == Usage(1000, 20, pytest.approx(cost))


def test_openrouter_is_believed_about_what_it_charged(server):
    reply = completion("Alpha.")
    reply.body["usage"]["cost"] = 0.5
    server.script = lambda request: reply
    assert complete(served(server, "openrouter/someone/unlisted")).usage == Usage(100, 20, 0.5)


@pytest.mark.parametrize(
    ("name", "words"),
    [("azure/mine", "has no key or endpoint"), ("vertex_ai/gemini-2.5-pro", "pip install google")],
)
def test_a_missing_key_or_library_is_no_outage(server, monkeypatch, name, words):
    monkeypatch.setitem(sys.modules, "google", None)
    meter, extra = RecordingMeter(), {"vertex_project": "mine"} if "vertex" in name else {}
    failed = failure(settings_for(name, api_base=server.url, extra_params=extra), meter=meter)
    assert (failed.kind, [receipt.cost_usd for receipt in meter.receipts]) == ("unavailable", [0])
    assert words in failed.message
