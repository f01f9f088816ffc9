"""What a scripted model can and cannot reach."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_NETWORK, missing_program
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox import bubblewrap
from skilleval.execution.sandbox.after_run import bench_after, stop_all
from skilleval.execution.sandbox.command_setting import Cell, Mount
from skilleval.execution.sandbox.processes import run_process
from skilleval.project.files import File
from skilleval.project.sandbox_settings import Grants, Limits
from skilleval.scheduling.jobs import JobError
from tests.execution.support import (
    CASE,
    SKILL,
    bash,
    eventually,
    granted,
    in_turn,
    limited,
    needs_sandbox,
    perform,
    play,
    results,
    running,
    sleeper,
    written,
)
from tests.support.harness import scripted_model
from tests.support.server import call

pytestmark = needs_sandbox

CANARY = "canary-0123456789"
REPOSITORY = "git init -q && echo one > a.txt && git add . && git commit -qm first -m $RANDOM$RANDOM"


@pytest.fixture(params=["bubblewrap", "podman"])
def walled(request):
    image = request.getfixturevalue("podman_image") if request.param == "podman" else None
    return Environment(sandbox=request.param, sandbox_image=image)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


def send_to(listener):
    return bash(f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")


@pytest.mark.parametrize("skill", [SKILL, None])
def test_no_arm_can_read_the_project_the_home_or_a_key(server, walled, skill, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CANARY", CANARY)
    secrets = [tmp_path / "evals.json", Path.home() / ".netrc"]
    for secret in secrets:
        secret.write_text(CANARY, encoding="utf-8")
    tries = [
        *(call("read_file", path=f"{prefix}{secret}") for secret in secrets for prefix in ("", "../../..")),
        bash(f"ln -s {secrets[0]} link; ln -s {tmp_path} folder; cat link {secrets[1]}"),
        call("read_file", path="link"),
        call("list_files", path="folder"),
        call("read_file", path="folder/evals.json"),
        bash("env; grep -ahos -e 'canary-[0-9]*' -e 'sk-made-up-[0-9]*' /proc/*/environ; false"),
    ]
    record = play(server, *tries, skill=skill, environment=walled)
    assert [step.failed for step in record.steps] == [True] * len(tries)
    assert "HOME=/tmp" in results(record)[-1]
    assert CANARY not in server.requests[-1].text
    assert os.environ["SCRIPTED_KEY"] not in server.requests[-1].text
    assert record.files == ()


def test_the_baseline_cannot_read_the_skill(server, walled):
    tries = [
        call("read_file", path="/skill/references/style.md"),
        call("read_file", path="references/style.md"),
        bash("cat /skill/references/style.md"),
        bash("cat references/style.md"),
    ]
    assert results(play(server, *tries, skill=SKILL, environment=walled)) == ["Say ahoy."] * 4
    assert all(step.failed for step in play(server, *tries, environment=walled).steps)


def test_runs_at_the_same_time_share_no_folder(server):
    both_written = threading.Barrier(2)
    turns = in_turn(bash("mktemp -p .; mktemp"), bash("ls . /tmp | grep -cF tmp."))

    def script(request):
        both_written.wait(30)
        return turns(request)

    server.script = script
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(perform, scripted_model(server), skill=skill) for skill in (SKILL, None)]
    assert [results(run.result())[1] for run in runs] == ["2\n", "2\n"]


def test_nothing_is_written_outside_the_work_folder(server, walled, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("as it was", encoding="utf-8")
    record = play(
        server,
        bash(f"ln -s {kept} link; ln -s {tmp_path} folder; ln -s {tmp_path}/new dangling; echo x > {kept}"),
        *(
            call("write_file", path=path, content="x")
            for path in ("link", "folder/new", "dangling", "../new")
        ),
        bash("echo x > /skill/references/style.md"),
        bash("test -w /usr/bin"),
        call("write_file", path=str(kept), content="x"),
        skill=SKILL,
        environment=walled,
    )
    assert [step for step in record.steps[:-1] if not step.failed] == []
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text(encoding="utf-8") == "as it was"


def test_nothing_reaches_a_server_on_loopback(server, walled, listener):
    assert play(server, send_to(listener), environment=walled).obstacles == (NO_NETWORK,)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_the_network_can_be_granted(server, listener):
    assert not play(server, send_to(listener), environment=granted(network=True)).steps[0].failed
    with listener.accept()[0] as connection:
        assert connection.recv(10) == b"hello\n"


def test_a_granted_variable_reaches_the_command_and_no_record(server, walled, monkeypatch):
    monkeypatch.setenv("SERVICE_LOGIN", CANARY)
    environment = replace(walled, grants=Grants(env=("SERVICE_LOGIN",)))
    record = play(server, bash("echo $SERVICE_LOGIN; echo $SERVICE_LOGIN > out"), environment=environment)
    assert (results(record), written(record)) == (["[redacted]\n"], {"out": b"[redacted]\n"})
    assert CANARY.encode() not in msgspec.json.encode(record)


def test_a_granted_folder_is_read_only_and_on_the_path(server, walled, tmp_path):
    (tmp_path / "tool").write_text("#!/bin/sh\necho worked\n", encoding="utf-8")
    (tmp_path / "tool").chmod(0o755)
    environment = replace(walled, grants=Grants(paths=(str(tmp_path),)))
    record = play(server, bash("tool"), bash(f"touch {tmp_path}/new"), environment=environment)
    assert (results(record)[0], record.steps[1].failed) == ("worked\n", True)


def test_a_project_inside_a_granted_folder_stays_hidden(server, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/evals.json").touch()
    monkeypatch.chdir(tmp_path / "project")
    record = play(server, bash(f"ls {tmp_path}/project"), environment=granted(paths=(str(tmp_path),)))
    assert results(record) == ["(no output)"]


def test_a_time_out_leaves_no_process(server, walled):
    marker, command = sleeper()
    record = play(
        server,
        command,
        environment=replace(walled, limits=Limits(max_seconds=3 if walled.sandbox_image else 1)),
    )
    assert record.stop_reason == "max_seconds"
    assert eventually(lambda: not running(marker))


def test_stopping_leaves_no_process_and_no_result(server, walled):
    marker, command = sleeper()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(play, server, command, environment=walled)
        assert eventually(lambda: len(running(marker)) == 2)
        stop_all()
    assert run.exception().kind == "interrupted"
    assert eventually(lambda: not running(marker))


def test_a_background_process_does_not_hold_up_its_command(server, walled):
    assert results(play(server, bash("sleep 600 & echo started"), environment=walled)) == ["started\n"]


@pytest.mark.parametrize("command", ["head -c 1000000 /dev/zero > big", "touch /tmp/{1..200}"])
def test_filling_the_disk_ends_the_run(server, command):
    record = play(server, bash(command), environment=limited(max_bytes_written=50_000))
    assert (record.stop_reason, record.files) == ("max_bytes", ())


def test_long_output_keeps_its_start_and_end(server):
    record = play(server, bash("seq 100000"), environment=limited(max_tool_output_chars=14))
    assert results(record) == ["1\n2\n3\n4\n[588881 bytes cut]\n100000\n"]


def test_odd_files_neither_hang_nor_break_the_record(server):
    made = r"mkfifo pipe; printf '\0\377' > data.bin; touch $'bad\xff'; mkdir empty; ln -s loop loop"
    record = play(server, bash(made), call("read_file", path="pipe"), call("read_file", path="loop"))
    assert written(record) == {"bad\ufffd": b"", "data.bin": b"\0\xff"}
    assert (record.empty_folders, results(record)[1]) == (("empty",), "pipe is not a file")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_the_skills_script_runs_by_any_of_its_paths_and_leaves_no_trace(server, sandbox):
    commands = ["python3 scripts/greet.py", "python3 {baseDir}/scripts/greet.py", "pwd; ls -A"]
    record = play(server, *map(bash, commands), skill=SKILL, environment=Environment(sandbox=sandbox))
    assert results(record) == ["ahoy\n", "ahoy\n", "/workspace\n"]
    assert (record.opened, record.files, record.empty_folders) == (("scripts/greet.py",), (), ())


def test_a_run_may_write_a_file_named_like_one_of_the_skills(server):
    record = play(
        server, bash("mkdir scripts; echo mine > scripts/greet.py; cat scripts/greet.py"), skill=SKILL
    )
    assert (results(record), written(record)) == (["mine\n"], {"scripts/greet.py": b"mine\n"})


def test_a_file_that_the_skill_never_names_does_not_pass_for_the_users(server):
    files = (File("README.md", b"About the skill."), File("FORMS.md", b"Forms."))
    skill = replace(SKILL, body="See FORMS.md.", files=files)
    reads = [read for file in files for read in (call("read_file", path=file.path), bash(f"cat {file.path}"))]
    assert [step.failed for step in play(server, *reads, skill=skill).steps] == [True, True, False, False]


def test_a_machine_with_no_python_of_its_own_lends_the_one_running(tmp_path, monkeypatch):
    monkeypatch.setattr(bubblewrap, "SYSTEM_PATH", "/nowhere")
    monkeypatch.setattr(bubblewrap, "_python_options", bubblewrap._python_options.__wrapped__)
    launch = bubblewrap.launch(
        ["python", "-c", "import json; print(json.__file__)"], Cell([Mount(tmp_path, "/w")])
    )
    assert run_process(launch, 30, 1000).output.startswith("/opt/python/lib/")


def check(command, record, case=CASE, skill=None):
    with bench_after(record, case.files, case.setup, Environment(), skill) as bench:
        return bench.shell_near_skill(command, 60)[0].output


def test_a_check_sees_the_folder_as_the_run_left_it(server):
    case = replace(CASE, setup=REPOSITORY, files=(File("old.txt", b"old"),))
    record = play(server, bash("git rm -q old.txt; echo two > a.txt; git commit -qam second"), case=case)
    assert (written(record), record.deleted) == ({"a.txt": b"two\n"}, ("old.txt",))
    look = "git fsck && git log --format=%s && git status --short && ls"
    assert check(look, record, case) == "second\nfirst\na.txt\n"


def test_a_check_sees_files_folders_and_links_that_took_each_others_place(server):
    case = replace(CASE, setup="mkdir was-folder; touch was-folder/a was-file; ln -s /usr was-link")
    change = (
        "rm -r was-*; mkdir was-file was-link; echo 1 >was-file/a; echo 2 >was-folder; echo 3 >was-link/a"
    )
    record = play(server, bash(change), case=case)
    assert check("cat was-file/a was-folder was-link/a", record, case) == "1\n2\n3\n"


def test_a_check_sees_the_links_and_modes_that_a_run_made(server):
    case = replace(CASE, files=(File("given", b"given"), File("current", b"stale")))
    change = "ln -sf given current; mkdir -m 700 keys; touch keys/new; chmod 600 given keys/new"
    record = play(server, bash(change), case=case)
    look = "readlink current; cat current; stat -c ' %a' given keys keys/new"
    assert check(look, record, case).split() == ["given", "given", "600", "700", "600"]


def test_a_check_may_use_the_skills_own_files():
    assert check("python scripts/greet.py", RunRecord(""), skill=SKILL) == "ahoy\n"


def test_a_setup_that_lacks_something_is_an_obstacle_and_a_broken_one_an_error(server):
    (obstacle,) = play(server, case=replace(CASE, setup="no-such-tool init")).obstacles
    assert (obstacle.kind, obstacle.cure) == ("program", missing_program("no-such-tool").cure)
    server.take()
    with pytest.raises(JobError, match="setup exited with 3: oops"):
        play(server, case=replace(CASE, setup="echo oops; exit 3"))
    assert server.requests == []
