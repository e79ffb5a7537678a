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
    }
    for command, words in expected.items():
        output = (await tools.bash(command, timeout=30)).output
        assert words in output and "stopped" not in output, command


AS_IN_BASH = [
    "seq 100000 | cat | grep -q 1 && echo found",
    "if false | cat; then echo yes; fi; false | true; echo $? ${PIPESTATUS[@]}",
    "true | true; echo a b; echo $_ $LINENO $# $0\necho $LINENO | cat # a comment",
    "echo a | cat; exit 3",
    "echo a | cat; exec echo b",
    "trap 'echo bye $? >&2' EXIT; echo a | grep b",
    "trap 'echo oops' ERR; false",
    "set -eu; false | cat; echo on; (true | cat; false && true) || echo $?; true | false; echo never",
    "cat <<'X' | tr a b\na | (a | a) \\ ' $a\nX",
    "cat <<X | cat\n  X\n(a | b)\nX",
    "false | cat; true &",
    "! grep x /dev/null | grep y",
    "if grep x /dev/null | grep -q y; then echo found; fi",
    "f() { echo é | A=1 env | grep ^A=; }; f | cat 2>/dev/null -n",
    "echo a | no-such-program",
    "exec 3>&1 >/dev/null; echo a | cat >&3",
]
COUNT = "python3 -c 'for n in range(10**7): print(n)'"


async def test_the_shell_is_a_plain_bash(tools):
    for command in AS_IN_BASH:
        plain = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        result = await tools.bash(command)
        output = result.output.partition("\n[What it left")[0]
        assert (output, result.ok) == (f"{plain.stdout}[exit {plain.returncode}]", not plain.returncode), command


async def test_an_unfinished_command_gets_no_ending_of_ours(tools):
    assert "aries" not in (await tools.bash("cat <<X | cat\ntext")).output
    assert (await tools.bash("echo a |")).data["exit_code"] == 2


async def test_a_failed_stage_of_the_last_pipeline_is_named(tools):
    result = await tools.bash("true && sh -c 'exit 3' 2>&1 | cat | tail -1")
    assert result.output == "[exit 0; stage 1 of the pipeline (`sh -c 'exit 3'`) failed with exit 3]" and not result.ok
    for command in (
        "(cd . && false | cat)",
        "trap : EXIT; set -e; false | cat # a comment",
        "for n in 1; do false | cat; done",
        "false | cat || true",
        "sh -c 'echo a; echo BrokenPipeError >&2; echo b; exit 1' | head -1",
    ):
        assert not (await tools.bash(command)).ok, command
    assert not (await tools.bash("false | cat", background=True)).data


async def test_a_closed_pipe_is_no_failure(tools):
    slow = "python3 -c 'import time; print(1); time.sleep(.6); print(2)'"
    for writer in ("seq 200000", "set -o pipefail; seq 200000", f"{COUNT} 2>&1", f"{COUNT} | cat", slow):
        result = await tools.bash(f"{writer} | head -1")
        assert result.ok and result.evidence[0].facts["cut_off"], result.output


async def test_a_failure_that_a_pipe_hid_is_no_evidence(tools):
    for command in ("false | cat && echo ok", "false | cat; exit", "(false | cat) && :", "f() { false | cat; :; }; f"):
        result = await tools.bash(command)
        assert result.ok and not result.evidence[0].ok, command
    assert (await tools.bash("seq 200000 | grep -q 1 && true | cat && echo ok")).evidence[0].ok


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
