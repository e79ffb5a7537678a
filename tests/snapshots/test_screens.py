"""How the real App looks. After a deliberate change: pytest tests/snapshots -m '' --snapshot-update"""

import math
from datetime import UTC, datetime

import pytest

from aries.agents.config.keys import DEFAULT_KEYS
from aries.agents.messages import Usage
from aries.agents.session.session import Session
from support.harness import CHECK
from support.scenes import busy, empty, failed, unproven, verified
from support.screen import SMALL, WIDE, Screen, make_app

NOON = datetime(2026, 1, 15, 12, tzinfo=UTC).timestamp()


@pytest.fixture(autouse=True)
def pinned(monkeypatch):
    """An event's time follows from its place in the log, and token counts do not follow the prompt's wording."""
    stamped = Session._stamped

    def stamp(session, event, seq, *rest):
        fixed = {"time": NOON + seq / 2, "seconds": 0.5, "usage": Usage(input=1000, output=20), "estimate": 1000}
        known = {name: value for name, value in fixed.items() if name in type(event).model_fields}
        return stamped(session, event.model_copy(update=known), seq, *rest)

    monkeypatch.setattr(Session, "_stamped", stamp)
    # A slow machine would log drafts of a reply, and so move every later event.
    monkeypatch.setattr("aries.agents.loop.model_step.DRAFT_SECONDS", math.inf)


@pytest.fixture(params=["dark", "light"])
def looks_the_same(request, snap_compare, project, model, configure):
    configure(f'sandbox.enabled = false\ntheme = "{request.param}"')  # Not every machine has a sandbox.

    def compare(scene, size, key=None, **flags):
        async def act(pilot):
            screen = Screen(pilot)
            await screen.started()
            await scene(screen, project, model)
            await screen.press(*filter(None, [key]))

        return snap_compare(make_app(project, **flags or {"verify": CHECK}), terminal_size=size, run_before=act)

    return compare


@pytest.mark.parametrize("scene", [empty, busy, failed, verified], ids=lambda scene: scene.__name__)
def test_wide(looks_the_same, scene):
    assert looks_the_same(scene, WIDE)


def test_unproven(looks_the_same):
    assert looks_the_same(unproven, WIDE, yolo=True)


@pytest.mark.slow
@pytest.mark.parametrize("pane", ["conversation", "plan", "approvals", "trace", "memory", "history"])
@pytest.mark.parametrize("scene", [empty, busy, failed], ids=lambda scene: scene.__name__)
def test_small(looks_the_same, scene, pane):
    assert looks_the_same(scene, SMALL, DEFAULT_KEYS[pane])
