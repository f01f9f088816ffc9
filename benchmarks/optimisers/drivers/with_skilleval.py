"""A new project with one skill, and `doit improve` on it."""

import json
import os
import subprocess
import sys
from pathlib import Path

job = json.loads(Path("job.json").read_bytes())
name, folder = job["name"], Path("skills", job["name"])
cases = [
    {
        "id": case["id"],
        "prompt": case["prompt"],
        "split": split,
        "assertions": [
            {"type": "regex", "pattern": case["pattern"], "flags": "i", "text": case["requirement"]}
        ],
    }
    for split in ("train", "held_out")
    for case in job[split]
]
address = {"api_base": os.environ["OPENAI_BASE_URL"], "timeout_seconds": job["patience_seconds"]}
address |= {"input_usd_per_mtok": 0, "output_usd_per_mtok": 0}
settings = {
    "execution_models": ["openai/executor"],
    "improvement_model": "openai/proposer",
    "repeats": 1,
    # The evaluation that comes first, with and without the skill, is paid from the same budget.
    # The rounds are raised so that the budget ends the search, as it ends GEPA's.
    "improve": {"max_runs": job["budget_runs"] - 2 * len(cases), "rounds": 20},
    "model_settings": {
        "openai/executor": {**address, "tools": False, "temperature": 0, "max_tokens": job["max_tokens"]},
        "openai/proposer": address,
    },
}
if job["setting"] == "lenient":
    settings["improve"]["max_regressions"] = len(cases)
header = f"---\nname: {name}\ndescription: {job['description']}\n---\n"

subprocess.run([sys.executable, "-m", "skilleval", "init"], check=True)
folder.mkdir(parents=True)
(folder / "SKILL.md").write_text(header + job["body"], encoding="utf-8")
Path("evals", f"{name}.json").write_text(json.dumps({"skill_slug": name, "evals": cases}), encoding="utf-8")
Path("evals/models.json").write_text(json.dumps(settings), encoding="utf-8")
# With no judge named, the executor would be asked to judge the assertions that come with an edit.
subprocess.run([sys.executable, "-m", "doit", f"improve:{name}", "force=1", "judge=0"], check=True)

attempt = json.loads(Path("workspaces", name, "improvement.json").read_bytes())
if attempt["outcome"] in ("ineligible", "unfinished"):
    sys.exit(attempt["summary"])
improved = folder / "SKILL-improved.md"
outcome = {
    "body": improved.read_text(encoding="utf-8").removeprefix(header) if improved.exists() else job["body"],
    "claimed": sum(
        each["held_out"]["delta"] for each in attempt["confirmations"] if each["result"] == "gain"
    ),
}
Path("outcome.json").write_text(json.dumps(outcome), encoding="utf-8")
