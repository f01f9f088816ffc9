"""`skilleval doctor`: try each configured model and the sandbox, before a build pays to find out."""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from skilleval.analysis.numbers import counted, dollars
from skilleval.checks.verdict import Verdict
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.run_job import run_job
from skilleval.execution.sandbox.backend_choice import sandbox_faults
from skilleval.grading.judge import submit_judging
from skilleval.grading.verdicts import Attempt
from skilleval.models.catalogue import listing
from skilleval.models.chat import ChatReply
from skilleval.models.prices import price_of
from skilleval.models.probes import ProbeJob
from skilleval.models.providers import context_size
from skilleval.project.errors import ExitCode
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import Project, enclosing_project
from skilleval.project.settings import Settings, read_settings
from skilleval.project.terminal import say
from skilleval.scheduling.dispatcher import Dispatcher
from skilleval.scheduling.jobs import Failure, Scheduler, result_of
from skilleval.store.entries import Store
from skilleval.suites.suite import Assertion, Case

# Together these bound what one model can cost, whatever it does.
_MOST_REPLY_TOKENS = 2000
_ENOUGH_USD = 0.05
_TOO_DEAR = Failure("budget", f"not tried, since this model has already cost over ${_ENOUGH_USD}")
_JUDGED_CASE = Case("doctor", "Name a fruit.")
_TRUE, _FALSE = Assertion("The answer names a fruit."), Assertion("The answer is written in Japanese.")


class Observation(NamedTuple):
    level: Literal["ok", "note", "FAIL"]
    subject: str
    words: str


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="NAME", help="try only this one; if it has no role yet, as an execution model"
    )


def run(arguments: Namespace) -> ExitCode:
    settings = read_settings(enclosing_project() or Project(Path()))
    roles = _roles(settings)
    if name := arguments.model:
        roles = {name: roles.get(name, ["execution"])}
    problems, spent, unpriced = 0, 0.0, 0
    for name, its_roles in roles.items():
        say(f"{name} ({', '.join(its_roles)})")
        with (
            tempfile.TemporaryDirectory(prefix="skilleval-") as folder,
            _dispatcher(folder, settings) as calls,
        ):
            problems += _show(_try_model(settings.model(name), its_roles, calls.account(), settings))
        spent, unpriced = spent + calls.budget.spent_usd, unpriced + calls.budget.unpriced_calls
    say("This machine")
    problems += _show(_try_sandbox(settings))
    found = counted(problems, "problem") if problems else "No problem"
    besides = f", besides {counted(unpriced, 'call')} of unknown price" if unpriced else ""
    say(f"{found} found. Spent {dollars(spent)}{besides}.")
    return ExitCode.FAILED if problems else ExitCode.PASSED


def _roles(settings: Settings) -> dict[str, list[str]]:
    stand_in = model.name if (model := settings.stand_in()) else None
    others = {
        "judge": settings.judge_model or stand_in,
        "improvement": settings.improvement_model or stand_in,
        "user": settings.user_model,
    }
    roles = {name: ["execution"] for name in settings.models_to_run}
    for role, name in others.items():
        if name:
            roles.setdefault(name, []).append(role)
    return roles


def _dispatcher(folder: str, settings: Settings) -> Dispatcher:
    """Its store is empty, so every call is made. It waits out no outage."""
    impatient = replace(settings, max_attempts=2, max_outage_seconds=0, max_cost_usd=None)
    dispatcher = Dispatcher(Store(Path(folder)), impatient)
    dispatcher.veto = lambda: _TOO_DEAR if dispatcher.budget.spent_usd > _ENOUGH_USD else None
    return dispatcher


def _show(observations: Iterator[Observation]) -> int:
    """Prints each as it comes, and counts the problems."""
    problems = 0
    for level, subject, words in observations:
        say(f"  {level:<4}  {subject:<8}  {words}")
        problems += level == "FAIL"
    return problems


def _failed(subject: str, failure: Failure, model: ModelSettings) -> Observation:
    if model.max_tokens == _MOST_REPLY_TOKENS and f'"max_tokens" of {_MOST_REPLY_TOKENS}' in failure.message:
        return Observation(
            "note", subject, f"it reasoned for all the {_MOST_REPLY_TOKENS} tokens of this test"
        )
    level: Literal["note", "FAIL"] = "note" if failure == _TOO_DEAR else "FAIL"
    return Observation(level, subject, failure.message.removeprefix(f"{model.name}: "))


