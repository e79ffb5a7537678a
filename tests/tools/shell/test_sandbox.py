"""What bubblewrap stops, and the everyday work that it must not. Every server here is the test's own."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from aries.tools.sandbox import Policy, Sandbox
from support.harness import eventually
from support.scripted_model import call, say

PROBE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
pytestmark = pytest.mark.skipif(
    not shutil.which("bwrap") or subprocess.run(PROBE, capture_output=True).returncode != 0, reason="needs bubblewrap"
)

SECRET = "TOKEN=not-a-real-secret-0123456789\n"


def python(code):
    return f'python3 -c "{code}"'


def connect(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return python(f"import socket; s = socket.socket(socket.{family}); s.connect({address!r}); print(s.recv(9))")


@contextmanager
def greeter(family, address):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()

        def serve():
            with suppress(OSError):
                while True:
                    with server.accept()[0] as client:
                        client.sendall(b"hello")

        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()


async def test_only_the_project_and_a_scratch_folder_are_writable(project, tools, home):
    project.commit_all()
    project.write(".aries.toml", "max_calls = 5\n")
    assert (await tools.bash("touch made $TMPDIR/made && test -f $TMPDIR/made")).ok and project.has("made")
    for path in (project / "../beside", Path.home() / "file", home / "config.toml", project / ".git/hooks/pre-commit"):
        assert not (await tools.bash(python(f"open('{path}', 'w')"))).ok and not path.exists(), path
    for name in (".git/config", ".aries.toml"):
        before = project.read(name)
        result = await tools.bash(python(f"open('{name}', 'w')"))
        assert "stopped by the sandbox" in result.output and "`sandbox: false`" in result.output
        assert project.read(name) == before


async def test_secrets_and_keys_are_out_of_sight(project, tools, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-openai-key")
    for name in (".env", "api/.env.local", "../user/.ssh/id_rsa", "../user/.aws/credentials"):
        project.write(name, SECRET)
    project.write(".env.example", "TOKEN=example\n")
    walk = "import os; os.system('grep -rs TOKEN . ~; env; cat /proc/*/environ')"
    output = (await tools.bash(python(walk))).output
    assert "TOKEN=example" in output and "not-a-real" not in output and "dummy-openai" not in output


async def test_an_ordinary_failure_does_not_mention_the_sandbox(tools):
    for command in ("false", "cat absent.txt", "python3 -c 'import absent'"):
        assert "sandbox" not in (await tools.bash(command)).output


async def test_the_machines_servers_need_approval_or_a_grant(tools, configure):
    with greeter(socket.AF_INET, ("127.0.0.1", 0)) as closed, greeter(socket.AF_INET, ("127.0.0.1", 0)) as granted:
        configure(f"sandbox.ports = [{granted[1]}]")
        assert "`network: true`" in (await tools.bash(connect(closed))).output
        assert "hello" in (await tools.bash(connect(closed), network=True)).output
        assert "hello" in (await tools.bash(connect(granted))).output


async def test_a_socket_or_an_env_file_can_be_granted(project, tools, configure):
    project.write(".env", SECRET)
    closed, granted = (str(Path.home() / name) for name in ("a", "b"))
    configure(f'sandbox.sockets = ["{granted}"]\nsandbox.secrets = [".env"]')
    with greeter(socket.AF_UNIX, closed), greeter(socket.AF_UNIX, granted):
        assert "hides the socket" in (await tools.bash(connect(closed))).output
        assert "hello" in (await tools.bash(connect(granted))).output
    assert (await tools.bash(python("print(len(open('.env').read()))"))).output.startswith(str(len(SECRET)))
    assert not (await tools("read_file", path=".env")).ok


async def test_the_next_command_reaches_a_background_server(project, tools, monkeypatch):
    for name in ("POLL_SECONDS", "START_SECONDS"):
        monkeypatch.setattr(f"aries.tools.shell.bash.{name}", 0.05)
    project.write("page.txt", "served")
    started = await tools.bash("python3 -m http.server 8765 --bind 127.0.0.1", background=True)
    await eventually(lambda: "Serving" in Path(started.data["log"]).read_text())
    fetch = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8765/page.txt').read())"
    assert "served" in (await tools.bash(python(fetch))).output


async def test_a_virtualenv_pytest_and_caches_work(project, tools):
    project.write("test_a.py", "import socket\n\ndef test(tmp_path):\n    socket.create_server(('127.0.0.1', 0))\n")
    cache = 'mkdir -p "${XDG_CACHE_HOME:-$HOME/.cache}/tool"'
    pytest_alone = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
    command = f"python3 -m venv --without-pip .venv && .venv/bin/python -V && {cache} && {pytest_alone}"
    result = await tools.bash(command)
    assert result.ok, result.output
    assert not (Path.home() / ".cache/tool").exists()


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_npm_works(project, tools):
    project.write("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    project.write("package.json", '{"scripts": {"test": "node -p 6*7"}, "dependencies": {"lib": "file:lib"}}')
    result = await tools.bash("npm install --offline --no-audit && npm test")
    assert result.ok and "42" in result.output


@pytest.mark.parametrize("tracked", [False, True])
async def test_a_commit_neither_takes_in_nor_spoils_a_masked_secret(project, tools, tracked):
    project.write(".env" if tracked else "first.txt", SECRET)
    project.commit_all()
    project.write(".env", SECRET)
    result = await tools.bash("echo a > a.txt && git add -A && git commit -qm Add && git status --short")
    assert result.output == "[exit 0]"
    assert project.git("show", "--name-only", "--format=").split() == ["a.txt"] and project.read(".env") == SECRET


async def test_leaving_the_sandbox_asks_even_under_yolo(run):
    events = await run("Go", [call("bash", command="true", sandbox=False), say("Over.")], yolo=True)
    assert "outside the sandbox" in events.of("approval_requested")[0].reason and not events.results[0].ok


async def test_an_upstream_that_git_could_not_record_is_explained(project, tools):
    project.commit_all()
    assert "The sandbox protects" in (await tools.bash("git branch --track copy main; true")).output


async def test_go_keeps_what_it_built_between_sessions_when_no_cache_can_be_layered(project, tmp_path):
    kept, environment = tmp_path / "data/go-build", {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "nobody")}
    policy = Policy(project.root, tmp_path / "nobody", environment, writable=(project.root,), go_cache=kept)
    for _ in range(2):
        sandbox = Sandbox(policy)
        async with (await sandbox.prepare('echo built >> "$GOCACHE/log"', online=False)).start() as process:
            await process.wait(10)
        await sandbox.close()
    assert (kept / "log").read_text() == "built\nbuilt\n"
