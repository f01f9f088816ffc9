"""What a run may use, for plans, until a project has runs of its own to go by."""

from skilleval.execution.records import RunSpec
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import Estimate

_LIKELY_TOOL_TURNS = 3
_LIKELY_USER_TURNS = 3
_TOOLS_TOKENS = 500
_SHORT_ANSWER_TOKENS = 20
_LIKELY_ANSWER_TOKENS = 700
_LONG_TURN_TOKENS = 1000
_USUAL_CONTEXT_TOKENS = 200_000
_CHARACTERS_PER_TOKEN = 4


def estimate_run(spec: RunSpec) -> Estimate:
    """From one short answer to a run that takes every turn and fills each tool's output."""
    world, reply_tokens = spec.world, spec.model.reply_tokens
    bodies = [skill.body for skill in spec.skill.skills] if spec.skill else []
    opening = sum(map(estimate_tokens, [spec.prompt, *(turn.content for turn in spec.history)]))
    skill_tokens = sum(map(estimate_tokens, bodies))
    inputs = sum(len(file.content) for file in (*spec.files, *world.workspace)) // _CHARACTERS_PER_TOKEN
    answers = 1 + len(spec.replies) + len(world.turns) + (_LIKELY_USER_TURNS if world.user else 0)
    answer = min(reply_tokens, _LIKELY_ANSWER_TOKENS)
    if spec.tools:
        output = spec.environment.limits.max_tool_output_chars // _CHARACTERS_PER_TOKEN
        turns, most_turns = _LIKELY_TOOL_TURNS + answers - 1, spec.environment.limits.max_turns
        first, read = opening + skill_tokens + _TOOLS_TOKENS, min(inputs, output) * (turns - 1)
    else:
        turns, most_turns = answers, spec.environment.limits.max_turns if world.user else answers
        first, read, output = opening + skill_tokens + inputs, 0, 0
    long_turn = min(reply_tokens, _LONG_TURN_TOKENS)
    context = spec.model.context_tokens or _USUAL_CONTEXT_TOKENS
    likely = (first * turns + read + answer * answers * (answers - 1) // 2, answer * answers)
    # A simulated user reads the conversation again for each message, without the tools' output.
    growth = output + long_turn * (2 if world.user else 1)
    most = sum(min(first + turn * growth, context) for turn in range(most_turns))
    return Estimate(
        *likely,
        low=(
            opening + (0 if spec.skill and spec.skill.members else skill_tokens),
            min(answer, _SHORT_ANSWER_TOKENS),
        ),
        high=(max(most, likely[0]), max(reply_tokens + long_turn * (most_turns - 1), likely[1])),
        group="skill" if spec.skill else "",
    )
