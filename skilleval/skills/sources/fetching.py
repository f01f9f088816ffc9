"""Fetching sources into the store. One that fails is a problem of its own skills and of no other."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from msgspec import Struct
from msgspec.structs import replace

from skilleval.project.errors import UserError
from skilleval.project.files import File, digest_value
from skilleval.project.paths import Project
from skilleval.project.terminal import warn
from skilleval.skills.folder import check_limits
from skilleval.skills.sources.archive import ZipTree
from skilleval.skills.sources.clawhub import GENERATED_CARD, find_release
from skilleval.skills.sources.download import download
from skilleval.skills.sources.git import fetch_commit, list_commit
from skilleval.skills.sources.lock import LOCK_FILE, Pin, copy_folder
from skilleval.skills.sources.source import Source, without_credentials
from skilleval.skills.sources.tree import Tree, skill_files, write_tree

_AT_ONCE = 4


class _Opened(Struct, frozen=True):
    tree: Tree
    revision: str = ""
    """The commit or version that gives this tree again."""
    subdir: str = ""


class _Request(Struct, frozen=True):
    slug: str
    source: Source
    pin: Pin | None


def fetch_sources(
    project: Project, sources: Mapping[str, Source], pins: Mapping[str, Pin], offline: bool
) -> tuple[dict[str, Pin], dict[str, str]]:
    """The pins of the sources that now have a copy, and the problems of the rest, by slug."""
    # Skills from one repository or archive share one download.
    by_origin: dict[Source, list[_Request]] = defaultdict(list)
    for slug, source in sources.items():
        revision = pins[slug].revision if slug in pins else source.revision
        by_origin[replace(source, revision=revision, subdir="")].append(
            _Request(slug, source, pins.get(slug))
        )
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        batches = pool.map(lambda origin: _fetch(project, origin, by_origin[origin], offline), by_origin)
        results = {slug: result for batch in batches for slug, result in batch.items()}
    return (
        {slug: result for slug, result in results.items() if isinstance(result, Pin)},
        {slug: result for slug, result in results.items() if isinstance(result, str)},
    )


def _fetch(project: Project, origin: Source, requests: list[_Request], offline: bool) -> dict[str, Pin | str]:
    with tempfile.TemporaryDirectory(prefix="skilleval-fetch-") as scratch:
        try:
            if offline and origin.is_remote:
                raise UserError("the store has no copy of it; build once without offline=1")
            warn(f"fetching {origin.shown}")
            opened = _open(project, origin, Path(scratch))
        except (UserError, OSError) as error:
            return {request.slug: _problem(project, request.source, error) for request in requests}
        return {request.slug: _keep(project, request, opened) for request in requests}


def _open(project: Project, origin: Source, scratch: Path) -> _Opened:
    if origin.kind == "clawhub":
        release = find_release(origin.address, origin.revision)
        return _Opened(ZipTree(download(release.url)), release.version, release.subdir)
    if origin.kind == "git":
        commit = fetch_commit(_full_address(project, origin), origin.revision, scratch)
        return _Opened(list_commit(scratch, commit), commit)
    if origin.is_remote:
        return _Opened(ZipTree(download(origin.address)))
    archive = Path(_full_address(project, origin))
    check_limits("the archive", 1, archive.stat().st_size)
    return _Opened(ZipTree(archive.read_bytes()))


def _full_address(project: Project, source: Source) -> str:
    if source.is_remote:
        return source.address
    is_url = source.address.startswith("file:")
    return str(
        (
            project.root / (url2pathname(urlsplit(source.address).path) if is_url else source.address)
        ).absolute()
    )


def _keep(project: Project, request: _Request, opened: _Opened) -> Pin | str:
    source = request.source
    try:
        files = skill_files(opened.tree, source.subdir or opened.subdir, request.slug)
        # A pin from before this file was left out still holds for as long as the file is unchanged.
        if source.kind == "clawhub" and not (request.pin and request.pin.digest == _digest(files)):
            files = tuple(file for file in files if file.path.lower() != GENERATED_CARD)
        digest = _digest(files)
        if request.pin and request.pin.digest != digest:
            raise UserError(
                f'it changed after it was pinned; to accept that, delete "{request.slug}" from {LOCK_FILE}'
            )
        _write_copy(copy_folder(project, request.slug, digest), files)
    except (UserError, OSError) as error:
        return _problem(project, source, error)
    return Pin(source.shown, source.key, opened.revision, digest)


def _digest(files: tuple[File, ...]) -> str:
    return digest_value([(file.path, file.digest) for file in files])


def _write_copy(folder: Path, files: tuple[File, ...]) -> None:
    """The folder appears whole or not at all, since its presence is what says that it was fetched."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as drafts:
        draft = Path(drafts, folder.name)
        write_tree(draft, files)
        if not folder.exists():
            draft.rename(folder)


def _problem(project: Project, source: Source, error: UserError | OSError) -> str:
    cause = str(error.strerror if isinstance(error, OSError) else error)
    if not source.is_remote:
        cause = cause.replace(_full_address(project, source), source.shown_address)
    return f"cannot fetch {source.shown}: {without_credentials(cause)}"
