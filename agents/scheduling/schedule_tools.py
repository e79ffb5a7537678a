"""The tools with which schedules are made, listed and ended in conversation."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import Connection
from sqlmodel import col

from ...tools import Preview, Tool, ToolContext, ToolError, ToolResult
from ...tools.common.text import one_line
from ...tools.contract import Proposal, Service
from ...tools.daily.records import record_evidence
from ...tools.definition import private_read, proposing_tool
from ..config import Config
from ..errors import AriesError
from ..loop.runtime import Runtime
from ..memory.runs import origin_of_run
from ..store.summary import is_part_of
from . import rows, stages
from .describe import NO_WORKER
from .model import Goal, Order, source_of
from .orders import goal_for, next_time, place_of
from .tables import GoalRow

MAX_SCHEDULES = 50
_PRIVATE = "[Told to a local model, and private]"
_TELL = f"Tell the user that it will not run yet: {NO_WORKER}"

Text = Annotated[str, Field(min_length=1, max_length=4000, description="What to do; /brief is the day's briefing")]
Cron = Annotated[str, Field(max_length=200, description="Minute, hour, day, month and weekday, as in 30 7 * * 1-5")]


def schedule_tools(runtime: Runtime, *, in_goal: bool = False) -> list[Tool]:
    def for_reader(goal: Goal) -> Goal:
        epoch = runtime.log.state.epoch
        stays_local = not epoch or (epoch.local and not epoch.stands_in_for and not in_goal)
        return goal.model_copy(update={"text": _PRIVATE}) if goal.private and not stays_local else goal

    @proposing_tool(namespace="schedules")
    async def schedule(context: ToolContext, text: Text, cron: Cron) -> Proposal:
        """Have Aries itself do a job regularly (recurring, by cron), such as a briefing every morning."""
        _refuse(in_goal)
        goal = await asyncio.to_thread(_template, runtime, text, cron)

        async def commit() -> ToolResult:
            made, has_worker = await context.transact(lambda connection: _add(connection, goal, runtime.config))
            evidence = record_evidence("created", "schedule", f"schedule {made.id}", made.text, made.cron)
            output = f"{'Scheduled' if made is goal else 'It was scheduled already:'} {_line(made)}"
            return ToolResult(output, data=_data(made), evidence=[evidence], note="" if has_worker else _TELL)

        model = goal.flags.get("model", "the best local model")
        terms = f"At {goal.cron} ({goal.timezone}), unattended, in {goal.flags['mode']} mode, with {model}:"
        # With a destination it asks in the editing modes too, and no saved rule covers it after untrusted text.
        intent = Service("schedule", "makes a schedule", destination="a later run")
        return Proposal([intent], Preview(kind="text", text=f"{terms}\n{goal.text}"), commit)

    @private_read(namespace="schedules")
    async def schedule_list(context: ToolContext) -> ToolResult:
        """List the schedules: the recurring (cron) jobs that Aries does regularly."""
        found, workers = await context.transact(
            lambda each: (_schedules(each, runtime.config), rows.living_workers(each))
        )
        found = list(map(for_reader, found))
        lines = "\n".join(map(_line, found)) or "There are no schedules."
        note = _TELL if found and not workers else ""
        return ToolResult(lines, data=list(map(_data, found)), source=source_of(found), note=note)

    @proposing_tool(namespace="schedules")
    async def schedule_cancel(context: ToolContext, schedule_id: Annotated[str, Field(max_length=40)]) -> Proposal:
        """End (stop, delete) a schedule: a recurring (cron) job of Aries's, such as the daily briefing."""
        _refuse(in_goal)
        goal = await context.transact(lambda connection: _find(connection, schedule_id, runtime.config))

        def cancel(connection: Connection) -> None:
            with rows.changing(connection, goal.id) as tree:
                stages.cancel(tree)

        async def commit() -> ToolResult:
            await context.transact(cancel)
            evidence = record_evidence("deleted", "schedule", f"schedule {goal.id}", for_reader(goal).text, goal.cron)
            return ToolResult(f"Ended schedule {goal.id}.", data={"id": goal.id}, evidence=[evidence])

        return Proposal([Service("schedule_cancel", "ends a schedule")], Preview(kind="text", text=_line(goal)), commit)

    return [schedule, schedule_list, schedule_cancel]


def _refuse(in_goal: bool) -> None:
    if in_goal:  # Each run would have a fresh budget, and outlive the goal.
        raise ToolError("A goal cannot make or end schedules. Only the user can, in a session of their own.")


def _schedules(connection: Connection, config: Config) -> list[Goal]:
    """A caller over HTTP sees only those of the project that it is served."""
    found = rows.goals(connection, col(GoalRow.stage) == "scheduled")
    return [goal for goal in found if not config.closed or is_part_of(goal.project, config.project)]


def _find(connection: Connection, prefix: str, config: Config) -> Goal:
    found = [goal for goal in _schedules(connection, config) if goal.id.startswith(prefix.strip().lower() or " ")]
    if len(found) != 1:
        raise ToolError(f"There is no single schedule {one_line(prefix)!r}. schedule_list gives ids.")
    return found[0]


def _add(connection: Connection, goal: Goal, config: Config) -> tuple[Goal, bool]:
    """The goal, or its twin if there is one; and whether a worker is running."""
    known, has_worker = _schedules(connection, config), bool(rows.living_workers(connection))
    for each in known:
        if not each.paused and (each.project, each.text, each.cron) == (goal.project, goal.text, goal.cron):
            return each, has_worker
    if len(known) >= MAX_SCHEDULES:
        raise ToolError(f"There are {MAX_SCHEDULES} schedules already. End one first.")
    place = place_of(config) if connection.dialect.name == "postgresql" else ""
    rows.add(connection, goal.model_copy(update={"place": place}))
    return goal, has_worker


def _template(runtime: Runtime, text: str, cron: str) -> Goal:
    """It gets the session's mode, model, limits and denials, and never more."""
    if not (len(cron.split()) == 5 or cron.strip().startswith("@")):
        raise ToolError('`cron` needs minute, hour, day, month and weekday, as in "30 7 * * 1-5".')
    config, log = runtime.config, runtime.log
    # Outside a session the gate is open for this one call only.
    mode = runtime.gate.mode if log.id else config.mode
    flags = {key: value for key, value in config.flags.items() if key != "verify"} | {"mode": mode}
    settings = config.settings.model_copy(update={"model": runtime.selector.name(log.state)})
    config = replace(config, settings=settings, flags=flags, yolo=mode == "yolo")
    try:
        goal = goal_for(Order(text, cron=cron, asked_in=log.id), config, is_shared_store=True)
    except AriesError as error:
        raise ToolError(str(error)) from None
    private = bool(log.id) and origin_of_run(log.state) == "local"
    return goal.model_copy(update={"by_model": bool(log.id), "private": private, "sources": log.state.exposure.sources})


def _next(goal: Goal) -> datetime:
    return datetime.fromtimestamp(next_time(goal), ZoneInfo(goal.timezone))


def _line(goal: Goal) -> str:
    when = "paused" if goal.paused else f"next {_next(goal):%a %Y-%m-%d %H:%M}"
    return f"{goal.id} {one_line(goal.text, 200)} ({goal.cron}; {when})"


def _data(goal: Goal) -> dict[str, object]:
    return goal.model_dump(include={"id", "text", "cron", "paused"}) | {"next": _next(goal).isoformat()}
