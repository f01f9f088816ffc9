"""Skills as an agent program finds them: each in a folder of the work folder, with its frontmatter."""

import json
from collections.abc import Mapping, Sequence
from posixpath import normpath

from skilleval.execution.agents.clis.cli_process import CliProcess
from skilleval.execution.sandbox.command_setting import Mount
from skilleval.execution.sandbox.folders import inside, place
from skilleval.execution.staging import WORK_FOLDER, plugin_root
from skilleval.project.files import File
from skilleval.project.paths import safe_name
from skilleval.skills.skill import Skill
from skilleval.suites.world import Companion

_PLUGINS_FOLDER = "/plugins"


def skills_to_install(
    skill: Skill | None, companions: Sequence[Companion], folder: str
) -> dict[str, list[File]]:
    """The files of each skill, by its place relative to `folder`, where the program looks for them."""
    installed: dict[str, list[File]] = {}
    for each in (*companions, *([Companion(skill)] if skill else [])):
        root = root_of(each.skill, folder)
        places = {safe_name(member.name): _files_of(member, root) for member in each.skill.skills}
        if each.linked_at and not (linked := normpath(f"skill/{each.linked_at}")).startswith("../../../"):
            # Beside the skill it is listed under the name that the link uses, and elsewhere not at all.
            places = (places if "/" in linked else {}) | {linked: _files_of(each.skill, root)}
        installed |= places
    return installed


def root_of(skill: Skill, folder: str) -> str | None:
    """Where `${CLAUDE_PLUGIN_ROOT}` leads, if anywhere."""
    name = safe_name(skill.name)
    return (
        f"{_PLUGINS_FOLDER}/{name}"
        if skill.members or skill.plugin_files
        else plugin_root(skill, f"{folder}/{name}")
    )


def plugin_folders(skills: Sequence[Skill]) -> dict[str, Sequence[File]]:
    files = {safe_name(skill.name): skill.tree if skill.members else skill.plugin_files for skill in skills}
    return {f"{_PLUGINS_FOLDER}/{name}": held for name, held in files.items()}


def skill_file(name: str, description: str, body: str) -> File:
    quoted = json.dumps(description or name, ensure_ascii=False)
    return File("SKILL.md", f"---\nname: {name}\ndescription: {quoted}\n---\n{body}".encode(errors="replace"))


def install(process: CliProcess, skills: Mapping[str, Sequence[File]]) -> None:
    """Put skills where the program finds them, and count all that is in the work folder as given."""
    bench, folder = process.bench, process.setup.program.skills_folder
    by_path = {normpath(f"{folder}/{name}"): files for name, files in skills.items()}
    if bench.is_container:
        bench.put(
            ".",
            [
                File(f"{path}/{f.path}", f.content, f.executable)
                for path, files in by_path.items()
                for f in files
            ],
        )
    else:
        bench.lay_out()
        work = bench.root / WORK_FOLDER[1:]
        for path, files in by_path.items():
            process.mounts.append(Mount(inside(work, path), f"{WORK_FOLDER}/{path}"))
            place(process.mounts[-1].source, files)
        # A repository stops the program from looking for skills and settings in the folders above.
        for path in (folder, ".git/objects", ".git/refs", ".git/info"):
            inside(work, path).mkdir(parents=True, exist_ok=True)
        if not inside(work, ".git/HEAD").exists():
            place(work, [File(".git/HEAD", b"ref: refs/heads/main\n")])
        place(work, [File(".git/info/exclude", f"/{folder}/\n".encode())])
    bench.mark_start()


def _files_of(skill: Skill, root: str | None) -> list[File]:
    body = skill.body.replace("${CLAUDE_PLUGIN_ROOT}", root) if root else skill.body
    if skill.header:
        return [File("SKILL.md", (skill.header + body).encode(errors="replace")), *skill.files]
    # With no frontmatter, no program would list it.
    return [skill_file(safe_name(skill.name), skill.description, body), *skill.files]
