"""What the sandbox lacks now, and whether a stored run met another one than a new run would."""

from collections.abc import Collection, Sequence
from shlex import join

from skilleval.execution.obstacles import NO_CONTAINER, NO_ENGINE, NO_INSTALL_GRANT, program_named_by
from skilleval.execution.records import Environment, Obstacle
from skilleval.execution.sandbox.installs import lacking_for, pending_installs
from skilleval.execution.sandbox.machine_state import granted_digest, machine_state
from skilleval.execution.sandbox.run_sandbox import RunSandbox
from skilleval.project.files import digest_value
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import Mocks, World

_PROBE_SECONDS = 120
# A stored obstacle does not say what kind of thing it lacked, so a name is there if it is there as any.
_PROBE = """for name; do
    command -v "$name" ||
    python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' "$name" ||
    node -e 'require.resolve(process.argv[1])' -- "$name" ||
    Rscript -e 'quit(status = !nzchar(system.file(package = commandArgs(TRUE)[1])))' "$name" ||
    echo "$name" >&3
done 3>&1 >/dev/null 2>&1"""
_is_missing: dict[tuple[str, str], bool] = {}


def missing_among(names: Collection[str], world: World, environment: Environment) -> set[str]:
    """The programs and libraries that a new run of a case would not find. Asked once for each state."""
    bare = World(environment=world.environment, mocks=Mocks(world.mocks.commands))
    settings = [environment.sandbox, environment.sandbox_image, environment.grants.paths]
    state = digest_value([machine_state(environment.sandbox, environment.grants), settings, bare.fingerprint])
    if unknown := [name for name in names if (state, name) not in _is_missing]:
        with RunSandbox(environment, bare) as sandbox:
            command = f"set -- {join(unknown)}; {_PROBE}"
            absent = sandbox.shell(command, _PROBE_SECONDS, max_output=1 << 16).output.split()
        _is_missing.update({(state, name): name in absent for name in unknown})
    return {name for name in names if _is_missing[state, name]}


def is_outdated(obstacles: Sequence[Obstacle], granted: str, world: World, environment: Environment) -> bool:
    """Whether what a run lacked has appeared, or the files that it was granted (a digest) have changed."""
    if granted and (now := granted_digest(environment.grants.paths)) and now != granted:
        return True
    if kept_out := {NO_ENGINE, NO_CONTAINER, NO_INSTALL_GRANT}.intersection(obstacles):
        return lacking_for(world, environment) not in kept_out
    names = set(filter(None, map(program_named_by, obstacles)))
    try:
        return (
            bool(names)
            and not pending_installs(world, environment)
            and missing_among(names, world, environment) != names
        )
    except JobError:
        # A machine that cannot make the sandbox cannot redo the run either.
        return False
