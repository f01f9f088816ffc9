import os
import subprocess
import sys
import threading

import pytest

from tests.build.test_errors import scores, with_skills
from tests.support.project import ScriptedProject, obedient

distributed = pytest.importorskip("distributed")


def start_worker(address, folder):
    folder.mkdir()
    flags = [
        "--no-nanny",
        "--no-dashboard",
        "--nthreads",
        "4",
        "--host",
        "127.0.0.1",
        "--local-directory",
        folder,
    ]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *flags]
    environment = os.environ | {"SCRIPTED_KEY": f"key-of-{folder.name}"}
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_a_local_build(
    project, server, tmp_path, monkeypatch
):
    with_skills(project, "alpha", "beta").build()
    remote = with_skills(ScriptedProject(tmp_path / "remote", server), "alpha", "beta")
    monkeypatch.delenv("SCRIPTED_KEY")
    killed = threading.Event()

    def kill_the_first_worker_in_mid_call(request):
        if request.headers["authorization"].endswith("first"):
            workers[0].kill()
            killed.set()
        killed.wait(60)
        return obedient(request)

    server.script = kill_the_first_worker_in_mid_call
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        workers = [start_worker(cluster.scheduler_address, tmp_path / name) for name in ("first", "second")]
        try:
            with cluster.get_client() as client:
                client.wait_for_workers(2, timeout=90)
            requests = remote.build(f"scheduler={cluster.scheduler_address}")
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert {request.headers["authorization"] for request in requests} == {
        "Bearer key-of-first",
        "Bearer key-of-second",
    }
    assert scores(remote) == scores(project)


def test_a_budget_is_refused_on_a_cluster(project):
    finished = with_skills(project, "alpha").doit("scheduler=tcp://127.0.0.1:1", "budget=1")
    assert (finished.code, project.server.take()) == (2, [])
    assert "cannot be enforced" in finished.output
