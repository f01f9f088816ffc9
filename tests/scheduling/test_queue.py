import threading
from types import SimpleNamespace

from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.queue import JobQueue

SLOW, QUICK = ModelSettings("openai/slow"), ModelSettings("openai/quick")


def put(queue, model, count):
    for _ in range(count):
        queue.put(SimpleNamespace(model=model, kind="run"), [], 0)


def started(queue, workers):
    """The models of the jobs that may start before any ends."""
    threading.Timer(0.2, queue.close).start()
    return [ticket.job.model for _ in range(workers) if (ticket := queue.take())]


def test_a_model_that_comes_first_leaves_a_slot_for_one_that_is_expected():
    queue = JobQueue(4)
    queue.expect([QUICK])
    put(queue, SLOW, 9)
    assert started(queue, 4) == [SLOW] * 3


def test_no_slot_is_kept_once_the_expected_jobs_are_done():
    queue = JobQueue(4)
    queue.expect([QUICK])
    put(queue, QUICK, 1)
    queue.finish(queue.take())
    put(queue, SLOW, 9)
    assert started(queue, 4) == [SLOW] * 4


def test_many_expected_models_idle_only_a_quarter_of_the_slots():
    queue = JobQueue(8)
    queue.expect(ModelSettings(f"openai/{number}") for number in range(20))
    put(queue, SLOW, 9)
    assert started(queue, 8) == [SLOW] * 6
