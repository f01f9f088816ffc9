"""Checks that only other tools' suites have. Their readers emit them, and our own files cannot name them.

Each keeps its own tool's meaning, so none forgives typography or looks beyond the text that it is told to.
"""

from skilleval.checks.base import Check
from skilleval.checks.foreign import agent_calls, answers, exact_text, grader_programs, scripts, verifier

CHECKS: tuple[type[Check], ...] = (
    *(exact_text.ExactWords, exact_text.ExactPattern, exact_text.PathExists),
    *(answers.AnswerJson, answers.AnswerLength, answers.GaveAnswer, answers.WithinBudget, answers.Ungraded),
    *(agent_calls.CallCount, agent_calls.FirstCallsOrder, agent_calls.ExpectedCalls),
    *(grader_programs.PrintedScore, grader_programs.PrintedResult),
    *(grader_programs.CommandOutput, grader_programs.AnswerAccepted),
    *(scripts.ScriptResult, scripts.TrueExpression, verifier.VerifierReward),
)
