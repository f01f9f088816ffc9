"""Running a typed check on a stored run."""

from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from skilleval.checks import Check, patterns
from skilleval.checks.catalog import check_of
from skilleval.checks.finished_run import FinishedRun, Lacking, Program, ProgramResult
from skilleval.checks.tool_names import canonical
from skilleval.checks.verdict import Decided, Verdict
from skilleval.execution.answer import answer_parts, said_beside
from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS, NO_TRACE, Blocked, missing_tool
from skilleval.execution.records import UNTRACED_TOOLS, Obstacle, RunRecord
from skilleval.grading.check_programs import run_program
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message
from skilleval.project.files import File, decode_text
from skilleval.scheduling.jobs import JobError
from skilleval.suites.suite import Assertion


def grade_typed(assertion: Assertion, attempt: Attempt) -> Verdict:
    """Decide with no model. Never raises for anything that a run produced."""
    if (check := check_of(assertion.kind)) is None:
        return Verdict(None, f'No check "{assertion.kind}" is installed.', "error")
    params = dict(assertion.params)
    is_negated = params.pop("negate", False)
    try:
        verdict = _graded(check(**params), _as_checks_see_it(attempt, assertion), attempt.record, is_negated)
        return verdict.negated() if is_negated else verdict
    except Decided as decided:
        return decided.verdict
    except Lacking as lacking:
        return blocked(_obstacle(lacking.tool, attempt))
    except TimeoutError:
        cause = f"The pattern ran past the limit of {patterns.SEARCH_SECONDS:g} s; simplify it."
        return Verdict(None, cause, "ungraded")
    except Exception as error:  # Another package's check must not end a build that has been paid for.
        return Verdict(None, f'The check "{assertion.kind}" broke: {type(error).__name__}: {error}', "error")


def _graded(check: Check, run: FinishedRun, record: RunRecord, is_negated: bool) -> Verdict:
    """An answer given beside the last tool call keeps its form, whatever sign-off follows it."""
    verdict = check.grade(run)
    if verdict.passed is not False:
        return verdict
    parts = answer_parts(record.timeline) if check.is_about_form() else []
    readings = [part for part in parts if len(parts) > 1 and part in run.answer]
    # One that is too short to be told from an aside can still hold what a check looks for.
    if not is_negated and check.demands() and (beside := said_beside(record.timeline)) not in run.answer:
        readings.append(f"{beside}\n\n{run.answer}")
    verdicts = (check.grade(replace(run, answer=reading)) for reading in readings)
    return next((each for each in verdicts if each.passed), verdict)


def blocked(obstacle: Obstacle) -> Verdict:
    return Verdict(None, f"Not measurable: {obstacle.detail}. To measure it, {obstacle.cure}.", "blocked")


def _obstacle(tool: str, attempt: Attempt) -> Obstacle:
    if not tool:
        return NO_TRACE if attempt.tools else NO_TOOLS
    return NO_SANDBOX if canonical(tool) == "bash" else missing_tool(tool)


def _as_checks_see_it(attempt: Attempt, assertion: Assertion) -> FinishedRun:
    case, record, usage = attempt.case, attempt.record, attempt.record.usage
    paths = [file.path for file in (*record.files, *record.internal_files)]
    paths += [f"{folder}/-" for folder in record.empty_folders]
    lacking = [obstacle for obstacle in record.obstacles if obstacle.kind in ("network", "program")]
    added = [tool.name for tool in case.world.mocks.tools]
    added += [f"mcp__{server.name}__*" for server in case.world.mcp_servers]
    given = {file.path: file for file in (*case.files, *case.world.workspace)}
    counts = (usage.input_tokens, usage.output_tokens)
    return FinishedRun(
        answer=decode_text(record.answer.encode(errors="replace")),
        prompt=case.prompt,
        questions=_questions(record),
        files=record.files,
        inputs=tuple(file for file in given.values() if file.path not in record.deleted),
        deleted=tuple(given.get(path, File(path, b"")) for path in record.deleted),
        has_setup=bool(case.setup),
        folders=tuple(sorted({str(up) for path in paths for up in PurePosixPath(path).parents} - {"."})),
        calls=None if attempt.tools == UNTRACED_TOOLS else record.steps,
        tools=record.tools or ((*attempt.tools, *added) if attempt.tools else ()),
        tokens=None if None in counts else sum(filter(None, counts)),
        seconds=record.seconds,
        stop_reason=record.stop_reason,
        skill_loaded=record.skill_loaded,
        excuse=blocked(lacking[0]) if lacking else None,
        run_program=partial(_run_program, attempt, assertion),
    )


def _questions(record: RunRecord) -> tuple[str, ...]:
    said, timeline = [], record.timeline
    for event, following in zip(timeline, [*timeline[1:], None], strict=False):
        if not isinstance(event, Message):
            said += event.texts if canonical(event.tool) == "ask_user" and not event.failed else []
        elif event.role == "assistant" and isinstance(following, Message) and following.role == "user":
            said.append(event.text)
    return tuple(said)


def _run_program(attempt: Attempt, assertion: Assertion, program: Program) -> ProgramResult:
    # With no tools a run can leave no files, though a program may still read its answer.
    if not (attempt.tools or program.stdin):
        raise Lacking
    try:
        return run_program(attempt, assertion.files, program)
    except Blocked as error:
        raise Decided(blocked(error.obstacle)) from error
    except JobError as error:
        raise Decided(Verdict(None, f"The command was not run: {error}", "error")) from error
