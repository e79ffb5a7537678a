"""What a cut link or another machine's clock does to PostgreSQL's users, as far as that shows without a network."""

import asyncio
import os
import socket
import subprocess
import sys
import time

import psycopg
import pytest

from aries.agents import events as ev
from aries.agents.errors import InUseError, StoreError
from aries.agents.scheduling import rows
from aries.agents.store import database, lease
from aries.tools.common.locks import FolderLock
from support.harness import wait_until
from support.scripted_model import call, say
from support.stores import new_session, open_store, save

pytestmark = pytest.mark.services

_WORKER = """
from aries.agents.goals import worker
from aries.agents.store import lease
from aries.app.cli import main
from aries.app.cli.handlers import worker as handler
{}
main()
"""


@pytest.fixture
def sql(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def start_worker(cli, project):
    def start(changes, **variables):
        command = [sys.executable, "-c", _WORKER.format(changes), "worker"]
        cli.started.append(subprocess.Popen(command, cwd=project.root, env=os.environ | variables))
        return cli.started[-1]

    return start


def status(cli):
    return cli("goal", "list", "--json").json[0]["status"]


@pytest.mark.parametrize("ahead", [-7200, 7200])
async def test_leases_hold_whatever_a_machines_clock_says(postgres, project, monkeypatch, ahead):
    async with await open_store(project) as store:
        first, name = new_session(store, project), lease.new_holder()
        with monkeypatch.context() as elsewhere:
            elsewhere.setattr(time, "time", lambda real=time.time: real() + min(ahead, 0))
            await first.record(ev.RunStarted(prompt="Hello"))
            await store.write(lambda connection: rows.renew_worker(connection, name))
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + max(ahead, 0))
        with pytest.raises(InUseError):
            await new_session(store, project).take_over(first.id)
        assert (await store.find(first.id)).status == "running" and await store.read(rows.living_workers) == {name}
        await first.close()


def test_both_ends_limit_a_silence_unless_the_address_says_otherwise(postgres):
    def limits(url):
        with (opened := database.Database(url)).reading() as connection:
            client = connection.connection.driver_connection.info.get_parameters()["tcp_user_timeout"]
            server = connection.exec_driver_sql("SHOW tcp_user_timeout").scalar()
        opened.close()
        return client, server

    assert limits(postgres) == ("15000", "15000")
    assert limits(f"{postgres}?tcp_user_timeout=1000&options=-ctcp_user_timeout%3D2000") == ("1000", "2000")


async def test_a_client_that_stalls_in_a_transaction_loses_its_locks(project, sql, monkeypatch):
    def stall(connection):
        connection.exec_driver_sql("UPDATE sessions SET title = 'Stalled'")
        sql("UPDATE sessions SET title = 'Mine'")

    sql("SET lock_timeout = '20s'")
    async with await open_store(project) as store:
        name = await save(store, project)
        monkeypatch.setitem(database._SERVER_LIMITS, "idle_in_transaction_session_timeout", 500)
        store.database.close()
        with pytest.raises(StoreError):
            await store.write(stall)
        assert (await store.find(name)).title == "Mine"


async def test_transactions_behind_one_that_got_no_answer_do_not_each_wait():
    def read():
        with pytest.raises(StoreError, match="timeout"), silent.reading():
            pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        silent = database.Database(f"postgresql://aries@127.0.0.1:{server.getsockname()[1]}/aries?connect_timeout=2")
        server.setblocking(False)
        for wait in (0, 2.5):  # It is tried again after a while.
            await asyncio.sleep(wait)
            read(), read(), read()
            server.accept()[0].close()
            with pytest.raises(BlockingIOError):
                server.accept()


def test_a_worker_that_cannot_renew_its_lease_stops_its_command_and_later_goes_on(
    start_worker, cli, model, project, sql
):
    model.play(call("bash", command="echo x >> log; sleep 100; echo late >> log"), say("Over."))
    cli("goal", "add", "Go", "--yolo", "--verify", "test -s log")
    start_worker("worker.BEAT_SECONDS, worker.MARGIN_SECONDS = 0.2, lease.LEASE_SECONDS - 8")
    wait_until(lambda: project.has("log"))
    sql("BEGIN; LOCK TABLE goal_workers")
    wait_until(lambda: not FolderLock(project.root).is_taken())
    assert len(model.requests) == 1
    sql("COMMIT")
    wait_until(lambda: status(cli) == "verified")
    assert project.read("log") == "x\n"


def test_a_worker_can_be_stopped_while_the_database_does_not_answer(start_worker, cli, model, sql):
    cli("goal", "add", "Go")
    worker = start_worker("handler.EXIT_SECONDS = 1")
    wait_until(lambda: status(cli) == "answered")
    sql("BEGIN; LOCK TABLE goal_workers")
    worker.terminate()
    assert worker.wait(20) == 1


def test_another_machine_proves_a_fix_as_soon_as_its_workers_lease_is_over(
    start_worker, cli, model, project, sql, tmp_path, configure
):
    configure(settings := f'goals.shared = "{tmp_path}"')
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "config.toml").write_text(settings)
    project.plant_bug()
    project.write(".env", "Only its hash is kept.")
    fix = call("edit_file", path="calc.py", search="a - b", replace="a + b")
    model.play(fix, call("bash", command="touch log; sleep 100"), say("Over."))
    cli("goal", "add", "Fix add", "--yolo")
    worker = start_worker("lease._machine = lambda: 'elsewhere'", ARIES_HOME=str(elsewhere))
    wait_until(lambda: project.has("log"))
    worker.kill()
    worker.wait()
    sql("UPDATE goal_workers SET held_until = 1")
    assert cli("worker", "--until-idle").code == 0
    shown = cli("goal", "show", cli("goal", "list", "--json").json[0]["id"], "--json").json
    assert shown["status"] == "verified" and shown["changed"] == ["calc.py", "log"] and shown["proof"]["shown_by"]
    assert not list((tmp_path / ".aries-worktrees").iterdir())
