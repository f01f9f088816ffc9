"""N skills x 5 cases x 3 models x 2 arms x 3 repeats: cold, unchanged, and with one skill edited.

python -m benchmarks.registry_scale [SKILLS ...]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import CountingServer, build, make_registry, report

MODELS = ["openai/one", "openai/two", "openai/three"]


def measure(skills: int, folder: Path) -> None:
    with CountingServer() as server:
        project = make_registry(folder / "project", server, skills, 5, execution_models=MODELS, repeats=3)

        def step(name: str, times: int = 1) -> None:
            server.arrivals.clear()
            results = [build(project, "budget=1000") for _ in range(times)]
            seconds = statistics.median(result.seconds for result in results)
            megabytes = max(result.megabytes for result in results)
            report(
                skills=skills, build=name, calls=len(server.arrivals), seconds=seconds, megabytes=megabytes
            )

        step("cold")
        step("unchanged", times=5)
        edited = f"skills/skill-{skills // 2:04}/SKILL.md"
        project.write(edited, project.text(edited) + "One more line.\n")
        step("one skill edited")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or ["100", "1000"]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(count, Path(scratch))
