"""What a sandboxed command is given, whichever back end confines it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skilleval.execution.staging import TEMPORARY_FOLDER

SHARED_MEMORY = "/dev/shm"
NETWORK_COUNTERS = f"{SHARED_MEMORY}/.network"
"""Where bubblewrap leaves the kernel's counts of a command's connections."""

HOME_VARIABLES = {"HOME": TEMPORARY_FOLDER, "TMPDIR": TEMPORARY_FOLDER}
BASE_VARIABLES = {
    **HOME_VARIABLES,
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "TERM": "dumb",
    "PYTHONDONTWRITEBYTECODE": "1",
    # With an empty home, git would refuse to commit.
    "GIT_AUTHOR_NAME": "user",
    "GIT_AUTHOR_EMAIL": "user@example.invalid",
    "GIT_COMMITTER_NAME": "user",
    "GIT_COMMITTER_EMAIL": "user@example.invalid",
}
# npm would retry for over a minute, and the wait would count as the skill's time.
OFFLINE_VARIABLES = {"npm_config_fetch_retries": "0", "PIP_RETRIES": "0"}


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Cell:
    mounts: Sequence[Mount]
    """The run's own folders, the work folder first."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Ours and the project's, never a case's: the back end's own program is started with them."""
    network: bool = False
    paths: Sequence[Path] = ()
    """Files and folders of this machine, readable where they are."""

    def joined_by(self, other: "Cell") -> "Cell":
        return Cell(
            [*self.mounts, *other.mounts],
            {**self.variables, **other.variables},
            self.network or other.network,
            [*self.paths, *other.paths],
        )

    @property
    def program_folders(self) -> list[str]:
        """What `paths` add to PATH: each one's `bin` folder, else itself or the folder that holds it."""
        folders = [path if path.is_dir() else path.parent for path in self.paths]
        return [str(folder / "bin" if (folder / "bin").is_dir() else folder) for folder in folders]


def granted_variables(names: Sequence[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
