"""Checks that an output is valid in some language."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

from skilleval.checks import syntax
from skilleval.checks.base import Check, Glob
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.outputs import files_at
from skilleval.checks.patterns import search
from skilleval.checks.sql_syntax import check_sql
from skilleval.checks.verdict import Decided, Verdict, listed
from skilleval.documents.markdown import fenced_block
from skilleval.project.files import File

T = TypeVar("T")
_LONGEST_REASON = 200


class _Valid(Check, frozen=True):
    """Every file written in the language must be valid; with no such file, the answer."""

    languages: ClassVar[tuple[str, ...]]
    """As file endings and fences name it."""
    check: ClassVar[Callable[[str], object]]
    path: Glob = ""

    def grade(self, run: FinishedRun) -> Verdict:
        texts = _files(run, self.path, self.languages) or {"The answer": run.answer}
        for name, text in texts.items():
            try:
                self.parse(text)
            except ValueError as error:
                return Verdict(
                    False, f"{name} is not valid {self.languages[0]}: {str(error)[:_LONGEST_REASON]}"
                )
        return Verdict(True, f"{', '.join(texts)}: valid {self.languages[0]}.")

    def is_about_form(self) -> bool:
        return self.languages != ValidMarkdown.languages

    def parse(self, text: str) -> None:
        _whole_or_fenced(type(self).check, text, self.languages)


class ValidJson(_Valid, frozen=True):
    accepts = "every .json file written parses; with none, the whole answer or its one fenced block does."
    languages = ("json",)
    check = syntax.load_json


class ValidYaml(_Valid, frozen=True):
    accepts = "the same for YAML, which must hold a mapping or a list."
    languages = ("yaml", "yml")
    check = syntax.check_yaml


class ValidPython(_Valid, frozen=True):
    accepts = "the same for Python. It is parsed and not run."
    languages = ("python", "py", "python3")
    check = syntax.check_python


class ValidSql(_Valid, frozen=True):
    accepts = "the same for SQL, in any common dialect. Tables and columns are not looked up."
    languages = ("sql",)
    check = check_sql


class ValidMarkdown(_Valid, frozen=True):
    accepts = "no unclosed code fence, broken table or heading without its space. Plain text passes."
    languages = ("markdown", "md")

    def parse(self, text: str) -> None:
        syntax.check_markdown(text)


class JsonSchema(Check, frozen=True):
    """With no `path`, the answer or any one JSON file written may be what the schema describes."""

    value_field = "schema"
    accepts = "the answer, its one fenced block or any one .json file written fits the schema."
    example = '{"schema": {"type": "object", "required": ["id"]}}'
    schema: dict[str, Any]
    path: Glob = ""

    def doubts(self) -> Iterator[tuple[str, str]]:
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import validator_for

        if not isinstance(self.schema.get("$schema", ""), str):
            raise ValueError('"schema" is not a JSON Schema: its "$schema" must be text')
        try:
            # With no format checker, a pattern is left to the engine that will really run it.
            validator_for(self.schema, Draft202012Validator).check_schema(self.schema, format_checker=None)  # type: ignore[call-arg]
        except SchemaError as error:
            raise ValueError(f'"schema" is not a JSON Schema: {listed([error.message])}') from error
        except RecursionError as error:
            raise ValueError('"schema" is nested too deeply to check') from error
        yield from ()

    def grade(self, run: FinishedRun) -> Verdict:
        from referencing.exceptions import Unresolvable

        texts = _files(run, self.path, ValidJson.languages)
        if not self.path:
            texts["The answer"] = run.answer
        try:
            verdicts = [self._verdict(name, text) for name, text in texts.items()]
        except Unresolvable as error:
            return Verdict(None, f"The schema refers to {error.ref}, which is not in it.", "ungraded")
        except RecursionError:
            return Verdict(None, "The schema refers to itself without end.", "ungraded")
        deciding = not self.path
        return next((verdict for verdict in verdicts if verdict.passed is deciding), verdicts[0])

    def is_about_form(self) -> bool:
        return True

    def _verdict(self, name: str, text: str) -> Verdict:
        from jsonschema.exceptions import best_match

        try:
            data = _whole_or_fenced(syntax.load_json, text, ValidJson.languages)
        except ValueError as error:
            return Verdict(False, f"{name} is not valid json: {error}")
        if mistake := best_match(_validator(self.schema).iter_errors(data)):
            return Verdict(False, f"{name}, at {mistake.json_path}: {mistake.message[:_LONGEST_REASON]}")
        return Verdict(True, f"{name} fits the schema.")


def _files(run: FinishedRun, path: str, endings: tuple[str, ...]) -> dict[str, str]:
    if path:
        return {file.path: _text_of(file) for file in files_at(run, path)}
    dotted = tuple(f".{ending}" for ending in endings)
    return {file.path: _text_of(file) for file in run.files if file.path.lower().endswith(dotted)}


def _text_of(file: File) -> str:
    if (text := file.text) is None:
        raise Decided(Verdict(False, f"{file.path} is not UTF-8 text."))
    return text


def _whole_or_fenced(parse: Callable[[str], T], text: str, languages: tuple[str, ...]) -> T:
    """Code may hold a fence in a string, so the whole text counts too, unless it only wraps the block."""
    block = fenced_block(text, languages)
    if block is None:
        return parse(text)
    try:
        return parse(block)
    except ValueError:
        if text.lstrip().startswith(("```", "~~~")) or not _parses(parse, text):
            raise
    return parse(text)


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, ValidationError
    from jsonschema.validators import extend, validator_for
    from referencing import Registry

    def pattern_in_time(
        _validator: Any, pattern: str, instance: Any, _schema: Any
    ) -> Iterator[ValidationError]:
        if isinstance(instance, str) and search(pattern, instance) is None:
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    kind = extend(validator_for(schema, Draft202012Validator), {"pattern": pattern_in_time})  # type: ignore[no-untyped-call]
    # `$schema` would switch a reference back to the stock validator; the empty registry fetches nothing.
    return kind({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())
