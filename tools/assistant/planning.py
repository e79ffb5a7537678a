"""A day's plan in the calendar's free time, and a look back at the week."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import Field

from ..calendar.agenda import Agenda
from ..calendar.gaps import Period, busy_periods, free_periods, working_periods
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext, ToolResult
from ..daily.dates import Clock, When
from ..daily.settings import DailySettings, hours_of
from ..definition import private_read
from ..tasks.board import PRIORITIES, Board, Task
from ..tasks.service import looking, source_of

USUAL_MINUTES = 30
MAX_LISTED = 30

Avoided = Annotated[
    tuple[When, ...], Field(max_length=20, description="Hours that the user's rules keep free, such as 09:00-10:30")
]


@private_read(namespace="tasks")
async def tasks_plan_day(context: ToolContext, day: When = "today", avoid: Avoided = ()) -> ToolResult:
    """Plan a day: fit the most pressing tasks into the calendar's free working time. It books nothing."""
    clock = await Clock.of(context)
    on = clock.day_of(clock.read(day or "today", ahead=False))
    found = await (await Agenda.open(context)).between(on, on + timedelta(1))
    # Whoever asks for a plan on a Sunday means to work on it.
    hours = working_periods(context.settings(DailySettings).calendar, clock, on, on + timedelta(1), every_day=True)
    free = free_periods(
        hours, busy_periods(found.events, clock, [_period(each, on, clock) for each in avoid]), clock.now
    )
    planned, left = await looking(context, lambda board: fit(board, on, free))
    lines = [f"{period.hours(clock)} {task.line(clock)}" for period, task in planned]
    lines += [f"No room for {task.line(clock)}" for task in left[:MAX_LISTED]]
    return ToolResult(
        "\n".join([f"Plan for {clock.shown(on)}:", *(lines or ["No task is due, or fits the free time."])]),
        data={"planned": [period.local(clock) | {"task": task} for period, task in planned], "left": left},
        source=source_of([*(task for _, task in planned), *left]),
        note=" ".join([*found.faults, *["So some of this time may not be free."] * bool(found.faults)]),
    )


def _period(hours: str, day: date, clock: Clock) -> Period:
    try:
        times = hours_of(hours.replace("24:00", "23:59"))
    except ValueError as error:
        raise ToolError(f"Cannot avoid {one_line(hours)!r}: {error}.") from None
    return Period(*(clock.instant(datetime.combine(day, each, clock.zone)) for each in times))


def fit(board: Board, day: date, free: Sequence[Period]) -> tuple[list[tuple[Period, Task]], list[Task]]:
    """Each task goes into the first gap after all that it waits for. Also returns those due by `day` that did not."""
    clock, blockers, gaps = board.clock, board.blockers(), list(free)
    due = {each.id for each in board.open if each.deadline and clock.day_of(each.deadline) <= day}
    pressing = list(due)
    for task_id in pressing:  # What a pressing task waits for is pressing too.
        pressing += [each for each in blockers[task_id] if each not in pressing]

    def rank(task: Task) -> tuple[bool, datetime, int]:
        hour = task.deadline if task.id in due and isinstance(task.deadline, datetime) else day + timedelta(1)
        return task.id not in pressing, clock.instant(hour), PRIORITIES.index(task.priority)

    waiting, ends, planned = sorted(board.open, key=rank), dict[int, datetime](), []
    wholes = {each.parent for each in waiting}
    while task := next((each for each in waiting if all(n in ends for n in blockers[each.id])), None):
        waiting.remove(task)
        after = max((ends[n] for n in blockers[task.id]), default=clock.instant(day))
        if task.id in wholes and not task.minutes:  # Its parts are its work.
            ends[task.id] = after
        elif period := _take(gaps, after, timedelta(minutes=task.minutes or USUAL_MINUTES)):
            ends[task.id] = period.end
            planned.append((period, task))
    return sorted(planned, key=lambda each: each[0]), [each for each in board.open if each.id in due - ends.keys()]


def _take(gaps: list[Period], after: datetime, length: timedelta) -> Period | None:
    for index, gap in enumerate(gaps):
        if (start := max(gap.start, after)) + length <= gap.end:
            gaps[index : index + 1] = Period(gap.start, start), Period(start + length, gap.end)
            return Period(start, start + length)
    return None


@private_read(namespace="tasks")
async def tasks_review_week(context: ToolContext) -> ToolResult:
    """Weekly review: what was done and added in the last seven days, and what is overdue, coming up or waiting."""

    def look(board: Board) -> ToolResult:
        clock, everything, week = board.clock, board.ordered(board.tasks.values()), timedelta(7)

        def is_recent(stamp: str | None) -> bool:
            return stamp is not None and datetime.fromisoformat(stamp) > clock.now - week

        dated = [task for task in board.open if task.deadline and clock.day_of(task.deadline) <= clock.today + week]
        groups = {
            "done": [each for each in everything if is_recent(each.completed)],
            "added": [task for task in board.open if is_recent(task.created)],
            "overdue": [each for each in dated if each.is_overdue(clock)],
            "upcoming": [each for each in dated if not each.is_overdue(clock)],
            "waiting": [task for task in board.open if any(not board[n].completed for n in task.depends_on)],
        }
        lines = (
            "\n".join([f"{name.title()}: {len(tasks)}", *(f"  {each.line(clock)}" for each in tasks[:MAX_LISTED])])
            for name, tasks in groups.items()
        )
        return ToolResult("\n".join(lines), data=groups, source=source_of([t for ts in groups.values() for t in ts]))

    return await looking(context, look)
