import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from skilleval.evaluation.calibrate import against_labels
from skilleval.evaluation.feedback import Comment, Feedback, Label
from skilleval.execution.records import RunRecord
from skilleval.project.paths import Project
from tests.reports.made_results import CHECKS, MODELS, helpful_runs, made_run, save_results
from tests.reports.reviewing import poll, press, saved, serving, until_saved
from tests.support.project import make_cases, obedient

ADVICE = {
    "strategy": "none",
    "edits": [{"op": "add", "old": "", "new": "Pick well.", "reason": "It was wrong."}],
}
FIRST_OUTPUT = helpful_runs()[0].result.output_hash
LABEL = {"output_hash": FIRST_OUTPUT, "assertion": CHECKS[0], "passed": False}


@pytest.fixture
def workspace(site):
    save_results(site, "adder", helpful_runs())
    return site.workspace("adder")


# Name it before `page`, so that the page is closed first.
@pytest.fixture
def review(workspace):
    with serving(workspace) as server:
        yield server


def post(review, *edits, path="feedback", client=httpx, **headers):
    body = {"identity": review.site.identity, "edits": [{"kind": "label", **edit} for edit in edits]}
    return client.post(review.url + path, json=body, headers={"Origin": review.url.rstrip("/"), **headers})


def test_feedback_given_by_keyboard_is_saved_at_once_and_survives_a_reload(review, workspace, page):
    remark = "</textarea></script> ``` {{7*7}} too terse"
    page.goto(review.url)
    press(page, f"jajdxf{remark}")
    assert saved(workspace) == Feedback(
        (Label(FIRST_OUTPUT, CHECKS[0], True, "alpha"), Label(FIRST_OUTPUT, CHECKS[1], False, "alpha")),
        (Comment(FIRST_OUTPUT, remark, "alpha", "with_skill", rejected=True),),
    )
    page.reload()
    expect(page.locator(".label [aria-pressed=true]")).to_have_text(["Agree", "Disagree"])
    expect(page.locator("textarea").first).to_have_value(remark)
    expect(page.locator("#missing li")).to_have_text([f"Case alpha: {remark}"])


def test_a_rejected_output_that_failed_a_check_is_no_missing_assertion(review, workspace, page):
    page.goto(review.url)
    press(page, "nnnx")
    assert [(each.arm, each.rejected) for each in saved(workspace).comments] == [("without_skill", True)]
    expect(page.locator("#missing")).to_be_hidden()


def test_a_first_release_file_opens_whole_and_only_what_is_withdrawn_goes(review, workspace, site, page):
    labels = [LABEL, LABEL | {"assertion": CHECKS[1], "case": "alpha"}, LABEL | {"output_hash": "gone"}]
    comments = [{"output_hash": FIRST_OUTPUT, "text": "One\r\ntwo", "case": "alpha", "arm": "with_skill"}]
    workspace.feedback(1).write_text(
        json.dumps({"labels": labels, "comments": comments, "format": 1}), "utf-8"
    )
    before = saved(workspace)
    save_results(site, "adder", helpful_runs(), iteration=2)
    page.goto(review.url)
    expect(page.locator(".label [aria-pressed=true]")).to_have_text(["Disagree", "Disagree"])
    expect(page.locator("textarea").first).to_have_value("One\ntwo")
    expect(page.locator("#unmatched li")).to_contain_text("No run of this case has this output")
    press(page, "ju")
    assert saved(workspace) == Feedback(before.labels[1:], before.comments)


def test_two_tabs_learn_of_each_other_and_neither_undoes_the_other(review, workspace, tabs):
    first, second = tabs(review.url), tabs(review.url)
    press(first, "jafToo terse")
    press(second, "jx")
    assert saved(workspace).comments == (Comment(FIRST_OUTPUT, "Too terse", "alpha", "with_skill", True),)
    expect(second.locator("textarea").first).to_have_value("Too terse")
    expect(second.locator(".label [aria-pressed=true]")).to_have_text(["Agree"])
    expect(first.locator(".comment input").first).to_be_checked()


def test_texts_written_on_one_output_at_the_same_time_are_both_kept(review, workspace, tabs):
    page = tabs(review.url)
    page.route("**/feedback", lambda route: route.abort())
    page.keyboard.type("jfMine")
    post(review, {"kind": "text", "output_hash": FIRST_OUTPUT, "text": "Theirs"})
    page.unroute("**/feedback")
    poll(page)
    expect(page.locator("#saved")).to_contain_text("after the text that another tab wrote")
    expect(page.locator("textarea").first).to_have_value("Theirs\n\nMine")
    assert [comment.text for comment in saved(workspace).comments] == ["Theirs\n\nMine"]


