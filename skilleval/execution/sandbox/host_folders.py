"""The folders of this machine that a sandbox uses. Even an unchanged build asks, so this imports little."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

SYSTEM_PATH = "/usr/local/bin:/usr/local/sbin:/usr/local/go/bin:/usr/bin:/usr/sbin:/bin:/sbin"


def program_folders() -> list[str]:
    """Those in which a command under bubblewrap finds programs."""
    return [*SYSTEM_PATH.split(":"), f"{sys.base_prefix}/bin"]


def cache_folder() -> Path:
    """For what can be made again, shared by all projects."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "skilleval"


def granted_paths(written: Sequence[str]) -> list[Path]:
    paths = (Path(os.path.abspath(os.path.expanduser(path))) for path in written)
    return [path for path in paths if path.exists()]
