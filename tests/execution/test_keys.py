"""A changed key throws away what users paid for. A key that misses a change serves a wrong result."""

import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from skilleval.execution.agents.built_in import ONE_TURN_VERSION, TOOL_LOOP_VERSION, WORLD_VERSION
from skilleval.execution.agents.clis.executor import PROGRAMS, RECIPE_VERSION
from skilleval.execution.agents.opening import opening_messages
from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.execution.skill_menu import Listing
from skilleval.execution.tools.built_in import KEEPS_PROCESSES, READS_DOCUMENTS, TOOLS
from skilleval.execution.trigger_run import LOAD_SKILL, TRIGGER_VERSION, TriggerJob
from skilleval.execution.user_side import USER_IS_AWAY, USER_VERSION
from skilleval.models.chat import Message
from skilleval.project.files import File, digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Ceilings, Grants, Limits
from skilleval.project.templates import render_prompt
from skilleval.skills.skill import Member, Skill
from skilleval.suites.suite import Assertion, Case, Solution, Turn
from skilleval.suites.world import CaseEnvironment, CaseLimits, Companion, McpServer, Mocks, MockTool, World
from tests.execution.support import SKILL

AGENT = ModelSettings(name="openai/model")
ONE_TURN = replace(AGENT, tools=False)
PROGRAM = ModelSettings(name="command/mine", command=("my-agent", "--fast"))
# "none" needs no probe, so these keys are the same on every machine.
ENVIRONMENT = Environment(sandbox="none")
FILES = (File("a.csv", b"1"), File("b.bin", b"\0"))
CASE = Case("1", "Greet me.", files=FILES, history=(Turn("user", "Hi."), Turn("assistant", "Hello.")))
LISTINGS = (Listing("a", "alpha", "First."), Listing("b", "beta", "Second."))


def job(model=AGENT, case=CASE, skill=SKILL, repeat=1, environment=ENVIRONMENT):
    return run_job(model, case, skill, repeat, environment)


def trigger_job(model=AGENT):
    return TriggerJob(model, LISTINGS, "Greet me.", 1, ENVIRONMENT)


def test_keys_are_pinned():
    jobs = [job(), job(skill=None), job(ONE_TURN), job(PROGRAM), trigger_job(), trigger_job(ONE_TURN)]
    assert [job.keys[0][:16] for job in jobs] == [
        "4e757232605b0ea8",
        "dd9328656a8a27c9",
        "797a864967ac1bd2",
        "42bce133f3e1032b",
        "1982e5128a93289c",
        "2ee3ec663ec1ad41",
    ]


def test_what_a_model_is_told_changes_only_with_its_version():
    """If this fails, raise the version in the code as well as the digest here."""
    recipes = {
        name: vars(program.invocation(replace(AGENT, name=f"{name}/p/m"), ENVIRONMENT, ""))
        for name, program in PROGRAMS.items()
    }
    skills = (SKILL, replace(SKILL, files=()), None)
    told = {
        TOOL_LOOP_VERSION: [TOOLS, USER_IS_AWAY, [opening_messages(job(skill=s).spec) for s in skills]],
        ONE_TURN_VERSION: [opening_messages(job(ONE_TURN, skill=skill).spec) for skill in skills],
        TRIGGER_VERSION: [LOAD_SKILL, [trigger_job(model).opening_messages() for model in (AGENT, ONE_TURN)]],
        f"programs/{RECIPE_VERSION}": [
            recipes,
            render_prompt("skilleval.execution", "program.md.j2", spec=job().spec),
        ],
    }
    assert {version: digest_value(text)[:12] for version, text in told.items()} == {
        "agent/1": "11cb191a1630",
        "one-turn/1": "e886127977ac",
        "programs/1": "8b245018ddd1",
        "trigger/1": "8bf08d138ccf",
    }


