import asyncio
import csv
import hashlib
import io
import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field

from ..code.textfile import plain
from ..code.walk import relative_name
from ..common.errors import ToolError
from ..common.files import write_atomically
from ..common.terms import terms_of
from ..common.text import clip, counted, fenced
from ..contract import Evidence, Preview, Proposal, ToolContext, ToolResult, Write
from ..daily.dates import Clock, When
from ..daily.records import Project
from ..definition import private_read, proposing_tool
from .board import Board, Task
from .service import listing, looking

Status = Literal["open", "done", "all"]
Limit = Annotated[int, Field(ge=1, le=10_000)]

_MARKUP = re.compile(r"[\\`*<\[~]|\b_|_\b|&#?\w+;|#$")


def _with_status(board: Board, status: Status) -> list[Task]:
    return board.ordered(
        each for each in board.tasks.values() if status in ("all", "done" if each.completed else "open")
    )


@private_read(namespace="tasks")
async def tasks_list(
    context: ToolContext, project: Project = "", status: Status = "open", due_by: When = "", limit: Limit = 200
) -> ToolResult:
    """List the user's tasks (to-do list), the soonest first."""

    def look(board: Board) -> ToolResult:
        clock, tasks = board.clock, _with_status(board, status)
        tasks = [task for task in tasks if not project or task.project.casefold() == project.casefold()]
        if due_by.strip():
            last = clock.day_of(clock.read(due_by))
            tasks = [task for task in tasks if task.deadline and clock.day_of(task.deadline) <= last]
        return listing(tasks, clock, "There are no such tasks.", limit)

    return await looking(context, look)


@private_read(namespace="tasks")
async def tasks_search(
    context: ToolContext, query: Annotated[str, Field(max_length=500, pattern=r"\S")], status: Status = "all"
) -> ToolResult:
    """Search tasks by words in their title, notes or project, and show their notes."""

    def matches(task: Task) -> bool:
        text = f"{task.title} {task.notes} {task.project}"
        return query.strip().casefold() in text.casefold() or set() < terms_of(query) <= terms_of(text)

    def look(board: Board) -> ToolResult:
        found = list(filter(matches, _with_status(board, status)))
        result = listing(found, board.clock, "No task matches.", 50)
        lines = (f"{each.line(board.clock)}\n{clip(plain(each.notes), 500)}".strip() for each in found[:50])
        return ToolResult("\n".join(lines) or result.output, data=result.data, source=result.source, note=result.note)

    return await looking(context, look)


@private_read(namespace="tasks")
async def tasks_overdue(context: ToolContext) -> ToolResult:
    """List the tasks that are overdue (late)."""

    def look(board: Board) -> ToolResult:
        return listing(
            [task for task in board.open if task.is_overdue(board.clock)], board.clock, "Nothing is overdue."
        )

    return await looking(context, look)


@private_read(namespace="tasks")
async def tasks_projects(context: ToolContext) -> ToolResult:
    """List the projects, with how many of their tasks are open, overdue and done."""

    def look(board: Board) -> ToolResult:
        projects: dict[str, dict[str, int]] = {}
        for task in sorted(board.tasks.values(), key=lambda each: each.project.casefold()):
            counts = projects.setdefault(task.project, {"open": 0, "overdue": 0, "done": 0})
            counts["done" if task.completed else "open"] += 1
            counts["overdue"] += task.is_overdue(board.clock)
        lines = (
            f"{name or '(no project)'}: {', '.join(f'{n} {state}' for state, n in counts.items())}"
            for name, counts in projects.items()
        )
        data = [{"name": name, **counts} for name, counts in projects.items()]
        return ToolResult("\n".join(lines) or "There are no tasks yet.", data=data)

    return await looking(context, look)


@proposing_tool(namespace="tasks")
async def tasks_export(context: ToolContext, path: str, status: Status = "all") -> Proposal:
    """Export tasks to a .md, .csv or .json file in the project."""
    if not (render := _FORMATS.get(PurePosixPath(path).suffix.lower())):
        raise ToolError(f"The file's name must end in one of {', '.join(_FORMATS)}.")
    file = await asyncio.to_thread(context.resolve, path, write=True)
    tasks, text = await looking(
        context, lambda board: (found := _with_status(board, status), render(found, board.clock))
    )
    name = relative_name(file, context.project)

    async def commit() -> ToolResult:
        await asyncio.to_thread(write_atomically, file, text.encode())
        evidence = Evidence(kind="file", target=name, digest=hashlib.sha256(text.encode()).hexdigest())
        data = {"path": name, "count": len(tasks)}
        return ToolResult(f"Exported {counted(len(tasks), 'task')} to {name}.", data=data, evidence=[evidence])

    replacing = ", in place of what is there" if await asyncio.to_thread(file.exists) else ""
    return Proposal([Write(path)], Preview(kind="text", text=f"{name}{replacing}:\n{clip(text, 5000)}"), commit)


def _as_markdown(tasks: Sequence[Task], clock: Clock) -> str:
    lines = ["# Tasks"]
    for project in sorted({each.project for each in tasks}):
        lines += ["", f"## {_verbatim(project)}", ""] if project else [""]
        for task in (each for each in tasks if each.project == project):
            # The heading names the project.
            about = task.model_copy(update={"project": ""}).about(clock)
            lines += [f"- [{'x' if task.completed else ' '}] #{task.id} {_verbatim(task.title)}{about}"]
            lines += [f"  {line}" for line in fenced(plain(task.notes)).split("\n")] if task.notes.strip() else []
    return "\n".join(lines) + "\n"


def _verbatim(line: str) -> str:
    """In a code span if Markdown would change it, so that it reads as typed in the file and when rendered."""
    if not _MARKUP.search(line):
        return line
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _as_csv(tasks: Sequence[Task], _: Clock) -> str:
    def cell(value: object) -> str:
        """A spreadsheet would run a title that begins like a formula."""
        text = " ".join(map(str, value)) if isinstance(value, tuple) else "" if value is None else str(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    output = io.StringIO()
    csv.writer(output).writerows([list(Task.model_fields), *([cell(value) for _, value in task] for task in tasks)])
    return output.getvalue()


def _as_json(tasks: Sequence[Task], _: Clock) -> str:
    return json.dumps([task.model_dump() for task in tasks], indent=2, ensure_ascii=False) + "\n"


_FORMATS = {".md": _as_markdown, ".csv": _as_csv, ".json": _as_json}