def test_equal_outputs_are_shown_once_and_a_second_press_withdraws_nothing(review, workspace, site, page):
    runs = [
        run for model in MODELS[:2] for run in helpful_runs(["alpha"], 3, model=model, answer="The same.")
    ]
    save_results(site, "adder", runs)
    page.goto(review.url)
    expect(page.get_by_text("The same.", exact=True).locator("visible=true")).to_have_count(1)
    press(page, "ja" * 12)
    page.get_by_role("button", name="Agree", exact=True).first.dblclick()
    until_saved(page)
    assert {label.assertion for label in saved(workspace).labels} == set(CHECKS)
    expect(page.locator("#label-count")).to_have_text("2 labels, on 2 of the judge's 2 verdicts")


def test_the_same_answer_in_two_cases_has_a_label_and_a_comment_in_each(review, workspace, site, page):
    runs = [
        made_run(case, "with_skill", 1, (passed,), checks=("It is right",), answer="Yes.")
        for case, passed in [("alpha", True), ("beta", False)]
    ]
    save_results(site, "adder", runs)
    page.goto(review.url)
    press(page, "jajaxfNo")
    page.reload()
    expect(page.locator(".label [aria-pressed=true]")).to_have_text(["Agree", "Agree"])
    expect(page.locator("#label-count")).to_have_text("2 labels, on 2 of the judge's 2 verdicts")
    assert [box.input_value() for box in page.locator("textarea").all()] == ["", "No"]
    judged = [replace(run.result, judge_model="judge") for run in runs]
    calibration = against_labels("judge", saved(workspace).labels, judged)
    assert (calibration.labels, calibration.disagreements) == (2, ())
    page.goto(f"{review.url}?blind")
    revealed = sorted(page.locator(".revealed").all_inner_texts())
    assert [text.partition(".")[0] for text in revealed] == [
        f"The judge said {verdict}, and you agree" for verdict in ("fail", "pass")
    ]


def test_a_label_follows_a_renamed_case_and_never_moves_to_another(review, workspace, site):
    def shown_under(*answers):
        runs = [made_run(case, "with_skill", 1, (True, True), answer=text) for case, text in answers]
        save_results(site, "adder", runs)
        return [(each["label"]["case"], each["unmatched"]) for each in post(review).json()["labels"]]

    label = LABEL | {"output_hash": RunRecord(answer="Yes.").output_hash, "case": "old"}
    post(review, label)
    assert shown_under(("old", "No."), ("other", "Yes.")) == [("old", "output")]
    assert shown_under(("new", "Yes."), ("other", "No.")) == [("new", None)]
    post(review, label | {"case": "new", "passed": True})
    assert [(each.case, each.passed) for each in saved(workspace).labels] == [("new", True)]


def test_a_tab_cannot_save_into_another_skill_that_took_its_port(workspace, site, tabs):
    save_results(site, "other", helpful_runs())
    with serving(workspace) as server:
        page = tabs(server.url)
    with serving(site.workspace("other"), server.server_port):
        page.keyboard.type("ja")
        expect(page.locator("#saved")).to_contain_text("Not saved: this address now serves another review")
    assert saved(site.workspace("other")) == Feedback()
    with serving(workspace):
        poll(page)
        until_saved(page)
    assert len(saved(workspace).labels) == 1


def test_labels_given_while_the_server_is_down_reach_it_even_if_the_tab_is_closed(workspace, tabs):
    with serving(workspace) as server:
        page = tabs(server.url)
    page.keyboard.type("jajd")
    expect(page.locator("#saved")).to_contain_text(f'--port {server.server_port}". 2 changes kept')
    page.close()
    with serving(workspace) as again:
        assert again.url == server.url
        until_saved(tabs(again.url))
    assert [label.passed for label in saved(workspace).labels] == [True, False]


def test_two_servers_on_one_skill_lose_no_label(review, workspace):
    with serving(workspace) as other, ThreadPoolExecutor(8) as pool, httpx.Client() as client:
        assert other.url != review.url
        labels = [((review, other)[n % 2], LABEL | {"assertion": str(n)}) for n in range(144)]
        replies = list(pool.map(lambda each: post(*each, client=client), labels))
    assert {reply.status_code for reply in replies} == {200}
    assert len(saved(workspace).labels) == 144


