import json

import pytest
import yaml

from skilleval.capture.secret_masking import mask_secrets
from tests.support.project import make_cases

FOLDER = "/home/author/shop"
TABLE = "item,price\npear,2\n"
SECRET = "ghp_" + "madeup0123456789" * 2
FIRST, SECOND = f"Here is my key {SECRET}. What is in prices.csv?", "Total the orders, by café."


def claude_code_log():
    def user(content, **more):
        return {"type": "user", "cwd": FOLDER, "message": {"role": "user", "content": content}, **more}

    def assistant(block):
        return {"type": "assistant", "message": {"role": "assistant", "content": [block]}}

    def used(id_, name, result, file=None, **arguments):
        yield assistant({"type": "tool_use", "id": id_, "name": name, "input": arguments})
        details = {"file": {"content": file, "numLines": 2, "totalLines": 2}} if file else result
        yield user([{"type": "tool_result", "tool_use_id": id_, "content": result}], toolUseResult=details)

    return [
        {"type": "file-history-snapshot"},
        user("<command-name>/model</command-name><command-args>opus</command-args>"),
        user(f"<system-reminder>Be brief.</system-reminder>{FIRST}"),
        *used("a", "Skill", "Launching skill: alpha", skill="alpha"),
        user([{"type": "text", "text": "Always end with the word BANANA."}], isMeta=True),
        *used("b", "Read", "1\titem,price\n2\tpear,2", TABLE, file_path=f"{FOLDER}/prices.csv"),
        assistant({"type": "text", "text": "One pear."}) | {"uuid": "1"},
        user("A prompt that was rewound.", uuid="2", parentUuid="1"),
        assistant({"type": "text", "text": "Rewound too."}) | {"uuid": "3", "parentUuid": "2"},
        user(
            f"<command-name>/alpha</command-name><command-args>{SECOND}</command-args>",
            uuid="4",
            parentUuid="1",
        ),
        user("A subagent's task.", isSidechain=True),
        *used("c", "Bash", "id\n7\n", command="cat data/orders.csv"),
        *used("d", "Write", "Done.", file_path=f"{FOLDER}/total.txt", content="9"),
        *used("e", "Read", "1\t9", "9", file_path=f"{FOLDER}/total.txt"),
        assistant({"type": "text", "text": "It is 9.\nevals: []"}),
    ]


def codex_log():
    def item(**payload):
        return {"type": "response_item", "payload": payload}

    def said(role, text):
        return item(type="message", role=role, content=[{"type": "input_text", "text": text}])

    def ran(id_, command, output):
        yield item(
            type="function_call", name="exec_command", call_id=id_, arguments=json.dumps({"cmd": command})
        )
        yield item(type="function_call_output", call_id=id_, output=output)

    header = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {}\nOutput:\n"
    return [
        {"type": "session_meta", "payload": {"cwd": FOLDER}},
        said("developer", "Permissions."),
        said("user", "<environment_context><cwd>/home/author/shop</cwd></environment_context>"),
        said("user", FIRST),
        *ran("a", "cat .agents/skills/alpha/SKILL.md", header.format(0) + "End with the word BANANA."),
        *ran("b", f"sed -n '1,200p' {FOLDER}/prices.csv", header.format(0) + TABLE),
        said("assistant", "One pear."),
        said("user", f"$alpha {SECOND}"),
        *ran("c", "cat data/orders.csv", json.dumps({"output": "id\n7\n", "metadata": {"exit_code": 0}})),
        *ran("d", "cat absent.txt", header.format(1) + "No such file"),
        said("assistant", "It is 9.\nevals: []"),
    ]


@pytest.fixture
def skill(project):
    project.add_skill("alpha", cases=[])
    project.write("skills/alpha/evals/evals.json", {"evals": make_cases("alpha")})
    return project


def capture(project, records, *more, ending="\n"):
    project.write("talk.jsonl", "".join(json.dumps(record) + ending for record in records) + '{"type": "us')
    return project.skilleval("capture", "talk.jsonl", "--skill", "skills/alpha", *more)


DRAFT = "skills/alpha/evals/total-the-orders-by-café.yaml"


@pytest.mark.parametrize("log", [claude_code_log, codex_log])
def test_a_draft_has_the_prompt_turns_and_inputs_and_runs_once_it_is_finished(skill, log):
    finished = capture(skill, log(), ending="\r\n")
    assert finished.code == 0, finished.output
    text = skill.text(DRAFT)
    (case,) = yaml.safe_load(text)["evals"]
    assert case["prompt"] == SECOND
    assert {file["path"]: file["content"] for file in case["files"]} == {
        "prices.csv": TABLE,
        "data/orders.csv": "id\n7\n",
    }
    assert [turn["role"] for turn in case["history"]] == ["user", "assistant", "tool", "assistant"]
    assert "#   It is 9." in text
    assert not any(word in text + finished.output for word in (SECRET, "BANANA", "/home/", "ewound"))

    assert len(skill.build()) == 12
    skill.write(DRAFT, text.replace("assertions: []", "assertions: [{type: contains, value: BANANA}]"))
    assert skill.skilleval("try", "alpha", "--case", case["id"]).code == 0
    (request,) = skill.server.take()
    assert [message["role"] for message in request.messages[1:]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]


