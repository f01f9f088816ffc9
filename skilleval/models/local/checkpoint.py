"""Finding a model's files, on the hub or in a folder, and keeping a converted copy."""

import json
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import cached_assets_path, hf_hub_download, snapshot_download
from huggingface_hub.errors import (
    EntryNotFoundError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)
from tokenizers import Tokenizer

from skilleval.project.files import digest_value
from skilleval.project.paths import safe_name
from skilleval.scheduling.jobs import JobError

# Raise this when `convert` writes something else, so that older copies are left unused.
_CONVERTER_VERSION = 1
_TEXT_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)
_WEIGHTS = "*.safetensors"
_REQUIRED_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


class Checkpoint:
    """`source` is a folder, or else a name on the Hugging Face hub. Every fault is a JobError."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._folder = Path(source).expanduser().absolute()
        self._is_folder = self._folder.is_dir() or source.startswith(("/", ".", "~"))

    def config(self) -> dict[str, Any]:
        """The model's config.json, for which no weights are downloaded."""
        converted = self._converted_folder()
        folder = converted if converted.is_dir() else self._fetch(*_TEXT_FILES)
        for name in _REQUIRED_FILES:
            if not (folder / name).is_file():
                raise self._lacks(name)
        try:
            config = read_json(folder / "config.json")
        except ValueError as error:
            raise self.unavailable(f"its config.json is damaged: {error}") from error
        rotary = config.get("rope_scaling") or config.get("rope_parameters") or {}
        unusual = ("attention_bias", "mlp_bias", "quantization_config")
        is_plain = rotary.get("rope_type", rotary.get("type", "default")) == "default" and not any(
            map(config.get, unusual)
        )
        if config.get("model_type") != "llama" or not is_plain:
            raise self.unavailable(
                "only plain Llama models run in process; serve this one with Ollama or llama.cpp"
            )
        return config

    def converted(self) -> Path:
        """A folder that CTranslate2 can load, with the tokenizer. Only the first use needs the network."""
        target = self._converted_folder()
        if not target.is_dir():
            with FileLock(f"{target}.lock"):
                if not target.is_dir():
                    self._convert(target)
        return target

    def unavailable(self, reason: str) -> JobError:
        return JobError("unavailable", f"local/{self._source}: {reason}")

    def _lacks(self, name: str) -> JobError:
        return self.unavailable(f"no {name}; name a folder or a hub model in Hugging Face's layout")

    def _convert(self, target: Path) -> None:
        from skilleval.models.local.convert import convert

        config = self.config()
        source = self._fetch(*_TEXT_FILES, _WEIGHTS)
        if not any(source.glob(_WEIGHTS)):
            raise self.unavailable("no .safetensors file; save the weights in that format")
        tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
        vocabulary = [
            tokenizer.id_to_token(number) or f"<unused-{number}>" for number in range(config["vocab_size"])
        ]
        draft = Path(f"{target}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        (draft / "weights").mkdir(parents=True)
        convert(source, config, vocabulary, draft / "weights")
        for name in _TEXT_FILES:
            if (source / name).is_file():
                shutil.copyfile(source / name, draft / name)
        draft.rename(target)

    def _converted_folder(self) -> Path:
        identity: list[object] = [_CONVERTER_VERSION, self._source]
        if self._is_folder:
            files = sorted(
                file for pattern in (*_TEXT_FILES, _WEIGHTS) for file in self._folder.glob(pattern)
            )
            identity += [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        name = f"{safe_name(self._folder.name)}-{digest_value(identity)[:12]}"
        return Path(cached_assets_path("skilleval", "ctranslate2", "int8")) / name

    def _fetch(self, *patterns: str) -> Path:
        if self._is_folder:
            if not self._folder.is_dir():
                raise self.unavailable("no such folder")
            return self._folder
        try:
            # The commit that a file came from, since a mirror may name one that it cannot list.
            commit = Path(hf_hub_download(self._source, "config.json")).parent.name
            return Path(snapshot_download(self._source, revision=commit, allow_patterns=list(patterns)))
        except (RepositoryNotFoundError, HFValidationError) as error:
            raise self.unavailable("no such folder, and no such public model on Hugging Face") from error
        # Each major version of the hub's client raises the errors of another HTTP library.
        except Exception as error:
            if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
                raise self._lacks("config.json") from error
            cause = str(error).strip().partition("\n")[0]
            cure = "check its name, and the network, which its first use needs"
            message = f"local/{self._source}: could not be downloaded ({cause}); {cure}"
            raise JobError("unreachable", message) from error


def read_json(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    return content
