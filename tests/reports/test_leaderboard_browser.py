import pytest
from playwright.sync_api import expect

from skilleval.analysis.benchmark import Row
from skilleval.models.chat import Message
from skilleval.project.paths import Project
from tests.reports.made_results import MODELS, helpful_runs, made_row, many_rows, publish, save_results


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("site"))
    save_results(project, "adder", helpful_runs(messages=(Message("user", "Add it up."),)))
    rows = [
        made_row("uneven", [-0.2, 0.55, 0.25], category="data", trigger_accuracy=0.5),
        made_row("manual", [0.0, 0.0], margin=0.15, tokens=2.5, flags=("reference-manual",)),
        made_row("manual", [0.3, 0.3], variant="improved", trigger_accuracy=0.9),
        made_row("harmful", [-0.3], description="Rewrites Invoices."),
        Row(slug="mailer", status="dependency-gated", cause="It needs MAIL_KEY."),
    ]
    return publish(project, rows)


def names(page):
    return [" ".join(text.split()) for text in page.locator(".entry .skill").evaluate_all(_NAME_AND_VARIANT)]


_NAME_AND_VARIANT = (
    "cells => cells.map(cell => `${cell.children[0].textContent} ${cell.children[1].textContent}`)"
)


def test_rows_come_by_rank_with_an_original_beside_its_improved_variant(page, address):
    page.goto(address)
    assert names(page) == ["adder", "manual improved", "manual original", "uneven", "harmful"]
    assert page.locator(".entry .rank b").all_inner_texts() == ["1", "2", "4", "3", "5"]
    assert page.locator(".entry .rank small").all_inner_texts() == [
        "tied 1–4",
        "tied 1–3",
        "tied 3–4",
        "tied 1–4",
        "",
    ]
    expect(page.locator("#unranked tbody tr")).to_have_text(["mailer dependency-gated It needs MAIL_KEY."])
    expect(page.locator(".opening")).to_contain_text("measured on its own cases")


def test_sorting_goes_both_ways_keeps_unknowns_last_and_survives_a_reload(page, address):
    page.goto(address)
    page.get_by_role("button", name="Trigger").click()
    assert names(page) == ["manual improved", "manual original", "uneven", "adder", "harmful"]
    page.get_by_role("button", name="Trigger").click()
    page.reload()
    assert names(page) == ["uneven", "manual improved", "manual original", "adder", "harmful"]
    expect(page.locator("#ranking th.trigger")).to_have_attribute("aria-sort", "ascending")
    page.get_by_role("button", name="Skill").click()
    assert names(page)[:2] == ["adder", "harmful"]


def test_each_filter_narrows_the_list_and_is_kept_in_the_address(page, address):
    page.goto(address)
    for name, value, expected in [
        ("verdict", "Not Recommended", ["manual original", "harmful"]),
        ("category", "data", ["uneven"]),
        ("flag", "reference-manual", ["manual original"]),
    ]:
        page.select_option(f"[name={name}]", value)
        page.reload()
        assert names(page) == expected
        page.click("#clear")
    page.get_by_role("button", name="1 hurts").click()
    assert (names(page), page.url) == (["harmful"], f"{address}?evidence=hurts")
    page.click("#clear")
    page.get_by_role("searchbox").press_sequentially("invoices rewr")
    assert (names(page), page.url) == (["harmful"], f"{address}?q=invoices+rewr")
    page.get_by_role("searchbox").fill("mailer")
    expect(page.locator("#nothing")).to_be_visible()
    expect(page.locator("#unranked")).to_be_visible()


def test_choosing_a_model_shows_and_orders_by_its_own_results(page, address):
    page.goto(address)
    page.select_option("[name=model]", MODELS[1])
    assert names(page) == ["uneven", "manual improved", "manual original"]
    assert page.locator(".entry [data-text=delta]").all_inner_texts() == ["+0.55", "+0.30", "0.00"]


