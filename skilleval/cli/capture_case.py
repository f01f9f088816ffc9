"""`skilleval capture`."""

import itertools
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

import yaml
from msgspec.structs import replace

from skilleval.analysis.numbers import counted
from skilleval.api.opening import SkillRequest, find_entries, only_one
from skilleval.capture.draft import Draft, draft_case, read_log
from skilleval.capture.logged_conversation import LoggedConversation
from skilleval.capture.secret_masking import mask_secrets
from skilleval.pipeline.loaded_skill import read_sources
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.options import Options
from skilleval.project.secrets import MASK
from skilleval.project.terminal import say, visible
from skilleval.suites.locate import project_suite_files
from skilleval.suites.suite import Suite
from skilleval.suites.writing import suite_document

_MOST_LINES_OF_THE_ANSWER = 20
_WIDTH = 100


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=Path, metavar="LOG", help="a .jsonl log of Claude Code or Codex")
    parser.add_argument("--skill", type=Path, required=True, help="its folder, or its slug in this project")
    parser.add_argument(
        "--turn", type=int, metavar="N", help="which message is the prompt (default: the last)"
    )


def run(arguments: Namespace) -> ExitCode:
    request = SkillRequest(arguments.skill, Options(offline=True))
    project, _, asked = find_entries(request)
    slug, conversation = only_one(asked, request).slug, read_log(arguments.log)
    number = len(conversation.exchanges) if arguments.turn is None else arguments.turn
    if not 1 <= number <= len(conversation.exchanges):
        raise UserError(f"--turn {number}: give a number from 1 to {len(conversation.exchanges)}")
    skill, suite = read_sources(project, asked[0])
    draft = draft_case(conversation, number, skill)
    project_suite = next(iter(project_suite_files(project, slug)), None)
    in_project = project_suite or asked[0].fetched
    folder = project.evals / "drafts" / slug if in_project else asked[0].folder / "evals"
    taken = {case.id for case in suite.cases} | {case.id for case in suite.skipped}
    ids = (f"{draft.case.id}-{n}".removesuffix("-1") for n in itertools.count(1))
    case_id = next(id_ for id_ in ids if id_ not in taken and not (folder / f"{id_}.yaml").exists())
    write_file(path := folder / f"{case_id}.yaml", text := _as_yaml(draft, case_id))
    _list_messages(conversation, number)
    for gap in draft.gaps:
        say(gap)
    masked = counted(text.count(MASK), "secret")
    say(f"Drafted {path}, with {masked} masked. Read it for any that were missed.")
    move = f" move the case into {project_suite or project.evals / f'{slug}.yaml'}," if in_project else ""
    say(f"Write its assertions,{move} and run `skilleval try {arguments.skill} --case {case_id}`.")
    return ExitCode.PASSED


def _list_messages(conversation: LoggedConversation, chosen: int) -> None:
    if len(conversation.exchanges) > 1:
        say("The prompt is the marked message. --turn N takes another.")
        for number, exchange in enumerate(conversation.exchanges, 1):
            opening = " ".join(mask_secrets(exchange.prompt).split())[:_WIDTH]
            say(f"{'>' if number == chosen else ' '} {number:>3}  {opening}")


class _BlockDumper(yaml.SafeDumper):
    """Text of several lines is written as a block, which a person can edit."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _as_yaml(draft: Draft, case_id: str) -> str:
    document = suite_document(Suite((replace(draft.case, id=case_id),)))
    document["evals"][0]["assertions"] = []
    answer = visible(draft.answer).splitlines()[:_MOST_LINES_OF_THE_ANSWER]
    notes = ["A draft. It is not run until it has assertions: what a good answer must do.", *draft.gaps]
    notes += ["The answer then was:", *(f"  {line}" for line in answer)] if answer else []
    # YAML allows no unprintable character, even in a comment.
    comment = "\n".join("".join(filter(str.isprintable, note)) for note in notes)
    body = yaml.dump(document, Dumper=_BlockDumper, allow_unicode=True, sort_keys=False, width=_WIDTH)
    return f"{textwrap.indent(comment, '# ')}\n{body}"