def test_another_turn_can_be_taken_and_no_draft_is_overwritten(skill):
    for _ in range(2):
        assert capture(skill, codex_log(), "--turn", 1).code == 0
    drafts = sorted((skill.root / "skills/alpha/evals").glob("*.yaml"))
    cases = [yaml.safe_load(path.read_bytes())["evals"][0] for path in drafts]
    assert len({case["id"] for case in cases}) == 2
    assert "history" not in cases[0]
    assert capture(skill, codex_log(), "--turn", 3).code == 2


ASKED = '{"type": "user", "message": {"content": "Hello."}}\n'


def drafted(project, records):
    finished = capture(project, records)
    assert finished.code == 0, finished.output
    (path,) = (project.root / "skills/alpha/evals").glob("*.yaml")
    (case,) = yaml.safe_load(path.read_bytes())["evals"]
    return case, {file["path"]: file["content"] for file in case.get("files", [])}, finished.output


def test_claude_codes_attachments_commands_and_earlier_writes(skill):
    def record(role, content, **more):
        return {"type": role, "cwd": FOLDER, "message": {"content": content, **more}}

    def tool(name, path, **arguments):
        arguments["file_path"] = f"{FOLDER}/{path}"
        return record("assistant", [{"type": "tool_use", "id": path, "name": name, "input": arguments}])

    attached = {"type": "file", "filename": f"{FOLDER}/prices.csv", "content": {"file": {"content": TABLE}}}
    case, files, output = drafted(
        skill,
        [
            record("user", "<command-name>/review</command-name><command-args>12</command-args>"),
            tool("Write", "notes.md", content=f"Key:\n{SECRET}"),
            tool("Edit", "shop.py"),
            {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "In euros."}},
            record("assistant", "Yes."),
            record("user", [{"type": "image"}, {"type": "text", "text": "/kit:alpha Total @prices.csv"}]),
            {"type": "attachment", "attachment": attached},
            record("assistant", "It is 9."),
            record("user", "<command-name>/model</command-name><command-args>opus</command-args>"),
            record("assistant", "No response requested.", model="<synthetic>"),
        ],
    )
    assert case["prompt"] == "Total @prices.csv"
    assert [turn["content"] for turn in case["history"] if turn["role"] == "user"] == [
        "/review 12",
        "In euros.",
    ]
    assert (sorted(files), files["prices.csv"], SECRET in str(case)) == (
        ["notes.md", "prices.csv"],
        TABLE,
        False,
    )
    assert "all of shop.py" in output and "A picture" in output


@pytest.mark.parametrize("bare", [False, True])
def test_codexs_editor_context_rewinds_and_other_ways_to_read(skill, bare):
    def said(text):
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    def ran(command, output, **more):
        arguments = json.dumps({"cmd": command, **more})
        yield {"type": "function_call", "name": "exec_command", "call_id": command, "arguments": arguments}
        yield {"type": "function_call_output", "call_id": command, "output": output}

    items = [
        said("Rewound."),
        {"type": "thread_rolled_back", "num_turns": 1},
        said("# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nTotal it.\n"),
        *ran("nl -ba prices.csv | sed -n '1,80p'", "     1\titem,price\n     2\tpear,2\n", workdir="data"),
        *ran("cd logs && cat long.txt", "a\n…900 tokens truncated…\nz\n"),
    ]
    case, files, output = drafted(
        skill, items if bare else [{"type": "response_item", "payload": i} for i in items]
    )
    assert (case["prompt"], "history" in case, files["data/prices.csv"]) == ("Total it.", False, TABLE)
    assert "all of logs/long.txt" in output and "all of data" not in output


@pytest.mark.parametrize(
    "content", ["", ASKED + "{,}\n", "Hello\nthere", "[1]\n", '{"type": "user"}\n', '{"a": 1}\n']
)
def test_what_is_no_log_gets_one_line(skill, content):
    skill.write("talk.jsonl", content)
    finished = skill.skilleval("capture", "talk.jsonl", "--skill", "alpha")
    assert (finished.code, finished.output.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD=hunter2hunter2",
        '{"apiKey": "hunter2hunter2"}',
        '{"command": "echo \\"token\\": \\"hunter2hunter2\\""}',
        "DB_PASS=hunter2hunter2",
        "mysql --password hunter2hunter2",
        '{"content": "Keys:\\nghp_hunter2hunter2hunter2"}',
        "my password is hunter2hunter2",
        "Authorization: Bearer hunter2hunter2",
        "postgres://app:hunter2hunter2@db/shop",
        "sk-ant-hunter2hunter2hunter2",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2hunter2\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked(text):
    assert "hunter2" not in mask_secrets(text)


@pytest.mark.parametrize("text", ["max_tokens: 4096", "Basic arithmetic", "https://example.org:8080/a@b"])
def test_ordinary_text_is_not(text):
    assert mask_secrets(text) == text
