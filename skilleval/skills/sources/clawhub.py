"""ClawHub's public API, called as the `clawhub` npm client (0.23.3) calls it to install a skill."""

import os
import re
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.skills.sources.download import download

GENERATED_CARD = "skill-card.md"
"""ClawHub adds and rewrites this inside a published version, so it is no part of the skill."""
# The client reads the same two variables.
_REGISTRY = ("CLAWHUB_REGISTRY", "https://clawhub.ai")
_GITHUB_DOWNLOADS = ("CLAWHUB_GITHUB_CODELOAD_BASE_URL", "https://codeload.github.com")
_REFUSALS_WITH_A_REASON = (403, 409, 410, 423)
_REFERENCE = re.compile(r"(?:@?(?P<owner>\w[\w.-]*)/)?(?P<slug>\w[\w.-]*)")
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


class _Named(Struct):
    slug: str = ""


class _Listing(Struct, rename="camel"):
    skill: _Named | None = None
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


def find_release(reference: str, version: str) -> Release:
    """Where to download a version of a skill, or its latest."""
    if not (named := _REFERENCE.fullmatch(reference)):
        raise UserError('a ClawHub skill is written "slug" or "@owner/slug", with no address before it')
    slug, scope = named["slug"], {"ownerHandle": named["owner"].lower()} if named["owner"] else {}
    listing = _ask(_address(f"skills/{quote(slug)}", scope), _Listing)
    moderation = listing.moderation or _Moderation()
    if moderation.is_malware_blocked:
        raise UserError("ClawHub has blocked it as malware; remove it from the registry")
    if moderation.is_suspicious:
        raise UserError('ClawHub marks it as suspicious; read it first, then list your copy by "path"')
    # A renamed skill is still listed under its old slug.
    if listing.skill and not scope:
        slug = listing.skill.slug or slug
    # A skill that ClawHub keeps on GitHub has commits in place of versions.
    if version and not re.fullmatch(r"[0-9a-f]{40}", version):
        return _hosted(slug, scope, version)
    if listing.latest_version and not version:
        return _hosted(slug, scope, listing.latest_version.version)
    route = f"skills/{quote(slug, safe='')}/install"
    install = _ask(_address(route, scope), _Install, _REFUSALS_WITH_A_REASON)
    if folder := install.github:
        commit = version or folder.commit
        url = f"{_base(*_GITHUB_DOWNLOADS)}/{quote(folder.repo)}/zip/{quote(commit, safe='')}"
        return Release(url, commit, folder.path.strip("/"))
    if install.archive is None:
        raise UserError(f"ClawHub says: {install.message}")
    return _hosted(slug, scope, install.archive.version)


def _hosted(slug: str, scope: dict[str, str], version: str) -> Release:
    return Release(_address("download", {"slug": slug, **scope, "version": version}), version)


def _address(route: str, query: dict[str, str]) -> str:
    return f"{_base(*_REGISTRY)}/api/v1/{route}?{urlencode(query)}".removesuffix("?")


def _base(variable: str, default: str) -> str:
    return (os.environ.get(variable) or default).rstrip("/")


def _ask(url: str, kind: type[T], accepted_errors: tuple[int, ...] = ()) -> T:
    try:
        return msgspec.json.decode(download(url, accepted_errors), type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"the reply is not ClawHub's ({error}); check {_REGISTRY[0]}") from error
