import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from skilleval.analysis.improvement import Diagnosis
from skilleval.design.designer import design_suite
from skilleval.improve.reflect import reflect
from skilleval.knowledge.absorb import absorb
from skilleval.knowledge.evidence import (
    Evaluation,
    Reflection,
    SkillEvidence,
    StrategyUse,
    evidence_file,
    read_evidence,
)
from skilleval.knowledge.learn import rewrite_pages
from skilleval.knowledge.managed_lines import with_managed_lines
from skilleval.knowledge.pages import FOR_IMPROVING, STRATEGIES, read_guidance, starter_files
from skilleval.knowledge.strategies import fitting, known_strategies
from skilleval.preflight.report import Preflight
from skilleval.project.records import write_record
from skilleval.suites.reader import parse_suite
from tests.improve.world import HELD_OUT_TOPICS, SUITE, cases_of, in_turn, obedient, skill_of
from tests.support.simulated import IMPROVER, SimulatedModels, make_assignment

PAGE = starter_files()[STRATEGIES]
SKILL = skill_of("Say dune.\n")


def measured(slug, pattern="skill-dependent", category="writing", kind="regex", uses=()):
    evaluation = Evaluation(
        iteration=1,
        score=5.0,
        delta=0.1,
        evidence="helps",
        patterns={kind: {pattern: 4}},
        diagnoses=(Diagnosis("too-heavy", "it is long"),) * (pattern == "always-pass"),
    )
    return SkillEvidence(slug=slug, category=category, evaluation=evaluation, uses=uses)


def use(strategy, result, model="mine", **more):
    return StrategyUse(
        inputs="x", attempt=1, strategy=strategy, model=model, causes=("too-heavy",), result=result, **more
    )


def record(folder, *skills):
    for skill in skills:
        write_record(evidence_file(folder, skill.slug), skill)


def chosen(*uses, page=PAGE):
    strategies = known_strategies(page, [SkillEvidence(slug="other", uses=uses)], "mine")
    return next(iter(fitting(strategies, ["too-heavy"], {"cut-idle-sections"})), None)


def test_this_repositorys_knowledge_starts_as_the_packaged_one():
    folder = Path(__file__).parents[2] / "knowledge"
    assert all((folder / name).is_file() for name in starter_files())
    assert {str(strategy.record) for strategy in known_strategies(PAGE, [], None)} == {"untested"}


def test_a_strategy_is_chosen_by_its_record_with_this_model_above_all():
    slim, route = "slim-reference-manual", "route-quick-and-full"
    assert chosen().name == slim
    assert chosen(use(slim, "no-gain")).name == route
    assert chosen(use(slim, "gain", "theirs"), use(route, "gain")).name == route
    assert chosen(*[use(slim, "no-gain"), use(route, "unconfirmed")] * 3) is None
    assert chosen(use("new-idea", "gain", devised_as="Do less.")).instructions == "Do less."


def test_a_person_can_write_a_strategy():
    page = "# Ours\n\n## House trim\n\nTreats: redundant, Too heavy\n\nDrop the jokes.\n"
    assert (chosen(page=page).name, chosen(page=page).instructions) == ("house-trim", "Drop the jokes.")


def test_what_a_person_wrote_or_edited_is_never_changed(tmp_path):
    page = tmp_path / "eval-patterns.md"
    page.write_bytes(b"\xef\xbb\xbfMine.\r\n")
    record(tmp_path, measured("a"))
    rewrite_pages(tmp_path)
    edited = page.read_bytes().replace(b"4 of 4", b"nearly all") + b"Mine too.  \r\n"
    page.write_bytes(edited)
    record(tmp_path, measured("b"))
    rewrite_pages(tmp_path)
    after = page.read_bytes()
    assert [line for line in after.splitlines(True) if b"8 of 8" not in line] == edited.splitlines(True)
    assert b"writing, regex: 8 of 8 assertions discriminate. Evidence: a, b." in after
    assert rewrite_pages(tmp_path) == []


def test_a_name_cannot_break_out_of_its_line():
    text = with_managed_lines("Mine.\n", ["- a\n## b <!-- learned:000000 --> <script>"])
    assert with_managed_lines(text, []).strip() == "Mine."
    assert "<script>" not in text


def test_the_pages_stay_short_after_a_thousand_skills(tmp_path):
    sentence = "A long account. " * 25
    for number in range(1000):
        uses = (use(f"idea-{number}", "gain" if number % 2 else "no-gain", devised_as=sentence),)
        skill = measured(f"skill-{number}", category=f"c{number % 17}", kind=f"k{number % 23}", uses=uses)
        named = [
            Reflection(kind, f"n{number % 99}", sentence[:300], "mine")
            for kind in ("failure-mode", "strategy")
        ]
        record(tmp_path, replace(skill, reflections=tuple(named)))
    rewrite_pages(tmp_path)
    absorb(tmp_path)
    assert sum(map(len, read_guidance(tmp_path, "skill-7", FOR_IMPROVING).values())) < 48_000
    assert len(known_strategies(PAGE, read_evidence(tmp_path), "mine")) == 7 + 30


