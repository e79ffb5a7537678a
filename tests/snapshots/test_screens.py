"""How the real App looks. After a deliberate change: pytest tests/snapshots -m '' --snapshot-update"""

import math
import os
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from aries.agents.config.keys import DEFAULT_KEYS
from aries.agents.messages import Usage
from aries.agents.session.session import Session
from aries.app.tui.presenters.theme import ThemeManager
from support.harness import CHECK
from support.scenes import busy, empty, failed, settled, unproven, verified
from support.screen import Screen, make_app, open_screen

NOON = datetime(2026, 1, 15, 12, tzinfo=UTC).timestamp()
SIZES = [(80, 24), (120, 36), (200, 50)]
PANES = ["conversation", "plan", "approvals", "trace", "memory", "history"]
# A folder that gets each screen as a picture.
PICTURES = os.environ.get("ARIES_TEST_PICTURES")


@pytest.fixture(autouse=True)
def pinned(monkeypatch):
    """An event's time follows from its place in the log, and token counts do not follow the prompt's wording."""
    stamped = Session._stamped

    def stamp(session, event, seq, *rest):
        fixed = {"time": NOON + seq / 2, "seconds": 0.5, "usage": Usage(input=1000, output=20), "estimate": 1000}
        known = {name: value for name, value in fixed.items() if name in type(event).model_fields}
        return stamped(session, event.model_copy(update=known), seq, *rest)

    monkeypatch.setattr(Session, "_stamped", stamp)
    monkeypatch.setattr("aries.widgets.history.time", lambda: NOON + 300)
    # A slow machine would log drafts of a reply, and so move every later event.
    monkeypatch.setattr("aries.agents.loop.model_step.DRAFT_SECONDS", math.inf)


class TextFile(SingleFileSnapshotExtension):
    _file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture(autouse=True)
def without_a_sandbox(model, configure):
    configure("sandbox.enabled = false")  # Not every machine has one.


def captured(screen, name):
    """The screen's text, and a digest of each cell's colours, which as a picture would take twenty times the room."""
    strips = screen.app.screen._compositor.render_strips()
    if PICTURES:
        Path(PICTURES, f"{name}.svg").write_text(screen.app.export_screenshot(simplify=True))
    cells = [str(part.style.clear_meta_and_links()) for strip in strips for part in strip for _ in part.text]
    return screen.text().replace(screen.session, "0" * 12), sha256(repr(cells).encode()).hexdigest()[:16]


def test_a_verified_fix(snap_compare, project, model):
    async def act(pilot):
        await (screen := Screen(pilot)).started()
        await verified(screen, project, model)

    assert snap_compare(make_app(project, verify=CHECK), terminal_size=SIZES[1], run_before=act)


@pytest.mark.slow
@pytest.mark.parametrize("size", SIZES, ids=lambda size: "{}x{}".format(*size))
@pytest.mark.parametrize("scene", [empty, busy, failed, verified, unproven], ids=lambda scene: scene.__name__)
async def test_panes(snapshot, project, model, scene, size):
    """Each pane in both themes. Conversation is seen from the composer, with the others beside it."""
    flags, pages = {unproven: {"yolo": True}, failed: {}}.get(scene, {"verify": CHECK}), []
    async with open_screen(project, size, **flags) as screen:
        await scene(screen, project, model)
        for pane in PANES if scene in (empty, busy, failed) else PANES[:2]:
            await screen.press(*[DEFAULT_KEYS[pane]] * (pane != "conversation"))
            texts, digests = set(), []
            for theme in ("dark", "light"):
                await screen.ui.get(ThemeManager).apply(theme)
                await settled(screen)
                text, digest = captured(screen, "{}-{}x{}-{}-{}".format(scene.__name__, *size, pane, theme))
                texts.add(text)
                digests.append(f"{theme} {digest}")
            pages += [f"=== {pane}: {', '.join(digests)}", *sorted(texts)]
    assert "\n".join([*pages, ""]) == snapshot.use_extension(TextFile)
