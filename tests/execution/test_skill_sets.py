"""Companions, bundles, and what Claude Code fills in when a skill is invoked."""

import pytest
from msgspec.structs import replace

from skilleval.evaluation.arms import placebo_for
from skilleval.project.files import File
from skilleval.skills.skill import Member, Skill
from skilleval.suites.world import Companion
from tests.execution.support import CASE, SKILL, bash, in_world, needs_sandbox, play, results
from tests.support.server import call

PLANS = Skill("plans", "Writes plans.", "Use {baseDir}/form.md.", files=(File("form.md", b"Goal, steps."),))
WITH_SIBLING = in_world(companions=(Companion(PLANS, "../writing-plans"),))
REVIEW = Skill("review", "Reviews.", "Run ${CLAUDE_PLUGIN_ROOT}/bin/lint in ${CLAUDE_SKILL_DIR}.")
DEPLOY = Skill("deploy", "Deploys.", "Deploy $0.", frontmatter={"disable-model-invocation": True})
BUNDLE = Skill(
    "kit",
    "A plugin.",
    "",
    files=(File("bin/lint", b"#!/bin/sh\necho clean in $CLAUDE_PLUGIN_ROOT", True),),
    members=(Member("skills/review", REVIEW), Member("skills/deploy", DEPLOY)),
)


@pytest.mark.parametrize("skill", [SKILL, None])
def test_every_arm_may_load_a_companion_and_is_not_given_its_text(server, skill):
    loads = [call("load_skill", name=name) for name in ("plans", "superpowers:Plans", "greeter")]
    record = play(server, *loads, case=in_world(companions=(Companion(PLANS),)), skill=skill)
    first, second, _ = results(record)
    assert first == second
    assert first.endswith("Use /skills/plans/form.md.")
    assert record.steps[2].failed
    assert "- plans: Writes plans." in server.requests[0].text
    assert "form.md" not in server.requests[0].text


@needs_sandbox
@pytest.mark.parametrize("folder", ["..", "/skill/..", "${CLAUDE_SKILL_DIR}/.."])
def test_a_link_to_a_sibling_works_as_written(server, folder):
    path = f"{folder}/writing-plans/form.md"
    record = play(server, call("read_file", path=path), bash(f"cat {path}"), case=WITH_SIBLING, skill=SKILL)
    assert results(record) == ["Goal, steps."] * 2


@needs_sandbox
def test_a_siblings_link_back_reaches_the_skill_in_its_arm_alone(server):
    back = bash("cat /writing-plans/../greeter/references/style.md /skills/greeter/references/style.md")
    with_skill, baseline = (play(server, back, case=WITH_SIBLING, skill=skill) for skill in (SKILL, None))
    assert results(with_skill) == ["Say ahoy.Say ahoy."]
    assert "ahoy" not in results(baseline)[0]


@needs_sandbox
def test_a_bundles_members_are_loaded_by_name_and_the_baseline_has_none(server):
    steps = call("load_skill", name="review"), bash('"${CLAUDE_PLUGIN_ROOT}/bin/lint"')
    record = play(server, *steps, skill=BUNDLE)
    assert results(record)[0].endswith("Run /skill/bin/lint in /skill/skills/review.")
    assert (results(record)[1], record.skill_loaded) == ("clean in /skill\n", True)
    opening = server.take()[0].text
    assert "- review: Reviews." in opening
    assert not any(text in opening for text in ("bin/lint", "deploy"))
    assert play(server, skill=BUNDLE).skill_loaded is False
    assert all(step.failed for step in play(server, *steps).steps)


def test_a_member_that_only_a_person_starts_is_started_by_its_command(server):
    record = play(server, case=replace(CASE, prompt='/kit:deploy "the shop" now'), skill=BUNDLE)
    assert "Deploy the shop." in server.requests[0].said_by("system")
    assert record.skill_loaded


def test_a_model_with_no_tools_is_given_a_whole_bundle(server):
    play(server, tools=False, skill=BUNDLE)
    assert all(text in server.requests[0].text for text in ("bin/lint", "Deploy $0."))


@pytest.mark.parametrize(
    ("prompt", "filled"),
    [
        ("/greeter Ada Bo", "Ada, Bo, $2, $1.50"),
        ("/greeter Ada's", "Ada's, $ARGUMENTS[1], $2, $1.50"),
        ("Greet Ada", "$0, $ARGUMENTS[1], $2, $1.50"),
    ],
)
def test_arguments_are_filled_in_where_they_were_typed(server, prompt, filled):
    play(server, case=replace(CASE, prompt=prompt), skill=replace(SKILL, body="$0, $ARGUMENTS[1], $2, $1.50"))
    assert f"<skill>\n{filled}\n" in server.requests[0].text


@needs_sandbox
def test_a_bodys_commands_are_run_after_the_setup_and_a_prompts_never(server):
    body = "Branch: !`cat branch`\n```!\necho a\necho b\n```\nNo `#REF!` or `!`. $ARGUMENTS"
    case = replace(CASE, prompt="Run !`echo mine`", setup="echo main >branch")
    play(server, case=case, skill=replace(SKILL, body=body))
    assert "Branch: main\na\nb\nNo `#REF!` or `!`. Run !`echo mine`" in server.requests[0].text


def test_the_plugins_root_is_the_skills_folder_where_that_holds_what_it_names(server):
    path = "${CLAUDE_PLUGIN_ROOT}/references/style.md"
    record = play(server, call("read_file", path=path), skill=replace(SKILL, body=f"Read {path}"))
    assert "Read /skill/references/style.md" in server.requests[0].text
    assert results(record) == ["Say ahoy."]


@needs_sandbox
def test_a_skill_of_a_plugin_has_the_plugins_files_and_the_baseline_has_not(server):
    skill, lint = replace(REVIEW, plugin_files=BUNDLE.files), bash("/plugin/bin/lint")
    assert results(play(server, lint, skill=skill)) == ["clean in /plugin\n"]
    assert "Run /plugin/bin/lint in /skill." in server.requests[0].text
    assert play(server, lint).steps[0].failed


@needs_sandbox
def test_a_members_relative_path_works_unless_the_work_folder_has_that_file(server):
    member = Member("skills/review", replace(REVIEW, files=(File("docs/rules.md", b"Be kind."),)))
    reads = [call("read_file", path="docs/rules.md"), bash("cat ./docs/rules.md")]
    mine = call("write_file", path="docs/rules.md", content="Mine.")
    record = play(server, *reads, mine, *reads, skill=replace(BUNDLE, members=(member,)))
    assert results(record)[:2] + results(record)[3:] == ["Be kind."] * 2 + ["Mine."] * 2
    assert record.opened == ("skills/review/docs/rules.md",)


def test_a_bundles_placebo_is_as_long_as_its_members():
    assert len(placebo_for(BUNDLE).body) == len(REVIEW.body + DEPLOY.body)
