"""Commands never hang and never outlive their welcome, in the sandbox or out of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.harness import eventually, wait_until

HOST = """
import asyncio, os, pathlib, sys
from aries.tools.sandbox import Policy, Sandbox

async def main():
    sandbox = Sandbox(Policy(pathlib.Path.cwd(), pathlib.Path.home(), os.environ, enabled=bool(sys.argv[2])))
    async with (await sandbox.prepare(sys.argv[1], online=False)).start() as process:
        await process.wait(60)

asyncio.run(main())
"""


@pytest.fixture(autouse=True, params=["true", "false"], ids=["sandbox", "bare"])
def confined(request, configure, monkeypatch):
    configure(f"sandbox.enabled = {request.param}")
    for name in ("shell.bash.POLL_SECONDS", "shell.bash.START_SECONDS", "sandbox.process.GRACE_SECONDS"):
        monkeypatch.setattr(f"aries.tools.{name}", 0.05)
    return request.param == "true"


@pytest.fixture
def nap():
    """A long sleep that no other test's could be taken for."""
    return f"sleep 600.{os.getpid()}"


def is_running(command):
    wanted = command.replace(" ", "\0").encode() + b"\0"
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes() == wanted:
                return True
        except OSError:
            continue
    return False


async def test_nothing_waits_for_a_person(project, tools, monkeypatch):
    for name in ("PAGER", "GIT_PAGER", "EDITOR", "VISUAL", "GIT_EDITOR"):
        monkeypatch.setenv(name, "sleep 600; :")
    project.commit_all()
    project.write("a.txt", "a")
    expected = {
        "cat": "[exit 0]",
        "read x </dev/tty": "/dev/tty",
        "git -p log": "Start",
        "git add a.txt && git commit": "with -m",
        "true && cat <<'X'\nhi\nX": "hi\n",
        "echo 'unclosed": "[exit 2]",
        "false | cat": "[exit 1]",
    }
    for command, words in expected.items():
        output = (await tools.bash(command, timeout=30)).output
        assert words in output and "stopped" not in output, command


async def test_a_timeout_ends_everything_and_keeps_the_output(tools, nap):
    result = await tools.bash(f"echo begun; (trap '' TERM; {nap}) & {nap} | cat", timeout=0.3)
    assert not result.ok and result.output.endswith("[stopped after 0.3 s]") and "begun" in result.output
    await eventually(lambda: not is_running(nap))


async def test_a_child_that_holds_the_pipe_is_stopped(tools, nap):
    result = await tools.bash(f"{nap} & echo up")
    assert result.ok and "What it left running was stopped" in result.output
    await eventually(lambda: not is_running(nap))


async def test_output_is_cleaned_and_bounded(tools, monkeypatch):
    monkeypatch.setattr("aries.tools.sandbox.process.KEPT_BYTES_AT_EACH_END", 50_000)
    assert (await tools.bash(r"printf '\e[31mred\e[0m\n10%%\r99%%\e]0;title\a\n'")).output == "red\n99%\n[exit 0]"
    flood = await tools.bash("echo first; yes | head -c 1000000; echo last")
    assert flood.output.startswith("first") and "last" in flood.output and len(flood.output) <= 30_000
    assert Path(flood.evidence[-1].target).stat().st_size < 101_000


async def test_a_background_command_is_started_read_and_stopped(tools, nap):
    started = await tools.bash(f"echo serving; {nap}", background=True)
    log = Path(started.data["log"])
    await eventually(lambda: "serving" in log.read_text())
    assert (await tools("read_file", path=str(log))).output == "serving"
    assert (await tools.bash(re.search("`(kill .*?)`", started.output)[1])).ok
    await eventually(lambda: "[exit" in log.read_text() and not is_running(nap))


async def test_a_background_command_ends_with_its_host(tools, nap):
    assert (await tools.bash(nap, background=True)).ok
    await tools.close()
    await eventually(lambda: not is_running(nap))


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="looks for processes in /proc")
def test_commands_die_when_their_host_is_killed(project, confined, nap):
    command = [sys.executable, "-c", HOST, f"sleep 0.1; {nap} | cat", "confined" * confined]
    with subprocess.Popen(command, cwd=project.root) as host:
        try:
            wait_until(lambda: is_running(nap))
        finally:
            host.kill()
    wait_until(lambda: not is_running(nap))


async def test_a_search_shows_no_line_of_a_secret_even_outside_the_sandbox(project, tools):
    for name in (".env", "deploy/prod.env", ".env.example"):
        project.write(name, f"KEY=value-of-{name}\n")
    output = (await tools.bash("grep -rn KEY .", sandbox=False)).output
    assert output.count("value-of-") == 1 and "value-of-.env.example" in output
