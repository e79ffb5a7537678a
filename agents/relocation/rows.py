"""A project's rows in the database, under its present name."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, text

from ..store.database import Database
from ..store.summary import project_key


def move_rows(
    location: Path | str,
    subfolders: Mapping[Path, str],
    paths: Sequence[Path],
    tree: Path,
    repository: Path,
    former: Path | None,
    backup: Path,
) -> None:
    """The sessions of `paths` become the repository's.

    A goal that was added in one of the `subfolders` moves to the top too, unless its work there has begun.
    """
    old, new = project_key(former) if former else "", project_key(tree)
    inside = {project_key(path): name for path, name in subfolders.items()}
    with closing(Database(location)) as database:
        database.open()
        with database.reading() as connection:
            sessions = _projects(connection, "sessions") & set(map(project_key, paths))
            goals = [each for each in _projects(connection, "goals") if old and f"{each}/".startswith(f"{old}/")]
            has_parts = not inside.keys().isdisjoint(_projects(connection, "goals"))
        if not (sessions or goals or has_parts):
            return
        database.back_up(backup / "aries.db")
        with database.writing() as connection:
            for project in sessions:
                change = text("UPDATE sessions SET project = :new WHERE project = :old")
                connection.execute(change, {"old": project, "new": project_key(repository)})
            for project in goals:
                _move_goals(connection, project, new + project.removeprefix(old))
            for project in inside.keys() & _projects(connection, "goals"):
                _widen_goals(connection, project, new, inside[project])


def _projects(connection: Connection, table: str) -> set[str]:
    return set(connection.scalars(text(f"SELECT DISTINCT project FROM {table}")))


def _widen_goals(connection: Connection, old: str, new: str, subfolder: str) -> None:
    waiting = "project = :old AND id = root AND stage IN ('queued', 'scheduled')"
    query = text(f"SELECT id, body FROM goals WHERE {waiting} AND id NOT IN (SELECT id FROM sessions)")
    for name, body in connection.execute(query, {"old": old}).all():
        goal = json.loads(body)
        goal |= {"project": new, "flags": goal.get("flags", {}) | {"subfolder": subfolder}}
        change = text("UPDATE goals SET project = :new, body = :body WHERE id = :id")
        connection.execute(change, {"id": name, "new": new, "body": json.dumps(goal)})


def _move_goals(connection: Connection, old: str, new: str) -> None:
    owned = {"goals": "project = :old", "goal_questions": "goal IN (SELECT id FROM goals WHERE project = :old)"}
    for table, condition in owned.items():
        query = text(f"SELECT id, body FROM {table} WHERE {condition}")
        for name, body in connection.execute(query, {"old": old}).all():
            change = text(f"UPDATE {table} SET body = :body WHERE id = :id")
            connection.execute(change, {"id": name, "body": json.dumps(json.loads(body) | {"project": new})})
    connection.execute(text("UPDATE goals SET project = :new WHERE project = :old"), {"old": old, "new": new})
