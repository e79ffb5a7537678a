"""How the task tools reach the board, and tell of tasks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..code.textfile import plain
from ..common.text import clip
from ..contract import Evidence, Preview, Proposal, Service, ToolContext, ToolResult
from ..daily.dates import Clock
from ..daily.records import Action, record_evidence
from .board import Board, Task
from .reminding import worker_note

T = TypeVar("T")


async def looking(context: ToolContext, look: Callable[[Board], T]) -> T:
    clock = await Clock.of(context)
    return await context.transact(lambda connection: look(Board(connection, clock, dry_run=True)))


def listing(tasks: Sequence[Task], clock: Clock, if_none: str, limit: int = 10_000) -> ToolResult:
    return ToolResult(
        "\n".join(each.line(clock) for each in tasks[:limit]) or if_none,
        data=tasks[:limit],
        source=source_of(tasks[:limit]),
        note=f"The first {limit} of {len(tasks):,}." if tasks[limit:] else "",
    )


def source_of(tasks: Sequence[Task]) -> str:
    """A task that was made of a message is in its sender's words."""
    return "mail" if any(task.email for task in tasks) else ""


def recorded(task: Task, action: Action, clock: Clock, former_title: str = "") -> Evidence:
    kind = f"task{' from mail' * bool(task.email)} #{task.id}"
    due = clock.shown(task.deadline) if task.deadline else ""
    return record_evidence(action, kind, f"task {task.id}", task.title, due, about=f"{former_title} {task.project}")


async def proposing(
    context: ToolContext, name: str, does: str, done: str, action: Action, change: Callable[[Board], Sequence[Task]]
) -> Proposal:
    """`change` runs twice: for the preview, and then for good on the board as it is by then."""
    clock = await Clock.of(context)
    foreseen = await looking(context, change)

    def apply(board: Board) -> tuple[Sequence[Task], list[Evidence]]:
        tasks, before = change(board), board.before
        # Completing a task that repeats also makes its next one.
        return tasks, [
            recorded(task, action, clock, before[task.id].title)
            if task.id in before
            else recorded(task, "created", clock)
            for task in tasks
        ]

    async def commit() -> ToolResult:
        tasks, evidence = await context.transact(lambda connection: apply(Board(connection, clock)))
        lines = "\n".join(task.line(clock) for task in tasks)
        reminds = action != "deleted" and any(task.remind and not task.completed for task in tasks)
        note = await worker_note(context) if reminds else ""
        return ToolResult(f"{done} {lines}", data=tasks[0], evidence=evidence, source=source_of(tasks), note=note)

    shown = (each.line(clock) + (f"\n{clip(plain(each.notes), 2000)}" if each.notes else "") for each in foreseen)
    return Proposal([Service(name, does)], Preview(kind="text", text="\n".join(shown)), commit)
