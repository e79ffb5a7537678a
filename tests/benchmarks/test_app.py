"""The app's speed targets, through the installed command on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import pytest
from sqlalchemy import insert

from aries.agents import events as ev
from aries.agents.messages import Message
from aries.agents.store.tables import PassageRow, SessionRow
from support.harness import Cli
from support.scripted_model import call, say
from support.stores import new_session, open_store

pytestmark = pytest.mark.benchmark

BARE_APP = """
from textual.app import App
from textual.widgets import Input
class Bare(App):
    def compose(self):
        yield Input(placeholder="scripted")
Bare().run()
"""


class Terminal:
    def __init__(self, project, command):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (48, 160))
        self.began, self._seen = time.perf_counter(), b""
        self.process = subprocess.Popen(
            command,
            cwd=project.root,
            env=os.environ | {"TERM": "xterm-256color"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def sees(self, words):
        """The seconds since the launch."""
        while words.encode() not in self._seen:
            assert select.select([self._ours], [], [], 30)[0], f"no {words!r}"
            self._seen = self._seen[-200:] + os.read(self._ours, 1 << 20)
        return time.perf_counter() - self.began

    def answers(self, keys, words):
        """The seconds from the keys to the words."""
        self._seen, sent = b"", time.perf_counter() - self.began
        os.write(self._ours, keys.encode())
        return self.sees(words) - sent

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                os.read(self._ours, 1 << 20)

    def key_latency(self):
        return median((self.rest(0.05), self.answers(key, key))[1] for key in "αβγδεζηθικλμνξπ")


@contextmanager
def app(project, *arguments):
    with closing(Terminal(project, [Cli.program, *arguments])) as terminal:
        yield terminal


def ratio(name, measured, floor, rounds=5):
    measured(), floor()
    pairs = [(measured(), floor()) for _ in range(rounds)]
    value, times = median(a / b for a, b in pairs), [median(each) * 1000 for each in zip(*pairs, strict=True)]
    print(f"\n{name}: {value:.2f} ({times[0]:.0f} ms against {times[1]:.0f} ms)")
    return value


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def test_launch_to_first_echo(project, model):
    def echo(*command):
        with closing(Terminal(project, command)) as terminal:
            # The bare app's cursor stands on the first letter.
            return terminal.sees("cripted") + terminal.answers("zqΩ", "Ω")

    assert ratio("launch", lambda: echo(Cli.program), lambda: echo(sys.executable, "-c", BARE_APP), 9) <= 1.6


def test_no_key_is_lost_while_it_loads(project, model):
    with app(project) as terminal:
        terminal.sees("scripted")
        for key in (typed := "the quick brown fox jumps over the lazy dog " * 2):
            terminal.answers(key, "")
            terminal.rest(0.01)
        terminal.answers("\r", "Hello.")
    assert model.requests[0].body["messages"][-1]["content"] == typed.strip()


@pytest.mark.parametrize("prompt", ["hi", "Say hello to me"], ids=["without-recall", "with-recall"])
def test_a_headless_run(cli, model, prompt):
    floor = [sys.executable, "-c", "import asyncio, httpx, sqlmodel"]
    assert (
        ratio("headless", lambda: timed(lambda: cli("run", prompt)), lambda: timed(lambda: subprocess.run(floor)))
        <= 1.6
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_after_a_turn_and_work_when_idle(project, model):
    with app(project) as terminal:
        terminal.sees("sandbox")
        terminal.answers("Say hello\r", "Hello.")
        terminal.rest(2)
        folder = Path(f"/proc/{terminal.process.pid}")
        megabytes = int(re.search(r"VmRSS:\s+(\d+)", (folder / "status").read_text())[1]) / 1024

        def busy_seconds():
            return sum(int((each / "schedstat").read_text().split()[0]) for each in folder.glob("task/*")) / 1e9

        before = busy_seconds()
        terminal.rest(10)
        share = (busy_seconds() - before) / 10
    print(f"\nresident: {megabytes:.0f} MB; idle: {share:.2%} of a core")
    assert megabytes <= 115 and share < 0.01


def test_a_late_step_costs_what_an_early_one_does(project, model, cli):
    for n in range(1000):
        project.write(f"file.{n}", "")
    model.play(*(call("glob", pattern=f"*.{n}") for n in range(1000)), say("Nothing."))
    assert cli("run", "Look", "--max-calls", "2000", "--ctx", "8192").code == 0
    gaps = [b.time - a.time for a, b in zip(model.requests, model.requests[1:], strict=False)]
    early, late = median(gaps[100:300]), median(gaps[-200:])
    print(f"\nlate step: {late / early:.2f} ({late * 1000:.0f} ms against {early * 1000:.0f} ms)")
    assert late <= 1.5 * early


async def stored_talk(project, messages):
    """With a compaction every 200 messages, as any real window would force."""
    async with await open_store(project) as store:
        session = new_session(store, project)
        for n in range(messages // 2):
            words = f"Question {n}"
            start = {"model": "ollama/scripted", "local": True, "mode": "native", "system": "", "tools": ()}
            epoch = [] if n % 100 else [ev.EpochStarted(**start, history=(Message(role="user", text=words),))]
            reply = ev.ModelReply(model="ollama/scripted", kind="answer", text=f"Answer **{n}**.\n\n- one\n- two")
            await session.record(ev.RunStarted(prompt=words), *epoch, reply, ev.RunFinished(status="answered"))
        await session.close()
    return session.id, f"Question {messages // 2 - 1}"


async def test_a_long_session_resumes_and_takes_keys_like_a_short_one(project, model):
    long, short = await stored_talk(project, 10_000), await stored_talk(project, 100)

    def resume(session, last):
        with app(project, "--resume", session) as terminal:
            return terminal.sees(last)

    def keys(session, last):
        with app(project, "--resume", session) as terminal:
            terminal.sees(last)
            terminal.rest(1)
            return terminal.key_latency()

    assert ratio("resume", lambda: resume(*long), lambda: resume(*short), 3) <= 1.5
    assert ratio("key", lambda: keys(*long), lambda: keys(*short), 2) <= 1.5


def test_escape_is_as_quick_in_a_400_kb_reply(project, model):
    def escape(before):
        paragraph = "A few words with `code` and **weight** in them.\n\n"
        model.play(
            say(f"{paragraph * (before // len(paragraph))}Landmark\n\n{'Landmark and on. ' * 200_000}", pause=1e-5)
        )
        with app(project, "Talk", "--ctx", "500000") as terminal:
            terminal.sees("Landmark")
            return terminal.answers("\x1b", "INTERRUPTED")

    assert ratio("stopping", lambda: escape(400_000), lambda: escape(100), 1) <= 1.5


async def test_history_opens_as_quickly_with_10_000_sessions(project, model, tmp_path):
    def opening(place):
        with app(place) as terminal:
            return terminal.sees("Errand") + terminal.answers("\x1b[18~", "rename")

    few = type(project)((tmp_path / "few").resolve())
    few.root.mkdir()
    async with await open_store(project) as store:
        for place, count in ((project, 10_000), (few, 100)):
            names = [f"{count}-{n}" for n in range(count)]
            row = {"project": str(place.root), "title": "Errand", "status": "answered", "created": 0}
            with store.database.writing() as connection:
                connection.execute(
                    insert(SessionRow), [row | {"id": name, "updated": n} for n, name in enumerate(names)]
                )
                connection.execute(
                    insert(PassageRow), [{"session": n, "seq": 1, "by_user": True, "text": n} for n in names]
                )
    assert ratio("history", lambda: opening(project), lambda: opening(few), 3) <= 1.5