EVERY_MODEL, WITH_TOOLS = (AGENT, ONE_TURN, PROGRAM), (AGENT, PROGRAM)
CHANGES = [
    ("case", {"prompt": "Other."}, EVERY_MODEL),
    ("case", {"history": ()}, EVERY_MODEL),
    ("case", {"files": (FILES[0], File("b.bin", b"\0\0"))}, EVERY_MODEL),
    ("case", {"replies": ("Yes.",)}, EVERY_MODEL),
    ("case", {"world": World(limits=CaseLimits(max_turns=5))}, WITH_TOOLS),
    ("case", {"solution": Solution("a.sh", FILES)}, ()),
    ("case", {"setup": "git init"}, WITH_TOOLS),
    ("case", {"id": "2", "split": "train", "files": FILES[::-1]}, ()),
    ("case", {"assertions": (Assertion("Is kind."),), "expected_output": "Hi."}, ()),
    ("skill", {"body": "Other."}, EVERY_MODEL),
    ("skill", {"files": (SKILL.files[0], File("scripts/greet.py", b""))}, WITH_TOOLS),
    ("skill", {"description": "Other.", "header": "---\ndescription: Other.\n---\n"}, (PROGRAM,)),
    ("model", {"temperature": 0.1}, EVERY_MODEL),
    ("model", {"api_base": "http://127.0.0.1:1"}, EVERY_MODEL),
    ("model", {"command": ("my-agent",)}, (PROGRAM,)),
    ("model", {"concurrency": 2, "weight": 3.0, "input_usd_per_mtok": 1.0, "timeout_seconds": 5.0}, ()),
    ("environment", {"limits": Limits(max_turns=5)}, WITH_TOOLS),
    ("environment", {"grants": Grants(network=True)}, WITH_TOOLS),
    ("environment", {"grants": Grants(paths=("/opt/tool",))}, WITH_TOOLS),
    ("environment", {"user_model": AGENT, "ceilings": Ceilings(max_turns=7)}, ()),
    ("environment", {"fetched": True, "sandbox_image": "unused"}, ()),
]


@pytest.mark.parametrize(("part", "change", "affected"), CHANGES)
def test_a_key_changes_with_what_the_model_could_see_and_nothing_else(part, change, affected):
    def is_affected(model):
        before = {"model": model, "case": CASE, "skill": SKILL, "environment": ENVIRONMENT}
        return job(**before).keys != job(**{**before, part: replace(before[part], **change)}).keys

    assert tuple(filter(is_affected, EVERY_MODEL)) == affected


def worlds(text):
    files, other = (File("a.py", text.encode()),), Skill("other", "Another.", text)
    return [
        World(workspace=files),
        World(environment=CaseEnvironment(python=(text,))),
        World(environment=CaseEnvironment(variables={"A": text})),
        World(companions=(Companion(other),)),
        World(turns=(text,)),
        World(user=text),
        World(mocks=Mocks(commands=files)),
        World(mocks=Mocks(tools=(MockTool("a", returns=text),))),
        World(mocks=Mocks(tools=(MockTool("a", command="python3 a.py", files=files),))),
        World(mcp_servers=(McpServer("a", ("python3", "a.py"), files),)),
    ]


def test_every_part_of_a_cases_world_is_in_the_key_by_content():
    cases = [CASE, *(replace(CASE, world=world) for text in ("one", "two") for world in worlds(text))]
    assert len({job(case=case, skill=None).keys for case in cases}) == len(cases)


def test_the_users_model_and_a_bundles_members_are_in_the_key():
    case = replace(CASE, world=World(user="You are Ada."))
    played = [
        job(case=case, environment=replace(ENVIRONMENT, user_model=model)) for model in (AGENT, PROGRAM)
    ]
    members = [(Member("a", SKILL), Member("b", Skill("b", "", *texts))) for texts in ("xx", "xy", "yx")]
    bundles = [job(skill=Skill("kit", "", "", members=each)) for each in members]
    assert len({each.keys for each in (*played, *bundles)}) == 5


def test_keys_and_prompts_of_cases_with_a_world_are_pinned():
    """If this fails for a prompt, raise its version in the code as well as the digest here."""
    world = World(companions=(Companion(Skill("other", "Another.", "Text.")),), user="You are Ada.")
    played = job(case=replace(CASE, world=world), environment=replace(ENVIRONMENT, user_model=AGENT))
    values = {"person": "Ada", "said": [Message("user", "Hi.")], "end": "END"}
    prompts = [
        render_prompt("skilleval.execution", f"user_{part}.md.j2", waiting=waiting, **values)
        for part, waiting in (("system", False), ("request", False), ("request", True))
    ]
    told = {
        WORLD_VERSION: [opening_messages(played.spec), READS_DOCUMENTS, KEEPS_PROCESSES],
        USER_VERSION: prompts,
    }
    assert [played.keys[0][:16], {version: digest_value(text)[:12] for version, text in told.items()}] == [
        "009274d648a3183c",
        {"world/1": "40a3ed20336d", "user/1": "8b0dcfb54624"},
    ]


def test_repeats_and_arms_have_keys_of_their_own():
    jobs = [job(), job(repeat=2), job(skill=None), job(skill=replace(SKILL, body="", files=()))]
    assert len({job.keys for job in jobs}) == 4


def test_a_programs_key_follows_its_script_and_not_where_that_is(tmp_path):
    def key(name, code):
        Path(tmp_path, name).write_text(code, encoding="utf-8")
        return job(replace(PROGRAM, command=("python3", str(tmp_path / name)))).keys

    assert key("here.py", "print(1)") == key("there.py", "print(1)") != key("edited.py", "print(2)")


def test_planning_a_run_imports_nothing_heavy():
    code = "import sys, skilleval.execution.run_job; print({'litellm', 'jinja2', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8") == "set()\n"
