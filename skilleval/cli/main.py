"""The entry point: choose a command, and turn mistakes into one line and an exit code."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from skilleval import __version__
from skilleval.project.errors import ExitCode, UserError, did_you_mean
from skilleval.project.terminal import warn

# Each module has `configure(parser)` and `run(arguments) -> ExitCode`, and is imported only when chosen.
COMMANDS = {
    "init": ("init", "make a folder a skilleval project"),
    "eval": ("evaluate", "evaluate a skill, or a folder of them, with no project to set up"),
    "try": ("try_case", "run one case now, and show all that happens"),
    "capture": ("capture_case", "draft a case from the log of a real conversation"),
    "lint": ("lint", "check skills and their suites, with no model"),
    "doctor": ("doctor", "try each model and the sandbox for a few cents, before a build"),
    "check": ("check", "grade saved outputs, with no model"),
    "diff": ("diff", "compare two reports, and fail on a regression"),
    "import": ("import_workspace", "turn another tool's results into a card"),
    "review": ("review", "give feedback on a skill's runs in the browser"),
    "schema": ("schema", "print the JSON Schema of one of skilleval's files"),
    "gc": ("gc", "show or remove stored results that nothing refers to"),
}
_BUILDING = "A project is built with `doit`; `doit list` shows its targets, such as plan and gate."


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="skilleval", description="Make for agent skills.", epilog=_BUILDING)
    parser.add_argument("--version", action="version", version=f"skilleval {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"skilleval.cli.{module_name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    if words and not (words[0] in COMMANDS or words[0].startswith("-")):
        parser.error(f'no command "{words[0]}"{did_you_mean(words[0], COMMANDS)}\n{_BUILDING}')
    arguments, rest = parser.parse_known_args(words)
    # argparse takes positional words in one run, and people write variables after the flags.
    if rest and not (hasattr(arguments, "variables") and not any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.variables += rest
    try:
        return int(arguments.run(arguments))
    except UserError as error:
        warn(f"error: {error}")
        return error.exit_code
    except OSError as error:
        warn(f"error: {error.filename or 'skilleval'}: {error.strerror or error}")
        return ExitCode.INVALID
    except KeyboardInterrupt:
        return ExitCode.INCOMPLETE
