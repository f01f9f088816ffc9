"""A stopped run goes on from its last finished call."""

import errno
from pathlib import Path

import pytest
from msgspec.structs import replace

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.user_side import END
from skilleval.scheduling.jobs import JobError
from tests.execution.support import (
    CASE,
    TRACKER,
    bash,
    granted,
    in_sequence,
    in_world,
    needs_sandbox,
    perform,
    play,
    results,
    written,
)
from tests.support.harness import scripted_model
from tests.support.meter import RecordingMeter
from tests.support.server import call, error

pytestmark = needs_sandbox
RANDOM = "cat /proc/sys/kernel/random/uuid"


def stopped_and_resumed(server, before, after, user=(), **run):
    """The record, the requests of the try that an outage ended, and those of the next."""
    said, meter = iter(user), RecordingMeter(max_attempts=1)

    def script(*replies):
        return lambda request: next(said) if request.model == "user" else in_sequence(*replies)(request)

    server.script = script(*before, error(503))
    with pytest.raises(JobError):
        perform(scripted_model(server), meter=meter, **run)
    first, server.script = server.take(), script(*before, *after)
    return (
        perform(scripted_model(server), meter=RecordingMeter(journal=meter.journal), **run),
        first,
        server.take(),
    )


@pytest.mark.parametrize("network", [False, True])
def test_no_call_is_paid_again_and_the_files_are_as_they_were(server, network):
    case = replace(CASE, setup=f"{RANDOM} >given; touch gone $({RANDOM}).given")
    before = [
        bash(f"{RANDOM} | tee made /tmp/kept; ln -s made link; mkdir empty; rm gone; chmod +x made"),
        call("write_file", path="note", content="first"),
        call("read_file", path="note"),
        bash("echo second >note; cat given; ls -F"),
    ]
    after = [bash("cat given; ls -F"), bash("cat link /tmp/kept")]
    record, _, second = stopped_and_resumed(
        server, before, after, case=case, environment=granted(network=network)
    )
    made, _, read, listed, listed_again, kept = results(record)
    assert len(second) == 3
    assert (read, listed_again, kept) == ("first", listed, made * 2)
    assert (written(record), record.deleted) == ({"made": made.encode(), "note": b"second\n"}, ("gone",))
    assert record.usage.input_tokens == 700


def test_a_server_remembers_and_the_user_is_not_asked_again(server):
    create = call("mcp__tracker__create", title="Slow")
    record, _, second = stopped_and_resumed(
        server,
        [create, call("ask_user", question="Another?"), "Sure?"],
        [create],
        user=["Quite.", END],
        case=replace(in_world(mcp_servers=(TRACKER,), user="You want two."), replies=("Yes.",)),
        environment=Environment(user_model=scripted_model(server, "user")),
    )
    assert results(record) == ["Filed OPS-3.", "Yes.", "Filed OPS-4."]
    assert [request.model for request in second] == ["model", "model", "user"]


def test_a_command_with_the_network_is_never_run_twice_even_if_it_was_cut_off(server, monkeypatch):
    ran, shell = [], Workbench.shell

    def stopped_in_the_second(bench, command, *arguments, **options):
        ran.append(command)
        if ran == ["echo one", "echo two"]:
            raise JobError("interrupted", "the build was stopped")
        return shell(bench, command, *arguments, **options)

    monkeypatch.setattr(Workbench, "shell", stopped_in_the_second)
    steps, meter = [bash(f"echo {word}") for word in ("one", "two", "three")], RecordingMeter()
    with pytest.raises(JobError):
        play(server, *steps, environment=granted(network=True), meter=meter)
    record = play(
        server, *steps, environment=granted(network=True), meter=RecordingMeter(journal=meter.journal)
    )
    assert ran == ["echo one", "echo two", "echo three"]
    assert "may or may not have taken effect" in results(record)[1]
    assert "rerun=" in record.obstacles[0].cure


def test_a_granted_secret_is_not_sent_or_kept(server, monkeypatch):
    monkeypatch.setenv("SHOP_LOGIN", "made-up-login-value")
    meter = RecordingMeter()
    play(server, bash("echo $SHOP_LOGIN | tee saved"), environment=granted(env=("SHOP_LOGIN",)), meter=meter)
    assert server.requests[-1].said_by("tool") == "[redacted]\n"
    assert not any(
        part in b"".join(meter.journal.values()) for part in (b"made-up-login", b"bWFkZS11cC1sb2dp")
    )


def test_a_full_temporary_folder_is_an_error_and_not_the_runs_result(server, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(JobError) as raised:
        play(server, call("write_file", path="a", content="a"))
    assert raised.value.kind == "disk"
