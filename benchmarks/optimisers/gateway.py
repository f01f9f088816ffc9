"""The loopback address through which an attempt reaches both models, and which counts what it spends."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import httpx
from filelock import FileLock
from msgspec import Struct, structs

from benchmarks.optimisers.problems import MAX_TOKENS
from skilleval.models.chat import Message
from skilleval.models.local.batching import Batcher
from skilleval.models.local.checkpoint import Checkpoint
from skilleval.models.local.engine import Engine, Sampling
from skilleval.models.local.prompting import ChatFormat
from skilleval.project.files import digest_value, write_file
from skilleval.project.settings import LOCAL_MODEL
from tests.support.server import ScriptedServer, completion

# skilleval puts this before a skill. The peers' skills get it too, so that equal skills give equal answers.
PREAMBLE = "You are a helpful assistant. The user is away, so ask no questions."


class Reply(Struct, frozen=True):
    text: str
    input_tokens: int
    output_tokens: int


def remembered(file: Path, ask: Callable[[], Reply]) -> Reply:
    # Rounding in another batch can change a greedy reply, so of two askers only one may ask.
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not file.exists():
            write_file(file, json.dumps(structs.asdict(ask())))
    return Reply(**json.loads(file.read_bytes()))


class LocalExecutor:
    """The local model at temperature 0."""

    def __init__(self) -> None:
        folder = Checkpoint(LOCAL_MODEL.removeprefix("local/")).converted()
        self._format = ChatFormat(folder)
        self._batcher = Batcher(Engine(folder / "weights", self._format.end_ids))

    def __call__(self, system: str, user: str) -> Reply:
        prompt = self._format.encode((Message("system", system), Message("user", user)))
        ids = self._batcher.submit(prompt, Sampling(MAX_TOKENS, 0.0, 1, 1.0)).result().ids
        # Some clients would take an empty reply for a fault, and pay to try again.
        return Reply(self._format.decode(ids).strip() or "(nothing)", len(prompt), len(ids))


class RemoteProposer(Struct, frozen=True):
    """Is sent the messages alone, so that every tool gets the same sampling."""

    url: str
    model: str
    key: str

    def __call__(self, messages: list[dict]) -> Reply:
        response = httpx.post(
            f"{self.url.rstrip('/')}/chat/completions",
            json={"model": self.model, "messages": messages},
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=None,
        )
        body = response.raise_for_status().json()
        text, usage = body["choices"][0]["message"]["content"], body["usage"]
        return Reply(text, usage["prompt_tokens"], usage["completion_tokens"])


class Models(Struct, frozen=True):
    """Replies are kept in `folder`, so a stopped attempt replays for nothing."""

    execute: Callable[[str, str], Reply]
    propose: Callable[[list[dict]], Reply]
    folder: Path

    def run(self, skill: str, prompt: str) -> Reply:
        system = f"{PREAMBLE}\n\n{skill.removeprefix(PREAMBLE).strip()}".strip()
        file = self.folder / "runs" / f"{digest_value([system, prompt.strip()])}.json"
        return remembered(file, lambda: self.execute(system, prompt.strip()))

    def proposal(self, messages: list[dict], asker: str, times_asked: int) -> Reply:
        file = self.folder / "proposals" / asker / f"{digest_value(messages)}-{times_asked}.json"
        return remembered(file, lambda: self.propose(messages))


class Gateway(ScriptedServer):
    """Serves the models `executor` and `proposer`. A remembered reply counts like any other."""

    def __init__(self, models: Models, asker: str) -> None:
        super().__init__(self._reply)
        self._models, self._asker = models, asker
        self._asked: Counter[str] = Counter()
        self._counting = threading.Lock()
        self.spent = Counter(runs=0, run_tokens=0, proposals=0, proposal_tokens=0)
        self.faults: list[Exception] = []

    def _reply(self, request):
        kind = "run" if request.model == "executor" else "proposal"
        try:
            reply = self._run(request) if kind == "run" else self._proposal(request)
        except Exception as fault:
            # A tool may shrug off a failed call, and would then be measured with a handicap.
            self.faults.append(fault)
            raise
        with self._counting:
            self.spent.update({f"{kind}s": 1, f"{kind}_tokens": reply.input_tokens + reply.output_tokens})
        return completion(reply.text, usage=(reply.input_tokens, reply.output_tokens))

    def _run(self, request) -> Reply:
        return self._models.run(request.said_by("system"), request.said_by("user"))

    def _proposal(self, request) -> Reply:
        with self._counting:
            self._asked[request.text] += 1
            times_asked = self._asked[request.text]
        return self._models.proposal(request.messages, self._asker, times_asked)
