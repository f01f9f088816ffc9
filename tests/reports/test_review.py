import json
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from skilleval.evaluation.feedback import Comment, Feedback, Label, read_feedback
from skilleval.project.paths import Project
from skilleval.project.records import write_record
from skilleval.reports.review_server import ReviewServer
from tests.reports.made_results import CHECKS, helpful_runs, save_results
from tests.support.project import make_cases, obedient

ADVICE = {
    "strategy": "none",
    "edits": [{"op": "add", "old": "", "new": "Pick well.", "reason": "It was wrong."}],
}
FIRST_OUTPUT = helpful_runs()[0].result.output_hash
LABEL = {"output_hash": FIRST_OUTPUT, "assertion": CHECKS[0], "passed": False}


@pytest.fixture
def review(site):
    save_results(site, "adder", helpful_runs())
    with ReviewServer(site.workspace("adder")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def saved(review):
    return read_feedback(map(review.workspace.feedback, review.workspace.iterations()))


def post(review, path, body, **headers):
    return httpx.post(review.url + path, json=body, headers={"Origin": review.url.rstrip("/"), **headers})


def press(page, keys):
    page.keyboard.type(keys)
    expect(page.locator("#saved")).to_have_text("Saved to feedback.json")


def test_feedback_given_by_keyboard_is_saved_at_once_and_survives_a_reload(page, review):
    remark = "</textarea></script> ``` {{7*7}} too terse"
    page.goto(review.url)
    press(page, f"jajdxf{remark}")
    assert saved(review) == Feedback(
        (Label(FIRST_OUTPUT, CHECKS[0], True, "alpha"), Label(FIRST_OUTPUT, CHECKS[1], False, "alpha")),
        (Comment(FIRST_OUTPUT, remark, "alpha", "with_skill", rejected=True),),
    )
    expect(page.locator("#missing li")).to_have_text([f"Case alpha: {remark}"])
    page.reload()
    expect(page.locator(".label [aria-pressed=true]")).to_have_text(["Agree", "Disagree"])
    expect(page.locator("textarea").first).to_have_value(remark)
    expect(page.locator("#missing li")).to_have_text([f"Case alpha: {remark}"])


def test_a_rejected_output_that_failed_a_check_is_no_missing_assertion(page, review):
    page.goto(review.url)
    press(page, "nnx")
    page.reload()
    assert [(comment.arm, comment.rejected) for comment in saved(review).comments] == [
        ("without_skill", True)
    ]
    expect(page.locator("#missing")).to_be_hidden()


def test_a_label_from_an_earlier_iteration_is_shown_and_can_be_withdrawn(page, review, site):
    write_record(review.workspace.feedback(1), Feedback((Label(**LABEL),)))
    save_results(site, "adder", helpful_runs(), iteration=2)
    page.goto(review.url)
    expect(page.locator(".label [aria-pressed=true]")).to_have_text(["Disagree"])
    press(page, "jd")
    assert saved(review) == Feedback()


def test_feedback_shows_on_every_run_with_the_same_output(page, review, site):
    save_results(site, "adder", helpful_runs(cases=["alpha"], answer="The same."))
    page.goto(review.url)
    press(page, "jafok")
    expect(page.locator(".label [aria-pressed=true]")).to_have_count(4)
    expect(page.locator("textarea").last).to_have_value("ok")


def test_hidden_arms_are_neither_named_nor_in_a_fixed_order(page, review, site):
    save_results(site, "adder", helpful_runs(repeats=4, answer="Some text."))
    page.goto(review.url)
    page.keyboard.press("b")
    page.reload()
    shown = page.locator("main").inner_text().lower()
    assert "some text." in shown
    assert not any(clue in shown for clue in ("skill", "token", "%"))
    assert 0 < page.locator(".run.with_skill:first-child").count() < 20
    page.keyboard.press("b")
    assert page.locator(".run.with_skill:first-child").count() == 20


def test_a_save_that_fails_says_so_and_is_tried_again(browser, review):
    with browser.new_page() as page:
        page.goto(review.url)
        review.workspace.feedback(1).write_text("{ half a file", encoding="utf-8")
        page.keyboard.type("jd")
        expect(page.locator("#saved")).to_contain_text("Not saved")
        assert review.workspace.feedback(1).read_text(encoding="utf-8") == "{ half a file"
        review.workspace.feedback(1).unlink()
        press(page, "")
    assert saved(review).labels == (Label(**LABEL, case="alpha"),)


def test_a_request_from_another_origin_or_to_another_name_is_refused(review):
    other = f"127.0.0.1:{review.server_port + 1}"
    reading = httpx.get(review.url, headers={"Origin": f"http://{other}"})
    assert not any(name.startswith("access-control") for name in reading.headers)
    assert reading.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert httpx.get(review.url, headers={"Host": "site.example"}).status_code == 403
    assert httpx.post(review.url + "label", json=LABEL).status_code == 403
    for headers in [
        {"Origin": f"http://{other}"},
        {"Origin": "null"},
        {"Origin": "http://site.example", "Host": "site.example"},
    ]:
        assert post(review, "label", LABEL, **headers).status_code == 403
    assert saved(review) == Feedback()
    assert post(review, "label", LABEL).status_code == 204


def test_only_the_page_is_served_and_only_feedback_is_taken(review):
    assert httpx.get(review.url + "benchmark.json").status_code == 404
    assert post(review, "other", LABEL).status_code == 404
    assert post(review, "label", {**LABEL, "passed": "yes"}).status_code == 400
    assert saved(review) == Feedback()


def test_a_page_of_another_origin_can_neither_read_nor_write(browser, review, site):
    with ReviewServer(site.workspace("none")) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"{other.url}blank")
        other.shutdown()
        assert page.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", review.url) == "refused"
        sending = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => {})"
        page.evaluate(sending, [f"{review.url}label", json.dumps(LABEL)])
    assert saved(review) == Feedback()


