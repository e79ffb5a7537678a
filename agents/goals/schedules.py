"""What happens when a schedule's time comes. DBOS keeps the time. It blocks."""

from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection
from sqlmodel import col

from . import orders, rows
from .tables import GoalRow


def fire(connection: Connection, schedule: str, when: datetime) -> None:
    """Queue one run. Of the times that were missed only the last counts, and none while the last run is open."""
    if not rows.goals(connection, col(GoalRow.id) == schedule):
        return
    model = rows.tree_around(connection, schedule, locked=True).goal
    if model.stage != "scheduled" or model.paused:
        return
    zone, name = ZoneInfo(model.timezone), orders.derived_id(schedule, str(when.timestamp()))
    following = orders.next_time(model.cron, when.astimezone(zone))
    is_open = col(GoalRow.stage).in_(("queued", "running", "asking", "split")) & (col(GoalRow.project) == model.project)
    rivals = rows.goals(connection, is_open | (col(GoalRow.id) == name))
    if following > datetime.now(zone) and not any(each.schedule == schedule for each in rivals):
        own = {"id": name, "root": name, "session": name, "created": when.timestamp(), "stage": "queued"}
        rows.add(connection, model.model_copy(update=own | {"cron": "", "schedule": schedule}))
