"""Stops at random moments in runs of many turns. None may cost more than the calls in flight, or a score.

python -m benchmarks.kills [KILLS]
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import DOIT, CountingServer, build, clean_environment, make_registry, report
from tests.support.long_runs import in_turns

SKILLS, CASES, TURNS, IN_FLIGHT = 2, 2, 15, 4


def scores(project) -> dict:
    return {
        slug: [row[key] for key in ("score", "delta", "interval")] for slug, row in project.rows().items()
    }


def make_project(root: Path, server):
    project = make_registry(root, server, SKILLS, CASES, prose=True, concurrency=IN_FLIGHT)
    server.script = in_turns(TURNS)
    return project


def outputs(project) -> dict:
    """A resumed run must end with the files of one that was never stopped."""
    files = (project.root / "workspaces").glob("*/iteration-1/**/outputs/*")
    return {path.relative_to(project.root): path.read_bytes() for path in files}


def interrupt(project, server, delay: float, sent: signal.Signals, after_first_call: bool) -> float | None:
    """The seconds from the signal to the exit, or None if the build had ended."""
    server.arrivals.clear()
    environment = clean_environment(project.root.parent / "home")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    allow_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = subprocess.Popen(DOIT, cwd=project.root, env=environment, preexec_fn=allow_ctrl_c, **quiet)
    while after_first_call and not server.arrivals and process.poll() is None:
        time.sleep(0.005)
    time.sleep(delay)
    if process.poll() is not None:
        return None
    sent_at = time.perf_counter()
    process.send_signal(sent)
    process.wait()
    time.sleep(server.latency)
    return time.perf_counter() - sent_at - server.latency


def main(kills: int, scratch: Path, server: CountingServer) -> None:
    clean = make_project(scratch / "clean", server)
    whole = build(clean).seconds
    calls, calling = len(server.arrivals), time.perf_counter() - server.arrivals[0]
    dice, exits, repaid, outcomes = random.Random(1), [], [], Counter()
    signals = [signal.SIGKILL] * kills + [signal.SIGTERM, signal.SIGINT] * 3
    while signals:
        project = make_project(scratch / f"try-{outcomes.total()}", server)
        # Start-up is most of so small a build, so most moments are drawn from after the first call.
        late = dice.random() < 0.8
        seconds = interrupt(project, server, dice.uniform(0, calling if late else whole), signals[-1], late)
        if seconds is None:
            outcomes["ended first"] += 1
            continue
        if signals.pop() != signal.SIGKILL:
            exits.append(seconds)
        build(project)
        repaid.append(len(server.arrivals) - calls)
        is_equal = scores(project) == scores(clean) and outputs(project) == outputs(clean)
        sound = is_equal and 0 <= repaid[-1] <= IN_FLIGHT
        outcomes["sound" if sound else "UNSOUND"] += 1
    report(**outcomes, calls=calls, most_calls_repaid=max(repaid), slowest_exit_seconds=max(exits))
    sys.exit(outcomes["UNSOUND"] > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, CountingServer(0.03) as scripted:
        main(int(sys.argv[1]) if sys.argv[1:] else 50, Path(folder), scripted)
