"""litellm is shared with the program that calls skilleval."""

from queue import SimpleQueue

import pytest

from skilleval.models.catalogue import load_litellm
from tests.conftest import MADE_UP_KEY
from tests.models.calls import complete, served

LISTED, COST = "openai/gpt-4o", pytest.approx((100 * 2.5 + 20 * 10) / 1e6)


def test_a_reply_is_priced_here_and_not_by_litellm_too(server, monkeypatch):
    litellm, responses = load_litellm(), []
    completion = litellm.completion

    def recording(**parameters):
        responses.append(completion(**parameters))
        return responses[-1]

    monkeypatch.setattr(litellm, "completion", recording)
    assert complete(served(server, LISTED)).usage.cost_usd == COST
    assert [response._hidden_params["response_cost"] for response in responses] == [0]


def test_a_programs_own_litellm_calls_are_still_priced(server):
    complete(served(server, LISTED))
    messages = [{"role": "user", "content": "Hello?"}]
    response = load_litellm().completion(LISTED, messages, api_base=server.url, api_key=MADE_UP_KEY)
    assert response._hidden_params["response_cost"] == COST


@pytest.mark.parametrize("listed_in", ["success_callback", "callbacks"])
def test_a_programs_callback_hears_of_each_call_and_its_cost(server, monkeypatch, listed_in):
    litellm, costs = load_litellm(), SimpleQueue()
    complete(served(server, LISTED))
    # litellm copies a callback from one of its lists to the others.
    for name in [name for name, value in vars(litellm).items() if "callback" in name and type(value) is list]:
        monkeypatch.setattr(litellm, name, list(getattr(litellm, name)))
    getattr(litellm, listed_in).append(lambda call, *_: costs.put(call.get("response_cost")))
    complete(served(server, LISTED))
    assert next(cost for cost in iter(lambda: costs.get(timeout=20), ...) if cost is not None) == COST
