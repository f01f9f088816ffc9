"""The Markdown card: one skill's results, in the manner of a model card."""

import re
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup
from msgspec.structs import asdict

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.ranking import has_rank
from skilleval.project.paths import Project
from skilleval.reports.addresses import report_path
from skilleval.reports.case_views import run_anchor, view_cases
from skilleval.reports.escaping import embedded_json
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.overview import common_values, typical_verdicts
from skilleval.reports.rendering import render

# Text from elsewhere has its bars escaped, so only the templates' own tables match.
_ONE_ROW_TABLE = re.compile(r"^\| (.*) \|\n\|[-:|]+\n\| (.*) \|\n(?!\|)", re.MULTILINE)


def render_card(inputs: ReportInputs) -> str:
    benchmark = inputs.benchmark
    metadata = {
        **asdict(benchmark.row()),
        "engine_version": inputs.version,
        "iteration": benchmark.provenance.iteration,
        "judges": benchmark.judges_used,
    }
    # Only the leaderboard knows a rank.
    del metadata["rank"]
    report = f"../leaderboard/{quote(report_path(benchmark))}"
    card = render(
        "card.md.j2",
        **common_values(inputs),
        cases=view_cases(benchmark),
        verdicts=typical_verdicts(benchmark.runs),
        has_rank=has_rank(benchmark),
        report=Markup(report),
        anchors={run.folder: run_anchor(run) for run in benchmark.runs},
        folder_link=lambda folder: _folder_link(benchmark, folder),
        metadata=_a_line_a_field(metadata),
    )
    return _ONE_ROW_TABLE.sub(_as_list, card)


def _folder_link(benchmark: Benchmark, folder: str) -> Markup:
    workspace = Project(Path("..")).workspace(benchmark.slug)
    return Markup(quote((workspace.iteration(benchmark.provenance.iteration) / folder).as_posix()))


def _as_list(table: re.Match[str]) -> str:
    headings, cells = (row.split(" | ") for row in table.groups())
    return "".join(
        f"- **{name}:** {cell}\n" for name, cell in zip(headings, cells, strict=True) if cell.strip()
    )


def _a_line_a_field(fields: dict[str, object]) -> str:
    lines = (f'  "{name}": {embedded_json(value, indent=0)}' for name, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}"
