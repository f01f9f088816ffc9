"""Scripted models in this process, for loops of hundreds of runs. All above the scheduler is real."""

from concurrent.futures import Future
from pathlib import Path

import msgspec

from skilleval.analysis.benchmark import Provenance
from skilleval.analysis.summary import summarise
from skilleval.evaluation.arms import paired_arms
from skilleval.evaluation.feedback import Feedback
from skilleval.evaluation.harness import Harness
from skilleval.evaluation.trigger_test import measure_triggers
from skilleval.execution.records import RunRecord
from skilleval.execution.skill_menu import Listing
from skilleval.execution.trigger_run import Choice
from skilleval.improve.assignment import Assignment
from skilleval.improve.starting_context import compile_context
from skilleval.improve.trial import Trial, results_of
from skilleval.models.chat import Usage
from skilleval.preflight.inspect import run_preflight
from skilleval.project.model_settings import ModelSettings
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import Failure

IMPROVER = ModelSettings("openai/improver")
_NO_KNOWLEDGE = Path(__file__).with_name("no-such-folder")
_NO_FEEDBACK = Feedback()


class SimulatedModels:
    """A scheduler with a store in memory.

    `answer(spec)` gives a run's answer and `improver(prompt)` a reply as data, or either a Failure, and
    `loads(description, query, repeat)` whether the skill is loaded.
    """

    def __init__(self, answer, improver=None, loads=None):
        self.answer, self.improver, self.loads = answer, improver, loads
        self.stored, self.prompts, self.specs = {}, [], []
        self.calls_left = float("inf")

    def submit(self, job):
        future, (key,) = Future(), job.keys
        outcome = self.stored.get(key) or self._perform(job)
        if not isinstance(outcome, Failure):
            self.stored[key] = outcome
        future.set_result(outcome)
        return [future]

    def _perform(self, job):
        if self.calls_left <= 0:
            return Failure("budget", "the budget is spent")
        self.calls_left -= 1
        result = {"run": self._run, "ask": self._ask, "trigger": self._trigger}[job.kind](job)
        return result if isinstance(result, Failure) else msgspec.json.encode(result)

    def _run(self, job):
        self.specs.append(job.spec)
        read = 200 + estimate_tokens(job.spec.skill.body if job.spec.skill else "")
        if isinstance(answer := self.answer(job.spec), Failure):
            return answer
        return RunRecord(answer, usage=Usage(read, 50, 0.0), seconds=1.0)

    def _ask(self, job):
        self.prompts.append(job.messages[-1].content)
        return self.improver(self.prompts[-1])

    def _trigger(self, job):
        (listing,) = job.listings
        return Choice((listing.name,) if self.loads(listing.description, job.query, job.repeat) else ())


def make_assignment(
    skill, suite, models, names=("model",), knowledge=_NO_KNOWLEDGE, earlier=(), feedback=_NO_FEEDBACK, **more
):
    """Evaluates the skill on three repeats, as a build would have."""
    executors = [ModelSettings(f"openai/{name}", tools=False) for name in names]
    trial = Trial(skill, executors, 3, Harness(models))
    listing = Listing(skill.name, skill.name, skill.description)
    queries = suite.trigger_queries
    benchmark = summarise(
        skill.name,
        results_of(trial.run(paired_arms(skill), suite.cases)),
        run_preflight(skill.name, skill, suite),
        Provenance(models_configured={model.name: 1.0 for model in executors}),
        triggers=measure_triggers(listing, (), queries, executors, 3, trial.harness) if queries else None,
    )
    improver = IMPROVER if models.improver else None
    dossier = compile_context(
        knowledge, skill.name, skill, suite, improver and improver.name, feedback, earlier
    )
    more["earlier"] = earlier
    return Assignment(
        trial, suite, benchmark, dossier, lambda text: run_preflight(text.name, text, suite), improver, **more
    )
