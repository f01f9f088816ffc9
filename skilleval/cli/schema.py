"""`skilleval schema`: the JSON Schema of any file that skilleval reads or writes."""

import json
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

import msgspec

from skilleval.project.errors import ExitCode
from skilleval.project.model_settings import ModelSettings
from skilleval.project.terminal import say

# Each schema is made from the record that reads or writes the file, so the two cannot drift apart.
RECORDS = {
    "models": "project.settings:Settings",
    "skill-registry": "skills.registry:Registry",
    "skill-lock": "skills.sources.lock:Lock",
    "feedback": "evaluation.feedback:Feedback",
    "preflight": "preflight.report:Preflight",
    "cases": "pipeline.stages.write_preflight:CaseList",
    "plan": "pipeline.stages.write_plan:Plan",
    "transcript": "evaluation.run_folders:Transcript",
    "timing": "evaluation.run_folders:Timing",
    "grading": "evaluation.run_folders:Grading",
    "benchmark": "analysis.benchmark:Benchmark",
    "trigger": "analysis.trigger_report:TriggerReport",
    "compare": "evaluation.compare:Comparison",
    "calibration": "evaluation.calibrate:Calibration",
    "verify": "evaluation.verification:Verification",
    "versus": "evaluation.versus:Versus",
    "explain": "evaluation.explanation:Explanation",
    "gate": "evaluation.gate:GateReport",
    "ablation": "analysis.improvement:Ablation",
    "improvement": "analysis.improvement:Improvement",
    "evidence": "knowledge.evidence:SkillEvidence",
    "leaderboard": "reports.leaderboard:Leaderboard",
    "try": "cli.try_case:Tried",
    "lint": "preflight.lint:LintReport",
    "check": "grading.saved_outputs:CheckReport",
    "diff": "analysis.report_diff:ReportDiff",
    "store-entry": "store.entries:Entry",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=["suite", *RECORDS], metavar="NAME", help="one of: %(choices)s")


def run(arguments: Namespace) -> ExitCode:
    say(json.dumps(schema_of(arguments.name), indent=2))
    return ExitCode.PASSED


def schema_of(name: str) -> Any:
    if name == "suite":
        return json.loads(files("skilleval.project").joinpath("schemas/suite.schema.json").read_bytes())
    schema = msgspec.json.schema(resolve_name(f"skilleval.{RECORDS[name]}"))
    if name == "models":
        # `Settings` keeps these as written, and checks each against its provider's defaults.
        model = msgspec.json.schema(ModelSettings)["$defs"]["ModelSettings"]
        del model["properties"]["name"]
        schema["$defs"]["Settings"]["properties"]["model_settings"]["additionalProperties"] = model
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
