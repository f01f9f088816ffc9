"""GEPA as its quick start has it, with every default. Runs in GEPA's own environment."""

import json
import re
from pathlib import Path

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

job = json.loads(Path("job.json").read_bytes())


def examples(cases):
    return [{"input": case["prompt"], **case} for case in cases]


def evaluate(case, reply):
    passed = bool(re.search(case["pattern"], reply, re.IGNORECASE))
    return EvaluationResult(float(passed), f"{'Passed' if passed else 'Failed'}: {case['requirement']}.")


result = gepa.optimize(
    seed_candidate={"system_prompt": job["body"]},
    trainset=examples(job["train"]),
    valset=examples(job["held_out"]),
    task_lm="openai/executor",
    evaluator=evaluate,
    reflection_lm="openai/proposer",
    reflection_lm_kwargs={"timeout": job["patience_seconds"]},
    max_metric_calls=job["budget_runs"],
)
scores = result.val_aggregate_scores
outcome = {"body": result.best_candidate["system_prompt"], "claimed": scores[result.best_idx] - scores[0]}
Path("outcome.json").write_text(json.dumps(outcome), encoding="utf-8")
