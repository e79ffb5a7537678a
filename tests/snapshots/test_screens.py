"""How the real App looks. After a deliberate change: pytest tests/snapshots --snapshot-update"""

import math
from datetime import UTC, datetime

import pytest

from aries.agents.messages import Usage
from aries.agents.session import Session
from support.harness import CHECK
from support.screen import SMALL, WIDE, Screen, make_app
from support.scripted_model import call, say

NOON = datetime(2026, 1, 15, 12, tzinfo=UTC).timestamp()
SIZES = pytest.mark.parametrize("size", [WIDE, SMALL], ids=["160x48", "80x24"])


@pytest.fixture(autouse=True)
def pinned(monkeypatch):
    """An event's time follows from its place in the log, and token counts do not follow the prompt's wording."""
    stamped = Session._stamped

    def stamp(session, event, seq):
        fixed = {"time": NOON + seq / 2, "seconds": 0.5, "usage": Usage(input=1000, output=20)}
        known = {name: value for name, value in fixed.items() if name in type(event).model_fields}
        return stamped(session, event.model_copy(update=known), seq)

    monkeypatch.setattr(Session, "_stamped", stamp)
    # A slow machine would log drafts of a reply, and so move every later event.
    monkeypatch.setattr("aries.agents.streaming.DRAFT_SECONDS", math.inf)


@pytest.fixture
def looks_the_same(snap_compare, project, model, configure):
    configure("sandbox.enabled = false")  # Not every machine has one.
    project.plant_bug()
    project.write("AGENTS.md", "Keep functions small.\n")
    steps = [{"text": "Read calc.py"}, {"text": "Mend the operator"}]
    model.play(
        call("plan", objective="Make add() add", steps=steps, constraints=["Leave the tests alone"]),
        call("read_file", path="calc.py"),
        call("edit_file", path="calc.py", search="a - b", replace="a + b"),
        say("`add` **subtracted** its arguments. Now it adds them."),
    )

    def compare(size, scene):
        async def act(pilot):
            screen = Screen(pilot)
            screen.app.composer.cursor_blink = False
            await screen.started()
            await scene(screen)

        return snap_compare(make_app(project, verify=CHECK), terminal_size=size, run_before=act)

    return compare


@SIZES
def test_empty(looks_the_same, size):
    assert looks_the_same(size, lambda screen: screen.sees("local", "StatusLine"))


@SIZES
def test_approval(looks_the_same, size):
    async def scene(screen):
        await screen.send("Fix the failing test")
        await screen.question()
        if size == WIDE:
            await screen.sees(f"✗ {CHECK}", "Plan")
            await screen.sees("ask edit_file", "Trace")
            await screen.sees("waiting", "History")

    assert looks_the_same(size, scene)


@SIZES
def test_verified(looks_the_same, size):
    async def scene(screen):
        await screen.send("Fix the failing test")
        await screen.answer("ctrl+y")
        await screen.idle()
        await screen.sees("Changed: calc.py")
        if size == WIDE:
            await screen.sees(f"✓ {CHECK}", "Plan")
            await screen.sees("verified", "Trace")
            await screen.sees("verified", "History")

    assert looks_the_same(size, scene)
