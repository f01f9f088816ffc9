"""After any accident the next build finishes, and pays for nothing that was stored."""

import errno
import resource
import signal
import threading

import pytest

from tests.conftest import MADE_UP_KEY
from tests.support.long_runs import in_turns
from tests.support.project import make_cases, obedient
from tests.support.server import error


@pytest.fixture
def skills(project):
    for slug in ("alpha", "beta"):
        project.add_skill(slug)
    return project


def stored(project):
    return sorted((project.root / "workspaces/.store").glob("??/*.json"))


def assert_finishes_with_only_the_missing_calls(project):
    missing = 24 - len(stored(project))
    project.server.script = obedient
    assert len(project.build()) == missing
    assert [row["delta"] for row in project.rows().values()] == [1, 1]


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda sent: sent.name)
def test_a_signal_in_mid_build_loses_only_the_call_in_flight_and_does_not_wait_for_it(project, sent):
    project.add_skill("alpha", cases=make_cases("alpha", 1))
    project.configure(concurrency=1)
    stuck, over, working = threading.Event(), threading.Event(), in_turns(4)

    def hang_on_the_eleventh(request):
        if len(project.server.requests) == 11:
            stuck.set()
            over.wait(120)
        return working(request)

    project.server.script = hang_on_the_eleventh
    process = project.spawn()
    assert stuck.wait(90)
    process.send_signal(sent)
    output, _ = process.communicate(timeout=30)
    over.set()
    assert process.returncode != 0
    assert "Traceback" not in output and (sent == signal.SIGKILL or "Spent $0.0014" in output)
    assert (len(stored(project)), len(project.build())) == (2, 4 * 4 - 10)
    assert project.rows()["alpha"]["delta"] == 1
    assert not list((project.root / "workspaces/.store").glob("unfinished/*"))


def test_a_full_disk_stops_the_spending_with_one_message(skills, monkeypatch):
    from skilleval.store import entries

    write_file = entries.write_file

    def fill_up(path, content):
        if len(stored(skills)) >= 5 and "unfinished" not in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_file(path, content)

    skills.configure(concurrency=1)
    with monkeypatch.context() as patch:
        patch.setattr(entries, "write_file", fill_up)
        finished = skills.doit()
    assert finished.code != 0
    assert finished.output.count("room") == finished.output.count("No space left on device") == 1, (
        finished.output
    )
    assert len(skills.server.take()) == 6
    assert len(skills.build()) == 24 - 6


def test_no_room_for_a_page_or_doits_database_gives_no_traceback(skills):
    skills.build("preflight")
    room = (skills.root / "workspaces/.build/doit.sqlite3").stat().st_size
    build = skills.spawn(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    output, _ = build.communicate(timeout=120)
    assert build.returncode == 3
    assert "make room and build again" in output and "Traceback" not in output
    assert_finishes_with_only_the_missing_calls(skills)


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data.replace(b"Answer", b"Answor")])
def test_a_damaged_entry_is_redone_with_a_warning(skills, damage):
    skills.build()
    entry = stored(skills)[0]
    entry.write_bytes(damage(entry.read_bytes()))
    skills.doit("forget", "--all")
    finished = skills.doit()
    assert (finished.code, len(skills.server.take())) == (0, 1)
    assert finished.output.count("is damaged") == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"rubbish" * 99, lambda data: data[:6000], lambda data: data.replace(b'{"', b"{{")],
)
def test_a_corrupt_doit_database_costs_no_call(skills, damage):
    skills.build()
    database = skills.root / "workspaces/.build/doit.sqlite3"
    database.write_bytes(damage(database.read_bytes()))
    assert_finishes_with_only_the_missing_calls(skills)


def test_two_builds_at_once_never_pay_twice(skills):
    builds = [skills.spawn(), skills.spawn()]
    outputs = [build.communicate(timeout=120)[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0], outputs
    assert len(skills.server.take()) == 24


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_the_provider_echoes_reaches_no_file_and_no_output(project, status):
    project.add_skill("alpha", cases=make_cases("alpha", 1))
    project.configure(max_attempts=1)
    echo = f"The key was {MADE_UP_KEY}"
    project.server.script = lambda request: echo if status == 200 else error(status, echo)
    assert MADE_UP_KEY not in project.doit().output
    assert project.server.take()
    assert [
        path for path, (_, content) in project.snapshot().items() if MADE_UP_KEY.encode() in content
    ] == []
