import string
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants

from skilleval.models.chat import Message, Usage
from skilleval.models.local.batching import Batcher, Order, next_batch
from skilleval.models.local.checkpoint import Checkpoint
from skilleval.models.local.engine import Engine, Sampling, time_alone
from skilleval.models.local.prompting import ChatFormat, Prompt
from skilleval.models.providers import context_size, why_unavailable
from skilleval.scheduling.jobs import JobError
from tests.models.calls import OPENING, complete, failure, settings_for
from tests.models.tiny import write_tiny_model
from tests.support.meter import RecordingMeter

GREEDY = Sampling(max_tokens=12, temperature=0, top_k=1, top_p=1)


@pytest.fixture(autouse=True)
def assets(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.fixture
def folder(tmp_path):
    return write_tiny_model(tmp_path / "tiny")


@pytest.fixture
def engine(folder):
    converted = Checkpoint(str(folder)).converted()
    return Engine(converted / "weights", ChatFormat(converted).end_ids)


def local(folder, **written):
    return settings_for(f"local/{folder}", **{"max_tokens": 30, **written})


def prompt(prefix, rest):
    return Prompt(tuple(prefix), tuple(rest))


def generate(engine, *prompts):
    return [completion.ids for completion in engine.generate(prompts, GREEDY, lambda row: False)]


def test_a_folder_is_run_for_nothing_and_its_tokens_are_counted(folder):
    reply = complete(local(folder, temperature=0))
    assert reply.usage == Usage(len("Be brief..What is in a.txt?."), 30, 0.0)
    assert (reply.finish, reply.sampling["temperature"]) == ("length", 0)
    assert context_size(local(folder)) == 200


def test_concurrent_calls_are_separate_samples_unless_the_temperature_is_zero(folder):
    def answers(**written):
        with ThreadPoolExecutor(8) as pool:
            return {reply.message.text for reply in pool.map(complete, [local(folder, **written)] * 8)}

    assert (len(answers(temperature=2)), len(answers(temperature=0))) == (8, 1)


def test_neither_a_batch_nor_a_kept_prefix_changes_an_answer(engine):
    rests = ["Why?", "What is the longest of these?", "How so?"]
    alone = [generate(engine, prompt("", "Be brief." + rest))[0] for rest in rests]
    assert generate(engine, *(prompt("Be brief.", rest) for rest in rests)) == alone
    assert generate(engine, *(prompt("Talk at length.", rest) for rest in rests)) != alone


def test_answers_stay_the_same_once_kept_prefixes_are_dropped(engine):
    before = generate(engine, prompt("Be brief.", "Why?"))
    for letter in string.ascii_letters[:16]:
        generate(engine, prompt(letter * 180, "Why?"))
    assert generate(engine, prompt("Be brief.", "Why?")) == before


def test_the_prefix_ends_with_the_system_message(folder):
    chat_format = ChatFormat(folder)
    assert chat_format.encode(OPENING) == prompt("Be brief.", ".What is in a.txt?.")
    assert chat_format.encode(OPENING[1:]).prefix == ()


def test_the_answer_is_cut_to_the_context_and_a_longer_prompt_is_refused(folder):
    assert complete(local(folder, temperature=0), [Message("user", "a" * 189)]).usage.output_tokens == 10
    failed = failure(local(folder), [Message("user", "a" * 250)])
    assert failed.kind == "context"
    assert "a prompt of 251 tokens does not fit its context of 200; shorten the skill" in failed.message


def test_a_template_may_refuse_a_conversation(folder):
    failed = failure(local(folder), [Message("tool", "alpha")])
    assert failed.kind == "rejected" and "no tools here" in failed.message


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "no .safetensors file"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "could not be loaded"),
        (lambda folder: (folder / "config.json").write_bytes(b"{"), "config.json"),
        (lambda folder: (folder / "tokenizer_config.json").write_bytes(b"{}"), "no chat template"),
        (lambda folder: folder.rename(folder.with_name("moved")), "no such folder"),
        (lambda folder: write_tiny_model(folder, model_type="gpt2"), "only plain Llama"),
        (lambda folder: write_tiny_model(folder, rope_scaling={"rope_type": "yarn"}), "only plain Llama"),
    ],
)
def test_a_folder_that_cannot_be_run_is_unavailable(folder, damage, reason):
    damage(folder)
    context_size(local(folder))
    failed = failure(local(folder))
    assert failed.kind == "unavailable" and reason in failed.message


