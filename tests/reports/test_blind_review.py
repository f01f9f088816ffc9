import httpx
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from skilleval.evaluation.feedback import Feedback, Label
from skilleval.models.chat import Message, ToolCall
from skilleval.reports.review.blind import most_telling_first
from tests.reports.made_results import CASES, CHECKS, made_run, save_results
from tests.reports.reviewing import press, saved, serving

ARMS = ("with_skill", "without_skill")


def called(number, tool, arguments, result):
    call = Message("assistant", "", (ToolCall(number, tool, arguments),))
    return call, Message("tool", result, tool_call_id=number)


@pytest.fixture
def review(site):
    adding = called("1", "bash", '{"command": "add 1 2"}', "3")
    reading = called("2", "read_file", '{"path": "/skill/SKILL.md"}', "Secret method")
    runs = [
        made_run(
            case, arm, 1, (True, with_skill), answer=f"Sum {n}.{side}", messages=adding + reading * with_skill
        )
        for n, case in enumerate(CASES)
        for side, arm in enumerate(ARMS)
        for with_skill in [arm == "with_skill"]
    ]
    save_results(site, "adder", runs)
    with serving(site.workspace("adder"), blind=True) as server:
        yield server


def test_the_page_holds_the_transcript_and_nothing_of_a_verdict_or_an_arm(review):
    content = httpx.get(review.url).text.partition("<main")[2].partition("</main>")[0]
    assert content.count("add 1 2") == 10
    for clue in (*ARMS, "With skill", "Evidence", "SKILL.md", "Secret method", "tokens", "mark", "passed"):
        assert clue not in content


def test_the_verdict_follows_a_label_the_arm_follows_all_and_only_a_first_answer_is_blind(review, site, page):
    page.goto(review.url)
    first = page.locator(".case").first
    expect(first.locator(".label button:visible")).to_have_text(["Pass", "Fail"] * 2)
    press(page, "jd")
    expect(first.locator(".revealed:visible")).to_have_text(
        f"The judge said pass, and you disagree. Evidence for: {CHECKS[0]}"
    )
    expect(first.locator(".origin")).to_be_hidden()
    press(page, "ja")
    arm = "With skill" if first.locator(".answer").inner_text().endswith("0") else "Without skill"
    expect(first.locator(".origin")).to_contain_text(arm)
    assert [label.blind for label in saved(site.workspace("adder")).labels] == [True, True]
    press(page, "udka")
    assert [label.blind for label in saved(site.workspace("adder")).labels] == [False, False]


def test_a_label_given_in_sight_of_the_verdict_is_not_blind(review, site, page):
    page.goto(review.url)
    page.get_by_role("link", name="Leave blind review").click()
    page.get_by_role("button", name="Agree", exact=True).first.click()
    press(page, "")
    assert [label.blind for label in saved(site.workspace("adder")).labels] == [False]


def test_outputs_that_say_most_about_the_judge_come_first():
    def run(case, repeat, passed, arm=ARMS[0]):
        return made_run(case, arm, repeat, (True, passed)).result

    usual = [run("alpha", repeat, True) for repeat in range(1, 9)]
    rare, other_case, done = run("alpha", 9, False), run("beta", 1, True), run("gamma", 1, False)
    typed = run("delta", 1, False)
    typed = replace(typed, expectations=tuple(replace(each, kind="contains") for each in typed.expectations))
    feedback = Feedback(tuple(Label(done.output_hash, check, True) for check in CHECKS))
    order = most_telling_first([done, typed, *usual, *usual, other_case, rare], feedback)
    assert rare in order[:2]
    assert (order[2], order[-2:], len(order)) == (other_case, [typed, done], 12)


def test_the_order_does_not_follow_the_arms():
    runs = [made_run(f"c{n}", arm, 1, (True, arm == ARMS[0])).result for n in range(20) for arm in ARMS]
    arms = [run.arm for run in most_telling_first(runs, Feedback())]
    assert len(set(arms[:10])) == len(set(arms[::2])) == 2
