"""A skill as a value."""

import posixpath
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


class Member(Struct, frozen=True):
    """One skill of a bundle."""

    folder: str
    """From the bundle's root: `skills/review`."""
    skill: "Skill"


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
    members: tuple[Member, ...] = ()
    """Of a bundle: the skills that are measured together. It has no text of its own, and its `files` are
    those outside its members. `${CLAUDE_PLUGIN_ROOT}` leads to its root."""
    plugin_files: tuple[File, ...] = ()
    """Of one skill in a plugin: what it uses under `${CLAUDE_PLUGIN_ROOT}` outside its own folder."""

    @property
    def skills(self) -> tuple["Skill", ...]:
        """What an agent may load by name: a bundle's members, or the skill itself."""
        return tuple(member.skill for member in self.members) or (self,)

    @property
    def when_to_use(self) -> str:
        """What Claude Code shows after the description, where it lists skills."""
        written = self.frontmatter.get("when_to_use")
        return written.strip() if isinstance(written, str) else ""

    @property
    def model_may_invoke(self) -> bool:
        """False under `disable-model-invocation`: only a person starts such a skill."""
        return str(self.frontmatter.get("disable-model-invocation")).lower() not in ("true", "yes", "on", "1")

    @property
    def tree(self) -> tuple[File, ...]:
        """Its whole folder as a run may see it, each SKILL.md included."""
        if not self.members:
            return (File("SKILL.md", self.text.encode()), *self.files)
        return self.files + tuple(
            File(posixpath.normpath(f"{member.folder}/{file.path}"), file.content, file.executable)
            for member in self.members
            for file in member.skill.tree
        )

    @property
    def text(self) -> str:
        return self.header + self.body

    @property
    def fingerprint(self) -> str:
        members = [(member.folder, member.skill.fingerprint) for member in self.members]
        files = [(file.path, file.digest) for file in self.files]
        around = [(file.path, file.digest) for file in self.plugin_files]
        return digest_value([self.text, files, *members, *around])
