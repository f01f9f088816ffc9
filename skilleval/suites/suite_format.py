"""A suite format is one reader. Another package adds one through the entry-point group `skilleval.suites`."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from skilleval.project.errors import UserError

if TYPE_CHECKING:
    from skilleval.suites.suite import Suite
    from skilleval.suites.suite_files import SuiteFiles

ENTRY_POINTS = "skilleval.suites"


class SuiteFormat(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def file_names(self) -> tuple[str, ...]:
        """Lower-case glob patterns for the name of the one file at which a suite starts."""

    def recognises(self, path: Path) -> bool:
        """Whether a file of such a name has this format's shape. True too for one that is plainly broken."""

    def parts(self, path: Path) -> Iterable[Path]:
        """The suite's other files and folders. They are hidden from the skill even if `read` fails."""

    def read(self, path: Path, files: "SuiteFiles") -> "Suite":
        """Reads through `files` alone. Raises UserError, with the file and the line, for a broken suite."""


@cache
def foreign_formats() -> tuple[SuiteFormat, ...]:
    """Those of installed packages, then those of other tools that come with skilleval."""
    from importlib.metadata import entry_points

    from skilleval.suites.formats.known_formats import FORMATS

    added = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        try:
            loaded = point.load()
        except Exception as error:
            raise UserError(
                f'the suite format "{point.name}" ({point.value}) does not load: {error}'
            ) from error
        added.append(loaded() if isinstance(loaded, type) else loaded)
    return (*added, *FORMATS)


def format_of(path: Path, formats: Iterable[SuiteFormat] | None = None) -> SuiteFormat | None:
    """The first format, of the foreign ones by default, whose suite starts at this file."""
    name = path.name.lower()
    candidates = foreign_formats() if formats is None else formats
    return next(
        (each for each in candidates if _names(each.file_names).match(name) and each.recognises(path)), None
    )


@cache
def _names(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
