"""The arguments that `eval` and `try` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval.api.opening import SkillRequest
from skilleval.project.errors import UserError
from skilleval.project.options import parse_options
from skilleval.project.paths import RESULTS_FOLDER


def add_skill_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("skill", type=Path, metavar="SKILL", help="its folder, or its slug in this project")
    parser.add_argument("variables", nargs="*", metavar="NAME=VALUE", help="any of doit's, such as judge=0")
    parser.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help="may be repeated (default: the project's, or else a small local one)",
    )
    parser.add_argument(
        "--judge", "--judge-model", metavar="NAME", help="the model that grades prose assertions"
    )
    parser.add_argument("--api-base", metavar="URL", help="the endpoint of the models named here")
    parser.add_argument("--budget", metavar="USD")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"default: this project, or else {RESULTS_FOLDER}"
    )


def skill_request(arguments: Namespace, **more_variables: str | None) -> SkillRequest:
    flags = {"budget": arguments.budget, "model": ",".join(arguments.model or ()), **more_variables}
    variables = {name: value for name, value in flags.items() if value}
    for word in arguments.variables:
        name, equals, value = word.partition("=")
        if not equals:
            raise UserError(f'"{word}": give one skill, and variables as NAME=VALUE')
        variables[name] = value
    options = parse_options(variables)
    return SkillRequest(arguments.skill, options, arguments.out, arguments.judge, arguments.api_base)
