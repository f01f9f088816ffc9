"""400 one-turn runs with a `contains` check, 32 in flight at 200 ms, beside promptfoo and inspect-ai.

Install the peers in a scratch folder, and run this where only loopback exists, since promptfoo tries to
post telemetry:

unshare --net sh -c 'ip link set lo up && python -m benchmarks.peers PROMPTFOO INSPECT'
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DOIT, CountingServer, make_registry, report, timed

RUNS, SLOTS, LATENCY, TRIES = 400, 32, 0.2, 5
PROMPTS = [f"Question {number}?" for number in range(RUNS)]
INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate

@task
def questions():
    samples = [Sample(input=prompt, target="Answer") for prompt in {PROMPTS}]
    return Task(dataset=samples, solver=generate(cache=True), scorer=includes())
"""


def set_up_skilleval(folder: Path, server, _program: str):
    make_registry(folder, server, skills=1, cases=RUNS // 2, repeats=1, concurrency=SLOTS)
    return DOIT, {}


def set_up_promptfoo(folder: Path, server, program: str):
    provider = {"id": "openai:chat:model", "config": {"apiBaseUrl": server.url, "apiKey": "made-up"}}
    check = [{"type": "contains", "value": "Answer"}]
    tests = [{"vars": {"question": prompt}, "assert": check} for prompt in PROMPTS]
    config = {"prompts": ["{{question}}"], "providers": [provider], "tests": tests}
    (folder / "promptfooconfig.json").write_text(json.dumps(config), encoding="utf-8")
    off = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "DEBUG_LOG")}
    return [program, "eval", "--max-concurrency", str(SLOTS), "--no-table", "--no-progress-bar"], off


def set_up_inspect(folder: Path, server, program: str):
    (folder / "questions.py").write_text(INSPECT_TASK, encoding="utf-8")
    model = ["--model", "openai-api/scripted/model", "--max-connections", str(SLOTS)]
    variables = {"SCRIPTED_API_KEY": "made-up", "SCRIPTED_BASE_URL": server.url}
    return [program, "eval", "questions.py", *model, "--display", "none"], variables


def main(promptfoo: str, inspect: str) -> None:
    tools = {
        "skilleval": (set_up_skilleval, ""),
        "promptfoo": (set_up_promptfoo, promptfoo),
        "inspect-ai": (set_up_inspect, inspect),
    }
    seconds = {(name, state): [] for name in tools for state in ("cold", "unchanged")}
    with CountingServer(LATENCY) as server:
        for name in [*tools] * TRIES:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, "project")
                folder.mkdir()
                set_up, program = tools[name]
                command, variables = set_up(folder, server, program)
                for state, calls in (("cold", RUNS), ("unchanged", 0)):
                    server.arrivals.clear()
                    result = timed(command, folder, **variables)
                    if result.code or len(server.arrivals) != calls:
                        raise SystemExit(
                            f"{name}, {state}: {len(server.arrivals)} calls\n{result.output[-2000:]}"
                        )
                    seconds[name, state].append(result.seconds)
    for (name, state), times in seconds.items():
        report(tool=name, build=state, median_seconds=statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
