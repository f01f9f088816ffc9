import os
import subprocess
import sys
import threading

import pytest

from tests.build.test_errors import scores, with_skills
from tests.support.long_runs import in_turns
from tests.support.project import MODEL, ScriptedProject, make_cases, obedient

distributed = pytest.importorskip("distributed")


def start_worker(address, folder):
    folder.mkdir()
    flags = ["--no-nanny", "--no-dashboard", "--nthreads=4", "--host=127.0.0.1", "--local-directory", folder]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *flags]
    environment = os.environ | {"SCRIPTED_KEY": f"key-of-{folder.name}"}
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)


@pytest.fixture
def cluster(tmp_path):
    """The variable that names a scheduler, and its two workers."""
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        workers = [start_worker(cluster.scheduler_address, tmp_path / name) for name in ("first", "second")]
        try:
            with cluster.get_client() as client:
                client.wait_for_workers(2, timeout=90)
            yield f"scheduler={cluster.scheduler_address}", workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_a_local_build(
    cluster, project, server, tmp_path, monkeypatch
):
    scheduler, workers = cluster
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
    keys = {request.headers["authorization"] for request in remote.build(scheduler, "budget=5")}
    assert keys == {"Bearer key-of-first", "Bearer key-of-second"}
    assert scores(remote) == scores(project)


def test_one_budget_holds_across_the_workers_and_a_stopped_run_goes_on(cluster, project):
    prices = {"input_usd_per_mtok": 0, "output_usd_per_mtok": 1000, "max_tokens": 100}
    project.configure(model_settings={MODEL: prices})
    project.add_skill("alpha", cases=make_cases("alpha", 1))
    project.server.script = in_turns(3, usage=(10, 100))
    finished = project.doit(cluster[0], "budget=0.55")
    assert (finished.code, len(project.server.take())) == (3, 5)
    assert "Spent $0.50" in finished.output
    assert len(project.build(cluster[0], "budget=9")) == 4 * 3 - 5
