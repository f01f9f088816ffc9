"""Checks that an output is valid in some language."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

from skilleval.grading.checks import syntax
from skilleval.grading.checks.base import TypedCheck
from skilleval.grading.checks.markdown import fenced_block
from skilleval.grading.checks.outputs import answer_text, files_at, text_of
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.patterns import search

T = TypeVar("T")
_LONGEST_REASON = 200


class _Valid(TypedCheck, frozen=True):
    """Every file written in the language must be valid; with no such file, the answer."""

    languages: ClassVar[tuple[str, ...]]
    """As file endings and fences name it."""
    check: ClassVar[Callable[[str], object]]
    path: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        texts = _files(attempt, self.path, self.languages) or {"The answer": answer_text(attempt)}
        for name, text in texts.items():
            try:
                self.parse(text)
            except ValueError as error:
                return Verdict(
                    False, f"{name} is not valid {self.languages[0]}: {str(error)[:_LONGEST_REASON]}"
                )
        return Verdict(True, f"{', '.join(texts)}: valid {self.languages[0]}.")

    def parse(self, text: str) -> None:
        _whole_or_fenced(type(self).check, text, self.languages)


class ValidJson(_Valid, frozen=True):
    languages = ("json",)
    check = syntax.load_json


class ValidYaml(_Valid, frozen=True):
    languages = ("yaml", "yml")
    check = syntax.check_yaml


class ValidPython(_Valid, frozen=True):
    languages = ("python", "py", "python3")
    check = syntax.check_python


class ValidSql(_Valid, frozen=True):
    languages = ("sql",)
    check = syntax.check_sql


class ValidMarkdown(_Valid, frozen=True):
    languages = ("markdown", "md")

    def parse(self, text: str) -> None:
        syntax.check_markdown(text)


class JsonSchema(TypedCheck, frozen=True):
    """With no `path`, the answer or any one JSON file written may be what the schema describes."""

    schema: dict[str, Any]
    path: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        from referencing.exceptions import Unresolvable

        texts = _files(attempt, self.path, ValidJson.languages)
        if not self.path:
            texts["The answer"] = answer_text(attempt)
        try:
            verdicts = [self._verdict(name, text) for name, text in texts.items()]
        except Unresolvable as error:
            return Verdict(None, f"The schema refers to {error.ref}, which is not in it.", "ungraded")
        except RecursionError:
            return Verdict(None, "The schema refers to itself without end.", "ungraded")
        deciding = not self.path
        return next((verdict for verdict in verdicts if verdict.passed is deciding), verdicts[0])

    def _verdict(self, name: str, text: str) -> Verdict:
        from jsonschema.exceptions import best_match

        try:
            data = _whole_or_fenced(syntax.load_json, text, ValidJson.languages)
        except ValueError as error:
            return Verdict(False, f"{name} is not valid json: {error}")
        if mistake := best_match(_validator(self.schema).iter_errors(data)):
            return Verdict(False, f"{name}, at {mistake.json_path}: {mistake.message[:_LONGEST_REASON]}")
        return Verdict(True, f"{name} fits the schema.")


def _files(attempt: Attempt, path: str, endings: tuple[str, ...]) -> dict[str, str]:
    if path:
        return {file.path: text_of(file) for file in files_at(attempt, path)}
    dotted = tuple(f".{ending}" for ending in endings)
    return {file.path: text_of(file) for file in attempt.record.files if file.path.lower().endswith(dotted)}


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
