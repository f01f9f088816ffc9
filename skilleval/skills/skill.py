"""A skill as a value."""

from typing import Any

from msgspec import Struct

from skilleval.project.errors import Finding
from skilleval.project.files import File, digest_value


class Requirements(Struct, frozen=True):
    """What the frontmatter declares under `metadata.<vendor>.requires`."""

    programs: tuple[str, ...] = ()
    any_programs: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()
    """Variables without which the skill cannot run."""
    optional_variables: tuple[str, ...] = ()


class Skill(Struct, frozen=True):
    """A skill as read at one moment, holding only what a run may see."""

    name: str
    description: str
    body: str
    """The text after the frontmatter."""
    header: str = ""
    """The frontmatter as written, with its fences: `header + body` is the file, in plain line endings."""
    files: tuple[File, ...] = ()
    """Its other files, by path, without eval files, `SKILL-improved.md` and `IMPROVEMENT-LOG.md`."""
    frontmatter: dict[str, Any] = {}
    requires: Requirements = Requirements()
    file_name: str = "SKILL.md"
    findings: tuple[Finding, ...] = ()

    @property
    def text(self) -> str:
        return self.header + self.body

    @property
    def fingerprint(self) -> str:
        return digest_value([self.text, [(file.path, file.digest) for file in self.files]])
