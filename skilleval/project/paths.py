"""Where a project keeps things."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from skilleval.project.files import digest_bytes

GENERATED_FOLDERS = ("workspaces", "skill-cards", "leaderboard")
SUBFOLDER = "skill-evals"
RESULTS_FOLDER = Path(".skilleval")
"""Where `skilleval eval` keeps results outside a project."""
IMPROVED_SKILL = "SKILL-improved.md"
IMPROVEMENT_LOG = "IMPROVEMENT-LOG.md"
_LONGEST_NAME = 60


def safe_name(text: str) -> str:
    """A stranger's text as one folder name that is also safe in a task's name. Not one-to-one."""
    name = re.sub(r"[^\w.-]+", "-", text).strip(".-")
    if not name or len(name) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 9]}-{digest_bytes(text.encode(errors='replace'))[:8]}".lstrip("-")
    return name


@cache
def model_slug(model_name: str) -> str:
    return safe_name(model_name)


class Workspace(Struct, frozen=True):
    """One skill's results: `workspaces/<slug>/`."""

    folder: Path

    @property
    def preflight(self) -> Path:
        return self.folder / "preflight.json"

    @property
    def cases(self) -> Path:
        return self.folder / "cases.json"

    @property
    def benchmark(self) -> Path:
        return self.folder / "benchmark.json"

    @property
    def trigger(self) -> Path:
        return self.folder / "trigger.json"

    @property
    def history(self) -> Path:
        return self.folder / "history.md"

    @property
    def comparison(self) -> Path:
        return self.folder / "compare.json"

    @property
    def calibration(self) -> Path:
        return self.folder / "calibration.json"

    @property
    def ablation(self) -> Path:
        return self.folder / "ablation.json"

    @property
    def brief(self) -> Path:
        return self.folder / "brief.yaml"

    @property
    def explanation(self) -> Path:
        return self.folder / "explain.json"

    @property
    def verification(self) -> Path:
        return self.folder / "verify.json"

    def versus(self, rival: str) -> Path:
        return self.folder / f"versus-{rival}.json"

    def versus_files(self) -> list[Path]:
        return sorted(self.folder.glob(self.versus("*").name))

    @property
    def improvement(self) -> Path:
        return self.folder / "improvement.json"

    @property
    def improved(self) -> "Workspace":
        """The improved variant's results, laid out like the original's."""
        return Workspace(self.folder / "improved")

    def manifest(self, stage: str, model_slug: str) -> Path:
        return self.folder / f".build/{stage}-{model_slug}.json"

    def iteration(self, number: int) -> Path:
        return self.folder / f"iteration-{number}"

    def iterations(self) -> list[int]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted(int(found[1]) for name in names if (found := re.fullmatch(r"iteration-(\d+)", name)))

    def feedback(self, iteration: int) -> Path:
        return self.iteration(iteration) / "feedback.json"


class Project(Struct, frozen=True):
    root: Path

    def exists(self) -> bool:
        return (self.root / "dodo.py").is_file() and self.settings_file.is_file()

    @property
    def evals(self) -> Path:
        return self.root / "evals"

    @property
    def settings_file(self) -> Path:
        return self.evals / "models.json"

    @property
    def registry_file(self) -> Path:
        return self.evals / "skill-registry.json"

    @property
    def lock_file(self) -> Path:
        return self.evals / "skill-lock.json"

    @property
    def workspaces(self) -> Path:
        return self.root / "workspaces"

    @property
    def store(self) -> Path:
        return self.workspaces / ".store"

    @property
    def build_state(self) -> Path:
        """The build's own bookkeeping, which may be deleted at any time."""
        return self.workspaces / ".build"

    @property
    def build_log(self) -> Path:
        return self.workspaces / "build.log"

    @property
    def knowledge(self) -> Path:
        return self.root / "knowledge"

    @property
    def version_file(self) -> Path:
        return self.knowledge / "VERSION"

    @property
    def cards(self) -> Path:
        return self.root / "skill-cards"

    @property
    def leaderboard(self) -> Path:
        return self.root / "leaderboard"

    def workspace(self, slug: str) -> Workspace:
        return Workspace(self.workspaces / slug)

    def card(self, slug: str, version: str, improved: bool = False) -> Path:
        return self.cards / f"{slug}-v{version}{'-improved' if improved else ''}.md"

    def report(self, slug: str, improved: bool = False) -> Path:
        # In a folder of their own, so that a skill named "index" cannot replace the leaderboard.
        return self.leaderboard / ("improved" if improved else "skills") / f"{slug}.html"

    def improved_pages(self, slug: str, version: str) -> tuple[Path, Path]:
        return self.card(slug, version, improved=True), self.report(slug, improved=True)

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()


def enclosing_project(path: Path = Path()) -> Project | None:
    """The project that this path is in, or else that of its repository, named from the current folder."""
    start = path.resolve()
    outward = (start, *start.parents)
    top = next((folder for folder in outward if (folder / ".git").exists()), start)
    roots = (Path(os.path.relpath(folder)) for folder in (*outward, top / SUBFOLDER))
    return next(filter(Project.exists, map(Project, roots)), None)
