"""The Docker and Podman back end: one short-lived container for each command."""

import os
import uuid
from collections.abc import Sequence

from skilleval.execution.sandbox.cell import Cell, Mount
from skilleval.execution.sandbox.processes import Launch

_ISOLATION = ("--rm", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--pull=never")
# The engine's client reads these for itself, so the container gets them by value. The rest go by name,
# which keeps a granted key out of the process list.
_CLIENT_VARIABLES = ("HOME", "TMPDIR", "PATH")


def launch(engine: str, image: str, argv: Sequence[str], cell: Cell) -> Launch:
    name = f"skilleval-{uuid.uuid4().hex}"
    options = [*_ISOLATION, f"--name={name}", "--hostname=sandbox", f"--workdir={cell.mounts[0].target}"]
    # Rootless Podman maps its root to the user. Under Docker, root would own what the command writes.
    options += ["--http-proxy=false"] if engine == "podman" else [f"--user={os.getuid()}:{os.getgid()}"]
    if not cell.network:
        options.append("--network=none")
    for mount in (*cell.mounts, *(Mount(path, str(path)) for path in cell.paths)):
        options.append(f"--volume={mount.source}:{mount.target}:{'rw' if mount.writable else 'ro'}")
    by_name = {key: value for key, value in cell.variables.items() if key not in _CLIENT_VARIABLES}
    options += [
        f"--env={key}" if key in by_name else f"--env={key}={value}" for key, value in cell.variables.items()
    ]
    shell = ["--entrypoint=/bin/sh", image, "-c", 'PATH="$1$PATH"; shift; "$@"; exit', "sh"]
    added_path = "".join(f"{folder}:" for folder in cell.program_folders)
    remove = [engine, "rm", "--force", *(["--time=0"] if engine == "podman" else []), name]
    return Launch(
        [engine, "run", *options, *shell, added_path, *argv], {**os.environ, **by_name}, abort=remove
    )
