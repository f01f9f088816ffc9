"""What only Claude Code fills in or honours, and what becomes of it in a run."""

import re
from collections.abc import Iterator, Sequence

from skilleval.preflight.outline import Line
from skilleval.project.errors import Finding
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Suite

_COMMAND = re.compile(r"(?:^|\s)!`[^`]+`")
_POSITIONAL = re.compile(r"\$ARGUMENTS\[\d+\]|(?<![\w\\$])\$[0-2](?![\w.,%/+-])")
_PLUGIN_PATH = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?/([\w./-]*\w)")


def check_placeholders(
    skill: Skill, suite: Suite, lines: Sequence[Line], in_bundle: bool
) -> Iterator[Finding]:
    if not skill.model_may_invoke:
        message = (
            '"disable-model-invocation" is set, so agents that honour it never load the skill by themselves, '
            "and its triggering is not scored"
        )
        yield Finding("warning" if suite.trigger_queries else "info", "manual-only", message, skill.file_name)
    if skill.when_to_use:
        message = 'only Claude Code reads "when_to_use"; for other agents, say it in the description too'
        yield Finding("info", "when-to-use", message, skill.file_name)
    if line := _first(lines, "!`", _COMMAND):
        message = (
            "!`…` is replaced by the command's output, which comes from the sandbox, with no network; "
            "in Codex, and on a model without tools, it stays as written"
        )
        yield Finding("info", "inline-command", message, skill.file_name, line)
    is_called = any(case.prompt.startswith(f"/{skill.name}") for case in suite.cases)
    if not is_called and (line := _first([line for line in lines if not line.block], "$", _POSITIONAL)):
        message = f'numbered arguments stay as written unless a prompt is "/{skill.name} first second"'
        yield Finding("info", "unfilled-argument", message, skill.file_name, line)
    if not in_bundle:
        yield from _plugin_paths(skill, lines)


def _first(lines: Sequence[Line], mark: str, pattern: re.Pattern[str]) -> int | None:
    return next((line.number for line in lines if mark in line.text and pattern.search(line.text)), None)


def _plugin_paths(skill: Skill, lines: Sequence[Line]) -> Iterator[Finding]:
    if "CLAUDE_PLUGIN_ROOT" not in skill.body:
        return
    own = [path for file in skill.tree for path in (file.path, f"skills/{skill.name}/{file.path}")]
    present = [f"{path}/" for path in (*own, *(file.path for file in skill.plugin_files))]
    for line in lines:
        for path in _PLUGIN_PATH.findall(line.text):
            if not any(each.startswith(f"{path}/") for each in present):
                message = (
                    f'no run finds "{path}" under ${{CLAUDE_PLUGIN_ROOT}}; '
                    "evaluate the skill inside its plugin, the folder with .claude-plugin/"
                )
                yield Finding("warning", "plugin-root", message, skill.file_name, line.number)
