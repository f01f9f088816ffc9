"""A real scheduler and store in front of the scripted server, for tests below the build."""

from contextlib import contextmanager

from skilleval.evaluation.harness import Harness
from skilleval.execution.records import Environment
from skilleval.project.model_settings import ModelSettings
from skilleval.project.settings import Settings
from skilleval.scheduling.dispatcher import Dispatcher
from skilleval.store.entries import Store


def scripted_model(server, name="model", **changes):
    return ModelSettings(name=f"openai/{name}", **server.model_settings(**changes))


@contextmanager
def make_harness(folder, judge=None, environment=None, **settings):
    with Dispatcher(Store(folder / ".store"), Settings(**settings)) as dispatcher:
        yield Harness(dispatcher.account(), environment or Environment(), judge)
