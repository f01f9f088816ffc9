import os
import subprocess
import sys

import pytest

from tests.build.test_errors import scores
from tests.support.long_runs import in_turns, turn_of
from tests.support.project import MODEL, ScriptedProject, make_cases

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


def test_a_cluster_that_loses_a_worker_repeats_one_call_and_gives_a_local_builds_scores(
    cluster, project, server, tmp_path, monkeypatch
):
    scheduler, workers = cluster
    remote, working, killed = ScriptedProject(tmp_path / "remote", server), in_turns(3), []
    for each in (project, remote):
        each.configure(concurrency=1)
        each.add_skill("alpha", cases=make_cases("alpha", 1, prose=True))
    server.script = working
    calls = len(project.build())
    monkeypatch.delenv("SCRIPTED_KEY")

    def kill_a_worker_in_its_third_call(request):
        if turn_of(request) == 3 and not killed:
            killed.append(workers[request.headers["authorization"].endswith("second")])
            killed[0].kill()
            killed[0].wait()
        return working(request)

    server.script = kill_a_worker_in_its_third_call
    requests = remote.build(scheduler, "budget=5")
    assert {each.headers["authorization"] for each in requests} == {
        "Bearer key-of-first",
        "Bearer key-of-second",
    }
    assert len(requests) == calls + 1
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
