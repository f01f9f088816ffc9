"""Seeing what a run made."""

import json
import select
import shutil
import socket
import tracemalloc

import pytest
from playwright.sync_api import expect

from skilleval.models.chat import Image, Message, Text, ToolCall
from skilleval.project.files import File
from skilleval.project.paths import Project
from skilleval.reports.outputs import previews
from skilleval.reports.skill_page import write_report
from tests.reports.made_documents import documents, noisy_png
from tests.reports.made_results import CASES, helpful_runs, made_run, save_results
from tests.reports.reviewing import serving


def written(project, runs):
    write_report(project.report("adder"), save_results(project, "adder", runs))
    return project.report("adder").as_uri()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A run that made a file of every kind, those files, and a socket that its HTML tries to reach."""
    project = Project(tmp_path_factory.mktemp("site"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        files = documents(f"http://127.0.0.1:{listener.getsockname()[1]}")
        written(project, [made_run("alpha", "with_skill", 1, (True, True), files=files)])
        yield project, files, listener


def opened_file(page, name):
    file = page.locator(".file", has=page.locator("code", has_text=name))
    file.locator("summary").first.click()
    return file


def download(page, path):
    with page.expect_download() as started:
        page.get_by_role("link", name=f"Download {path}").first.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_every_file_downloads_whole_from_the_site_and_from_review(tabs, made):
    project, files, _ = made
    with serving(project.workspace("adder")) as server:
        for address, prefix, some in [
            (project.report("adder").as_uri(), "", files[:9]),
            (server.url, "", files[6:]),
            (f"{server.url}?blind", "output-1-", files[2::6]),
        ]:
            page = tabs(address)
            for file in some:
                assert download(page, file.path) == (prefix + file.path.rpartition("/")[2], file.content)


def test_the_site_holds_no_file_of_a_run_that_a_browser_would_run(made):
    names = {path.name for path in made[0].leaderboard.rglob("*") if path.is_file()}
    assert {name for name in names if not name.endswith(".js")} == {"adder.html"}


def test_each_kind_of_file_is_shown_as_what_it_is(page, made):
    page.goto(made[0].report("adder").as_uri())
    expect(opened_file(page, "totals.xlsx").locator("td")).to_have_text(["Region", "Total", "North", "1250"])
    expect(opened_file(page, "rows.csv").locator("td")).to_have_text(["name", "note", "发票", "a, b"])
    expect(opened_file(page, "letter.docx").locator("pre")).to_contain_text("Dear finance team")
    pages = opened_file(page, "report.pdf").locator("img")
    expect(pages).to_have_count(2)
    expect(pages.last).not_to_have_js_property("naturalWidth", 0)
    notes = opened_file(page, "notes.md")
    expect(notes.locator("h1")).to_have_text("Findings")
    expect(notes.locator("td")).to_have_text(["1", "<b>2</b> ![x](http://127.0.0.1:9/x.png)"])
    expect(opened_file(page, "broken.pdf")).to_contain_text("No preview: the file is not a valid pdf")
    expect(opened_file(page, "data.bin")).to_contain_text("No preview: it is not UTF-8 text")


def test_html_is_shown_with_its_styles_and_with_no_script_or_network(tabs, made):
    page = tabs(made[0].report("adder").as_uri())
    frame = opened_file(page, "page.html").frame_locator("iframe")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.locator("h1")).to_have_text("Totals")
    frame.get_by_text("Go").click()
    expect(frame.locator("h1")).to_have_text("Totals")
    assert select.select([made[2]], [], [], 0)[0] == [], "it connected"


def test_a_documents_preview_is_made_once(made, monkeypatch):
    monkeypatch.setattr(previews, "read_document", None)
    written(made[0], [made_run("alpha", "with_skill", 1, (True, True), files=made[1])])


def test_every_run_shows_its_large_image_and_the_page_stays_small(page, site):
    runs = [
        made_run(
            CASES[n % 3],
            ("with_skill", "without_skill")[n // 12],
            n % 12 // 3 + 1,
            (True, True),
            files=(chart,),
        )
        for n in range(24)
        for chart in [File("chart.png", noisy_png(n))]
    ]
    page.goto(written(site, runs))
    assert site.report("adder").stat().st_size < 200_000
    for tab in page.locator(".arm.with_skill .run-tabs button").all():
        tab.click()
    expect(page.locator("img[src]")).to_have_count(24)
    expect(page.locator("img:visible").last).to_have_js_property("naturalWidth", 410)


def test_with_252_runs_a_transcript_keeps_its_last_call_as_plain_text(page, site):
    def steps(number):
        arguments = json.dumps({"command": f'cd work\necho "step {number}"'})
        call = ToolCall(str(number), "bash", arguments)
        return Message("assistant", "", (call,)), Message("tool", "ok " * 200, tool_call_id=str(number))

    messages = tuple(message for number in range(1, 31) for message in steps(number))
    page.goto(written(site, helpful_runs([f"c{n}" for n in range(21)], repeats=6, messages=messages)))
    page.locator("#grid a.mark").last.click()
    last_call = page.locator(".run:has(:target) .call pre").last
    expect(last_call).to_contain_text("step 30")
    assert last_call.inner_text() == 'cd work\necho "step 30"'


def test_a_conversation_is_shown_as_one_with_its_images(page, site):
    asking = Message("assistant", "", (ToolCall("1", "ask_user", '{"question": "Which currency?"}'),))
    messages = (
        Message("system", "The skill."),
        Message("user", (Text("Add it up."), Image("image/png", noisy_png(0, side=4)))),
        asking,
        Message("tool", "Euros.", tool_call_id="1"),
        Message("assistant", "12 euros."),
        Message("user", "And in words?"),
        Message("assistant", "Twelve."),
    )
    page.goto(
        written(site, [made_run("a", "with_skill", 1, (True, True), answer="Twelve.", messages=messages)])
    )
    expect(page.locator(".answer .user pre")).to_have_text(["Add it up.", "Euros.", "And in words?"])
    expect(page.locator(".answer .assistant pre")).to_have_text(["Which currency?", "12 euros.", "Twelve."])
    expect(page.locator(".answer img")).to_have_js_property("naturalWidth", 4)


def test_an_answer_in_markdown_is_rendered_with_its_source_at_hand(page, site):
    page.goto(written(site, [made_run("a", "with_skill", 1, (True, True), answer="## Sum\n- **12**")]))
    expect(page.locator(".answer li strong")).to_have_text("12")
    page.locator(".answer").get_by_text("Source").click()
    assert page.locator(".answer pre").inner_text() == "## Sum\n- **12**"


def test_a_cut_is_stated_and_the_whole_can_be_downloaded(tabs, site):
    long = "é" * previews.LONGEST_TEXT + "end"
    files = (File("long.txt", long.encode()), File("long.csv", b"1,2\n" * 600))
    page = tabs(written(site, [made_run("a", "with_skill", 1, (True, True), answer=long, files=files)]))
    expect(page.locator(".answer small")).to_contain_text("Only the first 500,000 characters are shown")
    expect(page.locator(".file", has_text="long.txt").locator("small")).to_contain_text("first 500,000 bytes")
    expect(page.locator(".file", has_text="long.csv").locator("small")).to_contain_text("The table is cut")
    assert download(page, "response.md")[1] == long.encode()
    shutil.rmtree(site.leaderboard / "skills/adder.files")
    page.reload()
    expect(page.locator(".answer")).to_contain_text("The folder adder.files must be beside this page")


def test_files_are_read_one_at_a_time_stored_once_and_removed_with_their_runs(site):
    size, folder = 1_000_000, site.leaderboard / "skills/adder.files"
    runs = [
        made_run("a", "with_skill", n, (True, True), files=(File("f", b"\0" * (size + n % 12)),))
        for n in range(24)
    ]
    inputs = save_results(site, "adder", runs)
    write_report(site.report("warm-up"), inputs)
    tracemalloc.start()
    write_report(site.report("adder"), inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * size
    assert sum(path.stat().st_size > size for path in folder.iterdir()) == 12
    written(site, helpful_runs())
    assert not folder.exists()
