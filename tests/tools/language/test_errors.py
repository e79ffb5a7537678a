import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from aries.agents import Agent
from aries.agents.agent import edit_errors
from aries.tools.language.errors import NewError, beyond
from aries.tools.language.pool import Pool
from support.guided import DONE, code, edit, reading
from support.harness import collect, wait_until
from support.language_server import install
from support.scripted_model import Call, Reply, call, say

END = call("blocked", reason="That is all.")


def write(path, content):
    return Call("write_file", {"path": path, "content": content})


def step(*calls, **options):
    return Reply(calls=calls, **options)


def told(events):
    return [each.text.split("\n")[1:] for each in events.of("runtime_message") if each.purpose == "errors"]


def clients(agent):
    return [each.client for each in list(agent.toolbox.host.shared(Pool)._slots.values()) if each.client]


def notices(events):
    return [each.text for each in events.of("notice")]


@pytest.mark.parametrize("quirks", [(), ("pushes",)])
async def test_only_new_errors_are_told_and_only_once(server, project, run, model, quirks):
    server(*quirks)
    project.write("a.py", "BAD old\n")
    script = [step(write("a.py", "\nWARN\nBAD old\nBAD new\n")), step(write("a.py", "BAD old\nBAD new\n")), END]
    events = await run("Go", script, yolo=True)
    assert told(events) == [["a.py:4: bad new"]] and not notices(events)
    assert "a.py:4: bad new" in model.requests[1].body["messages"][-1]["content"]
    assert "1 new error in a.py" in [each.summary for each in events.of("runtime_message")]


def test_an_error_is_known_by_its_line_and_failing_that_by_its_message():
    def errors(*sources):
        return [NewError(Path("a"), line, "same", source) for line, source in enumerate(sources, 1)]

    assert [each.line for each in beyond(errors("new", "old"), errors("old"))] == [1]
    assert beyond(errors("edited"), errors("old")) == []


async def test_a_change_over_several_files_is_judged_whole(server, project, run):
    server()
    project.write("lib.py", "def one\n")
    project.write("app.py", "import lib\nuse one\n")
    both = step(write("lib.py", "def two\n"), write("app.py", "import lib\nuse two\n"))
    events = await run("Go", [both, step(write("lib.py", "def three\n")), END], yolo=True)
    assert told(events) == [["app.py:2: no two"]]


async def test_what_a_command_changes_or_deletes_counts_too(server, project, run):
    server()
    project.write("a.py", "fine x\n")
    project.write("lib.py", "def one\n")
    project.write("app.py", "import lib\nuse one\n")
    script = [call("bash", command="echo BAD x > a.py"), call("bash", command="rm lib.py"), END]
    assert told(await run("Go", script, yolo=True)) == [["a.py:1: bad x"], ["app.py:2: no one"]]


async def test_an_error_that_the_user_made_meanwhile_is_not_the_models(server, project, run):
    server()
    project.write("lib.py", "def one\n")
    second = step(write("a.py", "use one\nBAD x\n"), before=lambda: project.write("lib.py", ""))
    assert told(await run("Go", [step(write("a.py", "use one\n")), second, END], yolo=True)) == [["a.py:2: bad x"]]


async def test_errors_are_capped_and_hold_no_control_codes(server, run):
    server()
    text = "BAD \x1b[2J" + "x" * 5000 + "".join(f"\nBAD {n}" for n in range(14))
    [lines] = told(await run("Go", [step(write("a.py", text)), END], yolo=True))
    assert len(lines) == 11 and lines[-1] == "[And 5 more.]"
    assert len(lines[0]) <= 400 and "\x1b" not in lines[0]


async def test_files_are_named_from_the_current_folder(server, project, model):
    server()
    project.write("src/a.py", "")
    project.commit_all()
    model.play(step(write("a.py", "BAD x\n")), END)
    async with Agent.open(project / "src", yolo=True) as agent:
        assert told(await collect(agent, "Go")) == [["a.py:1: bad x"]]


@pytest.fixture
async def slow(server, project, model, monkeypatch):
    """An agent whose server answers only once `release` is called, which then waits for the checks."""
    server("slow")
    project.write(".gitignore", "go\n")
    monkeypatch.setattr(edit_errors, "WAIT_SECONDS", 0.01)
    async with Agent.open(project.root, yolo=True) as agent:
        tasks = []
        spawn = edit_errors.EditErrors._spawn
        monkeypatch.setattr(edit_errors.EditErrors, "_spawn", lambda *args: tasks.append(spawn(*args)) or tasks[-1])

        def release():
            project.write("go", "")
            wait_until(lambda: all(task.done() for task in tasks))
            monkeypatch.setattr(edit_errors, "WAIT_SECONDS", 30)

        yield agent, release


async def test_a_slow_server_is_heard_at_a_later_step(slow, model):
    agent, release = slow
    model.play(step(write("a.py", "BAD x\n")), step(Call("glob", {"pattern": "*"}), before=release), END)
    assert told(await collect(agent, "Go")) == [["a.py:1: bad x"]]
    assert ["bad x" in each.text for each in model.requests] == [False, False, True]