@contextmanager
def reviewing(folder, *arguments):
    command = [sys.executable, "-m", "skilleval", "review", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    assert process.returncode == 0


def test_feedback_outlives_clean_and_an_edit_and_reaches_calibrate_and_the_improver(page, project):
    project.configure(improvement_model="openai/improver")
    first, *others = make_cases("fruit", prose=True)
    failing = [case | {"assertions": [{"type": "contains", "value": "KIWI"}]} for case in others]
    project.add_skill("fruit", cases=[first | {"split": "train"}, *failing])
    project.build()
    with reviewing(project.root, "fruit") as address:
        page.goto(address)
        press(page, "jjdxfWrong fruit")
        project.build("clean")
        project.write("skills/fruit/SKILL.md", project.text("skills/fruit/SKILL.md") + "Be brief.\n")
        project.build("calibrate", "card")
        page.reload()
    expect(page.locator(".facts")).to_contain_text("Iteration2")
    expect(page.locator("#missing li")).to_have_text(["Case case-1: Wrong fruit"])
    expect(page.locator("#judge tbody")).to_contain_text("It names a fruit.")
    assert "Wrong fruit" in project.text("leaderboard/skills/fruit.html").partition("Missing assertions")[2]
    project.server.script = lambda request: ADVICE if request.model == "improver" else obedient(request)
    assert any("Wrong fruit" in request.text for request in project.build("brief:fruit"))


def test_the_command_finds_what_eval_left_outside_a_project(tmp_path):
    save_results(Project(tmp_path / ".skilleval"), "adder", helpful_runs())
    with reviewing(tmp_path, "adder") as address:
        assert "Answer 1 to alpha" in httpx.get(address).text


def test_the_command_names_a_mistake_and_its_cure(project):
    assert "run `doit card:adder`" in project.skilleval("review", "adder").output
    save_results(Project(project.root), "adder", helpful_runs())
    assert 'did you mean "adder"?' in project.skilleval("review", "ader").output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = project.skilleval("review", "adder", "--port", taken.getsockname()[1])
    assert (finished.code, "choose another" in finished.output) == (2, True)
