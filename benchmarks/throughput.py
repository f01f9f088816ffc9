"""How full 64 call slots stay at 2 s latency, over many small skills with judging on.

python -m benchmarks.throughput [SKILLS]
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import CountingServer, build, make_registry, report

LATENCY, SLOTS = 2.0, 64

if __name__ == "__main__":
    skills = int(sys.argv[1]) if sys.argv[1:] else 150
    with tempfile.TemporaryDirectory() as scratch, CountingServer(LATENCY) as server:
        project = make_registry(Path(scratch, "project"), server, skills, 3, prose=True, concurrency=SLOTS)
        total = build(project, "budget=1000").seconds
        # From the first call to the exit, so the last cards and the leaderboard count against us.
        working = time.perf_counter() - server.arrivals[0]
        ideal = len(server.arrivals) * LATENCY / SLOTS
        report(
            calls=len(server.arrivals),
            start_up=total - working,
            seconds=working,
            share_of_ideal=ideal / working,
        )
