"""The container that Podman makes of our options. test_sandbox.py tries its walls."""

import json
import subprocess

from skilleval.execution.records import Environment
from skilleval.execution.sandbox import container
from skilleval.execution.sandbox.cell import Cell, Mount
from skilleval.execution.sandbox.commands import sandbox_name


def output_of(*argv, **options):
    return subprocess.run(argv, capture_output=True, encoding="utf-8", check=True, **options).stdout


def test_the_container_has_the_runs_folders_and_nothing_else(podman_image, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "not granted")
    mounts = [Mount(tmp_path, "/workspace", writable=True), Mount(tmp_path, "/skill")]
    launch = container.launch(
        "podman", podman_image, ["true"], Cell(mounts, {"HOME": "/tmp", "LOGIN": "s3cret"})
    )
    assert "s3cret" not in " ".join(launch.argv)
    made = output_of("podman", "create", *launch.argv[2:], env=launch.variables).strip()
    (seen,) = json.loads(output_of("podman", "inspect", made))
    output_of(*launch.abort)

    host, variables = seen["HostConfig"], dict(each.split("=", 1) for each in seen["Config"]["Env"])
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["AutoRemove"]) == ("none", True, True)
    assert not seen["EffectiveCaps"]
    assert {m["Destination"]: m["RW"] for m in seen["Mounts"]} == {"/workspace": True, "/skill": False}
    assert (variables["HOME"], variables["LOGIN"], "CANARY" in variables) == ("/tmp", "s3cret", False)
    assert output_of("podman", "ps", "--all", "--quiet") == ""


def test_an_image_that_does_not_start_leaves_the_shell_off(podman_image, capsys):
    assert sandbox_name(Environment(sandbox="podman", sandbox_image=f"{podman_image}:absent")) is None
    assert "No sandbox, so bash and command checks are off (podman: " in capsys.readouterr().err
