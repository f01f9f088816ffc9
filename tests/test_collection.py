import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]


def test_pytest_collects_every_test_file():
    listed = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"],
        cwd=REPOSITORY,
        capture_output=True,
        encoding="utf-8",
    )
    collected = {line.partition("::")[0] for line in listed.stdout.splitlines()}
    written = {
        path.relative_to(REPOSITORY).as_posix()
        for path in REPOSITORY.glob("tests/**/*.py")
        if "\ndef test_" in path.read_text(encoding="utf-8")
    }
    assert written - collected == set()
