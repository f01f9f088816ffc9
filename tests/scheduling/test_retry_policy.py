"""Rate limits and outages, on a clock that the test turns."""

from collections import deque
from types import SimpleNamespace

import pytest

from skilleval.project.settings import Settings
from skilleval.scheduling import model_health, model_pace, retry_policy


class Simulation:
    """Callers of one model. `provider(now)` gives None for an answer, or a cause and a Retry-After."""

    def __init__(self, monkeypatch):
        self.now, self.failed_attempts = 1.0, 0
        for module in (model_health, model_pace, retry_policy):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.pace, self.health = model_pace.Pace(None), model_health.Health("m")

    def finished(self, provider, calls=48, callers=16, **settings):
        left, results = deque(range(calls)), []
        waking = {
            self._caller(provider, left, results, Settings(**settings)): self.now for _ in range(callers)
        }
        while waking:
            caller = min(waking, key=waking.get)
            self.now = waking.pop(caller)
            if (seconds := next(caller, None)) is not None:
                waking[caller] = self.now + seconds
        return sum(results)

    def _caller(self, provider, left, results, settings):
        while left:
            left.pop()
            policy, wait = retry_policy.RetryPolicy(settings, self.pace, self.health), 0.0
            while wait is not None:
                yield wait
                while turn := self.pace.take_turn():
                    yield turn + 1e-9
                policy.note_attempt()
                setback = provider(self.now)
                yield 0.1 if setback else 1.0
                self.failed_attempts += bool(setback)
                wait = policy.wait_after(*setback) if setback else policy.note_answer()
            results.append(not setback)


@pytest.fixture
def simulation(monkeypatch):
    return Simulation(monkeypatch)


def window(per_minute):
    served = deque()

    def provider(now):
        while served and served[0] <= now - 60:
            served.popleft()
        return ("rate_limit", served[0] + 60 - now) if len(served) >= per_minute else served.append(now)

    return provider


def bucket(tokens_per_minute, says_how_long=True, tokens_per_call=1000):
    state = SimpleNamespace(tokens=tokens_per_minute, at=0.0)

    def provider(now):
        state.tokens = min(tokens_per_minute, state.tokens + (now - state.at) * tokens_per_minute / 60)
        state.at = now
        if (short := tokens_per_call - state.tokens) > 0:
            return "rate_limit", int(short * 60 / tokens_per_minute) + 1 if says_how_long else None
        state.tokens -= tokens_per_call
        return None

    return provider


@pytest.mark.parametrize(
    "provider",
    [window(50), bucket(50_000), bucket(50_000, says_how_long=False)],
    ids=["window", "tokens", "bare"],
)
def test_every_call_finishes_near_the_allowed_pace_and_waiting_is_no_failed_try(simulation, provider):
    assert simulation.finished(provider, calls=500, max_attempts=1) == 500
    assert simulation.now < 1.15 * 600
    assert simulation.failed_attempts < 250


def test_a_rate_limit_that_never_lifts_is_given_up_on(simulation):
    assert simulation.finished(lambda now: ("rate_limit", 10), calls=4, callers=4) == 0
    assert 300 < simulation.now < 400


def test_a_wait_of_hours_is_left_to_the_next_build(simulation):
    assert simulation.finished(lambda now: ("rate_limit", 7200), calls=1) == 0
    assert simulation.now < 2


@pytest.mark.parametrize(
    ("cause", "start"), [("overloaded", 0), ("overloaded", 3), ("server", 3), ("connection", 3)]
)
def test_an_outage_is_waited_out_and_said_once(simulation, caplog, cause, start):
    assert simulation.finished(lambda now: (cause, None) if start < now < 200 else None, calls=96) == 96
    assert simulation.now < 230
    assert caplog.messages == [
        "m has an outage; waiting for up to 300 s (max_outage_seconds)",
        "m answers again",
    ]


def test_an_outage_is_given_up_on_after_the_stated_time(simulation):
    provider = lambda now: ("overloaded", None) if now > 1.5 else None  # noqa: E731
    assert simulation.finished(provider, max_outage_seconds=60) == 16
    assert 60 < simulation.now < 75


@pytest.mark.parametrize(
    ("cause", "tries"), [("connection", 5), ("server", 5), ("bad_reply", 5), ("timeout", 2)]
)
def test_a_server_that_never_answered_fails_fast(simulation, cause, tries):
    assert simulation.finished(lambda now: (cause, None), calls=1) == 0
    assert simulation.failed_attempts == tries and simulation.now < 8
