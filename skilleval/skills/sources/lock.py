"""`evals/skill-lock.json` pins each source by content, and the store keeps a copy of that content."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from skilleval.project.documents import read_document
from skilleval.project.paths import Project
from skilleval.project.records import FORMAT
from skilleval.project.validation import validated

LOCK_FILE = "evals/skill-lock.json"


class Pin(Struct, frozen=True):
    source: str
    request: str
    """A hash of the registry's entry. When that changes, the pin is dropped."""
    revision: str
    digest: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
    """Of every file's path and content."""


class Lock(Struct, frozen=True):
    skills: dict[str, Pin] = {}
    format: Annotated[int, Meta(le=FORMAT)] = FORMAT


def sources_folder(project: Project) -> Path:
    return project.store / "sources"


def copy_folder(project: Project, slug: str, digest: str) -> Path:
    return sources_folder(project) / digest[:24] / slug


def read_lock(path: Path) -> Lock:
    return validated(read_document(path, LOCK_FILE), Lock, LOCK_FILE) if path.exists() else Lock()
