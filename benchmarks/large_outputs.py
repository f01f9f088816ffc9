"""24 runs that each write 19 MB, two at a time. Memory must follow the runs in flight.

python -m benchmarks.large_outputs
"""

import tempfile
from pathlib import Path

from benchmarks.harness import CountingServer, build, make_registry, report
from tests.support.project import obedient
from tests.support.server import call

COMMANDS = {
    "equal": "yes skilleval | head -c 19000000 > out.bin",
    "different": "head -c 19000000 /dev/urandom > out.bin",
}


def measure(files: str, scratch: Path, server: CountingServer) -> None:
    def write_then_answer(request):
        is_first_turn = request.tools and request.messages[-1]["role"] != "tool"
        return call("bash", command=COMMANDS[files]) if is_first_turn else obedient(request)

    project = make_registry(scratch / "project", server, 1, 4, prose=True, repeats=3, concurrency=2)
    server.script = write_then_answer
    built = build(project)
    stored = sum(path.stat().st_size for path in (project.root / "workspaces/.store").rglob("*"))
    report(files=files, peak_megabytes=built.megabytes, store_megabytes=stored / 1e6, seconds=built.seconds)


if __name__ == "__main__":
    for kind in COMMANDS:
        with tempfile.TemporaryDirectory() as folder, CountingServer() as scripted:
            measure(kind, Path(folder), scripted)
