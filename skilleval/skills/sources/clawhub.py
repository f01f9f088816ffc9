"""ClawHub's public API, called as the `clawhub` npm client (0.20.0) calls it to install a skill."""

import os
import re
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.skills.sources.download import download

# The client reads the same two variables.
_REGISTRY = ("CLAWHUB_REGISTRY", "https://clawhub.ai")
_GITHUB_DOWNLOADS = ("CLAWHUB_GITHUB_CODELOAD_BASE_URL", "https://codeload.github.com")
_REFUSALS_WITH_A_REASON = (403, 409, 410, 423)
T = TypeVar("T")


class Release(Struct, frozen=True):
    url: str
    """Of a zip archive."""
    version: str
    subdir: str = ""


class _Version(Struct):
    version: str


class _Moderation(Struct, rename="camel"):
    is_malware_blocked: bool = False
    is_suspicious: bool = False


class _Listing(Struct, rename="camel"):
    latest_version: _Version | None = None
    moderation: _Moderation | None = None


class _GitHubFolder(Struct):
    repo: str
    path: str
    commit: str


class _Install(Struct):
    archive: _Version | None = None
    github: _GitHubFolder | None = None
    message: str = "it has no release"


def find_release(slug: str, version: str) -> Release:
    """Where to download a version of a skill, or its latest."""
    if not re.fullmatch(r"\w[\w.-]*", slug):
        raise UserError("a ClawHub slug is one word, with no owner or address before it")
    listing = _ask(f"skills/{quote(slug)}", _Listing)
    moderation = listing.moderation or _Moderation()
    if moderation.is_malware_blocked:
        raise UserError("ClawHub has blocked it as malware; remove it from the registry")
    if moderation.is_suspicious:
        raise UserError('ClawHub marks it as suspicious; read it first, then list your copy by "path"')
    # A skill that ClawHub keeps on GitHub has commits in place of versions.
    if version and not re.fullmatch(r"[0-9a-f]{40}", version):
        return _hosted(slug, version)
    if listing.latest_version and not version:
        return _hosted(slug, listing.latest_version.version)
    install = _ask(f"skills/{quote(slug)}/install", _Install, _REFUSALS_WITH_A_REASON)
    if folder := install.github:
        commit = version or folder.commit
        url = f"{_base(*_GITHUB_DOWNLOADS)}/{quote(folder.repo)}/zip/{quote(commit, safe='')}"
        return Release(url, commit, folder.path.strip("/"))
    if install.archive is None:
        raise UserError(f"ClawHub says: {install.message}")
    return _hosted(slug, install.archive.version)


def _hosted(slug: str, version: str) -> Release:
    return Release(
        f"{_base(*_REGISTRY)}/api/v1/download?{urlencode({'slug': slug, 'version': version})}", version
    )


def _base(variable: str, default: str) -> str:
    return (os.environ.get(variable) or default).rstrip("/")


def _ask(route: str, kind: type[T], accepted_errors: tuple[int, ...] = ()) -> T:
    try:
        return msgspec.json.decode(
            download(f"{_base(*_REGISTRY)}/api/v1/{route}", accepted_errors), type=kind
        )
    except msgspec.DecodeError as error:
        raise UserError(f"the reply is not ClawHub's ({error}); check {_REGISTRY[0]}") from error
