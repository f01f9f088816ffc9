import shutil

import pytest

from skilleval.skills.sources.lock import read_lock
from skilleval.suites.formats.listing import list_skills
from tests.skills.sources.helpers import contents, register, zipped

LISTING = "/api/v1/skills/notes"
NOTES = {"slug": "notes", "clawhub": "notes"}


def publish(site, version):
    site.pages[LISTING] = {
        "skill": {"slug": "notes"},
        "latestVersion": {"version": version},
        "moderation": None,
    }
    site.pages[f"/api/v1/download?slug=notes&version={version}"] = zipped({"SKILL.md": version})


def test_the_latest_version_is_pinned(project, site):
    publish(site, "1.0.0")
    register(project, NOTES)
    publish(site, "2.0.0")
    shutil.rmtree(project.store)
    assert contents(list_skills(project)[0].folder) == {"SKILL.md": "1.0.0"}
    [entry] = register(project, {**NOTES, "version": "2.0.0"})
    assert (entry.source, contents(entry.folder)) == ("clawhub:notes@2.0.0", {"SKILL.md": "2.0.0"})


def test_a_pin_holds_when_clawhub_adds_or_rewrites_its_card(project, site):
    publish(site, "1")
    register(project, NOTES)
    for card in ("added", "rewritten"):
        site.pages["/api/v1/download?slug=notes&version=1"] = zipped({"SKILL.md": "1", "skill-card.md": card})
        shutil.rmtree(project.store)
        [entry] = list_skills(project)
        assert (entry.problem, contents(entry.folder)) == (None, {"SKILL.md": "1"})


def test_a_skill_kept_on_github(project, site):
    commit = "a" * 40
    site.pages[LISTING] = {"latestVersion": None}
    site.pages[f"{LISTING}/install"] = {
        "ok": True,
        "github": {"repo": "o/r", "path": "s/n", "commit": commit},
    }
    site.pages[f"/codeload/o/r/zip/{commit}"] = zipped({"r-a/s/n/SKILL.md": "ours", "r-a/s/m/SKILL.md": ""})
    assert contents(register(project, NOTES)[0].folder) == {"SKILL.md": "ours"}
    assert read_lock(project.lock_file).skills["notes"].revision == commit


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({}, "HTTP 404"),
        ({LISTING: [(409, {"message": "Two owners.", "matches": [{"ref": "@ann/notes"}]})]}, "@ann/notes"),
        ({LISTING: [(409, b"Ambiguous slug.\x1b")]}, "HTTP 409 Conflict: Ambiguous slug."),
        ({LISTING: b"<html>"}, "not ClawHub's"),
        ({LISTING: [(429, b"")] * 3}, "HTTP 429"),
        ({LISTING: {"latestVersion": {"version": "1"}, "moderation": {"isMalwareBlocked": True}}}, "malware"),
        ({LISTING: {"latestVersion": {"version": "1"}, "moderation": {"isSuspicious": True}}}, "suspicious"),
        (
            {LISTING: {}, f"{LISTING}/install": [(410, {"ok": False, "message": "Removed."})]},
            "says: Removed.",
        ),
    ],
)
def test_a_refusal_is_passed_on_and_nothing_is_downloaded(project, site, pages, cause):
    site.pages |= pages
    assert cause in register(project, NOTES)[0].problem
    assert not any("download" in path for path in site.asked)


def test_an_owner_is_sent_with_each_request(project, site):
    site.pages[f"{LISTING}?ownerHandle=ann"] = {"latestVersion": {"version": "1"}}
    site.pages["/api/v1/download?slug=notes&ownerHandle=ann&version=1"] = zipped({"SKILL.md": "hers"})
    [entry] = register(project, {"slug": "notes", "clawhub": "@Ann/notes"})
    assert contents(entry.folder) == {"SKILL.md": "hers"}


def test_a_renamed_skill_is_downloaded_by_its_new_slug(project, site):
    publish(site, "1")
    site.pages["/api/v1/skills/jottings"] = site.pages[LISTING]
    [entry] = register(project, {"slug": "notes", "clawhub": "jottings"})
    assert contents(entry.folder) == {"SKILL.md": "1"}
