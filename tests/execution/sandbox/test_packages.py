"""Packages, really installed from this machine's registries."""

import shutil

import pytest

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.installs import pending_installs
from skilleval.execution.sandbox.packages import PackageInstall
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import CaseEnvironment, World
from tests.execution.support import needs_sandbox

pytestmark = needs_sandbox


def needing(**packages):
    return World(environment=CaseEnvironment(**packages))


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_python_packages_are_installed_once_and_given_to_every_run(sandbox, monkeypatch):
    world, environment = needing(python=("tabulate==0.9.0",)), Environment(sandbox=sandbox)
    assert [each.description for each in pending_installs(world, environment)] == [
        "the Python packages tabulate==0.9.0"
    ]
    use = "python -c 'import tabulate; print(tabulate.__version__)' && echo a b | tabulate -f tsv"
    with Workbench((), (), environment, world) as bench:
        assert bench.shell(use, 60).output == "0.9.0\na\tb\n"
    monkeypatch.delattr(PackageInstall, "attempt")
    with Workbench((), (), environment, world) as bench:
        assert bench.shell(use, 60).exit_code == 0
        changed = bench.shell("touch $(dirname $(command -v tabulate))/new", 60)
    assert ("Read-only" in changed.output) == (sandbox == "bubblewrap")


def test_pip_installs_them_where_this_machines_uv_does_not_run(tmp_path, monkeypatch):
    """As in a Linux container on macOS."""
    (tmp_path / "uv").write_bytes(b"\xcf\xfa\xed\xfe\0")
    monkeypatch.setattr("uv.find_uv_bin", lambda: tmp_path / "uv")
    with Workbench((), (), Environment()) as bench:
        if bench.shell("python3 -m pip --version", 60).exit_code:
            pytest.skip("the sandbox's Python has no pip")
    with Workbench((), (), Environment(), needing(python=("tabulate==0.9.0",))) as bench:
        assert bench.shell("echo a b | tabulate -f tsv", 60).output == "a\tb\n"


@pytest.mark.skipif(not shutil.which("npm", path="/usr/bin:/usr/local/bin"), reason="npm is not installed")
def test_npm_packages_can_be_required_and_imported():
    with Workbench((), (), Environment(), needing(npm=("is-number@7.0.0",))) as bench:
        bench.write("a.mjs", b"import is from 'is-number'; console.log(is(7))")
        result = bench.shell("""node a.mjs; node -p "require('is-number')('x')" """, 60)
    assert result.output == "true\nfalse\n"


def test_a_package_that_does_not_install_is_one_error_that_names_it(monkeypatch):
    world = needing(python=("tabulate==0.0.0.1",))
    for _ in range(2):
        with pytest.raises(
            JobError, match=r"tabulate==0.0.0.1 could not be installed: .*no version of tabulate"
        ):
            Workbench((), (), Environment(), world).__enter__()
        monkeypatch.delattr(PackageInstall, "attempt", raising=False)
    assert len(pending_installs(world, Environment())) == 1


def test_an_install_gets_no_key_no_home_and_no_project(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://user:s3cret@index.invalid/simple")
    monkeypatch.setenv("SERVICE_LOGIN", "s3cret")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "evals.json").write_text("s3cret", encoding="utf-8")
    script = f"env; cat {tmp_path}/evals.json; exit 1"
    monkeypatch.setattr("skilleval.execution.sandbox.packages._SCRIPTS", {"python": script})
    seen = PackageInstall("python", ("any",), "bubblewrap", None, (str(tmp_path),)).attempt().output
    assert "HOME=/tmp\n" in seen
    assert "s3cret" not in seen
