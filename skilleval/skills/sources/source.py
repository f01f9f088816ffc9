"""What the registry asks for, and what comes back."""

import os
import re
from typing import Literal

from msgspec import Struct

from skilleval.project.files import digest_value

_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*://|[^/\\:]{2,}:(?!//)", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?#]*)[?#][^\s'\"]*")


def without_credentials(text: str) -> str:
    """Text whose addresses have lost the parts that may hold a password or a signed token."""
    return _QUERY.sub(r"\1", _USER_AND_PASSWORD.sub("", text))


class Source(Struct, frozen=True):
    kind: Literal["git", "archive", "clawhub"]
    address: str
    """A URL, a path from the project's root, or a ClawHub slug."""
    revision: str = ""
    """A git ref or a ClawHub version. Empty for the newest."""
    subdir: str = ""

    @property
    def is_remote(self) -> bool:
        return self.kind == "clawhub" or bool(_REMOTE.match(self.address))

    @property
    def key(self) -> str:
        """Changes when the registry asks for something else, and not when a password does."""
        address = _USER_AND_PASSWORD.sub("", self.address)
        return digest_value([self.kind, address, self.revision, self.subdir])[:16]

    @property
    def shown_address(self) -> str:
        """Fit to publish: with no credential and no path of this machine."""
        if self.kind == "clawhub":
            return f"clawhub:{self.address}"
        if not self.is_remote and (os.path.isabs(self.address) or self.address.startswith("file:")):
            return os.path.basename(self.address.rstrip("/"))
        return without_credentials(self.address)

    @property
    def shown(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        return self.shown_address + revision + (f" ({self.subdir})" if self.subdir else "")
