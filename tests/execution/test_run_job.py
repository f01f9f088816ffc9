"""What a run may cost, and when a stored one is bought again."""

import msgspec
import pytest
from msgspec.structs import replace

from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.run_job import run_job
from skilleval.execution.tools.file_views import NO_IMAGES
from skilleval.models.chat import Message
from skilleval.project.model_settings import ModelSettings
from tests.execution.support import CASE, SKILL, in_world, limited

MODEL = ModelSettings(name="openai/model", images=True)


def refused(path):
    return RunRecord("", (Message("tool", f"{path} is not text (4900 bytes)", (), "call_0", True),))


@pytest.mark.parametrize(
    ("record", "model", "outdated"),
    [
        (RunRecord("Done.", sampling={"max_tokens": 4096}), MODEL, False),
        (RunRecord("Half", (), "max_tokens", sampling={"max_tokens": 4096}), MODEL, True),
        (
            RunRecord("Half", (), "max_tokens", sampling={"max_tokens": 9}),
            replace(MODEL, max_tokens=9),
            False,
        ),
        (RunRecord("", (), "max_tokens", sampling={"max_tokens": 9}), replace(MODEL, max_tokens=9), True),
        (RunRecord("", obstacles=(NO_IMAGES,)), MODEL, True),
        (RunRecord("", obstacles=(NO_IMAGES,)), replace(MODEL, images=False), False),
        (refused("budget.xlsx"), MODEL, True),
        (refused("data.bin"), MODEL, False),
    ],
)
def test_a_stored_run_is_outdated_only_if_what_held_it_back_is_gone(record, model, outdated):
    job = run_job(model, CASE, None, 1, Environment(sandbox="none"))
    assert job.is_outdated(msgspec.json.encode(record)) is outdated


def test_reasoning_in_a_stored_answer_is_dropped_when_it_is_read():
    assert msgspec.json.decode(b'{"answer": "Hm.</think>42"}', type=RunRecord).answer == "42"


def test_the_estimate_runs_from_one_short_turn_to_the_limits():
    def estimate(model=MODEL, case=CASE, turns=30):
        return run_job(model, case, SKILL, 1, limited(max_turns=turns)).estimate()

    usual, one_turn = estimate(), replace(MODEL, tools=False)
    assert usual.low[0] < usual.input_tokens < usual.high[0]
    assert usual.low[1] < usual.output_tokens < usual.high[1]
    # Fifteen turns that each add 2,000 tokens.
    assert usual.high[0] > estimate(turns=15).high[0] > sum(2000 * turn for turn in range(15))
    assert estimate(one_turn).high[0] == estimate(one_turn).input_tokens
    assert (
        estimate(one_turn, in_world(turns=("More.",))).output_tokens == 2 * estimate(one_turn).output_tokens
    )
