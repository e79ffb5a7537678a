"""What happens when a schedule's time comes. DBOS keeps the time. It blocks."""

from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import croniter
from sqlalchemy import Connection
from sqlmodel import col

from . import rows
from .model import new_id
from .tables import GoalRow


def fire(connection: Connection, schedule: str, now: datetime) -> None:
    """Queue one run if a time has come, however many were missed; but none while the last run is open."""
    if not rows.goals(connection, col(GoalRow.id) == schedule):
        return
    with rows.changing(connection, schedule) as tree:
        model = tree.goal
        since = datetime.fromtimestamp(max(model.fired, model.created), ZoneInfo(model.timezone))
        due = croniter(model.cron, since, second_at_beginning=True).get_next(float)
        if model.stage != "scheduled" or model.paused or due > now.timestamp():
            return
        model.fired, name = now.timestamp(), new_id()
        is_open = col(GoalRow.stage).in_(("queued", "running", "asking", "split"))
        if all(
            goal.schedule != schedule for goal in rows.goals(connection, is_open, col(GoalRow.project) == model.project)
        ):
            own = {"id": name, "root": name, "session": name, "created": model.fired, "stage": "queued"}
            rows.add(connection, model.model_copy(update=own | {"cron": "", "schedule": schedule}))
