"""Whether a project has goals to show. It is light, since the app asks every few seconds."""

from pathlib import Path

from sqlalchemy import Connection, text

from ..store.summary import project_key

_OPEN = (
    "SELECT id FROM goals WHERE stage IN ('queued', 'running', 'asking', 'split') AND project = :project AND id = root"
)


def open_goals(connection: Connection, project: Path) -> list[str]:
    return list(connection.scalars(text(f"{_OPEN} ORDER BY created"), {"project": project_key(project)}))
