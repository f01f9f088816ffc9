import re

import pytest

from skilleval.evaluation.trigger_test import measure_triggers
from skilleval.execution.skill_menu import Listing, choose_neighbours, listing_of, most_similar
from skilleval.project.model_settings import ModelSettings
from skilleval.reports.activation_matrix import activation_matrix
from skilleval.skills.skill import Member, Skill
from skilleval.suites.activation_matrix import read_matrix
from skilleval.suites.suite import TriggerQuery
from tests.execution.support import in_turn
from tests.support.harness import make_harness, scripted_model
from tests.support.server import call, completion, error

PDF = Listing("pdf", "pdf", "Reads PDF files.")
NEIGHBOURS = [Listing("forms", "pdf-forms", "Fills in forms."), Listing("docx", "docx", "Edits Word files.")]
WANTED, UNWANTED = TriggerQuery("Read a.pdf", True), TriggerQuery("Bake a cake", False)


def load(name):
    return call("load_skill", name=name)


def listed(request):
    return re.findall(r"^- ([\w-]+): ", request.said_by("system"), re.MULTILINE)


@pytest.fixture
def measure(server, tmp_path):
    def measured(queries, script, neighbours=NEIGHBOURS, models=None, repeats=3, listing=PDF):
        server.script = script
        with make_harness(tmp_path, max_attempts=1) as harness:
            return measure_triggers(
                listing, neighbours, queries, models or [scripted_model(server)], repeats, harness
            )

    return measured


def test_the_report_names_each_mistake_and_who_took_the_query(measure):
    replies = {
        "hit": load("pdf"),
        "hit too": load("PDF"),
        "a | miss": load("pdf-forms"),
        "wrong": load("pdf"),
    }
    queries = [TriggerQuery(query, query != "wrong") for query in replies] + [UNWANTED]
    report = measure(queries, lambda request: replies.get(request.said_by("user"), "No skill fits."))
    assert (report.accuracy, report.precision, report.recall) == pytest.approx((3 / 5, 2 / 3, 2 / 3))
    assert report.intervals["accuracy"] == pytest.approx((0.2307, 0.8824), abs=1e-3)
    assert (report.false_positives, report.false_negatives) == (("wrong",), ("a | miss",))
    assert [result.rate for result in report.queries] == [1, 1, 0, 1, 0]
    matrix = activation_matrix(report)
    assert (
        r"| 3 | a \| miss | yes | no | false negative | loaded in 0 of 3 runs; pdf-forms took 3 |" in matrix
    )
    read_back = read_matrix(matrix, "activation-matrix.md").trigger_queries
    assert [(q.query, q.observed) for q in read_back] == [(r.query, r.triggered) for r in report.queries]


def test_a_query_triggers_from_half_of_its_runs(measure):
    replies = iter([load("pdf"), "No."])
    assert measure([WANTED], lambda request: next(replies), repeats=2).queries[0].triggered


def test_a_crash_does_not_pass_a_negative_query(measure):
    report = measure(
        [WANTED, UNWANTED], lambda request: error(400) if "cake" in request.text else load("pdf")
    )
    assert (report.complete, report.errors, report.queries[1].passed) == (False, 3, None)


def test_running_out_of_tokens_before_choosing_is_no_choice(measure):
    report = measure([UNWANTED], lambda request: completion(None, finish="length"))
    assert (report.complete, report.accuracy) == (False, None)


@pytest.mark.parametrize("first", [call("list_files"), load("pfd"), completion(None, [("load_skill", "{")])])
def test_another_call_first_is_not_a_miss(measure, first):
    assert measure([WANTED], in_turn(first, load("pdf"))).accuracy == 1


def test_an_installed_copy_cannot_shadow_the_skill(measure, server):
    copies = [Listing("installed", "pdf", "An older wording."), Listing("renamed", "pdf-2", PDF.description)]
    measure([WANTED], lambda request: load("pdf"), [*NEIGHBOURS, *copies], repeats=1)
    assert sorted(listed(server.requests[0])) == ["docx", "pdf", "pdf-forms"]
    assert "older" not in server.requests[0].text


def test_the_order_is_fixed_by_the_repeat_number(measure, server):
    measure([WANTED], lambda request: "No.", repeats=12)
    assert {listed(request).index("pdf") for request in server.take()} == {0, 1, 2}
    measure([WANTED], lambda request: "No.", NEIGHBOURS[::-1], repeats=[3, 12])
    assert server.take() == []


