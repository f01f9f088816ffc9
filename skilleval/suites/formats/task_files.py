"""The files that another tool's suite names, with mistakes in them told by file and line."""

import glob
import os
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skilleval.project.document_limits import MalformedError
from skilleval.project.documents import parse_json
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.plain_yaml import parse_yaml
from skilleval.suites.formats.written import Document, SuiteError, Unsupported, Written
from skilleval.suites.place import UnusableInput
from skilleval.suites.suite_files import SuiteFiles

_FRONTMATTER = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_SKILL_MATERIAL = ("scripts", "references", "assets")


class TaskFiles:
    def __init__(self, files: SuiteFiles, start: Path, contents: bool = True) -> None:
        """Without `contents`, inputs and hidden files come back empty: enough to say whose a task is."""
        self._files, self._contents = files, contents
        self._skills = [files.folder, *(member.resolve() for member in files.entry.members)]
        self.root = min(filter(start.is_relative_to, files.roots), default=start.parent)
        self.looked_at: set[Path] = set()
        """The files and folders in which a change may change the tasks."""

    def shown(self, path: Path) -> str:
        return self._files.shown(path)

    def exists(self, path: Path) -> bool:
        self.looked_at.add(path.parent)
        return os.path.exists(path) and self._files.reaches(Path(os.path.realpath(path)))

    def locate(self, named: Written, *folders: Path) -> Path:
        """What a value names, from the first of the folders that has it. By default, from its own file's."""
        name = named.text().removeprefix("file://").replace("\\", "/")
        if "\0" in name:
            raise named.error("a path cannot hold a NUL")
        paths = [Path(os.path.realpath(folder / name)) for folder in folders or [named.document.path.parent]]
        if not (paths := list(filter(self._files.reaches, paths))):
            raise Unsupported(f'"{name}" lies outside the repository')
        if found := next(filter(self.exists, paths), None):
            return found
        self._files.note_use(paths[0])
        raise Unsupported(f'"{name}" is missing')

    def matching(self, pattern: str, folder: Path) -> list[Path]:
        if "\0" in pattern or not self._files.reaches(
            top := Path(os.path.realpath(folder / re.split(r"[^/]*[*?\[]", pattern)[0]))
        ):
            raise Unsupported(f'"{pattern}" lies outside the repository')
        self.looked_at.update([top, *(Path(inner) for inner, _, _ in os.walk(top))])
        found = (folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)))
        return [Path(os.path.normpath(path)) for path in found if path.is_file() and self.exists(path)]

    def about(self, path: Path) -> Written:
        """A place for findings about a file as a whole."""
        return Written(None, Document(path, self.shown(path), ""))

    def text(self, path: Path) -> str:
        self.looked_at.add(path)
        with self._reported(path):
            if self._is_material(path):
                return "".join(file.text or "" for file in self._files.given(path, path.name))
            return self._files.text(path)

    def required_text(self, path: Path) -> str:
        if not (text := self.text(path).strip()):
            raise self.about(path).error("the file is empty")
        return text

    def document(self, path: Path) -> Written:
        text, shown = self.text(path), self.shown(path)
        parse = {".json": parse_json, ".toml": _parse_toml}.get(path.suffix.lower(), parse_yaml)
        with self._reported(path):
            return Written(parse(text, shown), Document(path, shown, text))

    def markdown(self, path: Path) -> tuple[Written, str]:
        """A file's frontmatter, and the text after it."""
        text, shown = self.text(path), self.shown(path)
        found = _FRONTMATTER.match(text)
        if not found and re.match(r"---[ \t]*\n[\w-]+:", text):
            raise SuiteError(shown, 1, "the frontmatter is never closed; end it with a line of ---")
        block = found[1] if found else ""
        with self._reported(path, lines_before=1):
            fields = Written(parse_yaml(block, shown), Document(path, shown, block, 2 if found else 1))
        return fields, text[found.end() if found else 0 :].strip()

    def inputs(self, path: Path, staged_as: str = ".") -> tuple[File, ...]:
        """A file or a folder for a run, without the skills under test and the suite's own files."""
        staged = self._staged(path, staged_as)
        if (
            not self._contents
            or path in self._skills
            or (path.name == "SKILL.md" and path.parent in self._skills)
        ):
            return ()
        if not (self._is_material(path) or any(skill.is_relative_to(path) for skill in self._skills)):
            self._files.hidden.add(path)
        with self._reported(path):
            return self._files.given(path, staged)

    def hidden(self, path: Path, staged_as: str = ".") -> tuple[File, ...]:
        """A file or a folder for a check or a solution."""
        staged = self._staged(path, staged_as)
        if not self._contents:
            return ()
        with self._reported(path):
            return (self._files.given if self._is_material(path) else self._files.secret)(path, staged)

    @staticmethod
    def within_work_folder(staged_as: str) -> str:
        staged = posixpath.normpath(staged_as.replace("\\", "/"))
        if staged.startswith("/") or staged.partition("/")[0] == "..":
            raise Unsupported(f'"{staged_as}" lies outside the work folder')
        return staged

    def _staged(self, path: Path, staged_as: str) -> str:
        staged = self.within_work_folder(staged_as)
        return path.name if staged == "." and path.is_file() else staged

    def _is_material(self, path: Path) -> bool:
        """A grader may use the skill's own script, which the skill must then keep."""
        return any(path.is_relative_to(skill / name) for skill in self._skills for name in _SKILL_MATERIAL)

    @contextmanager
    def _reported(self, path: Path, lines_before: int = 0) -> Iterator[None]:
        shown = self.shown(path)
        try:
            yield
        except UnusableInput as problem:
            raise Unsupported(f'"{shown}" {problem}') from problem
        except MalformedError as error:
            raise SuiteError(shown, (error.line or 1) + lines_before, error.cause) from error
        except UserError as error:
            raise SuiteError(shown, 1, str(error).removeprefix(f"{shown}: ")) from error


def _parse_toml(text: str, shown_as: str) -> object:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        found = re.search(r" \(at (?:line (\d+)|end).*", str(error))
        line = int(found[1]) if found and found[1] else text.rstrip().count("\n") + 1
        cause = str(error)[: found.start() if found else 200]
        raise MalformedError(shown_as, line, f"not valid TOML: {cause}") from error
