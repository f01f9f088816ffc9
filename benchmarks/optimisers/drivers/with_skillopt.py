"""SkillOpt as its guide to a new benchmark has it, with its default recipe. Runs in its own environment."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from skillopt.datasets.base import SplitDataLoader
from skillopt.engine.trainer import ReflACTTrainer
from skillopt.envs.base import EnvAdapter
from skillopt.model import chat_target
from skillopt.model.azure_openai import get_optimizer_client
from skillopt.prompts import load_prompt

job = json.loads(Path("job.json").read_bytes())

# The values of its configs/_base_/default.yaml, which the package does not ship.
RECIPE = {
    "num_epochs": 4,
    "batch_size": 40,
    "accumulation": 1,
    "seed": 42,
    "minibatch_size": 8,
    "merge_batch_size": 8,
    "analyst_workers": 16,
    "failure_only": False,
    "edit_budget": 4,
    "min_edit_budget": 2,
    "lr_scheduler": "cosine",
    "use_slow_update": True,
    "slow_update_samples": 20,
    "use_meta_skill": True,
    "sel_env_num": 0,
    "test_env_num": 0,
    "eval_test": True,
}
WIRING = {
    "optimizer_model": "proposer",
    "target_model": "executor",
    "azure_openai_endpoint": os.environ["OPENAI_BASE_URL"],
    "azure_openai_auth_mode": "openai_compatible",
    "skill_init": "initial.md",
    "out_root": "out",
}
PROMPTS = (
    "analyst_error analyst_success merge_failure merge_success merge_final ranking slow_update meta_skill"
)


class Cases(EnvAdapter):
    def __init__(self):
        self.loader = SplitDataLoader(split_dir="splits", split_mode="split_dir")
        for name in ("analyst_workers", "failure_only", "minibatch_size", "edit_budget"):
            setattr(self, name, RECIPE[name])

    def setup(self, cfg):
        super().setup(cfg)
        self.loader.setup(cfg)

    def get_dataloader(self):
        return self.loader

    def get_task_types(self):
        return ["question"]

    def build_env_from_batch(self, batch, **_):
        return list(batch.payload or [])

    def build_train_env(self, batch_size, seed, **_):
        return self.build_env_from_batch(self.loader.build_train_batch(batch_size, seed))

    def build_eval_env(self, env_num, split, seed, **_):
        return self.build_env_from_batch(self.loader.build_eval_batch(env_num, split, seed))

    def rollout(self, cases, skill, out_dir, **_):
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(lambda case: run(case, skill, Path(out_dir, "predictions")), cases))

    def reflect(self, *arguments, **options):
        get_optimizer_client().timeout = job["patience_seconds"]
        return super().reflect(*arguments, **options)


def run(case, skill, predictions):
    reply, _ = chat_target(system=skill, user=case["prompt"], timeout=job["patience_seconds"])
    passed = bool(re.search(case["pattern"], reply, re.IGNORECASE))
    verdict = f"{'Passed' if passed else 'Failed'}: {case['requirement']}."
    turns = [("user", case["prompt"]), ("assistant", reply), ("system", verdict)]
    save(predictions / case["id"] / "conversation.json", [{"role": r, "content": c} for r, c in turns])
    return {
        "id": case["id"],
        "hard": int(passed),
        "soft": float(passed),
        "predicted_answer": reply,
        "task_description": case["prompt"],
        "task_type": "question",
        "fail_reason": "" if passed else verdict,
        "n_turns": 1,
    }


def save(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value), encoding="utf-8")


# Without a prompt, SkillOpt would skip that stage and carry on.
for prompt in PROMPTS.split():
    load_prompt(prompt)
for split, cases in {"train": job["train"], "val": job["held_out"], "test": []}.items():
    save(Path("splits", split, "items.json"), cases)
Path("initial.md").write_text(job["body"], encoding="utf-8")
summary = ReflACTTrainer(RECIPE | WIRING, Cases()).train()
claimed = summary["best_selection_hard"] - summary["baseline_selection_hard"]
save(
    Path("outcome.json"), {"body": Path("out/best_skill.md").read_text(encoding="utf-8"), "claimed": claimed}
)
