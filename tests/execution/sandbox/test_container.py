"""A case's own container, on real Podman. test_isolation.py tries the walls of a project's."""

import json
import subprocess
from contextlib import ExitStack

import msgspec
import pytest

from skilleval.execution.obstacles import NO_INSTALL_GRANT, Blocked
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.after_run import bench_after
from skilleval.execution.sandbox.backend_choice import runner_in, sandbox_name
from skilleval.execution.sandbox.command_setting import Cell, Mount
from skilleval.execution.sandbox.container import Container
from skilleval.execution.sandbox.healing import is_outdated
from skilleval.execution.sandbox.installs import pending_installs
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.project.files import File
from skilleval.project.sandbox_settings import Grants, Limits
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import CaseEnvironment, Dockerfile, Mocks, World
from tests.execution.support import SKILL, written

PODMAN = Environment(sandbox="podman")


def output_of(*argv):
    return subprocess.run(argv, capture_output=True, encoding="utf-8", check=True).stdout


def test_a_projects_container_has_the_runs_folders_and_nothing_else(podman_image, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "not granted")
    cell = Cell(
        [Mount(tmp_path, "/workspace", writable=True), Mount(tmp_path, "/skill")], {"LOGIN": "s3cret"}
    )
    with ExitStack() as stack:
        container = runner_in(stack, "podman", podman_image, cell, Limits())
        launch = container.launch(["env"], {})
        variables = container.call(launch).stdout.decode()
        (seen,) = json.loads(container.inspect("inspect"))

    host = seen["HostConfig"]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["AutoRemove"]) == ("none", True, True)
    assert not seen["EffectiveCaps"]
    assert {m["Destination"]: m["RW"] for m in seen["Mounts"]} == {"/workspace": True, "/skill": False}
    assert ("s3cret" in " ".join(launch.argv), "LOGIN=s3cret" in variables) == (False, True)
    assert "CANARY" not in variables
    assert output_of("podman", "ps", "--all", "--quiet") == ""


def test_an_image_that_does_not_start_leaves_the_shell_off(podman_image, capsys):
    assert sandbox_name(Environment(sandbox="podman", sandbox_image=f"{podman_image}:absent")) is None
    assert "No sandbox, so bash and command checks are off (podman: " in capsys.readouterr().err


def test_an_engine_that_mounts_a_folder_as_empty_is_no_sandbox(podman_image, monkeypatch, capsys):
    options = Container._options
    unshared = lambda self: [each for each in options(self) if not each.startswith("--volume")]  # noqa: E731
    monkeypatch.setattr(Container, "_options", unshared)
    assert sandbox_name(Environment(sandbox="podman", sandbox_image=f"{podman_image}:latest")) is None
    assert "set TMPDIR" in " ".join(capsys.readouterr().err.split())


def test_a_check_in_a_later_build_sees_all_that_a_run_left_in_its_container(podman_image):
    text = f"FROM {podman_image}\nCOPY old.txt kept.txt /app/\nWORKDIR /app\nENV FROM_IMAGE=yes\n"
    wanted = CaseEnvironment(
        dockerfile=Dockerfile(text, (File("old.txt", b"old"), File("kept.txt", b"kept"))),
        variables={"FROM_CASE": "also"},
        root_files=(File("data/in.csv", b"1,2"),),
        skill_paths=("/agent/skills",),
    )
    world = World(environment=wanted, mocks=Mocks((File("cat", b"#!/bin/sh\n/bin/cat $@; echo !"),)))
    inputs = [File("unused.txt", b"x")]
    assert len(pending_installs(world, PODMAN)) == 1
    with Workbench(
        inputs, [File("SKILL.md", b"See a.sh"), File("a.sh", b"echo a")], PODMAN, world, skill=SKILL
    ) as bench:
        bench.set_up("echo $RANDOM$RANDOM > /seed")
        first = "rm old.txt unused.txt; echo $FROM_IMAGE $FROM_CASE > out.txt; ln -s /data /link; "
        first += "sleep 600 & echo $! >/pid"
        assert bench.shell(first, 60).exit_code == 0
        result, opened = bench.shell_near_skill("kill -0 $(</pid) && sh a.sh && cat /data/in.csv", 60)
        assert (result.output, opened) == ("a\n1,2!\n", ["a.sh"])
        bench.write("/srv/answer.bin", b"\0\xff")
        assert (bench.work_folder, bench.listing("."), bench.kind("/link")) == (
            "/app",
            ["kept.txt", "out.txt"],
            "folder",
        )
        with pytest.raises(OSError, match="No such file"):
            bench.read("old.txt")
        seed, record = bench.read("/seed"), bench.with_changes(RunRecord(""))
    assert (written(record), record.deleted) == ({"out.txt": b"yes also\n"}, ("old.txt", "unused.txt"))
    assert pending_installs(world, PODMAN) == []

    stored = msgspec.json.decode(msgspec.json.encode(record), type=RunRecord)
    with bench_after(stored, inputs, "exit 1", PODMAN, None, world) as bench:
        bench.put("/tests", [File("test.sh", b"echo * /link/* /agent/skills/*/*.md $(</seed)")])
        seen = bench.shell("bash /tests/test.sh", 60).output
        assert seen == f"kept.txt out.txt /link/in.csv /agent/skills/greeter/SKILL.md {seed.decode()}"
        assert bench.read("/srv/answer.bin") == b"\0\xff"


def test_an_images_own_user_runs_the_commands_and_a_baseline_finds_no_skill(podman_image):
    wanted = CaseEnvironment(
        dockerfile=Dockerfile(f"FROM {podman_image}\nUSER 1234\n"), skill_paths=("/skills",)
    )
    with Workbench([File("in/a.txt", b"a")], (), PODMAN, World(environment=wanted)) as bench:
        result = bench.shell(
            "id -u; pwd; echo b >> in/a.txt && touch new in/new; echo /skill*; touch /bin/x", 60
        )
    assert result.output == "1234\n/workspace\n/skill*\ntouch: cannot touch '/bin/x': Permission denied\n"


def test_a_dockerfile_that_does_not_build_is_one_error_with_its_cause(podman_image):
    text = f"FROM {podman_image}\nCOPY absent.csv /\n"
    world = World(environment=CaseEnvironment(dockerfile=Dockerfile(text)))
    for _ in range(2):
        with pytest.raises(JobError, match=r"Dockerfile .* could not be installed: .*absent\.csv"):
            Workbench((), (), PODMAN, world).__enter__()


def test_a_fetched_skills_image_waits_for_the_grant(podman_image):
    world, fetched = (
        World(environment=CaseEnvironment(image=podman_image)),
        Environment(sandbox="podman", fetched=True),
    )
    with pytest.raises(Blocked) as raised:
        Workbench((), (), fetched, world).__enter__()
    granted = msgspec.structs.replace(fetched, grants=Grants(install=True))
    assert raised.value.obstacle == NO_INSTALL_GRANT
    assert [is_outdated([NO_INSTALL_GRANT], "", world, each) for each in (fetched, granted)] == [False, True]
