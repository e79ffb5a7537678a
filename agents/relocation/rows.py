"""A project's rows in the database, under its present name."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, text

from ..store.database import Database
from ..store.summary import project_key


def move_rows(
    location: Path | str, paths: Sequence[Path], repository: Path, moved: tuple[Path, Path] | None, backup: Path
) -> None:
    """The sessions of `paths` become the repository's. A goal stays with the folder that it works in."""
    old, new = map(project_key, moved) if moved else ("", "")
    with closing(Database(location)) as database:
        database.open()
        with database.reading() as connection:
            sessions = _projects(connection, "sessions") & set(map(project_key, paths))
            goals = [each for each in _projects(connection, "goals") if old and f"{each}/".startswith(f"{old}/")]
        if not (sessions or goals):
            return
        database.back_up(backup / "aries.db")
        with database.writing() as connection:
            for project in sessions:
                change = text("UPDATE sessions SET project = :new WHERE project = :old")
                connection.execute(change, {"old": project, "new": project_key(repository)})
            for project in goals:
                _move_goals(connection, project, new + project.removeprefix(old))


def _projects(connection: Connection, table: str) -> set[str]:
    return set(connection.scalars(text(f"SELECT DISTINCT project FROM {table}")))


def _move_goals(connection: Connection, old: str, new: str) -> None:
    owned = {"goals": "project = :old", "goal_questions": "goal IN (SELECT id FROM goals WHERE project = :old)"}
    for table, condition in owned.items():
        query = text(f"SELECT id, body FROM {table} WHERE {condition}")
        for name, body in connection.execute(query, {"old": old}).all():
            change = text(f"UPDATE {table} SET body = :body WHERE id = :id")
            connection.execute(change, {"id": name, "body": json.dumps(json.loads(body) | {"project": new})})
    connection.execute(text("UPDATE goals SET project = :new WHERE project = :old"), {"old": old, "new": new})
