"""Messages as tokens, by the model's own chat template, and tokens as text."""

from pathlib import Path
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec import Struct
from tokenizers import Tokenizer

from skilleval.models.chat import Message
from skilleval.models.local.checkpoint import read_json


class Prompt(Struct, frozen=True):
    prefix: tuple[str, ...]
    """The tokens up to the end of the system message, which all the runs of an arm share."""
    rest: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.prefix) + len(self.rest)


class ChatFormat:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        config = read_json(folder / "tokenizer_config.json")
        self._special = {name: _token_text(config.get(name)) for name in ("bos_token", "eos_token")}
        template_file = folder / "chat_template.jinja"
        text = (
            template_file.read_text(encoding="utf-8")
            if template_file.is_file()
            else config.get("chat_template")
        )
        if not isinstance(text, str):
            raise ValueError("it has no chat template; choose an instruction-tuned model")
        # The template is a stranger's code. These are the options that its author wrote it for.
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = environment.from_string(text, {"raise_exception": _refuse})
        self.end_ids = self._end_ids(folder)

    def encode(self, messages: tuple[Message, ...]) -> Prompt:
        """Raises TemplateError if the model does not take this order of roles."""
        turns = [{"role": message.role, "content": message.text} for message in messages]
        text = self._template.render(messages=turns, add_generation_prompt=True, **self._special)
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        system = messages[0].text.strip() if messages[0].role == "system" else ""
        system_end = text.find(system) + len(system) if system in text else 0
        shared = sum(end <= system_end for _, end in encoding.offsets[:-1])
        tokens = [str(self._tokenizer.id_to_token(number)) for number in encoding.ids]
        return Prompt(tuple(tokens[:shared]), tuple(tokens[shared:]))

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def _end_ids(self, folder: Path) -> list[int]:
        ids = {self._tokenizer.token_to_id(self._special["eos_token"])}
        for file in folder.glob("*config.json"):
            listed = read_json(file).get("eos_token_id")
            ids.update(listed if isinstance(listed, list) else [listed])
        return sorted(number for number in ids if number is not None)


def _token_text(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token or "")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
