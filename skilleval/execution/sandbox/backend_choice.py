"""Which back end works on this machine."""

import tempfile
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skilleval.execution.records import Environment
from skilleval.execution.sandbox import bubblewrap, container, unconfined
from skilleval.execution.sandbox.cell import Cell, Mount
from skilleval.execution.sandbox.processes import Launch, run_process
from skilleval.execution.staging import WORK_FOLDER
from skilleval.project.terminal import warn

_ENGINES = ("docker", "podman")
_PROBE_SECONDS = 60
_probing = threading.Lock()


def sandbox_name(environment: Environment) -> str | None:
    """The back end that commands run in, "none" if unconfined by choice, or None if they are off."""
    with _probing:
        return _first_working(environment.sandbox, environment.sandbox_image)


def surroundings(environment: Environment) -> dict[str, object]:
    """What a command can tell of its sandbox, for keys. An image is the same under either engine."""
    back_end, grants = sandbox_name(environment), environment.grants
    return {
        "sandbox": environment.sandbox_image if back_end in _ENGINES else back_end,
        "grants": [grants.network, sorted(grants.env), grants.paths],
    }


def launch_in(back_end: str, image: str | None, argv: Sequence[str], cell: Cell) -> Launch:
    if back_end in _ENGINES:
        return container.launch(back_end, str(image), argv, cell)
    return bubblewrap.launch(argv, cell) if back_end == "bubblewrap" else unconfined.launch(argv, cell)


@cache
def _first_working(setting: str, image: str | None) -> str | None:
    if setting == "none":
        return setting
    automatic = _ENGINES if image else ("bubblewrap",)
    faults = []
    for back_end in automatic if setting == "auto" else (setting,):
        if not (fault := _fault_of(back_end, image)):
            return back_end
        faults.append(f"{back_end}: {fault}")
    warn(f"No sandbox, so bash and command checks are off ({'; '.join(faults)}). See docs/agents.md.")
    return None


def _fault_of(back_end: str, image: str | None) -> str | None:
    """Having the program is not enough: some hosts forbid user namespaces, and an engine may be down."""
    if back_end in _ENGINES and not image:
        return 'evals/models.json names no "sandbox_image"'
    with tempfile.TemporaryDirectory(prefix="skilleval-") as folder:
        cell = Cell([Mount(Path(folder), WORK_FOLDER, writable=True)])
        try:
            result = run_process(launch_in(back_end, image, ["bash", "-c", ":"], cell), _PROBE_SECONDS, 400)
        except FileNotFoundError:
            return "not installed"
    return (" ".join(result.output.split()) or "did not start") if result.exit_code else None
