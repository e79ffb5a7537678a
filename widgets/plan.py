from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ..agents import events as ev
from ..tools.text import one_line
from . import content
from .content import MUTED
from .pane import Pane


class PlanPane(Pane):
    TITLE, KEY = "Plan", "f3"

    def __init__(self) -> None:
        super().__init__()
        self._body = Static()
        self._request = ""
        self._plan: ev.PlanRecorded | None = None
        self._requirements: Sequence[ev.Requirement] = ()

    def compose(self) -> ComposeResult:
        self._draw()
        yield VerticalScroll(self._body)

    async def reset(self) -> None:
        self._request, self._plan, self._requirements = "", None, ()
        self._draw()

    async def show(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted(continues=False):
                self._request, self._plan, self._requirements = event.prompt, None, ()
            case ev.PlanRecorded():
                self._plan = event
            case ev.RunFinished():
                self._requirements = event.requirements
            case _:
                return
        self._draw()

    def _draw(self) -> None:
        if not (objective := self._plan.objective if self._plan else self._request):
            self._body.update(Content.styled("The objective, its steps and their proof will appear here.", MUTED))
            return
        parts = [Content.styled(one_line(objective, 200), "bold")]
        if self._plan:
            for number, step in enumerate(self._plan.steps, 1):
                dropped = f" (dropped: {step.dropped})" if step.dropped else ""
                parts.append(content.plain(f"{number}. {step.text}{dropped}", MUTED if dropped else ""))
            parts += [content.plain(f"! {constraint}", MUTED) for constraint in self._plan.constraints]
        self._body.update(content.lines(*parts, *map(content.requirement, self._requirements)))
