"""Whether a project has goals to show. It is light, since the app asks every few seconds."""

from pathlib import Path

from sqlalchemy import Connection, text

from ..store.summary import project_key

_OPEN = (
    "SELECT id FROM goals WHERE stage IN ('queued', 'running', 'asking', 'split') AND project = :project AND id = root"
)
_AWAITED = (
    "SELECT 1 FROM goals WHERE stage = 'scheduled' AND NOT paused "
    "UNION ALL SELECT 1 FROM daily_tasks WHERE remind_at > 0 AND completed IS NULL LIMIT 1"
)


def awaits_worker(connection: Connection) -> bool:
    """Whether any schedule or reminder is still to come."""
    return bool(connection.scalar(text(_AWAITED)))


def open_goals(connection: Connection, project: Path) -> list[str]:
    return list(connection.scalars(text(f"{_OPEN} ORDER BY created"), {"project": project_key(project)}))
