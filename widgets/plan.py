from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..agents import events as ev
from ..agents.proof.summary import why_unproven
from ..agents.views import describe
from ..tools.common.text import one_line
from . import content
from .pane import Pane
from .styles import BAD, GOOD, MUTED, UNPROVEN, WARN

_GOAL_STYLES = {
    "verified": GOOD,
    "unproven": UNPROVEN,
    "answered": "",
    "running": "",
    "queued": MUTED,
    "waiting": WARN,
    "interrupted": MUTED,
}


@dataclass(frozen=True)
class GoalLine:
    goal: str
    text: str
    # As screens call it.
    status: str
    detail: str
    paused: bool

    def drawn(self, width: int) -> Content:
        note = Content.styled(f"  {one_line(self.detail or self.status, max(width // 3, 10))}", MUTED)
        text = Content.styled(self.text, _GOAL_STYLES.get(self.status, BAD))
        return text.truncate(max(width - note.cell_length, 10), ellipsis=True) + note


class PlanPane(Pane):
    TITLE = "Plan"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("w", "waive"), Binding("a", "add"), Binding("p", "pause")]

    @dataclass
    class ProofWanted(Pane.Request):
        call_id: str

    @dataclass
    class Waived(Pane.Request):
        requirement: ev.Requirement

    @dataclass
    class GoalActed(Pane.Request):
        verb: str
        goal: str

    class AdditionWanted(Pane.Request):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._rows = OptionList(markup=False)
        self._request = ""
        self._plan: ev.PlanRecorded | None = None
        self._requirements: Sequence[ev.Requirement] = ()
        self._proof: ev.Proof | None = None
        self._unproven = False
        self._by_row: dict[int | None, ev.Requirement] = {}
        self._proof_rows = range(0)
        self._goals: Sequence[GoalLine] = ()
        self._goal_by_row: dict[int | None, GoalLine] = {}

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._rows

    async def reset(self) -> None:
        self._request, self._plan = "", None
        self.show_requirements(())

    async def show(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted(continues=False):
                self._request, self._plan = event.prompt, None
                self.show_requirements(())
            case ev.PlanRecorded():
                self._plan = event
                self._draw()
            case ev.RunFinished():
                self.show_requirements((*event.requirements, *event.excused), event.proof, unproven=event.unproven)

    def show_requirements(
        self, requirements: Sequence[ev.Requirement], proof: ev.Proof | None = None, *, unproven: bool = False
    ) -> None:
        self._requirements = requirements
        self._proof = proof
        self._unproven = unproven
        with self.guarded():
            self._draw()

    def show_goals(self, goals: Sequence[GoalLine]) -> None:
        if list(goals) != list(self._goals):
            self._goals = goals
            with self.guarded():
                self._draw()

    def on_resize(self) -> None:
        if self._goals:
            self._draw()

    def action_pause(self) -> None:
        if line := self._goal_by_row.get(self._rows.highlighted):
            self.post_message(self.GoalActed("resume" if line.paused else "pause", line.goal))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        if line := self._goal_by_row.get(event.option_index):
            self.post_message(self.GoalActed("show", line.goal))
        elif (requirement := self._requirement_at(event.option_index)) and requirement.call_id:
            self.post_message(self.ProofWanted(requirement.call_id))
        elif requirement:
            self.notify("No call has proved or disproved this yet.")

    def action_waive(self) -> None:
        if (requirement := self._by_row.get(self._rows.highlighted)) and requirement.counts and not requirement.met:
            self.post_message(self.Waived(requirement))
        else:
            self.notify("Only a missing or stale requirement can be waived.")

    def action_add(self) -> None:
        self.post_message(self.AdditionWanted())

    def _requirement_at(self, row: int) -> ev.Requirement | None:
        """The lines of the proof belong to the change."""
        if row in self._proof_rows:
            return next((each for each in self._requirements if each.source == "change"), None)
        return self._by_row.get(row)

    def _draw(self) -> None:
        place = self._rows.highlighted
        chosen = self._by_row.get(place)
        outline = self._outline()
        self._by_row = dict(enumerate(self._requirements, len(outline)))
        rows = [*outline, *map(content.finding, describe.evidence_lines(self._requirements, self._proof))]
        self._proof_rows = range(len(outline) + len(self._requirements), len(rows))
        rows += [Content.styled("Goals", "bold")] if self._goals else []
        self._goal_by_row = dict(enumerate(self._goals, len(rows)))
        self._rows.set_options(map(Option, [*rows, *(each.drawn(self.size.width - 3) for each in self._goals)]))
        same = (row for row, each in self._by_row.items() if chosen and each.target == chosen.target)
        # Whoever is reading the pane keeps their place; otherwise it waits on the first requirement.
        start = place if self._rows.has_focus else next(iter(self._by_row), 0)
        self._rows.highlighted = next(same, start)
        keys = "Enter proof · w waive · a add" if self._requirements else "a add"
        self.show_keys(keys + " · p pause" * bool(self._goals))

    def _outline(self) -> list[Content]:
        if not (objective := self._plan.objective if self._plan else self._request):
            empty = Content.styled("The objective, its steps and their proof will appear here.", MUTED)
            return [] if self._goals else [empty]
        parts = [Content.styled(one_line(objective, 200), "bold")]
        if self._plan:
            for number, step in enumerate(self._plan.steps, 1):
                dropped = f" (dropped: {step.dropped})" if step.dropped else ""
                parts.append(content.plain(f"{number}. {step.text}{dropped}", MUTED if dropped else ""))
            parts += [content.plain(f"Constraint: {constraint}", MUTED) for constraint in self._plan.constraints]
        if self._unproven:
            parts.append(content.headline("unproven", why_unproven(self._proof)))
        return parts
