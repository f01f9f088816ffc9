import io
import json
import stat
import zipfile

from skilleval.suites.formats.listing import list_skills
from tests.preflight.helpers import skill_text
from tests.support.git import commit_all

SKILL = skill_text()


def register(project, *skills, offline=False):
    project.evals.mkdir(parents=True, exist_ok=True)
    project.registry_file.write_text(json.dumps({"skills": skills}), encoding="utf-8")
    return list_skills(project, offline)


def contents(folder):
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def zipped(files, links=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        for name, target in (links or {}).items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(info, target)
    return buffer.getvalue()


def commit(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return commit_all(folder)
