"""A case's Python and npm packages: installed once for each list, in a sandbox that has only the network."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from skilleval.execution.sandbox import bubblewrap
from skilleval.execution.sandbox.backend_choice import runner_in
from skilleval.execution.sandbox.command_setting import BASE_VARIABLES, Cell, Mount
from skilleval.execution.sandbox.folders import remove, temporary_folder
from skilleval.execution.sandbox.host_folders import cache_folder, granted_paths
from skilleval.execution.sandbox.processes import CommandResult, run_process
from skilleval.execution.staging import TEMPORARY_FOLDER
from skilleval.project.files import digest_value
from skilleval.project.sandbox_settings import Limits

_SECONDS = 900
_LIMITS = Limits(max_memory_bytes=8 << 30)
_UV = "/opt/skilleval/uv"
# This machine's uv does not run in every container: not in any on macOS, nor in Alpine.
_SCRIPTS = {
    "python": f"""folder=$1; shift
python=$(command -v python3) || {{ echo the sandbox has no python3; exit 1; }}
if {_UV} --version >/dev/null 2>&1; then
    {_UV} venv --quiet --allow-existing --system-site-packages --python "$python" "$folder" &&
    {_UV} pip install --quiet --compile-bytecode --python "$folder/bin/python" -- "$@"
else
    export PIP_INDEX_URL="${{UV_DEFAULT_INDEX-$PIP_INDEX_URL}}" PIP_CERT="${{SSL_CERT_FILE-$PIP_CERT}}"
    "$python" -m venv --without-pip --system-site-packages "$folder" &&
    "$python" -m pip --python "$folder/bin/python" install --quiet --no-cache-dir --ignore-installed -- "$@"
fi
""",
    "npm": """folder=$1; shift
command -v npm >/dev/null || { echo the sandbox has no npm: list its folder in the grant '"paths"'; exit 1; }
npm install --no-audit --no-fund --no-update-notifier --loglevel=error --prefix "$folder" -- "$@"
""",
}
_INSTALLER_VARIABLES = {
    "UV_NO_CACHE": "1",
    "UV_NO_CONFIG": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "NO_COLOR": "1",
}
# How this machine reaches its registries, under the names that the installers read.
_ADDRESSES = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "UV_INDEX_URL": "UV_DEFAULT_INDEX",
    "UV_DEFAULT_INDEX": "UV_DEFAULT_INDEX",
    **{
        spelling: spelling
        for name in ("npm_config_registry", "http_proxy", "https_proxy", "no_proxy")
        for spelling in (name, name.upper())
    },
}
_CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class PackageInstall:
    kind: Literal["python", "npm"]
    names: tuple[str, ...]
    back_end: str
    image: str | None
    granted: tuple[str, ...] = ()
    """The project's grant of paths, in which node may lie."""

    @cached_property
    def digest(self) -> str:
        """Compiled packages fit one interpreter, and an unconfined install holds this machine's paths."""
        system = self.image or [self.back_end, bubblewrap.python_version()]
        return digest_value([self.kind, sorted(self.names), system])

    @property
    def description(self) -> str:
        return f"the {'Python' if self.kind == 'python' else 'npm'} packages {', '.join(self.names)}"

    @property
    def folder(self) -> Path:
        return cache_folder() / "packages" / self.digest[:32]

    @property
    def target(self) -> str:
        return f"/opt/skilleval/{self.kind}"

    @property
    def program_folder(self) -> str:
        return f"{self.target}/bin" if self.kind == "python" else f"{self.target}/node_modules/.bin"

    @property
    def variables(self) -> dict[str, str]:
        return {"NODE_PATH": f"{self.target}/node_modules"} if self.kind == "npm" else {}

    def is_done(self) -> bool:
        return self.folder.with_suffix(".done").exists() and self.folder.exists()

    def attempt(self) -> CommandResult:
        remove(self.folder)
        self.folder.mkdir(parents=True)
        with temporary_folder() as scratch, ExitStack() as stack:
            runner = runner_in(stack, self.back_end, self.image, self._cell(scratch), _LIMITS)
            argv = ["/bin/sh", "-c", _SCRIPTS[self.kind], "sh", self.target, *self.names]
            result = run_process(runner.launch(argv, {}), _SECONDS, 4000)
        remove(self.folder) if result.exit_code else self.folder.with_suffix(".done").touch()
        return result

    def _cell(self, scratch: Path) -> Cell:
        from uv import find_uv_bin

        mounts = [
            Mount(scratch, TEMPORARY_FOLDER, writable=True),
            Mount(self.folder, self.target, writable=True),
        ]
        mounts.append(Mount(Path(find_uv_bin()), _UV))
        variables = BASE_VARIABLES | _INSTALLER_VARIABLES
        # An address with a password in it is a key, and a package's install script could read it.
        variables |= {
            read_as: value
            for name, read_as in _ADDRESSES.items()
            if (value := os.environ.get(name)) and "@" not in value
        }
        for name in _CERTIFICATES:
            if os.path.isfile(path := os.environ.get(name, "")):
                mounts.append(Mount(Path(path).resolve(), f"/opt/skilleval/{name}.pem"))
                variables[name] = mounts[-1].target
        return Cell(mounts, variables, True, _with_node(self.granted) if self.kind == "npm" else ())


def _with_node(granted: Sequence[str]) -> list[Path]:
    return [path for path in granted_paths(granted) if (path / "bin/node").exists()]
