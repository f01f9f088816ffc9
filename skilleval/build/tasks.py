"""The pipeline's steps as doit tasks."""

import json
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from doit.exceptions import TaskFailed
from doit.globals import Globals
from doit.task import Task, clean_targets

from skilleval.build.database import make_saving_optional
from skilleval.build.freshness import Freshness
from skilleval.pipeline.closing_lines import exit_on_mistakes
from skilleval.pipeline.run import PipelineRun
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step, list_steps, with_dependencies
from skilleval.reports.addresses import attachment_folder

# Setup tasks: doit runs each once, before the first stale task that has it. `doit list` leaves them out.
_BUY, _END = "_buy", "_end"
_UNCAPTURED = {"capture": False}


def _clean_attachments(task: Task, dryrun: bool) -> None:
    """A report keeps its large parts in a folder, which cannot be a target."""
    for page in (Path(target) for target in task.targets if target.endswith(".html") and not dryrun):
        shutil.rmtree(attachment_folder(page), ignore_errors=True)


class Tasks:
    """Those of one pass of doit over the graph."""

    def __init__(self, run: PipelineRun, finish: Callable[[], None] = lambda: None) -> None:
        """`finish` ends the run where `-r` has replaced the reporter that would."""
        self.run, self._finish = run, finish
        self.steps = {step.name: step for step in list_steps(run.session)}
        self.selected: list[Step] | None = None
        """With their dependencies. Unknown if `-r` has replaced our reporter."""
        self._tasks: dict[str, Task] = {}
        self._database: Any = None
        run.session.why_stale = self._why_stale

    def create(self) -> Iterator[Task]:
        """Evaluate agent skills."""
        self._database = Globals.dep_manager
        if self._database:
            make_saving_optional(self._database)
        for name, stage in STAGES.items():
            self._tasks[name] = Task(name, None, doc=stage.doc, has_subtask=True, uptodate=[True])
        for name, step in self.steps.items():
            self._tasks[name] = self._task(step)
            if step.skill:
                self._tasks[step.stage].task_dep.append(name)
        yield from self._tasks.values()
        yield Task(_BUY, [self._buy], io=_UNCAPTURED)
        yield Task(_END, [lambda: None], teardown=[self._end], io=_UNCAPTURED)

    def _task(self, step: Step) -> Task:
        stage, freshness = STAGES[step.stage], Freshness(step, self.run.session.file_digests)
        sources = step.skill.named_sources if step.skill and not stage.always else ()
        return Task(
            step.name,
            [partial(self._render, step, freshness)],
            file_dep=[*(need.targets[0] for need in step.needs), *sources],
            targets=list(step.targets),
            task_dep=[earlier.name for earlier in step.after],
            setup=[_END, _BUY] if stage.purchase else [_END],
            uptodate=[freshness],
            clean=[clean_targets, _clean_attachments] if step.stage == "card" else True,
            subtask_of=step.stage if step.skill else None,
            doc=None if step.skill else stage.doc,
            io=_UNCAPTURED,
        )

    def select(self, names: Sequence[str]) -> None:
        steps, chosen = list(self.steps.values()), set(names)
        self.selected = with_dependencies(steps, (step for step in steps if {step.name, step.stage} & chosen))
        self.run.select(self.selected)

    def _buy(self) -> None:
        with exit_on_mistakes():
            self.run.buy(self.selected or ())

    def _end(self) -> None:
        if self.selected is None:
            self._finish()

    def _render(self, step: Step, freshness: Freshness) -> str | TaskFailed:
        """A step with a problem succeeds and stays stale, since doit skips what depends on a failure."""
        session = self.run.session
        if self.selected is None:
            self.run.selected[step.name] = step
        with exit_on_mistakes():
            done = self.run.render(step)
        if step.skill and not STAGES[step.stage].always:
            # `design` may have added a source since the tasks were made.
            self._tasks[step.name].file_dep.update(step.skill.named_sources)
        if done.problem and self.selected is None:
            return TaskFailed(session.problems[step.name][0])
        values = freshness.values(done, settled=not (step.skill and step.skill.slug in session.unsettled))
        # Of a text doit saves a hash. A returned dict it saves twice, and every build would read both.
        self._tasks[step.name].value_savers.append(lambda: values)
        return json.dumps(values)

    def _why_stale(self, name: str) -> str | None:
        """None if the task is up to date as things stand, before its dependencies have run."""
        if threading.current_thread() is not threading.main_thread():
            return "doit's database is closed to the threads of `-n`"
        task = self._tasks[name]
        status = self._database.get_status(task, self._tasks, get_log=True)
        if status.status == "up-to-date":
            return None
        if not self._database.get_values(name):
            return "it has not been built yet"
        changed = {*status.reasons["changed_file_dep"], *status.reasons["removed_file_dep"]}
        if files := sorted(changed - {str(need.targets[0]) for need in self.steps[name].needs}):
            return f"{', '.join(files[:3])} changed"
        return task.uptodate[0][0].reason or "an earlier stage changed"
