import pytest

from skilleval.models.catalogue import load_litellm
from skilleval.models.prices import Price, most_cost, price_of, priced_usage
from tests.models.calls import settings_for

TIERED = "dashscope/qwen-plus"
# litellm may start a sign-in as it looks one of their models up.
SIGNING_IN = ("github_copilot", "chatgpt")


def usage(prompt, completion, reasoning=0):
    details = {"reasoning_tokens": reasoning}
    return {"prompt_tokens": prompt, "completion_tokens": completion, "completion_tokens_details": details}


def test_a_model_that_is_priced_by_the_length_of_its_prompt_has_a_price():
    settings = settings_for(TIERED)
    assert price_of(settings) == Price(pytest.approx(0.4), pytest.approx(1.2))
    assert priced_usage(settings, usage(1000, 100)).cost_usd == pytest.approx((1000 * 0.4 + 100 * 1.2) / 1e6)
    long = priced_usage(settings, usage(300_000, 100))
    assert long.cost_usd == pytest.approx((300_000 * 1.2 + 100 * 3.6) / 1e6)


@pytest.mark.parametrize(
    ("name", "plain", "reasoning"), [(TIERED, 1.2, 4.0), ("dashscope/qwen-turbo", 0.2, 0.5)]
)
def test_reasoning_is_priced_at_its_own_rate(name, plain, reasoning):
    silent, thinking = (priced_usage(settings_for(name), usage(1000, 100, each)) for each in (0, 80))
    assert thinking.cost_usd - silent.cost_usd == pytest.approx(80 * (reasoning - plain) / 1e6)


@pytest.fixture(scope="module")
def priced_rows():
    rows = [row | {"name": name} for name, row in load_litellm().model_cost.items()]
    chat = [row for row in rows if row.get("mode") == "chat" and row["litellm_provider"] not in SIGNING_IN]
    named = [row for row in chat if row["name"].startswith(f"{row['litellm_provider']}/")]
    priced = [(settings, row) for row in named if price_of(settings := settings_for(row["name"]))]
    assert len(priced) > 1000
    return priced


def test_no_listed_model_costs_more_than_its_reserve(priced_rows):
    short = [
        (settings.name, prompt)
        for settings, _ in priced_rows
        for prompt in (100, 300_000)
        if max(priced_usage(settings, usage(prompt, 100, each)).cost_usd for each in (0, 100))
        > most_cost(settings, prompt, 100) + 1e-12
    ]
    assert short == []


def test_reasoning_with_no_rate_of_its_own_is_counted_once(priced_rows):
    changed = [
        settings.name
        for settings, row in priced_rows
        if "output_cost_per_reasoning_token" not in str(row)
        and priced_usage(settings, usage(1000, 100, 80)).cost_usd
        != pytest.approx(priced_usage(settings, usage(1000, 100)).cost_usd)
    ]
    assert changed == []
