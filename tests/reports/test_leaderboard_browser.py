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


ARABIC = "يراجع الفواتير قبل إرسالها إلى العميل " * 5


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Two models, long names, other scripts, a skill with too few cases and a folder of tasks."""
    project = Project(tmp_path_factory.mktemp("site"))
    long_model = f"openai/{'m' * 70}"
    save_results(project, "adder", [run for model in MODELS[:2] for run in helpful_runs(model=model)])
    save_results(project, "tiny", helpful_runs(cases=["alpha", "beta"]))
    save_results(
        project, "w" * 60, helpful_runs(["c" * 90, "d", "e"], model=long_model, checks=("x" * 90, "y"))
    )
    rows = [
        made_row("cafe-au-lait", [0.4], description=ARABIC),
        made_row("menu", [0.3], description="For a Café.", flags=("partial",)),
        *(made_row(f"task-{n}", [0.1 * n], case_count=1, group="tasks") for n in (1, 2, 3)),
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
    expect(page.locator("#unranked .status .pill")).to_have_text(["dependency-gated"])
    expect(page.locator("#unranked")).to_contain_text("It needs MAIL_KEY.")
    expect(page.locator("#unranked .number")).to_have_count(0)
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
    expect(page.locator(".entry .name").nth(25)).to_be_focused()
    page.reload()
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


def test_a_count_is_of_the_rows_that_it_opens_on_all_models_and_on_one(page, address):
    for query, counts in [
        ("", [3, 1, 1, 1]),
        (f"?model={MODELS[0]}", [2, 1, 2, 1]),
        ("?q=man", [1, 1, 0, 0]),
    ]:
        page.goto(address + query)
        for button, count in zip(page.locator(".tally button").all(), counts, strict=True):
            button.click()
            assert (button.locator("b").inner_text(), page.locator(".name:visible").count()) == (
                str(count),
                count,
            )


@pytest.mark.parametrize("model", ["", MODELS[1]])
def test_ranks_run_from_one_and_every_member_of_a_tie_has_its_mark(page, site, model):
    rows = many_rows(40)
    page.goto(f"{publish(site, rows)}?model={model}")
    assert page.locator(".entry .rank b").all_inner_texts() == [str(n) for n in range(1, 41)]
    marks = page.locator(".entry .rank small").all_inner_texts()
    assert any(marks)
    for mark in set(marks) - {""}:
        first, last = map(int, mark.removeprefix("tied ").split("–"))
        assert [n for n, each in enumerate(marks, 1) if each == mark] == list(range(first, last + 1))
    if model:
        scores = page.locator(".entry[data-evidence=helps] [data-text=score]").all_inner_texts()
        assert scores == sorted(scores, key=float, reverse=True)


def test_a_row_says_whether_to_install_where_it_hurts_and_what_its_flags_mean(page, address):
    page.goto(address)
    adder, uneven = (page.locator(".entry", has_text=slug) for slug in ("adder", "uneven"))
    expect(adder.locator(".recommendation")).to_contain_text("Install it")
    expect(uneven.locator(".delta")).to_contain_text("hurts on large-model")
    colours = {row.locator(".evidence").evaluate("e => getComputedStyle(e).color") for row in (adder, uneven)}
    assert len(colours) == 2
    page.locator(".entry", has_text="reference-manual").get_by_role("button").click()
    expect(page.locator(".about")).to_contain_text("It mostly explains a subject")
    for term in ("Interval", "Inconclusive means", "Conditional, from 5", "Marginal, from 3", "is tied with"):
        expect(page.locator("#method")).to_contain_text(term)


def test_a_skill_with_too_few_cases_has_no_verdict_here_or_on_its_page(page, varied):
    page.goto(varied)
    expect(page.locator("#unranked tr", has_text="tiny")).to_contain_text("too few cases")
    expect(page.locator(".entry", has_text="menu").locator(".verdict .pill")).to_have_text("partial run")
    page.get_by_role("link", name="tiny").click()
    expect(page.locator(".score .pill")).to_have_text("too few cases")
    assert not any(text in page.locator(".opening").inner_text() for text in ("Recommended", "Install it"))


def test_a_folder_of_tasks_has_one_overall_gain(page, varied):
    page.goto(varied)
    expect(page.locator("#groups tbody th")).to_contain_text("Over 3 tasks")
    expect(page.locator("#groups .number")).to_have_text("+0.20")


def test_tasks_alone_are_listed_with_their_deltas_by_folder_and_by_model(page, site):
    rows = [
        made_row(f"{folder}-{n}", [0.1 * n, -0.1 * n], case_count=1, group=folder)
        for folder in ("near", "far")
        for n in (1, 2)
    ]
    page.goto(publish(site, rows))
    expect(page.locator("#ranking")).to_be_hidden()
    page.select_option("[name=folder]", "far")
    page.select_option("[name=model]", MODELS[1])
    expect(page.locator("#unranked .number")).to_have_text(["-0.10", "-0.20"])
    expect(page.locator("#unranked .status .pill")).to_have_text(["one task"] * 2)
    expect(page.locator("#unranked")).to_contain_text("It counts toward the overall gain of far.")
    expect(page.locator("#groups thead")).to_contain_text("over all models")


def test_a_number_for_one_model_opens_that_models_runs_and_the_way_back_keeps_the_filters(page, varied):
    page.goto(f"{varied}?q=add")
    page.select_option("[name=model]", MODELS[1])
    filtered = page.url
    page.locator(".entry [data-text=delta]").click()
    expect(page.locator("#grid a.mark:visible")).to_have_count(40)
    expect(page.locator("#case-1 .answer:visible")).to_contain_text([MODELS[1]] * 2)
    page.locator("#grid a.fail:visible").first.click()
    expect(page.locator(".run:has(:target) .answer")).to_contain_text(MODELS[1])
    page.get_by_role("link", name="Show all models").click()
    expect(page.locator("#grid a.mark:visible")).to_have_count(80)
    page.get_by_role("link", name="Leaderboard").click()
    expect(page).to_have_url(filtered)


def test_back_undoes_one_step_in_the_address_and_in_the_table(page, address):
    page.goto(address)
    page.get_by_role("link", name="How to read this").first.click()
    page.get_by_role("searchbox").press_sequentially("man")
    page.get_by_role("button", name="1 helps").click()
    for count, typed in [(2, "man"), (5, "")]:
        page.go_back()
        expect(page.locator(".entry")).to_have_count(count)
        expect(page.get_by_role("searchbox")).to_have_value(typed)
    page.go_forward()
    expect(page.locator(".entry")).to_have_count(2)


def test_a_sort_by_a_column_that_is_out_of_view_ends(page, address):
    page.goto(f"{address}?view=models&sort=model-0&order=ascending")
    page.get_by_role("button", name="Ranking").click()
    assert (names(page)[0], page.url) == ("adder", address)
    page.goto(f"{address}?sort=model-0&order=descending")
    expect(page.locator("#ranking th.rank")).to_have_attribute("aria-sort", "ascending")


def test_a_link_to_a_removed_model_says_so_and_shows_the_rest(page, address):
    page.goto(f"{address}?model=openai/retired")
    expect(page.locator("#unknown")).to_contain_text('no model "openai/retired"')
    assert len(names(page)) == 5
    page.goto(address.replace("index.html", "skills/adder.html?model=openai/retired"))
    expect(page.locator("#one-model")).to_contain_text("no runs on openai/retired")


def test_search_ignores_accents_and_arabic_starts_at_the_right(page, varied):
    page.goto(varied)
    for typed in ("cafe", "CAFÉ"):
        page.get_by_role("searchbox").fill(typed)
        assert names(page) == ["cafe-au-lait", "menu"]
    start_from_the_right = """cell => {
        const start = new Range();
        start.setStart(cell.firstChild, 0);
        start.setEnd(cell.firstChild, 1);
        return Math.round(cell.getBoundingClientRect().right - start.getBoundingClientRect().right);
    }"""
    assert page.locator(".entry .description").first.evaluate(start_from_the_right) == 0


def test_long_unbroken_names_do_not_widen_a_phones_page(page, varied):
    page.set_viewport_size({"width": 360, "height": 800})
    slug = "w" * 60
    for ending in (f"index.html?open=skills/{slug}.html", "index.html?view=models", f"skills/{slug}.html"):
        page.goto(varied.replace("index.html", ending))
        assert page.evaluate("document.documentElement.scrollWidth") == 360, ending


@pytest.mark.parametrize("width", [390, 1280])
def test_focus_is_never_under_the_header_on_the_way_back_up(page, site, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.goto(publish(site, many_rows(12)))
    page.locator(".entry .name").last.focus()
    is_on_top = """() => {
        const { x, y } = document.activeElement.getClientRects()[0];
        return !document.elementFromPoint(x + 2, y + 2).closest("thead");
    }"""
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_on_top)
