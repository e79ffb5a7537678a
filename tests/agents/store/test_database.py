import os
import resource
import sqlite3
import stat
from contextlib import closing

import pytest
from sqlalchemy import event

from aries.agents import events as ev
from aries.agents.errors import StoreError, UsageError
from aries.agents.store import archive, database, schema
from support.scripted_model import say
from support.stores import add_revision, differences_from_tables, new_session, open_store, save

DAILY_TABLES = ["daily_tasks", "daily_handles", "mail_batches", "mail_doubts"]
DROP_UNPROVEN = "ALTER TABLE sessions DROP COLUMN unproven"
DROP_REMINDERS = [
    "DROP TABLE deliveries",
    *(f"DROP INDEX ix_daily_tasks_{name}" for name in ("parent", "remind_at")),
    *(f"ALTER TABLE daily_tasks DROP COLUMN {name}" for name in ("remind", "remind_at")),
]


def sql(file, *statements):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


@pytest.fixture
async def file(home, project):
    """A closed store that holds one session."""
    async with await open_store(project) as store:
        await save(store, project, ev.Notice(text="word " * 10_000))
    return home / "aries.db"


async def test_the_migrations_build_the_declared_tables(project):
    async with await open_store(project) as store:
        assert differences_from_tables(store) == []


async def test_wal_is_on_and_comes_back(file, project):
    assert sql(file, "PRAGMA journal_mode") == [("wal",)]
    sql(file, "PRAGMA journal_mode=DELETE")
    async with await open_store(project):
        assert sql(file, "PRAGMA journal_mode") == [("wal",)]


async def test_only_the_user_can_read_the_files(project, tmp_path, monkeypatch):
    folder = tmp_path / "new" / "aries"
    monkeypatch.setenv("ARIES_HOME", str(folder))
    before = os.umask(0)
    try:
        async with await open_store(project) as store:
            await save(store, project)
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}
    finally:
        os.umask(before)
    assert modes == {"aries": 0o700} | {f"aries.db{end}": 0o600 for end in ("", "-wal", "-shm", ".lock")}


async def test_a_migration_is_preceded_by_a_backup(file, project, tmp_path, monkeypatch):
    old = schema.known_revisions()[-1]
    assert not list(file.parent.glob("*.bak"))
    add_revision(tmp_path, monkeypatch)
    async with await open_store(project) as store:
        assert len(await store.recent(project.root, None)) == 1
    backup = file.with_name(f"aries.db.schema-{old}.bak")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert sql(backup, "SELECT version_num, title FROM alembic_version, sessions") == [(old, "Hello")]
    assert sql(file, "SELECT version_num, title, extra FROM alembic_version, sessions") == [("9000", "Hello", None)]


async def test_a_migration_that_fails_changes_nothing(file, project, tmp_path, monkeypatch):
    before = file.read_bytes()
    add_revision(tmp_path, monkeypatch, then='op.execute("DROP TABLE missing")')
    with pytest.raises(StoreError, match="no such table"):
        await open_store(project)
    assert file.read_bytes() == before


def foreign(*statements):
    return lambda file: (file.unlink(), sql(file, "CREATE TABLE recipes (name)", *statements))


def foreign_at(revision):
    return foreign("CREATE TABLE alembic_version (version_num)", f"INSERT INTO alembic_version VALUES ('{revision}')")


def overwrite_a_page(file):
    data = file.read_bytes()
    file.write_bytes(data[:12288] + b"\xff" * 4096 + data[16384:])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        pytest.param(lambda file: file.write_bytes(b"not a database\n" * 99), "is damaged", id="text"),
        pytest.param(lambda file: os.truncate(file, 10_000), "is damaged", id="cut short"),
        pytest.param(overwrite_a_page, "is damaged", id="bad page"),
        pytest.param(lambda file: sql(file, "UPDATE alembic_version SET version_num = '9999'"), "newer", id="newer"),
        pytest.param(foreign(), "not Aries's", id="foreign"),
        pytest.param(foreign_at("ae1027a6acf"), "not Aries's", id="foreign with Alembic"),
        pytest.param(foreign_at("0001"), "not Aries's", id="foreign with the same revision"),
    ],
)
async def test_a_database_that_cannot_be_used_is_left_as_it_is(file, project, spoil, words):
    spoil(file)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=rf"aries\.db.*{words}.*left untouched"):
        await open_store(project)
    assert file.read_bytes() == before


async def test_a_newer_write_ahead_log_is_not_folded_in(file, project):
    files = [file, file.with_name("aries.db-wal")]
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        crashed = [path.read_bytes() for path in files]
    for path, data in zip(files, crashed, strict=True):
        path.write_bytes(data)
    with pytest.raises(StoreError, match="newer"):
        await open_store(project)
    assert [path.read_bytes() for path in files] == crashed


