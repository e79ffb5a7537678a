import asyncio
from datetime import datetime, time, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..common.errors import ToolError
from ..contract import Proposal, ToolContext
from ..daily.dates import Clock, When
from ..daily.handles import Handle, place_of
from ..daily.records import Notes, Project, Title
from ..daily.repeats import Repeat, RepeatRule
from ..definition import proposing_tool
from .board import Board, Priority, Task
from .service import proposing

TaskId = Annotated[int, BeforeValidator(lambda n: n.lstrip("# ") if isinstance(n, str) else n), Field(ge=0, lt=2**31)]
TaskIds = Annotated[tuple[TaskId, ...], Field(max_length=200)]
Minutes = Annotated[int, Field(ge=0, le=100_000, description="How long it takes")]
Level = Annotated[Priority, BeforeValidator(lambda level: str(level).strip().lower().replace("medium", "normal"))]
Remind = Annotated[str, Field(max_length=200, description="When to notify the user; `due` alone notifies nobody")]

# For a reminder that names only a day.
USUAL_HOUR = time(9)


def _timed(task: Task, due: str | None, repeat: str | None, clock: Clock) -> Task:
    """None leaves a value as it is, and an empty text clears it."""
    day = clock.day_of(task.deadline) if task.deadline else None
    deadline = task.deadline if due is None else clock.read(due, day=day) if due.strip() else None
    rule = task.repeat if repeat is None else ""
    if repeat and repeat.strip().lower() not in ("", "none", "never"):
        read = RepeatRule.read(repeat, first := clock.local(deadline or clock.today), clock)
        rule, deadline = str(read.pinned(first)), deadline or next(read.starts(first))
    if rule and not deadline:
        raise ToolError('A task that repeats needs a due date. Pass repeat="" as well to end that.')
    return task.model_copy(update={"due": clock.local(deadline).isoformat() if deadline else None, "repeat": rule})


def _reminding(task: Task, remind: str | None, clock: Clock) -> Task:
    """As with `_timed`. A bare time is on the day that the task is due, or else the next time that it comes round."""
    if remind is None:
        return task
    if not remind.strip():
        return task.model_copy(update={"remind": None})
    coming = clock.day_of(task.deadline) if task.deadline and not task.is_overdue(clock) else None
    moment = clock.read(remind, day=coming)
    if not isinstance(moment, datetime):
        moment = clock.at(datetime.combine(moment, USUAL_HOUR))
    elif not coming and moment < clock.now - timedelta(minutes=5):
        moment = clock.read(remind, day=clock.today + timedelta(1))
    return task.model_copy(update={"remind": clock.local(moment).isoformat()})


@proposing_tool(namespace="tasks")
async def tasks_create(
    context: ToolContext,
    title: Title,
    due: When = "",
    remind: Remind = "",
    priority: Level = "normal",
    project: Project = "",
    notes: Notes = "",
    minutes: Minutes = 0,
    repeat: Repeat = "",
    parent: TaskId = 0,
    depends_on: TaskIds = (),
    email: Annotated[str, Field(max_length=40, description="The id of the message that it comes from")] = "",
) -> Proposal:
    """Add a task or reminder to the user's to-do list. Give `due` as the user wrote it, such as Friday 5pm."""
    task = Task(
        title=title,
        priority=priority,
        project=project,
        notes=notes,
        minutes=minutes or None,
        parent=parent or None,
        depends_on=tuple(dict.fromkeys(filter(None, depends_on))),
        email=await _message(context, email) if email else "",
    )
    clock = await Clock.of(context)
    task = await asyncio.to_thread(lambda: _reminding(_timed(task, due, repeat, clock), remind, clock))

    def create(board: Board) -> list[Task]:
        inherited = board[parent].project if parent and not project else project
        return [board.change(task, project=inherited)]

    return await proposing(context, "tasks_create", "adds a task", "Added", "created", create)


@proposing_tool(namespace="tasks")
async def tasks_update(
    context: ToolContext,
    task_id: TaskId,
    title: Title | None = None,
    due: When | None = None,
    remind: Remind | None = None,
    priority: Level | None = None,
    project: Project | None = None,
    notes: Notes | None = None,
    minutes: Minutes | None = None,
    repeat: Repeat | None = None,
    parent: TaskId | None = None,
    depends_on: TaskIds | None = None,
) -> Proposal:
    """Change or postpone a task, make it a subtask, or set what it depends on. "", 0 or [] clears a value."""
    given = {"title": title, "priority": priority, "project": project, "notes": notes, "depends_on": depends_on}
    values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    values |= {name: n or None for name, n in {"minutes": minutes, "parent": parent}.items() if n is not None}
    values |= {"depends_on": tuple(dict.fromkeys(filter(None, depends_on)))} if depends_on else {}
    if not values and due is None and repeat is None and remind is None:
        raise ToolError("Say what to change.")

    def change(board: Board) -> list[Task]:
        task = _reminding(_timed(board[task_id], due, repeat, board.clock), remind, board.clock)
        return [board.change(task, **values)]

    return await proposing(context, "tasks_update", "changes a task to this", "Now", "changed", change)


@proposing_tool(namespace="tasks")
async def tasks_complete(context: ToolContext, task_id: TaskId) -> Proposal:
    """Mark a task as done (finished), with its subtasks. One that repeats gets its next date."""

    def complete(board: Board) -> list[Task]:
        return [board[task_id]] if board[task_id].completed else board.complete(board[task_id])

    return await proposing(context, "tasks_complete", "completes a task", "Completed", "completed", complete)


@proposing_tool(namespace="tasks")
async def tasks_reopen(context: ToolContext, task_id: TaskId) -> Proposal:
    """Open a completed task again."""
    return await proposing(
        context,
        "tasks_reopen",
        "reopens a task",
        "Open:",
        "changed",
        lambda board: board.reopen(board[task_id]) or [board[task_id]],
    )


@proposing_tool(namespace="tasks")
async def tasks_delete(context: ToolContext, task_id: TaskId, with_subtasks: bool = False) -> Proposal:
    """Delete (remove) a task for good."""

    def remove(board: Board) -> list[Task]:
        if any(board.parts_of(board[task_id])) and not with_subtasks:
            raise ToolError(f"#{task_id} has subtasks. Pass with_subtasks to delete them too.")
        return board.remove(board[task_id])

    return await proposing(context, "tasks_delete", "deletes a task for good", "Deleted", "deleted", remove)


async def _message(context: ToolContext, handle: Handle) -> str:
    await place_of(context, "m", handle)
    return handle.strip(" []#").lower()
