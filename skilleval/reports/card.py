"""The Markdown card: one skill's results, in the manner of a model card."""

from urllib.parse import quote

from markupsafe import Markup
from msgspec.structs import asdict

from skilleval.reports.addresses import report_path
from skilleval.reports.case_views import view_cases
from skilleval.reports.escaping import embedded_json
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.overview import common_values, typical_verdicts
from skilleval.reports.rendering import render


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
    return render(
        "card.md.j2",
        **common_values(inputs),
        cases=view_cases(benchmark),
        verdicts=typical_verdicts(benchmark.runs),
        report=Markup(f"../leaderboard/{quote(report_path(benchmark))}"),
        metadata=_a_line_a_field(metadata),
    )


def _a_line_a_field(fields: dict[str, object]) -> str:
    lines = (f'  "{name}": {embedded_json(value, indent=0)}' for name, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}"