async def test_a_full_disk_loses_only_the_event_that_did_not_fit(file, project):
    async with await open_store(project) as store:
        session = new_session(store, project)
        await session.record(ev.RunStarted(prompt="Hello"))
        pages = {"limit": 1}

        @event.listens_for(store.database._engine, "checkout")
        def limit(connection, *_):
            connection.execute(f"PRAGMA max_page_count = {pages['limit']}")

        with pytest.raises(StoreError, match="disk is full or failing: free some space"):
            await session.record(ev.Notice(text="small"), ev.Notice(text="large " * 100_000))
        pages["limit"] = 100_000
        await session.record(ev.Notice(text="later"))
        assert [(each.seq, each.text) for each in await store.events(session.id, start=2)] == [(2, "later")]
        await store.check_integrity()
        await session.close()


def test_a_store_that_could_not_be_created_works_once_there_is_room(cli, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would leave cut-off caches behind.
    limited = cli.start("sessions", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)))
    outcome = cli.finish(limited)
    assert outcome.code == 1 and "free some space" in outcome.stderr
    assert cli("sessions", "--json").json == []


async def test_a_lock_that_is_never_released(file, project, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    async with await open_store(project) as store:
        with closing(sqlite3.connect(file, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert len(await store.recent(project.root, None)) == 1
            with pytest.raises(StoreError, match="Another program has held it"):
                await save(store, project)


async def test_a_home_that_is_a_file(project, monkeypatch):
    monkeypatch.setenv("ARIES_HOME", str(project.write("file", "")))
    with pytest.raises(StoreError, match="set ARIES_HOME"):
        await open_store(project)


async def test_the_url_chooses_the_file(project, home, tmp_path, monkeypatch):
    file = tmp_path / "other place #é" / "s.db"
    monkeypatch.setenv("ARIES_DATABASE_URL", f"sqlite:///{file}")
    for _ in range(2):
        async with await open_store(project) as store:
            await save(store, project)
    assert sql(file, "SELECT count(*) FROM sessions") == [(2,)] and not (home / "aries.db").exists()


@pytest.mark.parametrize("url", ["a.db", "sqlite://", "sqlite:///:memory:", "mysql://me:hunter22@127.0.0.1:1/x"])
async def test_an_unusable_url(project, monkeypatch, url):
    monkeypatch.setenv("ARIES_DATABASE_URL", url)
    with pytest.raises(UsageError, match="must look like") as caught:
        await open_store(project)
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize(
    ("old", "absent"), [("0001", ["passages", *DAILY_TABLES]), ("0002", DAILY_TABLES), ("0003", [])]
)
async def test_a_store_of_an_older_schema_opens_whole_and_can_be_searched(run, project, home, old, absent):
    session = (await run(f"{'Long. ' * 500}Name a fruit", [say("Quince.")])).end.session
    async with await open_store(project) as store:
        before = await store.events(session)
    drops = (f"DROP TABLE {name}" for name in [*absent, "goals", "goal_questions", "goal_findings", "goal_workers"])
    sql(home / "aries.db", *DROP_REMINDERS, *drops, DROP_UNPROVEN, f"UPDATE alembic_version SET version_num = '{old}'")
    async with await open_store(project) as store:
        assert await store.events(session) == before and differences_from_tables(store) == []
        assert [each.id for each in archive.search(store.database, project.root, "fruit quince", 5)] == [session]
    assert (home / f"aries.db.schema-{old}.bak").exists()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def backend(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return request.param


async def test_sessions_from_before_the_unproven_column_are_kept(backend, project, home):
    async with await open_store(project) as store:
        old = await save(store, project, ev.RunFinished(status="answered"))
        with store.database.writing() as connection:
            for statement in [*DROP_REMINDERS, DROP_UNPROVEN]:
                connection.exec_driver_sql(statement)
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0004'")
    async with await open_store(project) as store:
        new = await save(store, project, ev.RunFinished(status="answered", unproven=True))
        forks = [archive.fork(store.database, each) for each in (old, new)]
        again = await save(store, project, ev.RunFinished(status="answered", unproven=True), ev.RunStarted(prompt="On"))
        found = [(await store.find(each)).unproven for each in (old, new, *forks, again)]
        assert found == [False, True, False, True, False] and differences_from_tables(store) == []
    if backend == "sqlite":
        backup = home / "aries.db.schema-0004.bak"
        assert sql(backup, "SELECT version_num, id FROM alembic_version, sessions") == [("0004", old)]


async def test_tasks_from_before_reminders_are_kept(backend, project, tools, home):
    before = (await tools("tasks_create", title="Water the fern", due="2030-05-01")).data
    async with await open_store(project) as store:
        with store.database.writing() as connection:
            for statement in [*DROP_REMINDERS, "UPDATE alembic_version SET version_num = '0005'"]:
                connection.exec_driver_sql(statement)
    async with await open_store(project) as store:
        assert differences_from_tables(store) == []
    assert (await tools("tasks_list")).data == [before]
    assert backend != "sqlite" or (home / "aries.db.schema-0005.bak").exists()