def test_a_label_on_an_assertion_since_reworded_is_kept_and_the_page_says_so(review, workspace, site, page):
    page.goto(review.url)
    save_results(site, "adder", helpful_runs(checks=("Gives the total", CHECKS[1])))
    press(page, "jd")
    expect(page.locator("#rebuilt")).to_be_visible()
    page.get_by_role("link", name="Reload").click()
    expect(page.locator("#rebuilt")).to_be_hidden()
    expect(page.get_by_text(f'Case alpha: fail for "{CHECKS[0]}"')).to_be_visible()
    expect(page.locator("#unmatched li")).to_contain_text("The assertion was reworded or removed")
    assert saved(workspace).labels == (Label(**LABEL, case="alpha"),)


def test_a_long_text_is_saved_whole_and_one_past_the_limit_is_refused_aloud(review, workspace, page):
    page.goto(review.url)
    page.keyboard.type("jf")
    page.keyboard.insert_text("語" * 12_000)
    until_saved(page)
    page.keyboard.insert_text("語" * 90_000)
    page.keyboard.press("Escape")
    page.keyboard.type("a")
    expect(page.locator("#label-count")).to_contain_text("1 label")
    expect(page.locator("#saved")).to_contain_text("has 102,000 characters. Shorten it to 100,000")
    assert [len(comment.text) for comment in saved(workspace).comments] == [12_000]
    page.locator("textarea").first.fill("Short.")
    until_saved(page)
    assert ([each.text for each in saved(workspace).comments], len(saved(workspace).labels)) == (
        ["Short."],
        1,
    )


def test_a_save_that_fails_says_so_and_is_tried_again(review, workspace, tabs):
    page = tabs(review.url)
    workspace.feedback(1).write_text("{ half a file", encoding="utf-8")
    page.keyboard.type("jd")
    expect(page.locator("#saved")).to_contain_text("Not saved")
    assert workspace.feedback(1).read_text(encoding="utf-8") == "{ half a file"
    workspace.feedback(1).unlink()
    poll(page)
    until_saved(page)
    assert saved(workspace).labels == (Label(**LABEL, case="alpha"),)


def test_a_request_from_another_origin_or_to_another_name_is_refused(review, workspace):
    other = f"127.0.0.1:{review.server_port + 1}"
    reading = httpx.get(review.url, headers={"Origin": f"http://{other}"})
    assert not any(name.startswith("access-control") for name in reading.headers)
    assert reading.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert httpx.get(review.url, headers={"Host": "site.example"}).status_code == 403
    assert httpx.post(review.url + "feedback", json=LABEL).status_code == 403
    for headers in [
        {"Origin": f"http://{other}"},
        {"Origin": "null"},
        {"Origin": "http://site.example", "Host": "site.example"},
    ]:
        assert post(review, LABEL, **headers).status_code == 403
    assert saved(workspace) == Feedback()
    assert post(review, LABEL).status_code == 200


def test_only_the_page_is_served_and_only_feedback_is_taken(review, workspace):
    for path in ("benchmark.json", "attachments/..%2Fbenchmark.json"):
        assert httpx.get(review.url + path).status_code == 404
    assert post(review, LABEL, path="other").status_code == 404
    assert post(review, LABEL | {"passed": "yes"}).status_code == 400
    assert saved(workspace) == Feedback()


def test_a_page_of_another_origin_can_neither_read_nor_write(review, workspace, site, tabs):
    with serving(site.workspace("none")) as other:
        page = tabs(f"{other.url}blank")
    assert page.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", review.url) == "refused"
    sending = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => {})"
    body = {"identity": review.site.identity, "edits": [{"kind": "label", **LABEL}]}
    page.evaluate(sending, [f"{review.url}feedback", json.dumps(body)])
    assert saved(workspace) == Feedback()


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


def test_feedback_outlives_clean_and_an_edit_and_reaches_calibrate_and_the_improver(tabs, project):
    project.configure(improvement_model="openai/improver")
    first, *others = make_cases("fruit", prose=True)
    failing = [case | {"assertions": [{"type": "contains", "value": "KIWI"}]} for case in others]
    project.add_skill("fruit", cases=[first | {"split": "train"}, *failing])
    project.build()
    with reviewing(project.root, "fruit") as address:
        page = tabs(address)
        expect(page.locator(".label small").first).to_have_text("not the judge's verdict")
        expect(page.locator(".label small").nth(1)).to_have_text("counts toward calibrate")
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
