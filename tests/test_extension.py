import os
import subprocess
import sys
from pathlib import Path

from tests.support.project import ScriptedProject


def test_an_installed_package_adds_a_check_an_agent_and_a_suite_format(tmp_path):
    site, package = tmp_path / "site", Path(__file__).with_name("extension")
    flags = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, package], check=True)
    project = ScriptedProject(tmp_path / "project", execution_models=["house/large"], judge_model=None)
    project.add_skill("alpha", cases=[])
    project.write("skills/alpha/evals/basics.questions", "Who?\nWhat?\nWhere?\n")
    search_path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    build = project.spawn(env=os.environ | {"PYTHONPATH": search_path})
    output, _ = build.communicate()
    assert build.returncode == 0, output
    row = project.rows()["alpha"]
    assert (row["case_count"], row["delta"], list(row["models"])) == (3, 1, ["house/large"])
