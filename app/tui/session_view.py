"""Which session is on screen, and the way of its events to the panes and the presenters."""

import asyncio
from contextlib import nullcontext
from functools import partial

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.agent.sessions import worktree_of
from ...agents.config import Config
from ...agents.relocation import open_config
from ...agents.session.rewinds import surviving
from ...widgets.styles import WARN
from .context import TuiContext

EVENTS_REPLAYED = 300
# Replies are what is slow to draw, and the conversation would not keep many more.
REPLIES_REPLAYED = 25


async def show_live(ui: TuiContext, event: ev.Event) -> None:
    # A run begins by repeating what was logged since the last one, which a replay may have shown already.
    if event.session == ui.agent.session.id and not 0 < event.seq <= ui.last_shown_seq:
        # The rest of the reply and the receipt come in one frame.
        with ui.app.batch_update() if isinstance(event, ev.RunFinished) else nullcontext():
            await _show(ui, event, live=True)


async def replay(ui: TuiContext, session: str) -> None:
    log = await ui.agent.store.events(session, last=EVENTS_REPLAYED)
    events = surviving(log)
    replies = [n for n, event in enumerate(events) if isinstance(event, ev.ModelReply) and event.text]
    first_told = replies[-REPLIES_REPLAYED - 1] + 1 if len(replies) > REPLIES_REPLAYED else 0
    # Set first, so that the live requirements are not drawn over those of another session.
    ui.viewing = None if session == ui.agent.session.id else session
    ui.last_shown_seq = 0
    for presenter in ui.presenters:
        presenter.reset()
    with ui.app.batch_update():
        for pane in ui.panes:
            pane.forget_fault()
            with pane.guarded():
                await pane.reset()
        if log and (first_told or log[0].seq > 1):
            await ui.say(f"Earlier events are left out here; `aries trace {session}` has them all.")
        for n, event in enumerate(events):
            await _show(ui, event, live=False, tell=n >= first_told)
    ui.panes.conversation.rest()
    ui.show_rest()
    for presenter in ui.presenters:
        await presenter.after_replay()


async def leave_replay(ui: TuiContext) -> None:
    if ui.viewing:
        await replay(ui, ui.agent.session.id)


async def resume(ui: TuiContext, session: str) -> None:
    ui.require_idle()
    if worktree := await worktree_of(ui.agent.store, ui.config, session):
        ui.viewing, old = None, ui.config
        config = await asyncio.to_thread(open_config, worktree, yolo=old.yolo, environment=old.environment, **old.flags)
        await reconfigure(ui, config)
    await ui.agent.sessions.resume(session)
    await enter_session(ui)
    if worktree:
        await ui.say(f"This session works in {worktree}.")


async def clear(ui: TuiContext) -> None:
    ui.require_idle()
    await ui.agent.sessions.new()
    await enter_session(ui)


async def reconfigure(ui: TuiContext, config: Config) -> None:
    """Go on in the same session, under other settings."""
    ui.require_own_idle()
    old = ui.agent
    ui.started_agent = await Agent.start(config)
    ui.config = config
    await ui.agent.take_over(old)
    ui.status.show_mode(ui.agent.gate.mode)
    await announce_sandbox(ui)
    await enter_session(ui)


async def enter_session(ui: TuiContext) -> None:
    await replay(ui, ui.agent.session.id)
    if ui.agent.model_name:
        await ui.runs.attempt(partial(announce_model, ui))


async def use_model(ui: TuiContext, name: str) -> None:
    ui.make_way()
    ui.status.show_activity("loading the model")
    try:
        model = await ui.agent.switch_model(name)
    finally:
        ui.show_rest()
    await asyncio.to_thread(ui.config.home.remember_model, model.name)
    await ui.say(f"Now using {model.name}.")
    await announce_model(ui)


async def announce_model(ui: TuiContext) -> None:
    model = await ui.agent.choose_model()
    ui.status.show_model(model.name, local=model.local)
    if disclosure := ui.agent.selector.disclosure(ui.agent.session.state):
        await ui.say(f"{disclosure} /clear first to send none of it.", WARN)


async def announce_sandbox(ui: TuiContext) -> None:
    ui.status.show_sandbox(active=(await ui.agent.toolbox.sandbox.status()).active)


async def _show(ui: TuiContext, event: ev.Event, *, live: bool, tell: bool = True) -> None:
    ui.last_shown_seq = event.seq or ui.last_shown_seq
    for pane in ui.panes:
        if tell or pane is not ui.panes.conversation:
            with pane.guarded():
                await pane.show(event)
    for presenter in ui.presenters:
        await presenter.show(event, live=live)
