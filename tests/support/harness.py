"""Ways to drive Aries in a scratch project: in this process, or as the installed command."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.forgetter import Forgetter
from aries.agents.toolbox.toolbox import Toolbox
from support.forked import run_forked

PROVIDERS = ["ollama", "openai", "anthropic", "compatible"]
CHECK = "python3 -m unittest -q"
BUGGY = "def add(a, b):\n    return a - b\n"
TEST = """import unittest

from calc import add


class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""


class Project:
    def __init__(self, root):
        self.root = root

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def has(self, name):
        return (self.root / name).exists()

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit_all(self):
        if not self.has(".git"):
            self.git("init", "-q", "-b", "main")
            self.git("config", "user.name", "Test")
            self.git("config", "user.email", "test@example.com")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def plant_bug(self):
        self.write("calc.py", BUGGY)
        self.write("test_calc.py", TEST)


class Events(list):
    def of(self, kind):
        return [event for event in self if event.type == kind]

    @property
    def results(self):
        return self.of("tool_result")

    @property
    def end(self):
        assert self[-1].type == "run_finished", self[-1]
        return self[-1]

    @property
    def status(self):
        return self.end.status


async def collect(agent, prompt=None, *, allow=None):
    """A run's events. Approvals are answered with `allow`, or left waiting if that is None."""
    events = Events()
    async with aclosing(agent.run(prompt)) as stream:
        async for event in stream:
            events.append(event)
            if event.type == "approval_requested" and allow is not None:
                await agent.answer(event, allow=allow)
    return events


async def rewind(agent, to):
    return await Forgetter(agent.config, agent.store.database).rewind(agent.sessions, to)


class Runner:
    """`await run(prompt, script, **settings)`: one run on the scripted model. Questions are answered no."""

    def __init__(self, project, model):
        self.project, self.model = project, model

    async def __call__(self, prompt, script, *, allow=False, **settings):
        self.model.play(*script)
        async with Agent.open(self.project.root, **settings) as agent:
            return await collect(agent, prompt, allow=allow)


class Tools:
    """`await tools(name, **arguments)`: a call straight to the executor, with no model and no gate before it."""

    def __init__(self, project):
        self.project, self._box = project, None

    @property
    def box(self):
        """Made on first use, so that a test can write settings first."""
        self._box = self._box or Toolbox(load_config(self.project.root))
        return self._box

    async def __call__(self, name, /, **arguments):
        return await self.box.run(await self.box.bind(name, arguments))

    async def bash(self, command, **options):
        return await self("bash", command=command, **options)

    async def close(self):
        if self._box:
            await self._box.close()


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


class Cli:
    program = os.environ.get("ARIES_TEST_PROGRAM") or str(Path(sys.executable).with_name("aries"))
    python = str(Path(program).with_name("python"))

    def __init__(self, project, *, may_fork=False):
        self.project = project
        self.may_fork = may_fork
        self.started = []

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.program, *arguments], cwd=self.project.root, start_new_session=True, **pipes | options
        )
        self.started.append(process)
        return process

    def finish(self, process, stdin=b"", timeout=60):
        streams = process.communicate(stdin, timeout=timeout)
        return _outcome(process.returncode, *streams)

    def __call__(self, *arguments, stdin=b""):
        # Python reads its own variables only as it starts.
        if self.may_fork and not any(name.startswith("PYTHON") for name in os.environ):
            return _outcome(*run_forked(arguments, self.project.root, stdin))
        return self.finish(self.start(*arguments), stdin)


def _outcome(code, stdout, stderr):
    assert b"Traceback (most recent call last)" not in stderr, stderr.decode()
    return Outcome(code, stdout.decode(), stderr.decode())


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)
