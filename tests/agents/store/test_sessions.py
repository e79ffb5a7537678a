import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.errors import StoreError, UsageError
from aries.agents.redaction import MASK
from aries.agents.store import lease
from aries.agents.store.sessions import Store
from support.harness import eventually
from support.scripted_model import call, say
from support.stores import new_session, open_store, save, writers

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
async def store(project):
    async with await open_store(project) as opened:
        yield opened


def execute(store, statement):
    with store.database.writing() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else []


async def test_events_come_back_as_they_were_and_long_strings_are_stored_once(store, project):
    long = "é\0🙂\r\n" * 1000
    made = ev.ToolCalled(call_id="1", name="x", arguments={"a": [None, {"0": long}], "b": long, "n": 1.5})
    ids = [await save(store, project, made, ev.Notice(text=long), ev.Notice(text="\0")) for _ in range(2)]
    _, loaded, first, second = await store.events(ids[1])
    assert loaded == made.model_copy(update={"session": ids[1], "seq": 2})
    assert (first.text, second.text) == (long, "\0")
    assert execute(store, "SELECT count(*) FROM blobs") == [(1,)]
    assert execute(store, "SELECT max(length(body)) FROM events")[0][0] < 300
    assert [each.seq for each in await store.events(ids[0], last=2)] == [3, 4]


async def test_sessions_are_listed_by_project_and_found_by_prefix(store, project, tmp_path):
    ids = [await save(store, project, ev.RunFinished(status="answered", time=time)) for time in (1, 3, 2)]
    assert [each.id for each in await store.recent(project.root, 2)] == ids[1:]
    assert await store.recent(tmp_path, None) == []
    found = await store.find(ids[0][:9].upper())
    assert (found.id, found.title, found.status) == (ids[0], "Hello", "answered")
    for prefix in ("", "%", "_", "\0", "\udcff"):
        with pytest.raises(UsageError, match="no session"):
            await store.find(prefix)
    for table in ("events", "passages"):
        execute(store, f"DELETE FROM {table}")
    execute(store, "UPDATE sessions SET id = 'ab' || id")
    with pytest.raises(UsageError, match="Give more of the id"):
        await store.find("ab")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE events SET body = '{'", "is damaged"),
        ("UPDATE events SET body = CAST(x'ff' AS TEXT)", "is damaged"),
        ("DELETE FROM blobs", "is damaged"),
        ("UPDATE events SET body = replace(body, 'notice', 'dream')", "newer Aries"),
        ("""UPDATE events SET body = replace(body, '"version":1', '"version":99')""", "newer Aries"),
    ],
)
async def test_an_event_that_cannot_be_read(store, project, statement, words):
    session = await save(store, project, ev.Notice(text="word " * 1000))
    execute(store, statement)
    with pytest.raises(StoreError, match=words):
        await store.events(session)


async def test_processes_share_a_new_store_and_a_killed_one_frees_its_session(project):
    with writers(project, 3) as held:
        async with await open_store(project) as store:
            assert {each.id: each.status for each in await store.recent(project.root, None)} == dict.fromkeys(
                held, "running"
            )
            for name in held:
                assert [each.seq for each in await store.events(name)] == list(range(1, 22))
            name, process = held.popitem()
            session = new_session(store, project)
            with pytest.raises(StoreError, match=f"in use by process {process.pid} "):
                await session.take_over(name)
            process.kill()
            process.wait()
            assert (await store.find(name)).status == "interrupted"
            await session.take_over(name)
            await session.record(ev.Notice(text="Mine now"))
            await session.close()
            assert (await store.events(name))[-1].seq == 22


async def test_a_writer_that_slept_through_its_lease_cannot_write_again(store, project):
    sleeper, successor = new_session(store, project), new_session(store, project)
    await sleeper.record(ev.RunStarted(prompt="Hello"))
    execute(store, "UPDATE sessions SET held_until = 1")
    await successor.take_over(sleeper.id)
    with pytest.raises(StoreError, match=r"taken session \w+ over"):
        await sleeper.record(ev.Notice(text="Late"))
    await sleeper.close()
    await successor.record(ev.Notice(text="Still mine"))
    await successor.close()
    assert [each.text for each in await store.events(sleeper.id, start=2)] == ["Still mine"]


async def test_an_idle_writer_renews_its_lease(store, project, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.02)
    session = new_session(store, project)
    await session.record(ev.RunStarted(prompt="Hello"))
    execute(store, "UPDATE sessions SET held_until = 1")
    await eventually(lambda: execute(store, "SELECT held_until FROM sessions") != [(1,)])
    await session.close()


def test_a_lease_from_another_machine_holds_until_it_runs_out():
    assert lease.is_held("elsewhere 4194000 ab", float("inf"))
    assert not lease.is_held("elsewhere 4194000 ab", 1)


async def test_keys_are_never_stored_or_sent_on(run, model, project, home):
    keys = ["dummy-openai-key", f"sk-proj-{'a1' * 20}"]
    project.write("notes.txt", f"{keys[0]}\n{'filler ' * 400}\n{keys[1]}\n")
    events = await run(f"My key is {keys[0]}", [call("read_file", path="notes.txt"), say(f"It is {keys[1]}")])
    assert events.results[0].output.count(MASK) == 2
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")
    assert MASK in stored and not any(key in stored + model.requests[-1].text for key in keys)


async def test_a_resume_reads_only_the_last_epoch(run, project, monkeypatch):
    await run("First", [call("glob", pattern="*"), say("One")])
    last = await run("Second", [say("Two")], model="compatible/scripted", resume="last")
    read, events = [], Store.events

    async def spy(*arguments, **options):
        read.extend(found := await events(*arguments, **options))
        return found

    monkeypatch.setattr(Store, "events", spy)
    async with Agent.open(project.root, resume="last") as agent:
        texts = [message.text for message in agent.session.state.history.messages]
    assert read == [each for each in last if each.seq]
    assert texts[0] == "First" and texts[-3:] == ["One", "Second", "Two"]
