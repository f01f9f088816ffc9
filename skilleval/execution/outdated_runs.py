"""When a stored run is bought again although its key stands."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from skilleval.documents.reading import is_document, is_image
from skilleval.execution.records import Environment, Obstacle, RunSpec
from skilleval.execution.sandbox.backend_choice import around_a_program, has_shell
from skilleval.execution.sandbox.healing import is_outdated
from skilleval.execution.tools.file_views import NO_IMAGES
from skilleval.models.chat import Usage, limit_has_changed
from skilleval.models.providers import takes_images

_NOT_TEXT = re.compile(rb'\.(\w{3,4}) is not text \(\d+ bytes\)","tool_call_id"')


class _Stored(Struct):
    """Those fields of a record that bear on it, which are quick to read."""

    answer: str = ""
    stop_reason: str = ""
    usage: Usage = Usage()
    sampling: dict[str, Any] = {}
    obstacles: tuple[Obstacle, ...] = ()
    granted_digest: str = ""


def is_outdated_run(spec: RunSpec, stored: bytes) -> bool:
    """Whether what held the run back is gone, or the files that it was granted have changed."""
    run = msgspec.json.decode(stored, type=_Stored)
    was_cut = run.stop_reason == "max_tokens"
    if limit_has_changed(spec.model, run.sampling, was_cut, run.usage):
        return True
    if was_cut and not (run.answer or spec.model.is_program or b'"tool_calls"' in stored):
        # It spent its limit on reasoning, which the first release graded as an empty answer.
        return True
    return bool(spec.tools) and (
        (NO_IMAGES in run.obstacles and takes_images(spec.model))
        or _was_refused_a_document(stored)
        or all(is_outdated(run.obstacles, run.granted_digest, spec.world, each) for each in _shells_of(spec))
    )


def _shells_of(spec: RunSpec) -> list[Environment]:
    """A program's shell may be apart from its setup's, and an obstacle does not say which one met it."""
    given = spec.environment
    own = around_a_program(given, spec.world) if spec.model.is_program else given
    return [own, given] if own is not given and has_shell(given, spec.world) else [own]


def _was_refused_a_document(stored: bytes) -> bool:
    """The first release's `read_file` took only text."""
    endings = _NOT_TEXT.findall(stored) if b" is not text (" in stored else []
    return any(is_document(path := f"file.{ending.decode()}") or is_image(path) for ending in endings)
