from sqlalchemy import create_engine

from aries.agents.store import schema


def test_a_new_sqlite_database_is_what_the_migrations_would_make():
    def made_by(make):
        with create_engine("sqlite://").begin() as connection:
            make(connection)
            return sorted(statement.split() for statement in connection.connection.iterdump())

    assert made_by(schema.upgrade) == made_by(schema.migrate)
