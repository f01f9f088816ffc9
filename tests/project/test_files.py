import errno
import subprocess
import sys

LIMITED_WRITE = """
import pathlib, resource, sys
from skilleval.project.files import write_file
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    write_file(pathlib.Path(sys.argv[1]), bytes(1500))
except OSError as error:
    sys.exit(error.errno)
"""


def test_a_write_that_fits_only_in_part_fails_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "results" / "result.json"
    path.parent.mkdir()
    path.write_bytes(b"old")
    assert subprocess.run([sys.executable, "-B", "-c", LIMITED_WRITE, path]).returncode == errno.EFBIG
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
