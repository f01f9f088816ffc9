import os
import subprocess
import sys

SAY_TWICE = [sys.executable, "-c", "from skilleval.project.terminal import say; say('caf\\xe9'); say('.')"]


def test_a_terminal_that_lacks_a_character_gets_it_spelled_out():
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output(SAY_TWICE, env=ascii_only) == b"caf\\xe9\n.\n"


def test_a_reader_that_has_gone_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run(SAY_TWICE, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (0, b"")
