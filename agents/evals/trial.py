"""One task from start to verdict, with whichever agent is given."""

import asyncio
import json
import shutil
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ...tools.common.threads import in_thread
from ..config import Config
from ..errors import UsageError
from .day import take_steps, with_mail
from .history.dependencies import copy_dependencies
from .history.experiment import why_unfit
from .judging import TaskAttempt, judge
from .report import TaskResult
from .scratch import copy_over, scratch_project, start_project
from .task import EvalTask

DEFAULT_SECONDS = 150

# Works on a request in the project of the settings, within their `max_time`. It also returns its log, as JSON Lines.
Solver = Callable[[str, Config], Awaitable[tuple[TaskAttempt, str]]]
Teacher = Callable[[Sequence[str], Config], Awaitable[None]]


async def try_task(
    task: EvalTask,
    solver: Solver,
    user: Config,
    max_time: float,
    keep: Path | None = None,
    teach: Teacher | None = None,
) -> TaskResult:
    """With `teach`, the task's earlier session comes first, on a copy of the project that is then thrown away."""
    if missing := await asyncio.to_thread(task.missing, user.environment.get("PATH")):
        return TaskResult(task.name, task.terms.kind, TaskAttempt(), skipped=f"needs {', '.join(missing)}")
    async with scratch_project(user, max_time) as config:
        if teach:
            await set_up(task, config)
            await teach(task.terms.earlier, config)
            await asyncio.to_thread(shutil.rmtree, config.project)
            await asyncio.to_thread(config.project.mkdir)
        before = await set_up(task, config)
        if task.terms.tests and (unfit := await why_unfit(task, task.terms.tests, config)):
            return TaskResult(task.name, task.terms.kind, TaskAttempt(), skipped=unfit)
        config = await with_mail(config, task.terms.mail)
        if fault := (await take_steps(config, task.terms.before))[1]:
            raise UsageError(f"{task.name} cannot be set up. {fault}")
        attempt, log = await solver(task.terms.request, config)
        if keep:
            await asyncio.to_thread(_keep_run, keep / task.name, config.project, log, task.dependencies)
        verdict = await judge(task, attempt, config, before)
    result = TaskResult(task.name, task.terms.kind, attempt, verdict.failure, log=log)
    if keep:
        text = json.dumps(result.as_json() | asdict(verdict), indent=2)
        await asyncio.to_thread((keep / task.name / "result.json").write_text, f"{text}\n")
    return result


async def set_up(task: EvalTask, config: Config) -> dict[str, str]:
    """Fill the empty project, and return its digests."""
    before = await asyncio.to_thread(start_project, task.folder / "repo", config, untracked=task.dependencies)
    if tests := task.terms.tests:
        await in_thread(partial(copy_dependencies, Path(tests.checkout), tests.dependencies, config.project))
    return before


def prepare_keep(keep: Path, tasks: Sequence[EvalTask]) -> None:
    """Nothing that is there already is overwritten. Blocking."""
    try:
        keep.mkdir(parents=True, exist_ok=True)
        taken = [keep / task.name for task in tasks if (keep / task.name).exists()]
    except OSError as error:
        raise UsageError(f"Cannot keep anything in {keep}: {error.strerror}.") from None
    if taken:
        raise UsageError(f"{taken[0]} exists already. Remove it, or give --keep another folder.")


def _keep_run(folder: Path, project: Path, log: str, dependencies: Sequence[str]) -> None:
    (folder / "project").mkdir(parents=True)
    (folder / "events.jsonl").write_text(log, "utf-8")
    with suppress(PermissionError):  # A file that the agent made unreadable must not end the whole evaluation.
        copy_over(project, folder / "project", leaving_out=tuple(Path(name).name for name in dependencies))
