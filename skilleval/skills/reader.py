"""Reading a skill's folder into a Skill."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.documents import read_document, read_text
from skilleval.project.errors import Finding, UserError
from skilleval.project.files import File
from skilleval.skills.entry import SkillEntry
from skilleval.skills.folder import SKILL_FILE, is_eval_file, list_files, read_file
from skilleval.skills.frontmatter import MAX_SKILL_BYTES, read_frontmatter
from skilleval.skills.requirements import read_requirements
from skilleval.skills.skill import Member, Requirements, Skill

_PLUGIN_FILE = ".claude-plugin/plugin.json"


def read_skill(folder: Path, paths: Sequence[str] | None = None) -> Skill:
    """`paths` are the folder's files, where they are known already. Its suite may hide more of them."""
    paths = list_files(folder) if paths is None else paths
    folder_name = folder.resolve().name if folder.name in ("", "..") else folder.name
    # Sorted, so SKILL.md comes before any other spelling.
    file_name = next((path for path in paths if path.lower() == SKILL_FILE.lower()), None)
    if file_name is None:
        if (folder / SKILL_FILE).is_symlink():
            raise UserError(f"{SKILL_FILE}: a link that leaves the skill's folder; link the folder instead")
        raise UserError(f"{folder_name}: no {SKILL_FILE} here; name the folder that holds it")
    text = read_text(folder / file_name, file_name, MAX_SKILL_BYTES)
    skill = parse_skill(text, folder_name, file_name=file_name)
    others = [path for path in paths if path != file_name and not is_eval_file(path)]
    return replace(skill, files=tuple(read_file(folder / path, path) for path in others))


def read_bundle(entry: SkillEntry, paths: Sequence[str]) -> Skill:
    """Several skills as one. Only a plugin and a Harbor task have files beside its members."""
    members = tuple(_member(entry.folder, folder) for folder in sorted(entry.members))
    has_files = bool(entry.group) or any(
        path.startswith(f"{posixpath.dirname(_PLUGIN_FILE)}/") for path in paths
    )
    manifest = read_document(entry.folder / _PLUGIN_FILE, _PLUGIN_FILE) if _PLUGIN_FILE in paths else {}
    if not isinstance(manifest, dict):
        raise UserError(f'{_PLUGIN_FILE}: must be an object with a "name"')
    inside = tuple("" if member.folder == "." else f"{member.folder}/" for member in members)
    own = [path for path in paths if has_files and not (path.startswith(inside) or is_eval_file(path))]
    skills = [member.skill for member in members]
    return Skill(
        name=str(manifest.get("name") or entry.slug or entry.folder.resolve().name),
        description=str(
            manifest.get("description") or f"The skills {', '.join(skill.name for skill in skills)}."
        ),
        body="",
        files=tuple(read_file(entry.folder / path, path) for path in own),
        requires=Requirements(
            programs=tuple(dict.fromkeys(name for skill in skills for name in skill.requires.programs)),
            credentials=tuple(dict.fromkeys(name for skill in skills for name in skill.requires.credentials)),
        ),
        members=members,
    )


def _member(root: Path, folder: Path) -> Member:
    root, folder = root.resolve(), folder.resolve()
    inside = folder.relative_to(root).as_posix() if folder.is_relative_to(root) else f"skills/{folder.name}"
    try:
        return Member(inside, read_skill(folder))
    except UserError as error:
        raise UserError(f"{inside}/{error}") from error


def parse_skill(
    text: str, fallback_name: str, files: Sequence[File] = (), file_name: str = SKILL_FILE
) -> Skill:
    """A skill from its text, in plain line endings. `fallback_name` is its folder's name."""
    if not text.strip():
        raise UserError(f"{file_name}: the file is empty")
    frontmatter = read_frontmatter(text, file_name)
    findings = list(frontmatter.findings)
    if file_name != SKILL_FILE:
        cause = f"agents look for {SKILL_FILE}, in capitals; rename it"
        findings.append(Finding("warning", "file-name", cause, file_name))
    return Skill(
        name=frontmatter.fields.get("name", "").strip() or fallback_name,
        description=frontmatter.fields.get("description", "").strip(),
        body=text[len(frontmatter.header) :],
        header=frontmatter.header,
        files=tuple(files),
        frontmatter=frontmatter.fields,
        requires=read_requirements(frontmatter.fields, file_name),
        file_name=file_name,
        findings=tuple(findings),
    )
