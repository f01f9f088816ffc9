"""What a case puts in its sandbox, and the state that a run can be resumed from."""

import pytest

from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.project.files import File
from skilleval.suites.world import CaseEnvironment, Mocks, World
from tests.execution.support import needs_sandbox, written

pytestmark = needs_sandbox


@pytest.fixture(params=["bubblewrap", "none", "podman"])
def environment(request):
    image = request.getfixturevalue("podman_image") if request.param == "podman" else None
    return Environment(sandbox=request.param, sandbox_image=image)


def test_a_case_brings_its_folder_variables_mocks_and_servers(environment):
    world = World(
        workspace=(File("src/a.py", b""),),
        environment=CaseEnvironment(variables={"REGION": "eu west", "PATH": "/bin:/usr/bin"}),
        mocks=Mocks((File("touch", b"#!/bin/sh\necho mocked $1"),)),
    )
    with Workbench((), (), environment, world, {"/plugin": [File("a.md", b"Plugged.")]}) as bench:
        server = bench.start(["sh", "-c", 'while read -r line; do echo "$REGION $line"; done'])
        result = bench.shell(
            "echo * $REGION; touch x; cat /plugin/a.md -; echo oops >&2", 60, "In.", errors_apart=True
        )
        server.stdin.write(b"again\n")
        server.stdin.flush()
        assert server.stdout.readline() == b"eu west again\n"
        with pytest.raises(OSError, match="/plugin is read-only"):
            bench.write("/plugin/a.md", b"")
    assert (result.output, result.errors) == ("src eu west\nmocked x\nPlugged.In.", "oops\n")
    assert server.poll() is not None


def test_a_cases_variables_never_reach_the_back_ends_own_program():
    with Workbench(
        (), (), Environment(), World(environment=CaseEnvironment(variables={"LD_PRELOAD": "a.so"}))
    ) as bench:
        assert "LD_PRELOAD" not in bench.runner.launch(bench.prepared(["true"]), {}).variables
        assert "preload=a.so" in bench.shell("echo preload=$LD_PRELOAD", 60).output


def test_a_saved_state_is_taken_on_whole_by_a_new_sandbox():
    inputs, setup = [File("kept.txt", b"kept"), File("old/gone.txt", b"")], "mktemp -p . seed.XXXXXXXX"
    look = "find . /tmp -mindepth 1 -printf '%p %m %y %l\\n' | sort; stat -c '%a %Y' /tmp/note; cat kept.txt"
    with Workbench(inputs, (), Environment()) as bench:
        bench.set_up(setup)
        bench.shell("rm -r old; mkdir -m 700 empty; ln -s kept.txt link", 60)
        bench.shell("touch -d @86400 /tmp/note; chmod 600 /tmp/note", 60)
        saved, expected = bench.save(), bench.shell(look, 60).output
    assert "kept.txt" not in {file.path.rpartition("/")[2] for file in saved.files}
    with Workbench(inputs, (), Environment()) as bench:
        bench.set_up(setup)
        bench.restore(saved)
        assert bench.shell(look, 60).output == expected
    assert "./link 777 l kept.txt\n" in expected
    assert expected.endswith("600 86400\nkept")


def test_a_saved_state_is_taken_on_by_a_new_container(podman_image):
    world = World(environment=CaseEnvironment(image=podman_image))
    bench_of_run = ([File("given.txt", b"given")], (), Environment(sandbox="podman"), world)
    with Workbench(*bench_of_run) as bench:
        bench.shell("rm given.txt /bin/sleep; mkdir -m 700 /srv; echo 1 > /srv/a; ln -s /srv/a link", 60)
        saved = bench.save()
    with Workbench(*bench_of_run) as bench:
        bench.restore(saved)
        seen = bench.shell("echo * /bin/sl*; cat link; stat -c %a /srv", 60).output
    assert seen == "link /bin/sl*\n1\n700\n"


def test_what_a_setup_made_is_no_output_of_a_resumed_run():
    with Workbench((), (), Environment()) as bench:
        bench.set_up("echo $RANDOM$RANDOM > seed")
        prepared = bench.save()
        bench.write("out.txt", b"out")
        saved = bench.save()
    with Workbench((), (), Environment()) as bench:
        bench.restore(prepared)
        bench.mark_start()
        bench.restore(saved)
        assert written(bench.with_changes(RunRecord(""))) == {"out.txt": b"out"}
