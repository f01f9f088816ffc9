"""Where an agent program is installed, which version it is, and what a sandbox must show for it to start."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from skilleval.execution.sandbox.processes import Launch, run_process
from skilleval.project.files import digest_bytes, digest_value

_VERSION_SECONDS = 60


@dataclass(frozen=True)
class Installation:
    command: tuple[str, ...]
    """With each word that names a file made absolute."""
    paths: tuple[Path, ...]

    def for_a_container(self, native_binary: str) -> "Installation":
        """Without this machine's interpreter and libraries, which would hide the image's own."""
        program, files = (
            Path(self.command[0]),
            tuple(Path(word) for word in self.command[1:] if os.path.isfile(word)),
        )
        if native_binary and "node_modules" in program.parts:
            (packages,) = _installed_with(program)
            if found := sorted(packages.glob(native_binary)):
                return Installation((str(found[0]), *self.command[1:]), (found[0].parent.parent, *files))
        if files and not _interpreters(program):
            return Installation((re.sub(r"\.\d+$", "", program.name), *self.command[1:]), files)
        return Installation(self.command, (program, *files))


def find_installation(command: tuple[str, ...]) -> Installation | None:
    return _installation_from(os.getcwd(), command)


@cache
def _installation_from(current_folder: str, command: tuple[str, ...]) -> Installation | None:
    """The folder is in the cache's key since a command's paths may be relative to it."""
    found = shutil.which(os.path.expanduser(command[0])) if command else None
    if not found:
        return None
    program = Path(os.path.abspath(found))
    # A virtual environment's Python knows its packages only by the link that it was started through.
    program = program if (program.parent.parent / "pyvenv.cfg").exists() else program.resolve()
    files = {word: Path(word).resolve() for word in command[1:] if os.path.isfile(word)}
    needed = [program, program.resolve(), *_interpreters(program)]
    paths = [*(path for file in needed for path in _installed_with(file)), *files.values()]
    arguments = [str(files.get(word, word)) for word in command[1:]]
    return Installation((str(program), *arguments), tuple(dict.fromkeys(paths)))


@cache
def reported_version(installation: Installation) -> str:
    """The number that `--version` prints, asked with an empty home and no key."""
    with tempfile.TemporaryDirectory(prefix="skilleval-") as home:
        variables = {"HOME": home, "PATH": os.environ.get("PATH", os.defpath)}
        launch = Launch([*installation.command, "--version"], variables, Path(home))
        output = run_process(launch, _VERSION_SECONDS, 1000).output
    return found[0] if (found := re.search(r"\d+\.\d+\.\d+\S*", output)) else "unknown"


def content_version(command: tuple[str, ...]) -> str:
    """A user's program has no number, so its version is its command and the scripts that this names."""
    states = tuple(os.stat(word).st_mtime_ns if os.path.isfile(word) else None for word in command)
    return _content_version(os.getcwd(), command, states)


@cache
def _content_version(current_folder: str, command: tuple[str, ...], states: tuple[int | None, ...]) -> str:
    def identity(word: str) -> str:
        content = Path(word).read_bytes()
        # An interpreter's bytes differ from one machine to the next.
        return os.path.basename(word) if b"\0" in content else digest_bytes(content)

    return digest_value(
        [word if state is None else identity(word) for word, state in zip(command, states, strict=True)]
    )


def _interpreters(program: Path) -> list[Path]:
    with program.open("rb") as file:
        line = file.readline(200).decode(errors="replace")
    words = line[2:].split() if line.startswith("#!") else []
    return [
        path
        for word in words
        if (found := shutil.which(word))
        for path in (Path(found), Path(found).resolve())
    ]


def _installed_with(file: Path) -> list[Path]:
    if "node_modules" in file.parts:
        return [Path(*file.parts[: file.parts.index("node_modules") + 1])]
    if file.parent.name != "bin":
        return [file]
    beside = (file.parent.parent / name for name in ("bin", "lib", "lib64", "pyvenv.cfg"))
    return [path for path in beside if path.exists()]
