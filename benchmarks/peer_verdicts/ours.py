"""skilleval's verdicts on the saved outputs: whether each passes by its tool's rule, and its score."""

import json
from pathlib import Path

import yaml

from benchmarks.peer_verdicts.suites import OUTPUTS, PROMPTFOO_SUITE, VALLY_SUITE
from skilleval.execution.records import RunRecord
from skilleval.grading.typed_checks import grade_typed
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message, ToolCall
from skilleval.project.files import File
from skilleval.skills.entry import SkillEntry
from skilleval.suites.reader import read_entry

SUITES = {"promptfoo": ("promptfooconfig.yaml", PROMPTFOO_SUITE), "Vally": ("eval.yaml", VALLY_SUITE)}
RECORDED = Path(__file__).with_name("recorded.json")


def write_suite(folder: Path, tool: str) -> Path:
    name, suite = SUITES[tool]
    (folder / "evals").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: any\ndescription: Any.\n---\nAnswer.\n", encoding="utf-8")
    (folder / "evals" / name).write_text(yaml.safe_dump(json.loads(json.dumps(suite))), encoding="utf-8")
    return folder / "evals" / name


def our_verdicts(folder: Path, wanted=lambda case: True) -> dict[str, list]:
    verdicts = {}
    for case in filter(wanted, read_entry(SkillEntry("any", folder, "any"))[1].cases):
        if case.format == "promptfoo":
            verdicts[case.id] = _verdict(case, RunRecord(case.prompt))
        else:
            verdicts |= {
                f"{case.id} on output {n}": _verdict(case, _record(*each)) for n, each in enumerate(OUTPUTS)
            }
    return verdicts


def _record(answer, files, calls) -> RunRecord:
    messages = []
    for number, (tool, arguments) in enumerate(calls):
        messages.append(
            Message("assistant", "", tool_calls=(ToolCall(str(number), tool, json.dumps(arguments)),))
        )
        messages.append(Message("tool", "", tool_call_id=str(number)))
    return RunRecord(
        answer, tuple(messages), files=tuple(File(path, text.encode()) for path, text in files.items())
    )


def _verdict(case, record: RunRecord) -> list:
    attempt = Attempt(case, record, tools=("bash", "read_file", "write_file"))
    graded = [(each.weight, grade_typed(each, attempt)) for each in case.assertions]
    if any(verdict.passed is None for _, verdict in graded):
        return [None, None]
    points = sum(
        weight * (verdict.passed if verdict.score is None else verdict.score) for weight, verdict in graded
    )
    score, threshold = round(points / sum(weight for weight, _ in graded), 4), case.pass_rule.threshold
    return [
        all(verdict.passed for weight, verdict in graded if weight)
        if threshold is None
        else score >= threshold,
        score,
    ]
