"""What `./run` says on a machine that cannot make its environment."""

import shutil
import subprocess
import sys
from pathlib import Path


def run_script(folder, **variables):
    script = shutil.copy(Path(__file__).parents[1] / "run", folder)
    return subprocess.run(
        [script],
        env={"PATH": "/usr/bin:/bin", **variables},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def test_a_missing_python_is_named(tmp_path):
    finished = run_script(tmp_path, PYTHON=str(tmp_path / "nowhere"))
    assert finished.returncode == 2
    assert "no Python 3.11 or later" in finished.stderr


def test_a_python_without_ensurepip_names_the_package_to_install(tmp_path):
    (tmp_path / "ensurepip.py").write_text("raise ModuleNotFoundError", encoding="utf-8")
    finished = run_script(tmp_path, PYTHON=sys.executable, PYTHONPATH=str(tmp_path))
    assert finished.returncode == 2
    assert "apt install python3-venv" in finished.stderr
    assert not (tmp_path / ".venv").exists()
