"""Which back end works on this machine."""

import os
import threading
from contextlib import ExitStack
from functools import cache

from msgspec.structs import replace

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.command_setting import Cell, Mount
from skilleval.execution.sandbox.container import Container, ContainerImage
from skilleval.execution.sandbox.folders import disk_faults, temporary_folder
from skilleval.execution.sandbox.processes import Launch, run_process
from skilleval.execution.sandbox.runner import LocalRunner, Runner
from skilleval.execution.staging import WORK_FOLDER
from skilleval.project.sandbox_settings import Limits
from skilleval.project.terminal import warn
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import World

ENGINES = ("podman", "docker")
PLAIN_WORLD = World()
_PROBE_SECONDS = 60
_probing = threading.Lock()


def sandbox_name(environment: Environment) -> str | None:
    """The back end that commands run in, "none" if unconfined by choice, or None if they are off."""
    with _probing:
        return _first_working(environment.sandbox, environment.sandbox_image)


def has_shell(environment: Environment, world: World) -> bool:
    """A case with a container of its own has a shell on every machine, so its key is the same on all."""
    return world.environment.needs_container or sandbox_name(environment) is not None


def around_a_program(environment: Environment, world: World) -> Environment:
    """Where an agent program's shell is. A project's image would not hold the program."""
    is_walled = world.environment.needs_container or sandbox_name(environment) == "bubblewrap"
    return environment if is_walled else replace(environment, sandbox="none")


def engine_name(environment: Environment) -> str | None:
    """The engine for cases' own containers."""
    engines = (environment.sandbox,) if environment.sandbox in ENGINES else ENGINES
    with _probing:
        return next((engine for engine in engines if not engine_fault(engine)), None)


def surroundings(environment: Environment, world: World = PLAIN_WORLD) -> dict[str, object]:
    """What a command can tell of its sandbox, for keys. An image is the same under either engine."""
    back_end = "the case's own" if world.environment.needs_container else sandbox_name(environment)
    grants = environment.grants
    return {
        "sandbox": environment.sandbox_image if back_end in ENGINES else back_end,
        "grants": [grants.network, sorted(grants.env), grants.paths],
    }


def runner_in(stack: ExitStack, back_end: str, image: str | None, cell: Cell, limits: Limits) -> Runner:
    """Commands that can write to the cell's mounts alone, until the stack is closed."""
    if back_end in ENGINES:
        container = Container(ContainerImage(back_end, str(image)), cell, limits, writable=False)
        return stack.enter_context(container)
    return LocalRunner(cell, limits, confined=back_end == "bubblewrap")


def sandbox_faults(setting: str, image: str | None) -> dict[str, str | None]:
    """Each back end that the setting allows, up to the first that works, with what is wrong with it."""
    faults: dict[str, str | None] = {}
    automatic = ENGINES if image else ("bubblewrap",)
    for back_end in automatic if setting == "auto" else (setting,):
        faults[back_end] = None if back_end == "none" else _fault_of(back_end, image)
        if not faults[back_end]:
            break
    return faults


@cache
def engine_fault(engine: str) -> str | None:
    return _fault_in(Launch([engine, "version"], os.environ))


@cache
def _first_working(setting: str, image: str | None) -> str | None:
    faults = sandbox_faults(setting, image)
    if working := next((back_end for back_end, fault in faults.items() if not fault), None):
        return working
    said = "; ".join(f"{back_end}: {fault}" for back_end, fault in faults.items())
    warn(f"No sandbox, so bash and command checks are off ({said}). See docs/sandbox.md.")
    return None


def _fault_of(back_end: str, image: str | None) -> str | None:
    """Having the program is not enough: some hosts forbid user namespaces, and an engine may be down."""
    if back_end in ENGINES and not image:
        return 'evals/models.json names no "sandbox_image"'
    with temporary_folder() as folder, ExitStack() as stack:
        with disk_faults():
            (folder / "seen").touch()
        cell = Cell([Mount(folder, WORK_FOLDER, writable=True)])
        try:
            runner = runner_in(stack, back_end, image, cell, Limits())
        except FileNotFoundError:
            return "not installed"
        except JobError as error:
            return error.message
        return _fault_in(runner.launch(["bash", "-c", f"test -e {WORK_FOLDER}/seen"], {}))


def _fault_in(launch: Launch) -> str | None:
    try:
        result = run_process(launch, _PROBE_SECONDS, 400)
    except FileNotFoundError:
        return "not installed"
    return (" ".join(result.output.split()) or "did not start") if result.exit_code else None
