"""Bringing a database up to the current schema. Alembic is imported only when there is work for it."""

from pathlib import Path

from sqlalchemy import Connection, inspect

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "alembic_version"
# These mark a database as Aries's, so no migration may drop them.
FIRST_TABLES = frozenset({"sessions", "events", "blobs"})


def known_revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def upgrade(connection: Connection) -> None:
    if connection.dialect.name == "sqlite" and not inspect(connection).get_table_names():
        for statement in (MIGRATIONS / "sqlite.sql").read_text().split(";\n")[:-1]:
            connection.exec_driver_sql(statement)
        if revision_of(connection) == known_revisions()[-1]:
            return
    migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
