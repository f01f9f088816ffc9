"""The part of "up to date" that is not a `file_dep`: settings, outputs, and whether the work was finished."""

import inspect
import os
import shutil
from collections.abc import Mapping
from functools import lru_cache
from itertools import filterfalse
from typing import Any

import msgspec
from doit.dependency import FileChangedChecker

from skilleval.pipeline.done import Done
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step
from skilleval.project.file_digests import FileDigests, engine_digest


@lru_cache(maxsize=4096)
def _is_on_path(program: str, path: str | None) -> bool:
    return shutil.which(program, path=path) is not None


def _has_program(name: str) -> bool:
    return _is_on_path(name, os.environ.get("PATH"))


class Freshness:
    """A doit `uptodate` check. Its repr is what `doit info` prints."""

    def __init__(self, step: Step, file_digests: FileDigests) -> None:
        self._step, self._file_digests = step, file_digests
        self.reason: str | None = None

    def __call__(self, task: Any, values: Mapping[str, Any]) -> bool:
        self.reason = self._why_stale(values)
        return self.reason is None

    # doit inspects every check before calling it, which otherwise costs more than the check.
    __signature__ = inspect.signature(lambda task, values: None)

    def __repr__(self) -> str:
        return self.reason or "up to date"

    def values(self, done: Done, settled: bool) -> dict[str, Any]:
        """What doit saves for the next check."""
        return {
            "finished": settled and not (done.problem or done.stale),
            # As one string, since doit holds every task's values in memory.
            "settings": msgspec.json.encode(self._config()).decode(),
            "files": {
                path: self._file_digests.stamp(path) for path in map(str, (*self._step.targets, *done.watch))
            },
            "programs": {name: _has_program(name) for name in done.programs},
            "variables": {name: bool(os.environ.get(name)) for name in done.variables},
        }

    def _config(self) -> dict[str, object]:
        config = {"skilleval itself": engine_digest(), **self._step.settings}
        for path in filterfalse(str.isprintable, self._step.skill.sources if self._step.skill else ()):
            config[ascii(path)] = self._file_digests.source(path)
        return config

    def _why_stale(self, values: Mapping[str, Any]) -> str | None:
        if STAGES[self._step.stage].always:
            return "it runs every time"
        if "settings" not in values:
            return "it has not been built yet"
        config, saved = self._config(), msgspec.json.decode(values["settings"])
        changed = (
            [] if config == saved else [key for key in config | saved if config.get(key) != saved.get(key)]
        )
        changed += [
            path for path, stamp in values["files"].items() if self._file_digests.has_changed(path, stamp)
        ]
        changed += [name for name, found in values["programs"].items() if _has_program(name) != found]
        changed += [
            name for name, found in values["variables"].items() if bool(os.environ.get(name)) != found
        ]
        if changed:
            return f"{', '.join(changed)} changed"
        return None if values["finished"] else "the last build left it unfinished"


def content_checker(digests: FileDigests) -> type:
    """The class for doit's `check_file_uptodate`, whose own check misses an edit that keeps the mtime."""

    class ContentChecker(FileChangedChecker):  # type: ignore[misc]
        def info(self, file_path: str) -> None:
            """Never raises, since one skill's missing file must not block the leaderboard."""

        def check_modified(self, file_path: str, file_stat: None, state: Any) -> bool:
            return digests.has_changed(file_path, state)

        def get_state(self, dep: str, current_state: Any) -> str:
            return digests.stamp(dep)

    return ContentChecker
