"""Keeping the Memory pane true to the files, and carrying out its keys."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ....agents import events as ev
from ....agents.context.instructions import Instructions, load_instructions
from ....agents.errors import AriesError
from ....agents.memory import views
from ....agents.memory.views import GraphLine, Node
from ....tools.common.files import make_private
from ....widgets.dialogs import Details, Question
from ....widgets.memory import MemoryPane
from ....widgets.pane import Pane
from ..context import Presenter, TuiContext
from ..editor import open_editor
from ..watching import watch

if TYPE_CHECKING:
    from ....agents.memory.model import Memory
    from ....agents.memory.store import MemoryStore

T = TypeVar("T")

MAX_FOUND = 40
MAX_PROBLEMS = 10
_PAGES = ("instructions", "problem")


@dataclass(frozen=True)
class _Place:
    label: str
    # The node at the centre. With none, `label` is a query.
    key: str = ""


class MemoryPresenter(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._pane = ui.panes.memory
        self._trail: list[_Place] = []
        self._outdated = asyncio.Event()
        self._closing = asyncio.Event()

    def refresh(self) -> None:
        self._outdated.set()

    def handle(self, request: Pane.Request) -> None:
        if isinstance(request, MemoryPane.Acted):
            self._ui.do(partial(self._act, request.act, request.node))

    async def show(self, event: ev.Event, *, live: bool) -> None:
        if isinstance(event, ev.RunStarted) and not self._pane.has_focus_within:
            self._trail.clear()
        recalls = isinstance(event, ev.RuntimeMessage) and event.recalled
        if recalls or isinstance(event, ev.RunStarted | ev.RunFinished):
            self.refresh()

    async def after_replay(self) -> None:
        self.refresh()

    async def close(self) -> None:
        self._closing.set()

    async def use(self, work: Callable[["MemoryStore"], T]) -> T:
        try:
            return await self._ui.agent.memory.use(work)
        finally:
            self.refresh()

    async def keep_current(self) -> None:
        self.refresh()
        self._ui.app.run_worker(self._watch(self._ui.agent.memory.folder.root))
        while await self._outdated.wait() and not self._closing.is_set():
            self._outdated.clear()
            place = self._trail[-1] if self._trail else None
            with self._pane.guarded():
                try:
                    lines = await self._lines(place)
                except AriesError as error:
                    lines = [GraphLine(Node("problem:index", "problem", str(error)))]
                self._pane.draw(lines, place.label if place else "")

    def light(self, recalled: dict[str, str]) -> None:
        """Show what an earlier turn recalled."""
        self._pane.recalled = dict(recalled)
        self._go()

    async def _act(self, act: str, node: Node | None) -> None:
        if act == "search":
            await self._ask_for_query()
        elif act == "back":
            self._go(*self._trail[:-1])
        elif node and act == "read" and (node.memory or node.kind in _PAGES):
            await self._read(node)
        elif node and act in ("read", "centre") and node.kind not in _PAGES:
            self._go(*self._trail, _Place(node.label, node.key))
        elif node and act == "edit" and (file := self._file_of(node)):
            await open_editor(self._ui, file)
            self.refresh()
        elif node and node.memory:
            await self._change(act, node.memory)

    async def confirm_forgetting(self, memory: "Memory") -> None:
        async def forget() -> None:
            await self._ui.say(views.farewell(await self.use(lambda store: store.forget(memory.id))))

        await self._ui.confirm("Forget this?", memory.text, {"y": ("forgets", forget)})

    async def _confirm_sharing(self, memory: "Memory") -> None:
        async def share(work: Callable[["MemoryStore"], list["Memory"]]) -> None:
            await self._ui.say(views.sharing(await self.use(work)))

        one = partial(share, lambda store: [store.mark(memory.id, private=False)])
        every = partial(share, lambda store: store.share_all())
        text = f"{memory.text}\n\nAll means every memory and episode that has come from a local conversation so far."
        choices = {"y": ("shares this", one), "a": ("shares all", every)}
        await self._ui.confirm("Let cloud models have this?", text, choices)

    async def _change(self, act: str, memory: "Memory") -> None:
        say = self._ui.say
        if act == "forget":
            await self.confirm_forgetting(memory)
        elif act == "pin":
            await self.use(lambda store: store.mark(memory.id, pinned=not memory.pinned))
        elif act == "share" and memory.private:
            await self._confirm_sharing(memory)
        elif act == "accept":
            await say(views.confirmation(await self.use(lambda store: store.accept(memory.id))))
        elif act == "reject":
            await say(views.rejection(await self.use(lambda store: store.reject(memory.id))))

    def _go(self, *trail: _Place) -> None:
        self._trail = list(dict.fromkeys(trail))
        self.refresh()

    async def _lines(self, place: _Place | None) -> list[GraphLine]:
        memory, recalled = self._ui.agent.memory, list(self._pane.recalled)
        lines = [] if await memory.is_empty() else await memory.use(partial(_drawn, place, recalled))
        if place:
            return lines or [GraphLine(remark="Nothing is here. ← goes back.")]
        return [*lines, *_lines_of(await asyncio.to_thread(load_instructions, memory.config.project))]

    async def _ask_for_query(self) -> None:
        question = Question("Search memory", "Words, a name or a date")
        await self._ui.app.push_screen(
            question, lambda text: self._go(*self._trail, _Place(text[:1000])) if text else None
        )

    async def _read(self, node: Node) -> None:
        if not (shown := node.memory):
            heading, _, text = node.label.partition("\n")
            await self._ui.app.push_screen(Details(node.kind.capitalize(), [(heading, text)]))
            return
        memory, track = await self.use(lambda store: store.find_with_track(shown.id))
        sections = views.sections(memory, track, str(self._file_of(node)))
        why = [("Recalled because", self._pane.recalled[memory.id])] if memory.id in self._pane.recalled else []
        await self._ui.app.push_screen(Details(memory.id, [sections[0], *why, *sections[1:]]))

    def _file_of(self, node: Node) -> Path | None:
        root, name = self._ui.agent.memory.folder.root, node.key.partition(":")[2]
        if node.memory:
            return root / node.memory.path
        if node.kind in _PAGES and name.lower().endswith(".md"):
            return (root if node.kind == "problem" else self._ui.config.project) / name
        return None

    async def _watch(self, folder: Path) -> None:
        with suppress(OSError):
            await asyncio.to_thread(make_private, folder)
        async for _ in watch(folder, self._closing, watch_filter=_is_not_the_index):
            self.refresh()


def _is_not_the_index(_change: object, path: str) -> bool:
    return not Path(path).name.startswith(("index.db", "."))


def _drawn(place: _Place | None, recalled: list[str], store: "MemoryStore") -> list[GraphLine]:
    from ....agents.memory import drawing

    if place and not place.key:
        return drawing.listed(hit.memory for hit in store.search(place.label, MAX_FOUND))
    with store.index.reading() as view:
        if place:
            return drawing.around(view, place.key)
        problems = list(view.problems().items())[:MAX_PROBLEMS]
        skipped = (Node(f"problem:{path}", "problem", f"Skipped {Path(path).name}:\n{why}.") for path, why in problems)
        return [*map(GraphLine, skipped), *drawing.overview(view, recalled)]


def _lines_of(instructions: Instructions) -> list[GraphLine]:
    file = instructions.file
    lines = [GraphLine(Node("problem:", "problem", instructions.warning))] if instructions.warning else []
    return (
        [*lines, GraphLine(Node(f"instructions:{file}", "instructions", f"{file}\n{instructions.text}"))]
        if file
        else lines
    )
