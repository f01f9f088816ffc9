"""The Linux back end: the machine's own programs, read-only, in fresh namespaces."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from glob import glob
from pathlib import Path

from skilleval.execution.sandbox.command_setting import NETWORK_COUNTERS, Cell
from skilleval.execution.sandbox.host_folders import SYSTEM_PATH
from skilleval.execution.sandbox.processes import Launch

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--unshare-user", "--uid", "1000", "--gid", "1000"),
    *("--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"),
)
# Not all of /usr, since /usr/src is where container images tend to keep a project.
_SYSTEM = (
    *(
        f"{root}/{folder}"
        for root in ("", "/usr", "/usr/local")
        for folder in ("bin", "sbin", "lib*", "share", "include")
    ),
    *("/usr/local/go", "/nix/store", "/etc/alternatives", "/etc/ld.so.*", "/etc/fonts", "/etc/java*"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/os-release"),
    *("/etc/ca-certificates", "/etc/mime.types", "/etc/ImageMagick*", "/etc/libreoffice", "/etc/R"),
)
_NETWORK = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf")
_OWN_PYTHON = "/opt/python"
_ALIASES = "/opt/aliases"
# Programs expect a user name and a `localhost`.
_ETC = Path(__file__).with_name("etc")
# As process 1, this shell takes every other process with it before bubblewrap returns.
_FIRST_PROCESS = f"""
"$@"
code=$?
while read -r line; do echo "$line"; done 2>/dev/null </proc/net/snmp >{NETWORK_COUNTERS}
exit $code
"""


def launch(argv: Sequence[str], cell: Cell) -> Launch:
    options = [*_ISOLATION, *_python_options()]
    options += ["--ro-bind", f"{_ETC}/passwd", "/etc/passwd"]
    options += ["--share-net"] if cell.network else ["--ro-bind", f"{_ETC}/hosts", "/etc/hosts"]
    # A mount hides what lies beneath it, so parents come first.
    for mount in sorted(_mounts(cell), key=lambda mount: mount[-1].count("/")):
        options += mount
    options += ["--remount-ro", "/", "--remount-ro", "/dev", "--chdir", cell.mounts[0].target]
    path = ":".join([*cell.program_folders, SYSTEM_PATH, _ALIASES])
    first_process = ["--as-pid-1", "--", "/bin/sh", "-c", _FIRST_PROCESS, "sh"]
    program = shutil.which("bwrap") or "bwrap"
    return Launch([program, *options, *first_process, *argv], {**cell.variables, "PATH": path})


def python_version() -> str:
    """The name that it is installed under, such as python3.11."""
    return os.path.basename(os.path.realpath(_system_python() or f"{sys.base_prefix}/bin/python3"))


def _system_python() -> str | None:
    python = shutil.which("python3", path=SYSTEM_PATH)
    return python if python and os.path.realpath(python).startswith("/usr/") else None


def _mounts(cell: Cell) -> Iterator[list[str]]:
    shared = [*_system_paths(), *map(str, cell.paths), *(_NETWORK if cell.network else ())]
    for path in dict.fromkeys(shared):
        yield ["--ro-bind-try", path, path]
    for private in (Path.cwd(), Path.home()):
        if any(str(parent) in shared for parent in private.parents) and private.is_dir():
            yield ["--tmpfs", str(private)]
    for mount in cell.mounts:
        yield ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]


@cache
def _system_paths() -> list[str]:
    return [path for pattern in _SYSTEM for path in sorted(glob(pattern))]


@cache
def _python_options() -> list[str]:
    """`python` and `python3`, which most skills' scripts need: the system's, or else the one running."""
    options = []
    if not (python := _system_python()):
        python = f"{_OWN_PYTHON}/bin/python3"
        for folder in ("bin", "lib"):
            options += ["--ro-bind-try", f"{sys.base_prefix}/{folder}", f"{_OWN_PYTHON}/{folder}"]
        options += ["--setenv", "LD_LIBRARY_PATH", f"{_OWN_PYTHON}/lib"]
    for name in ("python", "python3"):
        options += ["--symlink", python, f"{_ALIASES}/{name}"]
    return options
