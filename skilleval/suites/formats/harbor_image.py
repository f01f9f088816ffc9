"""A Harbor task's Dockerfile without its skills, so that both arms share one image that holds none."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from skilleval.suites.formats.written import Unsupported

# One instruction, with its continuation lines.
_INSTRUCTION = re.compile(r"^[ \t]*(COPY|ADD|WORKDIR)[ \t]+((?:\\[ \t]*\n|.)*)", re.IGNORECASE | re.MULTILINE)


def without_skills(dockerfile: str, folders: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The text without what copies the context's `folders` of skills, and where it would have put them."""
    targets: list[str] = []
    workdir = "/"

    def rewritten(found: re.Match[str]) -> str:
        nonlocal workdir
        options, words = _arguments(found[2])
        if not words or any(option.startswith("--from") for option in options):
            return found[0]
        target = posixpath.normpath(posixpath.join(workdir, re.sub(r"\$\{?HOME\}?", "/root", words[-1])))
        if found[1].upper() == "WORKDIR":
            workdir = target
            return found[0]
        sources = [posixpath.normpath(word).lstrip("/") for word in words[:-1]]
        targets.extend(place for source in sources for place in _places(source, target, folders))
        kept = [source for source in sources if not any(_is_within(source, folder) for folder in folders)]
        if len(kept) == len(sources):
            return found[0]
        if kept:
            return " ".join([found[1], *options, json.dumps([*kept, words[-1]])])
        # A later step may copy the folder, or set its permissions.
        is_used = re.search(
            rf"^\s*RUN\s(?:\\\n|.)*{re.escape(target)}", dockerfile[found.end() :], re.MULTILINE
        )
        return f"RUN mkdir -p {shlex.quote(target)}" if is_used else ""

    text = _INSTRUCTION.sub(rewritten, dockerfile)
    return text, tuple(target for target in dict.fromkeys(targets) if "$" not in target)


def _arguments(written: str) -> tuple[list[str], list[str]]:
    words = re.sub(r"\\[ \t]*\n", " ", written).split()
    options = [word for word in words if word.startswith("--")]
    rest = " ".join(word for word in words if word not in options)
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(rest), list):
            return options, list(map(str, listed))
    return options, [word.strip("\"'") for word in rest.split()]


def _places(source: str, target: str, folders: Sequence[str]) -> list[str]:
    """The folders in which one source of a COPY would put skills."""
    places = []
    for folder in folders:
        if source in (".", "") or _is_within(folder, source):
            places.append(
                posixpath.normpath(posixpath.join(target, posixpath.relpath(folder, source or ".")))
            )
        elif posixpath.split(source) == (folder, posixpath.basename(target)):
            places.append(posixpath.dirname(target))
        elif source == f"{folder}/*":
            places.append(target)
        elif _is_within(source, folder):
            raise Unsupported(f"its image needs {source}, a part of a skill, so it has no baseline")
    return places


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
