"""The leaderboard of N made-up skills on 3 models in Chromium, and the CPU of one card and report.

python -m benchmarks.page_speed [SKILLS] [--against CHECKOUT]

With `--against`, the leaderboard of another checkout is opened by turns with this one.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import report
from skilleval.project.paths import Project
from skilleval.reports.card import render_card
from skilleval.reports.inputs import load_report_inputs
from skilleval.reports.skill_page import write_report
from tests.reports.chromium import launch_chromium
from tests.reports.made_results import MODELS, helpful_runs, save_results

TIMES = 15
_PUBLISH = """
import pathlib, sys
from skilleval.project.paths import Project
from tests.reports.made_results import many_rows, publish
publish(Project(pathlib.Path(sys.argv[1])), many_rows(int(sys.argv[2])))
"""
# A task queued from a frame's callback runs once that frame has been laid out and painted.
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
_CLICK = f"""async (button) => {{
    const started = performance.now();
    button.click();
    return (await {_PAINTED}) - started;
}}"""


def published_by(checkout: Path, project: Project, skills: int) -> Path:
    command = [sys.executable, "-c", _PUBLISH, str(project.root), str(skills)]
    subprocess.run(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)
    return project.leaderboard / "index.html"


def measure_leaderboards(pages: dict[str, Path], times: int) -> None:
    loads: dict[str, list[float]] = {name: [] for name in pages}
    sorts: dict[str, list[float]] = {name: [] for name in pages}
    with launch_chromium() as browser:
        for name, path in [*pages.items()] * times:
            with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
                page.goto(path.as_uri())
                loads[name].append(page.evaluate(_PAINTED))
                if not page.locator(".entry").count():
                    raise SystemExit("the leaderboard shows no row")
                sorts[name] += [each.evaluate(_CLICK) for each in page.locator("#ranking [data-sort]").all()]
    for name, path in pages.items():
        report(
            checkout=name,
            megabytes=path.stat().st_size / 1e6,
            usable_ms=statistics.median(loads[name]),
            sort_ms=statistics.median(sorts[name]),
            slowest_sort_ms=max(sorts[name]),
        )


def measure_rendering(project: Project, times: int) -> None:
    answer = "A paragraph of an answer, with <markup> & quotes.\n" * 40
    runs = [run for model in MODELS for run in helpful_runs(repeats=3, model=model, answer=answer)]
    save_results(project, "skill", runs)

    def cpu_ms() -> float:
        started = time.process_time()
        inputs = load_report_inputs(project.workspace("skill"))
        render_card(inputs)
        write_report(project.report("skill"), inputs)
        return 1000 * (time.process_time() - started)

    report(runs=len(runs), card_and_report_cpu_ms=statistics.median(cpu_ms() for _ in range(times)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", type=int, nargs="?", default=1000)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--times", type=int, default=TIMES)
    asked = parser.parse_args()
    checkouts = {"this": Path(__file__).parents[1], "other": asked.against}
    with tempfile.TemporaryDirectory() as scratch:
        built = {
            name: published_by(checkout.resolve(), Project(Path(scratch, name)), asked.skills)
            for name, checkout in checkouts.items()
            if checkout
        }
        measure_leaderboards(built, asked.times)
        measure_rendering(Project(Path(scratch, "author")), asked.times)