async def test_a_late_error_is_told_only_if_it_still_stands(slow, model):
    agent, release = slow
    model.play(step(write("a.py", "BAD x\nBAD y\n")), step(write("a.py", "BAD y\n"), before=release), END)
    assert told(await collect(agent, "Go")) == [["a.py:1: bad y"]]


async def test_a_late_error_that_the_user_has_mended_is_not_told(slow, model, project):
    agent, release = slow
    look = step(Call("glob", {"pattern": "*"}), before=lambda: (release(), project.write("a.py", "fine\n")))
    model.play(step(write("a.py", "BAD x\n")), look, END)
    assert told(await collect(agent, "Go")) == []


async def test_an_error_that_comes_after_the_last_step_goes_to_the_user(slow, model):
    agent, release = slow
    model.play(step(write("a.py", "BAD x\n")), step(*END.calls, before=release))
    assert notices(await collect(agent, "Go")) == ["The language server finds 1 new error in a.py."]


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [("exits", "No licence"), ("hangs", "no answer"), ("babbles", "not be read"), ("floods", "not be read"), ("", "3")],
)
async def test_a_broken_server_costs_one_notice(server, run, monkeypatch, quirk, reason):
    server(quirk)
    monkeypatch.setattr("aries.tools.language.connection.ANSWER_SECONDS", 0.3 if quirk == "hangs" else 30)
    events = await run("Go", [*(step(write("a.py", f"CRASH {n}\n")) for n in range(3)), END], yolo=True)
    [notice] = notices(events)
    assert "ty stopped" in notice and reason in notice and events.status == "blocked"


async def test_a_server_that_is_behind_is_not_waited_for(server, project, model, monkeypatch):
    server("hangs")
    monkeypatch.setattr(edit_errors, "BEHIND_SECONDS", 0.001)
    project.write("a.py", "")
    began = time.monotonic()
    async with Agent.open(project.root, yolo=True) as agent:
        behind = partial(wait_until, lambda: any(each._owed for each in clients(agent)))
        model.play(call("read_file", path="a.py"), step(write("a.py", "x"), before=behind), END)
        await collect(agent, "Go")
    assert time.monotonic() - began < 20


async def test_the_next_server_takes_a_broken_ones_place(server, sandboxed, run):
    server("exits")
    server(name="pylsp")
    events = await run("Go", [step(write("a.py", "BAD x\n")), END], yolo=True)
    assert told(events) and not notices(events)


async def test_a_server_cannot_write_to_the_project(server, sandboxed, project, run):
    server("litters")
    events = await run("Go", [step(write("a.py", "BAD x\n")), END], yolo=True)
    assert told(events) and not project.has("cache.txt") and events.end.changed == ("a.py",)


@pytest.mark.parametrize("folder", ["", "backend/"])
async def test_the_projects_own_server_runs_in_the_sandbox(server, sandboxed, project, run, folder):
    install(project / f"{folder}.venv/bin")
    assert told(await run("Go", [step(write(f"{folder}a.py", "BAD x\n")), END], yolo=True))


async def test_without_a_sandbox_only_the_users_server_runs(server, project, run, configure, monkeypatch, tmp_path):
    configure("sandbox.enabled = false")
    project.write(".venv/bin/ty", f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / ".venv/bin"), prepend=":")
    assert not told(await run("Go", [step(write("a.py", "BAD x\n")), END], yolo=True))
    server()
    assert told(await run("Go", [step(write("b.py", "BAD x\n")), END], yolo=True))
    assert not (tmp_path / "ran").exists()


async def test_a_read_starts_the_server(server, project, model):
    server()
    project.write("a.py", "")
    async with Agent.open(project.root) as agent:
        started = partial(wait_until, lambda: any(each.findings for each in clients(agent)))
        model.play(call("read_file", path="a.py"), say("Empty.", before=started))
        assert (await collect(agent, "Look")).status == "answered"


async def test_the_setting_switches_it_off(server, run):
    server()
    assert not told(await run("Go", [step(write("a.py", "BAD x\n")), END], yolo=True, language_servers=False))


async def test_a_guided_model_is_left_alone(server, project, model, configure):
    server()
    configure('models."ollama/scripted".tool_mode = "guided"')
    project.write("a.py", "x = 1\n")
    model.reading = reading("change")
    model.play(edit("a.py"), code("x = 'BAD x'\n"), DONE)
    async with Agent.open(project.root, yolo=True) as agent:
        events = await collect(agent, "Change the symbol x in a.py")
        assert "BAD" in project.read("a.py") and not clients(agent)
    assert not told(events) and not any("symbol_rename" in each.text for each in model.requests)


def test_with_no_server_the_client_library_is_never_imported(server, project, model):
    model.play(step(write("a.py", "x = 1\n")), call("read_file", path="a.py"), END)
    script = """import sys
from aries.app.cli import main
sys.argv = ["aries", "run", "--yolo", "Go"]
try:
    main()
finally:
    print(*sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)
    assert project.has("a.py") and "aries.app.cli" in done.stdout and "lsprotocol" not in done.stdout
