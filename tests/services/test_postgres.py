"""The store on a throw-away PostgreSQL server."""

import asyncio

import psycopg
import pytest

from aries.agents import events as ev
from aries.agents.errors import InUseError, StoreError
from support.scripted_model import call, say
from support.stores import add_revision, differences_from_tables, new_session, open_store, save, writers

pytestmark = pytest.mark.services


@pytest.fixture(autouse=True)
def sql(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        yield connection.execute


async def test_the_migrations_build_the_declared_tables(project, home):
    async with await open_store(project) as store:
        assert differences_from_tables(store) == []
    assert not (home / "aries.db").exists()


async def test_a_run_is_stored_and_resumed(run, model, project, sql):
    project.write("a.txt", "é🙂 alpha\n" * 300)
    read = call("read_file", path="a.txt")
    assert (await run("Read \0 this", [read, read, say("One\0")])).status == "answered"
    assert (await run("Again", [say("Two")], resume="last")).status == "answered"
    assert "é🙂 alpha" in model.requests[0].text
    assert sql("SELECT count(*) FROM blobs WHERE position('alpha' IN content) > 0").fetchone() == (1,)


async def test_processes_share_a_new_store_and_one_rival_takes_a_killed_ones_session(project):
    with writers(project, 4) as held:
        async with await open_store(project) as first, await open_store(project) as second:
            assert {each.id for each in await first.recent(project.root, None)} == set(held)
            name, process = held.popitem()
            rivals = [new_session(store, project) for store in (first, second)]
            with pytest.raises(StoreError, match="in use"):
                await rivals[0].take_over(name)
            process.kill()
            process.wait()
            outcomes = await asyncio.gather(*(each.take_over(name) for each in rivals), return_exceptions=True)
            assert {type(each) for each in outcomes} == {type(None), InUseError}
            for each in rivals:
                await each.close()


async def test_a_dropped_connection_is_made_again(project, sql):
    async with await open_store(project) as store:
        await save(store, project)
        others = "datname = current_database() AND pid != pg_backend_pid()"
        sql(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE {others}")
        assert len(await store.events(await save(store, project, ev.Notice(text="Hi")))) == 2


async def test_a_migration_and_then_an_older_aries(project, tmp_path, monkeypatch, sql):
    async with await open_store(project) as store:
        await save(store, project)
    with monkeypatch.context() as newer:
        add_revision(tmp_path, newer)
        await (await open_store(project)).close()
    assert sql("SELECT title, extra FROM sessions").fetchall() == [("Hello", None)]
    with pytest.raises(StoreError, match="newer Aries"):
        await open_store(project)


@pytest.mark.parametrize(
    "theirs", ["CREATE TABLE events (name text)", "CREATE TABLE alembic_version AS SELECT '0001' AS version_num"]
)
async def test_another_programs_tables_are_left_alone(project, sql, theirs):
    sql(theirs)
    with pytest.raises(StoreError, match="not Aries's"):
        await open_store(project)
    assert sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").fetchone() == (1,)


async def test_an_error_hides_the_password(project, postgres_address, monkeypatch):
    monkeypatch.setenv("ARIES_DATABASE_URL", f"{postgres_address}/missing")
    with pytest.raises(StoreError, match="Check ARIES_DATABASE_URL") as caught:
        await open_store(project)
    assert "hunter22" not in str(caught.value)


async def test_tasks_are_kept_there_too(tools, sql):
    await asyncio.gather(*(tools("tasks_create", title=title) for title in ("One", "Two")))
    await tools("tasks_update", task_id=2, depends_on=[1], due="2031-01-01")
    assert "cycle" in (await tools("tasks_update", task_id=1, depends_on=[2])).output
    assert sql("SELECT due, depends_on FROM daily_tasks WHERE id = 2").fetchall() == [("2031-01-01", [1])]
