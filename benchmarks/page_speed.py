"""The leaderboard of N made-up skills on 3 models in Chromium, and the CPU of one card and report.

python -m benchmarks.page_speed [SKILLS]
"""

import statistics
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
from tests.reports.made_results import MODELS, helpful_runs, many_rows, publish, save_results

TIMES = 5
# A task queued from a frame's callback runs once that frame has been laid out and painted.
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
_CLICK = f"""async (button) => {{
    const started = performance.now();
    button.click();
    return (await {_PAINTED}) - started;
}}"""


def measure_leaderboard(project: Project, skills: int) -> None:
    address = publish(project, many_rows(skills))
    loads, sorts = [], []
    with launch_chromium() as browser:
        for _ in range(TIMES):
            with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
                page.goto(address)
                loads.append(page.evaluate(_PAINTED))
                if not page.locator(".entry").count():
                    raise SystemExit("the leaderboard shows no row")
                sorts += [button.evaluate(_CLICK) for button in page.locator("#ranking [data-sort]").all()]
    report(
        skills=skills,
        megabytes=(project.leaderboard / "index.html").stat().st_size / 1e6,
        usable_ms=statistics.median(loads),
        sort_ms=statistics.median(sorts),
        slowest_sort_ms=max(sorts),
    )


def measure_rendering(project: Project) -> None:
    answer = "A paragraph of an answer, with <markup> & quotes.\n" * 40
    runs = [run for model in MODELS for run in helpful_runs(repeats=3, model=model, answer=answer)]
    save_results(project, "skill", runs)

    def cpu_ms() -> float:
        started = time.process_time()
        inputs = load_report_inputs(project.workspace("skill"))
        render_card(inputs)
        write_report(project.report("skill"), inputs)
        return 1000 * (time.process_time() - started)

    report(runs=len(runs), card_and_report_cpu_ms=statistics.median(cpu_ms() for _ in range(4 * TIMES)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_leaderboard(Project(Path(scratch, "registry")), int(sys.argv[1]) if sys.argv[1:] else 1000)
        measure_rendering(Project(Path(scratch, "author")))
