"""Which stored result stands, and what becomes of a job's journal."""

import errno
import logging
from dataclasses import dataclass

import pytest

from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.settings import Settings
from skilleval.scheduling.dispatcher import Dispatcher
from skilleval.scheduling.dry_run import ListingScheduler
from skilleval.scheduling.jobs import Estimate, JobError, result_of
from skilleval.store.entries import Store


@dataclass
class Answering:
    """Its result is `answer`, or what that returns for the meter."""

    answer: object
    name: str = "first"
    outdated: tuple[str, ...] = ()
    kind = "run"
    model = ModelSettings("openai/model")

    @property
    def keys(self):
        return [digest_value(self.name)]

    def estimate(self):
        return Estimate(1, 1)

    def is_outdated(self, stored):
        return stored.decode().strip('"') in self.outdated

    def perform(self, keys, meter):
        return {keys[0]: self.answer(meter) if callable(self.answer) else self.answer}


@pytest.fixture
def build(tmp_path):
    """Submits all the jobs, as one build does, and gives their results or kinds of failure."""

    def results(*jobs, **options):
        with Dispatcher(Store(tmp_path), Settings(concurrency=1)) as dispatcher:
            futures = [dispatcher.account(**options).submit(job)[0] for job in jobs]
            return [getattr(result := result_of(future, str), "kind", result) for future in futures]

    return results


def failing(error):
    def answer(meter):
        raise error

    return answer


def test_an_outdated_result_is_bought_again_and_serves_once_more_when_it_fits(build, tmp_path):
    build(Answering("blocked"))
    healed = Answering("healed", outdated=("blocked",))
    (plan := ListingScheduler(Store(tmp_path), lambda model: None)).submit(healed)
    assert len(plan.missing) == 1
    assert build(healed, offline=True) == ["blocked"]
    assert build(healed) == build(Answering("unasked")) == ["healed"]
    assert build(Answering("unasked", outdated=("healed",))) == ["blocked"]


def test_a_rerun_that_buys_nothing_hides_nothing(build):
    build(Answering("old"))
    assert build(Answering(failing(JobError("unavailable", "no key"))), rerun=True) == ["unavailable"]
    assert build(Answering("unasked")) == ["old"]


def test_a_stopped_rerun_is_finished_by_a_plain_build(build):
    build(Answering("old"), Answering("old", "second"))
    stopped = Answering(failing(JobError("budget", "used up")), "second")
    assert build(stopped, Answering("new"), rerun=True) == ["budget", "new"]
    assert build(Answering("unasked"), Answering("new", "second")) == ["new", "new"]


def stepping(step, then_fail=None):
    def answer(meter):
        if not (kept := meter.recall("step")):
            meter.keep("step", kept := f'"{step}"'.encode())
        with meter.call(0.0):
            if then_fail:
                raise JobError(then_fail, "failed")
        return kept.decode().strip('"')

    return Answering(answer)


@pytest.mark.parametrize(
    ("failures", "result"),
    [
        (["outage"] * 3, "early"),
        (["rejected"], "early"),
        (["rejected"] * 2, "late"),
        (["unreadable"], "late"),
    ],
)
def test_a_journal_is_kept_unless_it_leads_nowhere(build, failures, result):
    for failure in failures:
        build(stepping("early", failure))
    assert build(stepping("late")) == [result]


def test_a_full_temporary_folder_stops_the_spending_with_one_message(build, caplog):
    full = failing(OSError(errno.ENOSPC, "No space left on device"))
    assert build(Answering(full), Answering("unasked", "second")) == ["disk", "disk"]
    (shown,) = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert "make room and build again" in shown


def test_the_fault_of_a_model_that_plays_the_user_is_not_the_execution_models(build):
    def ask_the_user(meter):
        meter.turn_to(ModelSettings("openai/user"))
        raise JobError("unavailable", "no key")

    assert build(Answering(ask_the_user), Answering("fine", "second")) == ["other_model", "fine"]