def test_skills_of_different_categories_can_support_one_lesson(tmp_path):
    record(tmp_path, *(measured(name, category=name) for name in ("writing", "coding", "data")))
    assert absorb(tmp_path).absorbed == 1
    method = read_guidance(tmp_path, "a", ())["SKILL-EVAL.md"]
    assert "In skills of any category, regex assertions show" in method
    assert method == (tmp_path / "SKILL-EVAL.md").read_text(encoding="utf-8").strip()


def test_absorbing_needs_three_skills_that_mostly_agree(tmp_path):
    advice = "In writing skills, regex assertions show what the skill adds"

    def state():
        return absorb(tmp_path).version, advice in read_guidance(tmp_path, "a", ())["SKILL-EVAL.md"]

    record(tmp_path, measured("a"), measured("b"))
    assert state() == ("0.1.0", False)
    assert "it rests on 2 of the 3 skills needed" in (tmp_path / "deferred.md").read_text(encoding="utf-8")
    record(tmp_path, measured("c"))
    assert state() == ("0.2.0", True)
    record(tmp_path, measured("d"))
    assert state() == ("0.2.0", True)
    record(tmp_path, measured("c", "always-pass"), measured("e", "always-pass"))
    assert state() == ("0.3.0", False)
    assert "only 3 of 5 skills agree" in (tmp_path / "deferred.md").read_text(encoding="utf-8")


def test_reflection_reads_train_runs_once_and_its_strategy_can_be_chosen(tmp_path):
    insights = {
        "failure_modes": [
            {"name": "Silent Omission", "text": "Words go missing."},
            {"name": "too-vague", "text": "Known."},
        ],
        "strategies": [{"name": "checklist", "text": "End with a checklist.", "treats": ["redundant"]}],
    }
    models = SimulatedModels(obedient, in_turn(insights))
    trial = make_assignment(SKILL, SUITE, models).trial
    record(tmp_path, evidence := reflect(measured("notes"), SUITE, trial, IMPROVER, tmp_path))
    rewrite_pages(tmp_path)
    assert reflect(evidence, SUITE, trial, IMPROVER, tmp_path) == evidence
    (prompt,) = models.prompts
    assert not any(topic in prompt for topic in HELD_OUT_TOPICS)
    assert [found.name for found in evidence.reflections] == ["silent-omission", "checklist"]
    assert "Words go missing. Evidence: notes." in (tmp_path / "failures.md").read_text(encoding="utf-8")
    known = known_strategies("", read_evidence(tmp_path), None)
    assert fitting(known, ["redundant"], {"cut-idle-sections"})[0].name == "checklist"


BROKEN = {"evals": [{"prompt": "Hi", "assertions": [{"type": "contians", "value": "x"}]}]}
SOUND = {"evals": cases_of(3), "trigger_queries": [{"query": "A poem, please", "should_trigger": False}]}


@pytest.mark.parametrize("replies", [(SOUND,), (BROKEN, SOUND)], ids=["at once", "after a correction"])
def test_a_designed_suite_can_be_read(tmp_path, replies):
    models = SimulatedModels(None, in_turn(*replies))
    suite = parse_suite(
        design_suite(SKILL, Preflight("", "notes"), tmp_path, IMPROVER, models, "notes"), "designed"
    )
    assert (len(suite.cases), len(suite.trigger_queries), suite.designed_by) == (3, 1, IMPROVER.name)
    assert starter_files()["SKILL-EVAL.md"].strip() in models.prompts[0]
    assert ["contians" in prompt for prompt in models.prompts] == [False, True][: len(replies)]


def test_a_suite_that_stays_broken_is_a_failure(tmp_path):
    models = SimulatedModels(None, in_turn(BROKEN))
    assert (
        design_suite(SKILL, Preflight("", "notes"), tmp_path, IMPROVER, models, "notes").kind == "unreadable"
    )


def test_every_example_check_in_the_design_prompt_is_read_as_typed(tmp_path):
    models = SimulatedModels(None, in_turn(SOUND))
    design_suite(SKILL, Preflight("", "notes"), tmp_path, IMPROVER, models, "notes")
    lines = [line for line in models.prompts[0].splitlines() if line.startswith('{"type"')]
    checks = [json.JSONDecoder().raw_decode(line)[0] for line in lines]
    (case,) = parse_suite({"evals": [{"prompt": "Hi", "assertions": checks}]}, "examples").cases
    assert len(case.assertions) == len(checks) > 10
    assert "prose" not in {assertion.kind for assertion in case.assertions}
