import csv
import json
from xml.etree import ElementTree

from msgspec.structs import replace

from skilleval.analysis.benchmark import Row
from skilleval.analysis.ranking import rank
from skilleval.project.files import write_file
from skilleval.reports.axis import amount_axis, delta_axis
from skilleval.reports.leaderboard import write_leaderboard
from skilleval.reports.leaderboard_page import render_leaderboard
from tests.reports.made_results import MODELS, VERSION, made_row, many_rows

ROWS = rank(
    [
        made_row("good", [0.4, 0.4]),
        made_row("harmful", [-0.25]),
        made_row("harmful", [0.2], variant="improved"),
        made_row("tiny", [0.5], case_count=2),
        Row(slug="broken", status="invalid", cause="SKILL.md: no frontmatter"),
    ]
)


def badge_text(site, path):
    return [
        text.text for text in ElementTree.parse(site.leaderboard / "badges" / path).iterfind(".//{*}text")
    ][1]


def test_json_and_csv_hold_every_row_in_order(site):
    _, data, table, *_ = write_leaderboard(site, ROWS, VERSION)
    document = json.loads(data.read_bytes())
    lines = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    assert document["format"] == 1
    assert [(row["slug"], row["rank"]) for row in document["skills"]] == [
        ("good", 1),
        ("harmful", 2),
        ("harmful", 3),
        ("tiny", None),
        ("broken", None),
    ]
    assert [line["variant"] for line in lines[:3]] == ["original", "improved", "original"]
    assert (lines[0]["score"], lines[0]["quality"], lines[0]["value"]) == ("9.0", "4.0", "3.0")
    assert (lines[2]["delta"], lines[2][f"delta on {MODELS[1]}"]) == ("-0.25", "")
    assert (lines[4]["score"], lines[4]["cause"]) == ("", "SKILL.md: no frontmatter")


def test_the_csv_has_a_byte_order_mark_only_where_excel_needs_one(site):
    table = write_leaderboard(site, ROWS, VERSION)[2]
    assert table.read_bytes().startswith(b"rank,")
    write_leaderboard(site, [replace(ROWS[0], name="发票")], VERSION)
    assert table.read_bytes().startswith(b"\xef\xbb\xbfrank,")


def test_a_badge_gives_a_score_only_to_a_ranked_skill(site):
    write_leaderboard(site, ROWS, VERSION)
    assert badge_text(site, "good.svg") == "9.0 Recommended"
    assert badge_text(site, "improved/harmful.svg") == "6.5 Conditional"
    assert badge_text(site, "tiny.svg") == "too few cases"
    assert badge_text(site, "broken.svg") == "invalid"


def test_pages_and_badges_of_removed_skills_go_and_other_files_stay(site):
    for path in (site.report("good"), site.report("harmful", improved=True), site.leaderboard / "CNAME"):
        write_file(path, "kept or not")
    write_file(site.leaderboard / "improved/harmful.files/part.js", "not kept")
    write_leaderboard(site, ROWS, VERSION)
    write_leaderboard(site, ROWS[:1], VERSION)
    left = {
        site.relative(path).removeprefix("leaderboard/") for path in site.root.rglob("*") if path.is_file()
    }
    assert left == {
        "index.html",
        "leaderboard.json",
        "leaderboard.csv",
        "CNAME",
        "skills/good.html",
        "badges/good.svg",
    }


def test_a_thousand_skills_on_three_models_take_under_two_megabytes_with_long_names_in_any_script():
    rows = [
        replace(row, slug=row.slug.ljust(60, "x"), name=row.slug, description="説" * 1024)
        for row in many_rows(1000)
    ]
    assert len(render_leaderboard(rank(rows), VERSION).encode()) < 2_000_000


def test_a_thousand_skills_take_at_most_a_tenth_over_the_first_release():
    assert len(render_leaderboard(rank(many_rows(1000)), VERSION).encode()) < 1.1 * 1_280_000


def test_the_csv_tells_a_spreadsheet_its_encoding(site):
    table = write_leaderboard(site, rank([made_row("fapiao", [0.4], name="发票")]), VERSION)[2]
    assert table.read_bytes().startswith(b"\xef\xbb\xbfrank,slug,name,")
    assert ",发票,".encode() in table.read_bytes()


def test_axes_hold_every_mark_and_have_round_ticks():
    axis = delta_axis([(-0.5, 0.1), (0.8, 1.3)])
    assert (axis.ticks, axis.at(-0.5), axis.at(0.25), axis.at(1.3)) == ([-0.5, 0, 0.5, 1], 0, 50, 100)
    assert amount_axis([130, 1730]).ticks == [0, 500, 1000, 1500, 2000]
    assert amount_axis([]).ticks == [0, 0.5, 1]
