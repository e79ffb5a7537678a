"""The app's speed targets, through the installed command on a pseudo-terminal."""

import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from statistics import median

import pytest
from sqlalchemy import insert

from aries.agents.store.tables import PassageRow, SessionRow
from support.harness import Cli
from support.scripted_model import call, say
from support.stores import open_store, stored_talk
from support.terminal import Terminal, app

pytestmark = pytest.mark.benchmark

BARE_APP = """
from textual.app import App
from textual.widgets import Input
class Bare(App):
    def compose(self):
        yield Input(placeholder="scripted")
Bare().run()
"""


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


def first_echo(project, *command):
    with closing(Terminal(project, command or [Cli.python, "-c", BARE_APP])) as terminal:
        # The bare app's cursor stands on the first letter.
        return terminal.sees("cripted") + terminal.answers("zqΩ", "Ω")


def test_launch_to_first_echo(project, model):
    assert ratio("launch", lambda: first_echo(project, Cli.program), lambda: first_echo(project), 15) <= 1.3


def test_no_key_is_lost_while_it_loads(project, model):
    with app(project) as terminal:
        terminal.sees("scripted")
        for key in (typed := "the quick brown fox jumps over the lazy dog " * 2):
            terminal.answers(key, "")
            terminal.rest(0.01)
        terminal.answers("\r", "Hello.")
    assert model.requests[0].body["messages"][-1]["content"] == typed.strip()


@pytest.mark.parametrize(("prompt", "most"), [("hi", 1.5), ("Say hello to me", 1.7)], ids=["plain", "with-recall"])
def test_a_headless_run(cli, model, prompt, most):
    run = partial(cli, "run", prompt)
    floor = partial(subprocess.run, [Cli.python, "-c", "import asyncio, httpx, sqlmodel"])
    assert ratio("headless", partial(timed, run), partial(timed, floor), 9) <= most


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_after_a_turn_and_work_when_idle(project, model):
    with app(project) as terminal:
        terminal.sees("sandbox")
        terminal.answers("Say hello\r", "Hello.")
        terminal.rest(2)
        megabytes, before = terminal.megabytes, terminal.busy_seconds
        terminal.rest(10)
        share = (terminal.busy_seconds - before) / 10
    print(f"\nresident: {megabytes:.0f} MB; idle: {share:.2%} of a core")
    assert megabytes <= 108 and share < 0.01


def test_a_late_step_costs_what_an_early_one_does(project, model, cli):
    for n in range(1000):
        project.write(f"file.{n}", "")
    model.play(*(call("glob", pattern=f"*.{n}") for n in range(1000)), say("Nothing."))
    assert cli("run", "Look", "--max-calls", "2000", "--ctx", "8192").code == 0
    gaps = [b.time - a.time for a, b in zip(model.requests, model.requests[1:], strict=False)]
    early, late = median(gaps[100:300]), median(gaps[-200:])
    print(f"\nlate step: {late / early:.2f} ({late * 1000:.0f} ms against {early * 1000:.0f} ms)")
    assert late <= 1.5 * early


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

    assert ratio("resume against a bare app", lambda: resume(*short), lambda: first_echo(project), 7) <= 4.5
    assert ratio("resume", lambda: resume(*long), lambda: resume(*short), 3) <= 1.5
    assert ratio("key", lambda: keys(*long), lambda: keys(*short), 2) <= 1.5


def test_escape_brings_the_receipt_in_half_the_time_of_a_bare_launch(project, model):
    def escape():
        model.play(say("Landmark and on. " * 1000, pause=0.02))
        terminal.answers("Talk\r", "Landmark")
        taken = terminal.answers("\x1b", "INTERRUPTED")
        terminal.answers("/clear\r", "")
        terminal.rest(0.5)
        return taken

    with app(project) as terminal:
        terminal.sees("sandbox")
        assert ratio("Esc against a bare launch", escape, lambda: first_echo(project)) <= 0.5


def test_escape_is_as_quick_in_a_400_kb_reply(project, model):
    def escape(before):
        paragraph = "A few words with `code` and **weight** in them.\n\n"
        model.play(
            say(f"{paragraph * (before // len(paragraph))}Landmark\n\n{'Landmark and on. ' * 200_000}", pause=1e-5)
        )
        with app(project, "Talk", "--ctx", "500000") as terminal:
            terminal.sees("Landmark")
            return terminal.answers("\x1b", "INTERRUPTED")

    assert ratio("stopping", lambda: escape(400_000), lambda: escape(100), 2) <= 1.5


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
