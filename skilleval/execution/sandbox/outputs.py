"""A run's outputs as its record holds them: by their paths in the work folder."""

from posixpath import dirname

from msgspec.structs import replace

from skilleval.execution.records import RunRecord
from skilleval.execution.sandbox.snapshots import Node, Snapshot, laid_out

_INTERNAL_FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__", ".pytest_cache"})
_USUAL_MODES = (0o644, 0o755)


def with_outputs(
    record: RunRecord, before: Snapshot, now: Snapshot, work_folder: str, leaving_out: tuple[str, ...]
) -> RunRecord:
    """The record with what the run made, changed and deleted, but for paths that start so."""
    before, now = _below(work_folder, before), _below(work_folder, now)
    given = {file.path: file for file in before.files}
    changed = [f for f in now.files if given.get(f.path) != f and not f.path.startswith(leaving_out)]
    # A setup makes other commit hashes each time, so part of a repository would fit no other copy.
    touched = {_internal_folder(file.path) for file in changed} - {None}
    folders = {node.path for node in before.nodes if node.kind != "file"}
    made_empty = _empty_folders(now) - _empty_folders(before)
    since = now.since(before)
    return replace(
        record,
        files=tuple(file for file in changed if not _internal_folder(file.path)),
        internal_files=tuple(file for file in now.files if _internal_folder(file.path) in touched),
        deleted=tuple(path for path in since.deleted if path not in folders),
        empty_folders=tuple(sorted(path for path in made_empty if not f"{path}/".startswith(leaving_out))),
        links_and_modes=tuple(
            n for n in since.nodes if _is_unusual(n) and not n.path.startswith(leaving_out)
        ),
    )


def changes_in(record: RunRecord, before: Snapshot, work_folder: str) -> Snapshot:
    """The reverse: what makes a work folder what it was when the run ended."""
    replaced = {_internal_folder(file.path) for file in record.internal_files}
    stale = [f.path for f in _below(work_folder, before).files if _internal_folder(f.path) in replaced]
    prefix = _prefix(work_folder)
    nodes = [*(Node(path, "folder", 0o755) for path in record.empty_folders), *record.links_and_modes]
    # A file whose mode alone was changed is written again too.
    with_modes = {prefix + node.path for node in nodes if node.kind == "file"}
    unchanged = before.where(with_modes.__contains__)
    rest = Snapshot.of(
        (replace(node, path=prefix + node.path) for node in nodes),
        (),
        (prefix + path for path in (*record.deleted, *stale)),
    )
    return unchanged + laid_out(work_folder, [*record.files, *record.internal_files]) + rest


def _is_unusual(node: Node) -> bool:
    """Whether the record's files and folders do not tell it already."""
    return node.kind == "link" or not (node.mode in _USUAL_MODES or _internal_folder(node.path))


def _prefix(folder: str) -> str:
    return f"{folder}/".lstrip("/")


def _below(folder: str, snapshot: Snapshot) -> Snapshot:
    prefix = _prefix(folder)
    part, start = snapshot.where(lambda path: path.startswith(prefix)), len(prefix)
    return Snapshot(
        tuple(replace(node, path=node.path[start:]) for node in part.nodes),
        tuple(replace(file, path=file.path[start:]) for file in part.files),
        tuple(path[start:] for path in part.deleted),
    )


def _empty_folders(snapshot: Snapshot) -> set[str]:
    parents = {dirname(path) for path in (*(node.path for node in snapshot.nodes), *snapshot.deleted)}
    return {node.path for node in snapshot.nodes if node.kind == "folder"} - parents


def _internal_folder(path: str) -> str | None:
    parts = path.split("/")
    ends = (end for end, part in enumerate(parts, 1) if part.lower() in _INTERNAL_FOLDERS)
    return "/".join(parts[:end]) if (end := next(ends, 0)) else None
