import shutil
import struct

import pytest

from skilleval.suites.formats.listing import list_skills
from tests.skills.sources.helpers import SKILL, contents, register, zipped


def unpack(project, archive, **more):
    (project.root / "notes.skill").write_bytes(archive)
    [entry] = register(project, {"slug": "notes", "archive": "notes.skill", **more})
    return entry


def claiming_size(archive, size):
    """The archive, with another unpacked size listed for its last file."""
    field = archive.rindex(b"PK\x01\x02") + 24
    return archive[:field] + struct.pack("<I", size) + archive[field + 4 :]


@pytest.mark.parametrize(
    ("prefix", "others", "more"),
    [
        ("", {}, {}),
        ("wrapped/", {"__MACOSX/wrapped/SKILL.md": ""}, {}),
        ("win\\", {}, {}),
        ("skills/notes/", {"skills/other/SKILL.md": ""}, {}),
        ("repo-main/skills/a/", {"repo-main/skills/b/SKILL.md": ""}, {"subdir": "skills/a"}),
    ],
)
def test_the_skill_is_found_in_any_layout(project, prefix, others, more):
    entry = unpack(project, zipped({f"{prefix}SKILL.md": SKILL, f"{prefix}docs/é.md": "a", **others}), **more)
    assert (entry.problem, entry.fetched) == (None, True)
    assert contents(entry.folder) == {"SKILL.md": SKILL, "docs/é.md": "a"}


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (b"<html>", "not a zip archive"),
        (zipped({"README.md": ""}), "no SKILL.md"),
        (zipped({"a/SKILL.md": SKILL, "b/SKILL.md": SKILL}), 'set "subdir" to one of a, b'),
        (zipped({"SKILL.md": SKILL, "../../escaped": ""}), "leaves its folder"),
        (zipped({"SKILL.md": SKILL, "a\\..\\..\\escaped": ""}), "leaves its folder"),
        (zipped({"SKILL.md": SKILL, "/escaped": ""}), "leaves its folder"),
        (zipped({"SKILL.md": SKILL, "C:/escaped": ""}), "leaves its folder"),
        (claiming_size(zipped({"SKILL.md": SKILL, "big": "x"}), 201 * 2**20), "limit of 200 MB"),
        (claiming_size(zipped({"SKILL.md": SKILL, "big": "x" * 10**6}), 10), "damaged"),
        (zipped({"SKILL.md": SKILL, "a": "", "a/b": ""}), "cannot fetch notes.skill"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_a_problem_and_leaves_nothing(project, tmp_path, archive, cause):
    assert cause in unpack(project, archive).problem
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {
        "notes.skill",
        "skill-registry.json",
    }


def test_too_many_files(project):
    archive = zipped({"SKILL.md": SKILL, **dict.fromkeys(map(str, range(20_000)), "")})
    assert "limit of 20,000 files" in unpack(project, archive).problem


def test_a_link_is_a_copy_inside_the_skill_and_dropped_otherwise(project, tmp_path, capsys):
    (tmp_path / "private").write_text("private", encoding="utf-8")
    files = {"a/SKILL.md": SKILL, "a/.git/config": "", "beside": "beside"}
    links = {
        "a/docs/in": "../SKILL.md",
        "a/up": "../beside",
        "a/out": str(tmp_path / "private"),
        "a/loop": "loop",
    }
    assert contents(unpack(project, zipped(files, links)).folder) == {"SKILL.md": SKILL, "docs/in": SKILL}
    assert "a/out is left out" in capsys.readouterr().err


def test_a_download_is_pinned_and_a_restored_store_needs_no_network(project, site):
    site.pages["/notes.zip?token=secret"] = [(503, b""), (200, zipped({"SKILL.md": SKILL}))]
    address = site.url.replace("//", "//me:secret@") + "/notes.zip?token=secret"
    [entry] = register(project, {"slug": "notes", "archive": address})
    assert (entry.problem, entry.source) == (None, f"{site.url}/notes.zip")
    assert "secret" not in project.lock_file.read_text(encoding="utf-8")
    assert entry.folder.is_relative_to(project.store / "sources")
    assert list_skills(project) == list_skills(project, offline=True) == [entry]
    assert len(site.asked) == 2


def test_content_that_changed_under_its_pin_is_refused_until_unpinned(project):
    unpack(project, zipped({"SKILL.md": SKILL}))
    shutil.rmtree(project.store)
    assert "changed after it was pinned" in unpack(project, zipped({"SKILL.md": "new"})).problem
    assert "changed after it was pinned" in list_skills(project)[0].problem
    project.lock_file.unlink()
    assert contents(list_skills(project)[0].folder) == {"SKILL.md": "new"}


def test_offline_asks_nothing_and_one_failure_spares_the_rest(project, site):
    site.pages["/b.zip"] = zipped({"SKILL.md": SKILL})
    skills = [{"slug": name, "archive": f"{site.url}/{name}.zip"} for name in "ab"]
    assert all("without offline=1" in entry.problem for entry in register(project, *skills, offline=True))
    assert site.asked == []
    missing, sound = list_skills(project)
    assert (missing.problem, sound.problem) == (f"cannot fetch {site.url}/a.zip: HTTP 404 Not Found", None)