def _try_model(
    model: ModelSettings, roles: list[str], scheduler: Scheduler, settings: Settings
) -> Iterator[Observation]:
    if model.is_program and "execution" in roles:
        job = run_job(model, Case("doctor", "Say hello."), None, 1, _environment(settings))
        record = result_of(scheduler.submit(job)[0], RunRecord)
        if isinstance(record, Failure):
            yield _failed("run", record, model)
            return
        yield Observation("ok", "run", repr(record.answer[:60]))
    elif not model.is_program or "judge" not in roles:
        model = replace(model, max_tokens=min(model.max_tokens or _MOST_REPLY_TOKENS, _MOST_REPLY_TOKENS))
        reply = result_of(scheduler.submit(ProbeJob(model, uses_a_tool=False))[0], ChatReply)
        if isinstance(reply, Failure):
            yield _failed("reply", reply, model)
            return
        yield from _describe(model, reply)
        if "execution" in roles and model.tools:
            yield _try_tools(model, scheduler)
    if "judge" in roles:
        yield _try_judging(model, scheduler)


def _describe(model: ModelSettings, reply: ChatReply) -> Iterator[Observation]:
    served = f", as {reply.served_by}" if reply.served_by else ""
    said = f"{reply.message.text[:60]!r} in {reply.seconds:.1f} s{served}"
    yield (
        Observation("FAIL", "reply", f"refused: {said}")
        if reply.finish == "refusal"
        else Observation("ok", "reply", said)
    )
    if (usage := reply.usage).input_tokens is None:
        yield Observation(
            "note", "usage", "its server reports none, so costs and token ratios will be unknown"
        )
    else:
        yield Observation("ok", "usage", f"{usage.input_tokens} tokens in, {usage.output_tokens} out")
    if price := price_of(model):
        rates = f"${price.input_usd_per_mtok:g} in and ${price.output_usd_per_mtok:g} out"
        yield Observation("ok", "price", f"{rates}, for a million tokens")
    else:
        cure = "set input_usd_per_mtok and output_usd_per_mtok in its model_settings"
        yield Observation("note", "price", f"unknown, so no plan or budget can cover it; {cure}")
    if size := context_size(model):
        yield Observation("ok", "context", f"{size:,} tokens")
    else:
        yield Observation("note", "context", "unknown; set context_tokens in its model_settings")
    if date := listing(model).get("deprecation_date"):
        yield Observation("note", "name", f"deprecated from {date}; choose a later model")


def _try_tools(model: ModelSettings, scheduler: Scheduler) -> Observation:
    reply = result_of(scheduler.submit(ProbeJob(model, uses_a_tool=True))[0], ChatReply)
    if isinstance(reply, Failure):
        return _failed("tools", reply, model)
    return Observation("ok", "tools", "it called one, and used the result")


def _try_judging(model: ModelSettings, scheduler: Scheduler) -> Observation:
    futures = submit_judging(scheduler, model, Attempt(_JUDGED_CASE, RunRecord("A banana.")), [_TRUE, _FALSE])
    verdicts = [result_of(future, Verdict) for future in futures]
    if failure := next((each for each in verdicts if isinstance(each, Failure)), None):
        return _failed("verdict", failure, model)
    if [each.passed for each in verdicts if isinstance(each, Verdict)] != [True, False]:
        return Observation("FAIL", "verdict", "it misjudged a plain case; name a stronger judge_model")
    return Observation("ok", "verdict", "it passed a true assertion, and failed a false one")


def _environment(settings: Settings) -> Environment:
    return Environment(settings.limits, sandbox=settings.sandbox, sandbox_image=settings.sandbox_image)


def _try_sandbox(settings: Settings) -> Iterator[Observation]:
    faults = sandbox_faults(settings.sandbox, settings.sandbox_image)
    working = next((back_end for back_end, fault in faults.items() if not fault), None)
    if working == "none":
        yield Observation("note", "sandbox", "none, as models.json asks: commands run unconfined")
    elif working:
        yield Observation("ok", "sandbox", working)
    else:
        is_needed = any(settings.model(name).tools for name in settings.models_to_run)
        said = "; ".join(f"{back_end}: {fault}" for back_end, fault in faults.items())
        cure = 'install bubblewrap, or Podman or Docker with a "sandbox_image" in models.json'
        yield Observation("FAIL" if is_needed else "note", "sandbox", f"commands are off ({said}); {cure}")
