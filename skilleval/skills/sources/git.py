"""Reading a commit through git's plumbing. With no checkout, no hook, filter or submodule runs."""

import os
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.skills.sources.tree import ListedFile, contained_path

_TIMEOUT_SECONDS = 300
# Set while a git hook runs, and they would point every command at the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")


class GitError(UserError):
    """Git ran and refused."""


def run_git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "protocol.ext.allow=never", "--literal-pathspecs", *arguments],
            input=given,
            capture_output=True,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0"},
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError as error:
        raise UserError("git is not installed; install it and try again") from error
    except subprocess.TimeoutExpired as error:
        raise UserError(f"git did not finish in {_TIMEOUT_SECONDS} s") from error
    if done.returncode:
        complaint = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
        raise GitError(complaint.removeprefix("fatal: "))
    return done.stdout


def find_commit(folder: Path, ref: str) -> str | None:
    try:
        return (
            run_git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        )
    except GitError:
        return None


class GitTree(Struct, frozen=True):
    repository: Path
    members: tuple[ListedFile, ...]

    def read(self, members: Sequence[ListedFile]) -> list[bytes]:
        if not members:
            return []
        handles = "".join(f"{member.handle}\n" for member in members)
        output = run_git(self.repository, "cat-file", "--batch", given=handles.encode())
        contents, end = [], -1
        for member in members:
            start = output.index(b"\n", end + 1) + 1
            end = start + member.size
            contents.append(output[start:end])
        return contents


def list_commit(repository: Path, commit: str, paths: Sequence[str] = ()) -> GitTree:
    """The files of a commit, or those at or under some paths from the repository's top."""
    listing = run_git(repository, "ls-tree", "-r", "-l", "-z", "--full-tree", commit, "--", *paths)
    members = []
    for line in filter(None, listing.split(b"\0")):
        details, _, path = os.fsdecode(line).partition("\t")
        octal_mode, kind, handle, size = details.split()
        if kind == "blob":
            mode = int(octal_mode, 8)
            members.append(
                ListedFile(contained_path(path), int(size), handle, bool(mode & 0o100), stat.S_ISLNK(mode))
            )
    return GitTree(repository, tuple(members))


def fetch_commit(address: str, ref: str, repository: Path) -> str:
    """Fetch one ref into an empty folder, and return its commit."""
    run_git(repository, "init", "--bare", "--quiet", "--template=")
    fetch = ("fetch", "--quiet", "--no-recurse-submodules")
    try:
        run_git(repository, *fetch, "--depth=1", "--no-tags", "--", address, ref or "HEAD")
        commit = find_commit(repository, "FETCH_HEAD")
    except GitError:
        # A server knows no short hash, and some give neither single commits nor shallow copies.
        run_git(
            repository, *fetch, "--tags", "--", address, "+refs/heads/*:refs/heads/*", "+HEAD:refs/newest"
        )
        commit = find_commit(repository, ref or "refs/newest")
    if commit is None:
        raise UserError(f'no branch, tag or commit "{ref}"; correct "ref"')
    return commit