@pytest.mark.parametrize(
    "written", [{"tools": True}, {"extra_params": {"seed": 1}}, {"extra_params": {"top_k": "many"}}]
)
def test_a_setting_that_it_cannot_honour_is_named(folder, written):
    assert next(iter(written)) in why_unavailable(local(folder, **written))


def test_a_conversion_is_kept_and_a_half_done_one_is_redone(folder):
    checkpoint = Checkpoint(str(folder))
    target = checkpoint.converted()
    weights = target / "weights" / "model.bin"
    whole, written_at = weights.read_bytes(), weights.stat().st_mtime_ns
    assert checkpoint.converted() == target and weights.stat().st_mtime_ns == written_at
    weights.write_bytes(whole[:100])
    target.rename(f"{target}.draft")
    assert checkpoint.converted() == target and weights.read_bytes() == whole
    write_tiny_model(folder, rms_norm_eps=0.001)
    assert checkpoint.converted() != target


def test_a_build_that_stops_does_not_wait_for_the_answer(tmp_path):
    class Stopping(RecordingMeter):
        def sleep(self, seconds):
            if self.receipts:
                raise JobError("interrupted", "stopping")

    folder = write_tiny_model(tmp_path / "endless", max_position_embeddings=10**6)
    endless = local(folder, max_tokens=10**5, temperature=0)
    assert failure(endless, meter=Stopping()).kind == "interrupted"


def test_a_cancelled_order_leaves_its_batch_at_once(engine):
    cancelled, kept = engine.generate([prompt("", "Why?")] * 2, GREEDY, lambda row: row == 0)
    assert (len(cancelled.ids), len(kept.ids)) == (1, 12)


def test_a_fault_in_a_batch_reaches_its_callers_and_spares_the_next(engine):
    batcher = Batcher(engine)
    assert batcher.submit(prompt("", "Why?"), Sampling(0, 0, 1, 1)).exception(30)
    assert len(batcher.submit(prompt("", "Why?"), GREEDY).result(30).ids) == 12


def test_a_batch_is_the_oldest_order_and_those_like_it():
    cancelled, oldest, other_arm, alike, much_longer = (
        Order(prompt(prefix, rest), GREEDY)
        for prefix, rest in [("b", "x"), ("a", "x"), ("b", "x"), ("a", "xyz"), ("a", "x" * 99)]
    )
    cancelled.result.cancel()
    hotter = Order(oldest.prompt, Sampling(12, 1, 50, 1))
    assert next_batch([cancelled, oldest, other_arm, hotter, much_longer, alike]) == [oldest, alike]


@pytest.mark.parametrize(("prefix_tokens", "size"), [(10, 16), (600, 3), (5000, 1)])
def test_a_longer_prefix_makes_a_smaller_batch(prefix_tokens, size):
    assert len(next_batch([Order(prompt("a" * prefix_tokens, "x"), GREEDY) for _ in range(16)])) == size


def test_a_runs_time_does_not_depend_on_its_company():
    def batch_seconds(sizes):
        return 0.04 * max(written for _, written in sizes) + 0.005 * sum(map(sum, sizes))

    run = (20, 10)
    for sizes in ([run], [run] * 12, [run, (30, 250)]):
        assert time_alone(batch_seconds(sizes), 0.04, sizes)[0] == pytest.approx(batch_seconds([run]))


def test_a_relative_folder_is_that_of_the_current_project(tmp_path, monkeypatch):
    for size in (100, 150):
        (tmp_path / str(size)).mkdir()
        monkeypatch.chdir(tmp_path / str(size))
        write_tiny_model(tmp_path / str(size) / "own", max_position_embeddings=size)
        assert context_size(local("./own")) == size
