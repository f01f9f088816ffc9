"""Each limit ends a run with its own reason, on every back end, and leaves no folder behind."""

import errno
import os
import tempfile
from pathlib import Path

import pytest

from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.project.sandbox_settings import Limits
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import CaseEnvironment, World
from tests.execution.support import bash, needs_sandbox, play, written

pytestmark = needs_sandbox

LIMITS = Limits(
    max_bytes_written=8 << 20,
    max_container_bytes=8 << 20,
    max_memory_bytes=40 << 20,
    max_processes=20,
    max_shared_memory_bytes=1 << 20,
)
DEEP = "printf -v d 'deep/%.0s' {1..1200}; mkdir -p $d"
EXCESSES = {
    "max_memory": "printf -v text %60000000s; sleep 600; :",
    "max_processes": "for _ in {1..30}; do sleep 600 & done; wait",
    "max_shared_memory": "head -c 3000000 /dev/zero > /dev/shm/big",
    "max_depth": DEEP,
    "max_bytes": "for n in 1 2 3; do head -c 3000000 /dev/zero > ${TMPDIR:-/tmp}/$n; done",
}
TRIES = [
    (back_end, reason)
    for back_end in ("bubblewrap", "none", "podman", "own container")
    for reason in EXCESSES
    # Unconfined, /dev/shm is the machine's own.
    if (back_end, reason) != ("none", "max_shared_memory")
]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("back_end", "reason"), TRIES)
def test_passing_a_limit_stops_the_command_and_keeps_what_was_made(back_end, reason, request, temporary):
    image = request.getfixturevalue("podman_image") if back_end in ("podman", "own container") else None
    environment = Environment(LIMITS, sandbox="podman" if image else back_end, sandbox_image=image)
    world = World(environment=CaseEnvironment(image=image if back_end == "own container" else None))
    with Workbench((), (), environment, world) as bench:
        result = bench.shell(f"echo so far > a.txt; {EXCESSES[reason]}", 60)
        assert (bench.limit_reached(), result.timed_out) == (reason, False)
        assert written(bench.with_changes(RunRecord(""))) == {"a.txt": b"so far\n"}
    assert list(temporary.iterdir()) == []


def test_a_limit_is_the_runs_stop_reason(server, temporary):
    record = play(server, bash(f"mkdir locked; touch locked/a; chmod 0 locked; {DEEP}"), bash("touch later"))
    assert (record.stop_reason, len(record.steps), list(temporary.iterdir())) == ("max_depth", 1, [])


def test_a_changed_limit_is_in_the_key_and_one_at_its_default_is_not():
    assert list(Limits().in_key) == ["max_turns", "max_seconds", "max_tool_output_chars", "max_bytes_written"]
    assert Limits(max_processes=500).in_key == Limits().in_key | {"max_processes": 500}


def test_a_full_temporary_folder_is_an_error_and_no_failed_call(monkeypatch):
    def refuse(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Workbench((), (), Environment()) as bench:
        bench.write("a.txt", b"a")
        monkeypatch.setattr(Path, "write_bytes", refuse)
        monkeypatch.setattr(
            os, "statvfs", lambda path: os.statvfs_result((4096, 4096, 9, 0, 0, 9, 9, 9, 0, 255))
        )
        for act in (lambda: bench.write("b.txt", b"b"), lambda: bench.shell("true", 60)):
            with pytest.raises(JobError, match="temporary folder is full") as raised:
                act()
            assert raised.value.kind == "disk"
