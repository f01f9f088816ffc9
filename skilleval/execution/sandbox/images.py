"""A case's own image, pulled by name or built from its Dockerfile."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from skilleval.execution.sandbox.container import ContainerImage, engine_options
from skilleval.execution.sandbox.folders import place, temporary_folder
from skilleval.execution.sandbox.processes import CommandResult, Launch, run_process
from skilleval.project.files import File, digest_value
from skilleval.suites.world import CaseEnvironment, by_content

_INSPECT_SECONDS = 120
_BUILD_SECONDS = 1800
_MAX_OUTPUT = 1 << 20
_found: dict[tuple[str, str], ContainerImage] = {}


@dataclass(frozen=True)
class ImageInstall:
    engine: str
    wanted: CaseEnvironment

    @cached_property
    def digest(self) -> str:
        return digest_value([self.wanted.image, by_content(self.wanted.dockerfile)])

    @property
    def name(self) -> str:
        return f"localhost/skilleval:{self.digest[:32]}" if self.wanted.dockerfile else str(self.wanted.image)

    @property
    def description(self) -> str:
        return (
            f"the case's Dockerfile ({self.digest[:8]})"
            if self.wanted.dockerfile
            else f"the image {self.name}"
        )

    def is_done(self) -> bool:
        return self.image() is not None

    def image(self) -> ContainerImage | None:
        if (self.engine, self.name) not in _found:
            result = self._run(
                ["image", "inspect", "--format={{json .Config}}", "--", self.name], _INSPECT_SECONDS
            )
            if result.exit_code:
                return None
            settings: dict[str, Any] = msgspec.json.decode(result.output) or {}
            variables = tuple(pair.partition("=")[0] for pair in settings.get("Env") or ())
            _found[self.engine, self.name] = ContainerImage(
                self.engine,
                self.name,
                settings.get("User") or "",
                settings.get("WorkingDir") or "",
                variables,
            )
        return _found[self.engine, self.name]

    def attempt(self) -> CommandResult:
        seconds = min(self.wanted.build_seconds or _BUILD_SECONDS, 4 * _BUILD_SECONDS)
        if not (dockerfile := self.wanted.dockerfile):
            return self._run(["pull", "--quiet", "--", self.name], seconds, errors_apart=False)
        with temporary_folder() as folder:
            (context := folder / "context").mkdir()
            place(context, dockerfile.context)
            place(folder, [File("Dockerfile", dockerfile.text.encode())])
            # A proxy's address may hold a password, and Podman would hand it to the build.
            proxies = ["--http-proxy=false"] * (self.engine == "podman" and _proxy_has_password())
            options = [*engine_options(self.engine), *proxies, "--force-rm", f"--tag={self.name}"]
            words = ["build", *options, f"--file={folder}/Dockerfile", str(context)]
            return self._run(words, seconds, errors_apart=False)

    def _run(self, words: list[str], seconds: float, errors_apart: bool = True) -> CommandResult:
        launch = Launch([self.engine, *words], os.environ)
        return run_process(launch, seconds, _MAX_OUTPUT, errors_apart=errors_apart)


def _proxy_has_password() -> bool:
    return any("@" in value for name, value in os.environ.items() if name.lower().endswith("_proxy"))
