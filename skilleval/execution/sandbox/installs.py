"""Installing what a case's environment names: a step of its own, with the network and nothing of yours."""

from typing import Protocol

from skilleval.execution.obstacles import NO_CONTAINER, NO_ENGINE, NO_INSTALL_GRANT
from skilleval.execution.records import Environment, Obstacle
from skilleval.execution.sandbox.backend_choice import ENGINES, engine_name, sandbox_name
from skilleval.execution.sandbox.folders import disk_faults, require_space
from skilleval.execution.sandbox.host_folders import cache_folder
from skilleval.execution.sandbox.images import ImageInstall
from skilleval.execution.sandbox.packages import PackageInstall
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import World

_LAST_WORDS = 500
_failures: dict[tuple[str, str], str] = {}


class Install(Protocol):
    @property
    def digest(self) -> str:
        """Equal for cases that can share it."""

    @property
    def description(self) -> str: ...

    def is_done(self) -> bool:
        """Asked without the network."""

    def attempt(self) -> CommandResult: ...


def lacking_for(world: World, environment: Environment) -> Obstacle | None:
    """What keeps a case's environment from being made here at all."""
    wanted = world.environment
    if (
        (wanted.needs_container or wanted.python or wanted.npm)
        and environment.fetched
        and not environment.grants.install
    ):
        return NO_INSTALL_GRANT
    if wanted.needs_container:
        return None if engine_name(environment) else NO_ENGINE
    return NO_CONTAINER if wanted.root_files else None


def image_for(world: World, environment: Environment) -> ImageInstall | None:
    engine = world.environment.needs_container and engine_name(environment)
    return ImageInstall(engine, world.environment) if engine else None


def packages_for(world: World, environment: Environment) -> list[PackageInstall]:
    wanted = world.environment
    if not (wanted.python or wanted.npm):
        return []
    own = image_for(world, environment)
    if not (back_end := own.engine if own else sandbox_name(environment)):
        return []
    image = own.name if own else environment.sandbox_image if back_end in ENGINES else None
    installs = (
        PackageInstall("python", wanted.python, back_end, image),
        PackageInstall("npm", wanted.npm, back_end, image, environment.grants.paths),
    )
    return [install for install in installs if install.names]


def pending_installs(world: World, environment: Environment) -> list[Install]:
    """What a run of this case would install first, in order."""
    if lacking_for(world, environment):
        return []
    installs = (image_for(world, environment), *packages_for(world, environment))
    return [install for install in installs if install and not install.is_done()]


def perform(install: Install) -> None:
    """Raises JobError. Others who want the same wait for it, and a build tries each only once."""
    from filelock import FileLock

    with disk_faults():
        (locks := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
        key = str(locks), install.digest
        with FileLock(locks / install.digest[:32]):
            if key not in _failures and not install.is_done() and (result := install.attempt()).exit_code:
                require_space(locks)
                said = (
                    "the time ran out" if result.timed_out else " ".join(result.output.split())[-_LAST_WORDS:]
                )
                _failures[key] = f"{install.description} could not be installed: {said}"
    if key in _failures:
        raise JobError("rejected", _failures[key])


def forget_failures() -> None:
    """For a new build in the same process, which tries again."""
    _failures.clear()
