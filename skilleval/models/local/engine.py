"""Generating a batch on CTranslate2, and what each of its runs took."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctranslate2 import Generator
from msgspec import Struct

from skilleval.models.local.prompting import Prompt

# Separate batches on separate cores go nearly twice as fast as two cores on one batch.
_MOST_WORKERS = 4
# The runtime never forgets a prefix, at 240 KB a token, so it is loaded afresh once this many are kept.
_MOST_KEPT_TOKENS = 2048


class Sampling(Struct, frozen=True):
    max_tokens: int
    temperature: float
    top_k: int
    top_p: float


class Completion(Struct, frozen=True):
    ids: list[int]
    seconds: float


class Engine:
    def __init__(self, weights: Path, end_ids: list[int]) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.workers = min(cores, _MOST_WORKERS)
        self._threads_each = min(cores // self.workers, 4)
        self._weights, self._end_ids = weights, end_ids
        self._lock = threading.Lock()
        self._kept: set[tuple[str, ...]] = set()
        self._generator = self._load()
        self._step_seconds = self._time_a_step()

    def generate(
        self, prompts: Sequence[Prompt], sampling: Sampling, is_abandoned: Callable[[int], bool]
    ) -> list[Completion]:
        """One independent sample for each prompt. They must have the same prefix."""
        prefix = prompts[0].prefix
        generator = self._generator_for(prefix)
        shared = {"static_prompt": list(prefix) or None, "include_prompt_in_result": False}
        # Reads the prefix if it is new, so that its time falls on no run, rather than on whichever is first.
        generator.generate_batch([list(prompts[0].rest[:1])], max_length=1, **shared)
        started = time.perf_counter()
        results = generator.generate_batch(
            [list(prompt.rest) for prompt in prompts],
            end_token=self._end_ids,
            max_length=sampling.max_tokens,
            sampling_temperature=sampling.temperature or 1.0,
            sampling_topk=sampling.top_k if sampling.temperature else 1,
            sampling_topp=sampling.top_p,
            callback=lambda step: is_abandoned(step.batch_id),
            **shared,
        )
        outputs = [result.sequences_ids[0] for result in results]
        sizes = [(len(prompt.rest), len(ids)) for prompt, ids in zip(prompts, outputs, strict=True)]
        return list(
            map(Completion, outputs, time_alone(time.perf_counter() - started, self._step_seconds, sizes))
        )

    def _generator_for(self, prefix: tuple[str, ...]) -> Any:
        with self._lock:
            lengths = sorted(map(len, self._kept))
            # The longest is not counted, or a long skill would be read again after each baseline batch.
            if prefix not in self._kept and sum(lengths[:-1]) > _MOST_KEPT_TOKENS:
                self._generator, self._kept = self._load(), set()
                _return_freed_memory()
            self._kept.add(prefix)
            return self._generator

    def _load(self) -> Any:
        return Generator(str(self._weights), inter_threads=self.workers, intra_threads=self._threads_each)

    def _time_a_step(self) -> float:
        """The least time in which one token can be written: one pass over the weights."""
        moments: list[float] = []
        self._generator.generate_batch(
            [["."]], min_length=6, max_length=6, callback=lambda _: moments.append(time.perf_counter())
        )
        return min(later - earlier for earlier, later in pairwise(moments))


def _return_freed_memory() -> None:
    """glibc keeps what each thread has freed, and every loading brings new threads: gigabytes in all."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def time_alone(batch_seconds: float, step_seconds: float, sizes: Sequence[tuple[int, int]]) -> list[float]:
    """What each run of a batch, given as tokens read and written, would have taken by itself.

    A batch shares one pass over the weights for each token written, and short prompts make larger
    batches, so an even split would favour the baseline. Each run pays for its passes in full, and
    for the rest of the batch's time by its tokens.
    """
    steps = max(written for _, written in sizes)
    step_seconds = min(step_seconds, batch_seconds / max(steps, 1))
    token_seconds = (batch_seconds - steps * step_seconds) / sum(map(sum, sizes))
    return [written * step_seconds + (read + written) * token_seconds for read, written in sizes]
