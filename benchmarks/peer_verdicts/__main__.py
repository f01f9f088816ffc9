"""Compare verdicts with promptfoo's and Vally's, and record theirs for the tests.

Install both in a scratch folder with Node 22, and run this where only loopback exists:

npm install promptfoo@0.121.20 @microsoft/vally@0.19.0
unshare --net sh -c 'ip link set lo up && python -m benchmarks.peer_verdicts SCRATCH/node_modules NODE'
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peer_verdicts.ours import RECORDED, our_verdicts, write_suite
from benchmarks.peer_verdicts.suites import OUTPUTS

VALLY = """
import fs from "node:fs";
import path from "node:path";
const [library, suite, scratch] = process.argv.slice(1);
const vally = await import(library), spec = await vally.loadEvalSpec(suite), verdicts = {};
for (const [number, [output, files, calls]] of JSON.parse(fs.readFileSync(0, "utf8")).entries()) {
  const workDir = fs.mkdtempSync(path.join(scratch, "work"));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(workDir, name)), {recursive: true});
    fs.writeFileSync(path.join(workDir, name), text);
  }
  const events = calls.flatMap(([toolName, given], id) => [
    {type: "tool_call", data: {toolName, toolCallId: `${id}`, arguments: given}},
    {type: "tool_result", data: {toolName, toolCallId: `${id}`, success: true, result: ""}},
  ]);
  for (const stimulus of spec.stimuli) {
    const run = {id: "run", stimulus, events, output, workDir, metadata: {}};
    run.metrics = vally.computeMetrics(events);
    const grade = await vally.gradeTrajectory(run, stimulus.graders, {weights: spec.scoring.weights});
    const passed = vally.resolveGradePass(grade, spec.scoring.threshold);
    verdicts[`${stimulus.name} on output ${number}`] = [passed, grade.score];
  }
}
console.log(JSON.stringify(verdicts));
"""


def promptfoo(modules: Path, node: str, suite: Path, variables: dict) -> dict:
    results = Path(variables["HOME"], "results.json")
    command = [
        node,
        modules / ".bin/promptfoo",
        "eval",
        "-c",
        suite,
        "-o",
        results,
        "--no-table",
        "--no-write",
    ]
    subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=False)
    rows = json.loads(results.read_text(encoding="utf-8"))["results"]["results"]
    return {row["testCase"]["description"]: [row["success"], row["score"]] for row in rows}


def vally(modules: Path, node: str, suite: Path, variables: dict) -> dict:
    library = modules / "@microsoft/vally/dist/index.js"
    command = [node, "--input-type=module", "-e", VALLY, library, suite, variables["HOME"]]
    return json.loads(subprocess.check_output(command, env=variables, input=json.dumps(OUTPUTS), text=True))


def main(modules: str, node: str) -> int:
    recorded, differences = {}, 0
    for tool, run in {"promptfoo": promptfoo, "Vally": vally}.items():
        with tempfile.TemporaryDirectory() as home:
            variables = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "DEBUG_LOG")}
            variables |= {"HOME": home, "PATH": os.defpath, "PROMPTFOO_PYTHON": sys.executable}
            theirs = run(Path(modules).resolve(), node, write_suite(Path(home, "any"), tool), variables)
            ours = our_verdicts(Path(home, "any"))
        recorded[tool] = {name: [passed, round(score, 4)] for name, (passed, score) in sorted(theirs.items())}
        different = {name: each for name, each in recorded[tool].items() if ours.get(name) != each}
        for name, each in different.items():
            print(f"{tool}, {name}: theirs {each}, ours {ours.get(name)}")
        checks, passes = len(theirs) // len(OUTPUTS), sum(passed for passed, _ in theirs.values())
        same = len(theirs) - len(different)
        print(f"{tool}: {checks} checks, {same} of {len(theirs)} verdicts the same ({passes} are passes)")
        differences += len(different)
    RECORDED.write_text(
        json.dumps(recorded, separators=(",", ":")).replace('],"', '],\n"') + "\n", encoding="utf-8"
    )
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