def test_a_row_expands_by_keyboard_to_its_models_on_the_shared_axis(page, address):
    page.goto(address)
    page.locator(".entry", has_text="uneven").get_by_role("button").press("Enter")
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "true")
    page.reload()
    assert page.locator(".by-model .evidence").all_inner_texts() == ["hurts", "helps", "helps"]
    zero = page.locator("#ranking .zero").first.evaluate("line => line.getBoundingClientRect().x")
    hurt, much, some = (point.bounding_box()["x"] for point in page.locator(".by-model .point").all())
    assert hurt < zero < some < much
    page.locator(".entry", has_text="uneven").locator(".verdict").click()
    assert (page.locator(".by-model").count(), page.url) == (0, address)


def test_the_heat_map_says_in_words_where_each_skill_helps(page, address):
    page.goto(address)
    page.get_by_role("button", name="Heat map").click()
    page.get_by_role("button", name=MODELS[0]).click()
    page.reload()
    rows = page.locator("#heat-map tbody tr")
    expect(rows.nth(3).locator(".heat")).to_have_text(["-0.20 hurts", "+0.55 helps", "+0.25 helps"])
    expect(rows.last.locator(".heat")).to_have_text(["-0.30 hurts", "not run", "not run"])


@pytest.mark.parametrize("number", ["score", "delta"])
def test_a_number_leads_to_the_output_behind_it_in_two_clicks(page, address, number):
    page.goto(address)
    page.locator(f".entry [data-text={number}]").first.click()
    expect(page.locator("#grid thead")).to_be_in_viewport()
    page.locator("#grid a.fail").last.click()
    expect(page.get_by_text("Answer 2 to epsilon, without_skill")).to_be_in_viewport()
    expect(page.get_by_text("Answer 2 to epsilon, with_skill")).to_be_in_viewport()
    expect(page.locator(":target")).to_contain_text("Evidence against: Ends with a source")
    expect(page.locator(".run:has(:target) .trace").get_by_text("Add it up.")).to_be_visible()
    page.get_by_role("link", name="Leaderboard").click()
    assert page.url == address


def test_the_overhead_leads_to_a_run_in_two_clicks(page, address):
    page.goto(address)
    page.locator(".entry [data-text=time]").first.click()
    page.locator("#cost .strips").last.locator(".without_skill circle").last.click()
    expect(page.locator(".run:target .answer")).to_have_text(
        f"Answer 2 to epsilon, without_skill, {MODELS[0]}."
    )
    expect(page.locator(".run:target")).to_be_in_viewport()


def test_a_long_list_is_sorted_whole_and_shown_in_parts(page, site):
    rows = many_rows(120)
    page.goto(publish(site, rows) + "?sort=delta&order=ascending")
    assert names(page)[0] == min(rows, key=lambda row: row.delta).slug
    expect(page.locator("#count")).to_have_text("25 of 120 shown")
    page.click("#more")
    expect(page.locator(".entry")).to_have_count(120)
    page.get_by_role("button", name="Delta").click()
    assert (names(page)[0], len(names(page))) == (max(rows, key=lambda row: row.delta).slug, 25)


def test_an_empty_leaderboard_and_a_mistyped_address_still_open(page, site, address):
    page.goto(publish(site))
    expect(page.locator("#nothing")).to_have_text("No skill has a rank yet.")
    page.goto(f"{address}?sort=constructor&order=up&view=x&open=y")
    assert len(names(page)) == 5


@pytest.mark.parametrize("width", [390, 1280])
def test_no_page_is_wider_than_the_window(page, address, width):
    page.set_viewport_size({"width": width, "height": 800})
    for ending in ("index.html?open=skills/uneven.html", "index.html?view=models", "skills/adder.html"):
        page.goto(address.replace("index.html", ending))
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [390, 1280])
def test_no_cell_runs_into_the_next_in_a_long_list(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(publish(site, many_rows(300)) + "?evidence=inconclusive&sort=score&order=ascending")
    spilling = (
        "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).map(cell => cell.innerText)"
    )
    assert page.locator(".entry > :not(.chart)").evaluate_all(spilling) == []