@pytest.mark.parametrize(
    ("reply", "rate"),
    [
        ("`pdf`", 1),
        ("我选择pdf。", 1),
        ("pdf-forms", 0),
        ("None, not even pdf.", 0),
        ("pdf passt nicht.\n**docx**", 0),
    ],
)
def test_a_model_without_tools_chooses_by_name(measure, server, reply, rate):
    report = measure([WANTED], lambda request: reply, models=[scripted_model(server, tools=False)])
    assert (report.queries[0].rate, server.requests[0].tools) == (rate, [])
    assert "chose a skill by name" in report.notes[0]


def test_a_result_that_a_person_filled_in_needs_no_model(measure, server):
    report = measure([TriggerQuery("Read a.pdf", True, observed=False)], lambda request: load("pdf"))
    assert (report.accuracy, server.requests) == (0, [])


def test_an_unavailable_model_is_skipped_unless_it_is_the_last(measure, server):
    keyless = scripted_model(server, "keyless", api_key_env="NOT_SET")
    report = measure([WANTED], lambda request: load("pdf"), models=[keyless, scripted_model(server)])
    assert (report.complete, report.models, list(report.models_skipped)) == (
        True,
        {"openai/model": 1},
        [keyless.name],
    )
    assert not measure([WANTED], lambda request: load("pdf"), models=[keyless]).complete


def test_a_users_program_is_left_out_with_a_note(measure):
    report = measure([WANTED], None, models=[ModelSettings(name="command/mine", command=("true",))])
    assert (report.complete, report.accuracy) == (True, None)
    assert report.notes[0].startswith("command/mine: left out")


def test_one_new_skill_changes_the_neighbours_of_ten_others():
    listings = [Listing(f"s{n}", f"s{n}", f"Does {n}.") for n in range(100)]
    before, after = choose_neighbours(listings[1:]), choose_neighbours(reversed(listings))
    assert sum(before[slug] != after[slug] for slug in before) == 10
    assert all(len({n.slug for n in near} - {slug}) == 10 for slug, near in after.items())
    assert choose_neighbours(listings[:1]) == {"s0": ()}


ROUNDUP = [{"query": "Do the Friday roundup", "should_trigger": True}]


def offered(project, slug):
    """The lines of the skills' list that each trigger run of a build was shown."""
    project.configure(trigger_repeats=1)
    requests = project.build(f"trigger:{slug}")
    return [set(re.findall(r"^- (.*)", request.said_by("system"), re.MULTILINE)) for request in requests]


def test_when_to_use_is_listed_and_a_skill_that_only_a_person_starts_is_not(project):
    project.add_skill(
        "notes", description="Notes.", frontmatter="when_to_use: On Friday.\n", trigger_queries=ROUNDUP
    )
    project.add_skill("deploy", frontmatter="disable-model-invocation: true\n", trigger_queries=ROUNDUP)
    assert offered(project, "notes") == [{"notes: Notes. - On Friday."}]
    assert offered(project, "deploy") == []
    report = project.json("workspaces/deploy/trigger.json")
    assert report["accuracy"] is None
    assert "disable-model-invocation" in report["notes"][0]


def test_a_suite_names_its_neighbours_or_the_project_asks_for_similar_ones(project):
    project.add_skill("xlsx", description="Edits Office spreadsheets.", trigger_queries=ROUNDUP)
    for number in range(24):
        project.add_skill(f"s{number}", description=f"Knows topic {number}.", cases=[])
    alike = {f"{name}: Edits Office {name} files." for name in ("docx", "pptx", "vsdx")}
    for line in alike:
        project.add_skill(line[:4], description=line[6:], cases=[])
    assert not alike <= offered(project, "xlsx")[0]
    project.configure(trigger_neighbours="similar")
    assert alike <= offered(project, "xlsx")[0]
    project.add_skill("xlsx", description="Sheets.", trigger_queries=ROUNDUP, neighbours=["s3"])
    assert offered(project, "xlsx") == [{"xlsx: Sheets.", "s3: Knows topic 3."}]


def test_similar_skills_are_found_in_a_script_without_spaces():
    others = [Listing(f"s{number}", f"s{number}", f"天気の予報 {number}") for number in range(200)]
    sheets, tables = Listing("a", "a", "表計算を編集する"), Listing("b", "b", "表計算の分析")
    assert tables in most_similar([sheets, tables, *others], ["a"])["a"]


def test_a_bundle_is_listed_as_its_members_and_loaded_when_one_is(measure, server):
    members = tuple(Member(name, Skill(name, f"Does {name}.", "")) for name in ("read", "merge"))
    bundle = listing_of("kit", Skill("kit", "A plugin.", "", members=members))
    assert measure([WANTED], lambda request: load("merge"), listing=bundle).recall == 1
    assert sorted(listed(server.requests[0])) == ["docx", "merge", "pdf-forms", "read"]
