"""Real workers, as processes, on the real queue."""

import plistlib
import signal
import time

import pytest

from aries.agents.config import load_config
from aries.app.cli.handlers.service import install_service
from aries.tools.common.locks import FolderLock
from aries.tools.common.secret_files import is_secret_at
from support.harness import eventually, wait_until
from support.scripted_model import call, say

slow = pytest.mark.slow


def statuses(cli):
    return [each["status"] for each in cli("goal", "list", "--json").json]


def test_a_killed_workers_goal_is_taken_over_at_once_and_nothing_is_repeated(cli, model, project, database):
    model.play(call("bash", command="echo x >> log; sleep 30"), say("Over."))
    cli("goal", "add", "Go", "--yolo", "--verify", "test -s log")
    worker = cli.start("worker")
    wait_until(lambda: project.has("log"))
    worker.kill()
    assert cli("worker", "--until-idle").code == 0
    assert statuses(cli) == ["verified"] and project.read("log") == "x\n"
    assert "outcome unknown" in model.requests[1].text


@slow
def test_a_check_that_a_kill_cut_off_is_run_again_without_the_model(cli, model, project, configure):
    configure("goals.replans = 0")
    model.play(call("write_file", path="out.txt", content="x\n"), say("Over."))
    cli("goal", "add", "Go", "--yolo", "--verify", "test -e .checked || { touch .checked; sleep 30; }")
    worker = cli.start("worker")
    wait_until(lambda: project.has(".checked"))
    worker.kill()
    assert cli("worker", "--until-idle").code == 0
    assert statuses(cli) == ["verified"] and len(model.requests) == 2


@slow
def test_priorities_and_questions_through_the_commands(cli, model, project, home):
    model.play(call("write_file", path="out.txt", content="x\n"), say("Written."))
    model.play_to("Later", say("Fine."))
    cli("goal", "add", "Later")
    urgent = cli("goal", "add", "Sooner", "--priority", "5", "--verify", "test -s out.txt").stdout.strip()
    cli("worker", "--until-idle")
    assert statuses(cli) == ["answered", "waiting"] and "Sooner" in model.requests[0].text
    (question,) = cli("approvals", "--json").json
    pruned = cli("sessions", "prune", "--older-than", "0", "--yes", "--json").json["sessions"]
    assert len(pruned) == 1 and urgent not in pruned
    assert "+x" in cli("approvals").stdout and cli("approve", question["id"][:5]).code == 0
    assert "has been allowed" in cli("deny", question["id"]).stderr
    for file in home.glob("aries.db.queue*"):  # It holds nothing that the goals do not.
        file.unlink()
    cli("worker", "--until-idle")
    assert "✓ test -s out.txt" in cli("goal", "show", urgent[:5]).stdout and "VERIFIED" in cli("trace", urgent).stdout


@slow
async def test_a_running_goal_is_cancelled_and_a_stopped_worker_hands_its_goal_back(crew, cli, model, project):
    model.play_to("One", call("bash", command="touch one; sleep 60"))
    model.play_to("Two", call("bash", command="touch two; sleep 60"), say("Over."))
    first, _ = await crew.add("One", yolo=True), await crew.add("Two", yolo=True)
    worker = cli.start("worker")
    await eventually(lambda: project.has("one"))
    await crew.service.cancel(first)
    await eventually(lambda: project.has("two"))
    worker.send_signal(signal.SIGTERM)
    assert cli.finish(worker).code == 0 and statuses(cli) == ["interrupted", "queued"]
    cli("worker", "--until-idle")
    assert statuses(cli) == ["interrupted", "answered"]


@slow
async def test_a_schedule_fires_once_among_workers_until_it_is_paused(crew, cli, model):
    schedule = await crew.add("Tick", cron="*/2 * * * * *")
    cli.start("worker"), cli.start("worker")
    await eventually(lambda: len(model.requests) >= 2)
    await crew.service.pause(schedule)
    count = len(await crew.service.trees(None))
    time.sleep(3)
    _, *runs = await crew.service.trees(None)
    assert len(runs) == count - 1 == len(model.requests) == len({each.goal.created for each in runs})


@slow
def test_a_time_that_came_with_no_worker_is_made_up(cli, model):
    cli("goal", "add", "Tick", "--cron", "* * * * * *")
    time.sleep(1)  # A worker can start within the same second.
    worker = cli.start("worker", "--until-idle")
    assert cli.finish(worker).code == 0 and "answered" in statuses(cli)


@slow
async def test_goals_pause_during_a_dream(cli, model, project, home):
    model.play(call("bash", command="touch one; sleep 1.5"), say("Over."))
    cli("goal", "add", "Go", "--yolo")
    (home / "dreaming").mkdir()
    worker = cli.start("worker", "--until-idle")
    await eventually(lambda: project.has("one"))
    async with FolderLock(home / "dreaming"):
        time.sleep(3)
        assert len(model.requests) == 1 and statuses(cli) == ["queued"]
    assert cli.finish(worker).code == 0 and statuses(cli) == ["answered"]


@pytest.mark.parametrize("system", ["linux", "darwin"])
def test_the_unit_holds_what_the_worker_needs_and_is_private(project, model, monkeypatch, capsys, system):
    monkeypatch.setenv("OPENAI_API_KEY", key := 'odd"key%1')
    config = load_config(project.root)
    monkeypatch.setattr("sys.platform", system)
    install_service(config)
    unit = project / capsys.readouterr().out.strip()
    assert unit.stat().st_mode & 0o777 == 0o600 and is_secret_at(unit, config.user_folder)
    if system == "darwin":
        assert plistlib.loads(unit.read_bytes())["EnvironmentVariables"]["OPENAI_API_KEY"] == key
    else:
        assert 'Environment="OPENAI_API_KEY=odd\\"key%%1"' in unit.read_text() and '" "worker"\n' in unit.read_text()
