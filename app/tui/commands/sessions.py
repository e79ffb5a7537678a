"""Slash commands for sessions: moving between them, copying from them, and their window and cost."""

import asyncio
from functools import partial
from pathlib import Path

from ....agents import events as ev
from ....agents.errors import UsageError
from ....agents.session.rewinds import surviving
from ....agents.views import describe
from ....agents.views.transcript import transcript_of
from ....tools.common.text import counted, one_line
from .. import session_view
from ..clipboard import copy, copy_code
from ..context import TuiContext
from ..presenters.history import HistoryPresenter


async def clear(ui: TuiContext, _: str) -> None:
    """Start a new session; this one stays in History"""
    await session_view.clear(ui)


async def sessions(ui: TuiContext, words: str) -> None:
    """Go to past runs, or search them: /sessions [WORDS]"""
    await ui.get(HistoryPresenter).search(words)
    ui.layout.go_to("History")


async def resume(ui: TuiContext, session: str) -> None:
    """Go on with the last other session, or with /resume ID"""
    recent = await ui.agent.store.recent(ui.config.repository, 2)
    others = (other.id for other in recent if other.id != ui.agent.session.id)
    await session_view.resume(ui, session or next(others, "last"))


async def fork(ui: TuiContext, _: str) -> None:
    """Go on in a copy of this session"""
    await ui.get(HistoryPresenter).fork(ui.shown_session)


async def leave(ui: TuiContext, _: str) -> None:
    """Leave Aries"""
    ui.app.exit()


async def copy_last(ui: TuiContext, words: str) -> None:
    """Copy the last reply, or with `code` a block of it"""
    if words.lower() not in ("", "code"):
        raise UsageError("It is /copy, or /copy code.")
    log = surviving(await ui.agent.store.events(ui.shown_session, last=1000))
    said = (each.text for each in reversed(log) if isinstance(each, ev.ModelReply) and each.kind != "choice")
    if not (text := next(filter(str.strip, said), "")):
        raise UsageError("There is no reply to copy yet.")
    await (copy_code if words else copy)(ui, text)


async def export(ui: TuiContext, name: str) -> None:
    """Save this session as Markdown: /export [FILE]"""
    session = ui.shown_session
    if not (log := await ui.agent.store.events(session)):
        raise UsageError("There is nothing to export yet.")
    file = ui.config.locate(name.strip("\"'") or f"aries-{session}.md", ui.config.folder)
    try:
        file = await asyncio.to_thread(lambda: _write_new(file, transcript_of(log), numbered=not name))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot write {file}: {getattr(error, 'strerror', error)}. Name another file.") from None
    await ui.say(f"Saved to {file}")


def _write_new(file: Path, text: str, *, numbered: bool) -> Path:
    """Nothing is ever overwritten."""
    others = (file.with_stem(f"{file.stem}-{n}") for n in range(2, 1000))
    free = next((each for each in (file, *others) if not each.exists()), file) if numbered else file
    with free.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return free


async def compact(ui: TuiContext, keep: str) -> None:
    """Make room in the window now; /compact WHAT TO KEEP"""
    ui.require_own_idle()
    ui.runs.background_task("compacting", partial(_compact, ui, keep), "Stopped. The conversation is as it was.")


async def context(ui: TuiContext, _: str) -> None:
    """Show where the tokens go"""
    if ui.viewing:
        ui.require_own_idle()
    await ui.say("\n".join(await ui.agent.context()), "")


async def _compact(ui: TuiContext, keep: str) -> None:
    try:
        await ui.agent.compact(keep)
    finally:
        if ui.app.is_running:
            for event in ui.agent.take_events():
                if event.seq:  # What was only to be shown meanwhile is out of date.
                    await session_view.show_live(ui, event)


async def cost(ui: TuiContext, _: str) -> None:
    """Show this session's tokens and cost, by model"""
    by_model: dict[str, list[ev.ModelUsed]] = {}
    for event in await ui.agent.store.events(ui.shown_session):
        if used := ev.spending(event):
            where = " in reviews" if isinstance(used, ev.Reviewed) else " in subagents" * (used is not event)
            by_model.setdefault(one_line(used.model) + where, []).append(used)
    if len(by_model) > 1:
        by_model["In all"] = [each for calls in by_model.values() for each in calls]
    lines = [f"{name}: {_summed(calls)}" for name, calls in by_model.items()]
    await ui.say("\n".join(lines) or "No model has been asked in this session yet.", "")


def _summed(used: list[ev.ModelUsed]) -> str:
    read, cached, written = (
        sum(getattr(each.usage, kind) for each in used) for kind in ("input", "cache_read", "output")
    )
    prices = [each.cost for each in used if each.cost is not None]
    price = describe.dollars(sum(prices) if prices else None) + " and some unpriced" * (0 < len(prices) < len(used))
    tokens = f"{read:,} in{f' ({cached:,} cached)' * bool(cached)}, {written:,} out"
    return (
        f"{price} · {counted(len(used), 'call')} · {tokens} · {describe.duration(sum(each.seconds for each in used))}"
    )
