"""What is proved: the steps, the requirements, and how each test did before the change and after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from ..agents import events as ev
from ..agents.proof.summary import detail_of, why_unproven
from ..agents.views import describe
from ..tools.common.text import counted, one_line
from . import content
from .list_pane import ListPane, Row
from .pane import Pane
from .styles import BAD, GOOD, MUTED, UNPROVEN, WARN
from .wrapping import Hint, hanging, under

# Of each kind: beside the conversation, and once the pane is open.
MAX_TESTS_BESIDE, MAX_TESTS = 6, 100

_GOAL_STYLES = {
    "verified": GOOD,
    "unproven": UNPROVEN,
    "answered": "",
    "running": "",
    "queued": MUTED,
    "waiting": WARN,
    "interrupted": MUTED,
}
_OUTCOME_STYLES = {"pass": GOOD, "fail": BAD, "none": MUTED, "?": MUTED}


@dataclass(frozen=True)
class GoalLine:
    goal: str
    text: str
    # As screens call it.
    status: str
    detail: str
    paused: bool

    def drawn(self, width: int) -> Content:
        note = Content.styled(f"  {one_line(self.detail or self.status, 120)}", MUTED)
        return hanging(Content.styled(self.text, _GOAL_STYLES.get(self.status, BAD)) + note, width)


Item = ev.Requirement | GoalLine


class PlanPane(ListPane[Item]):
    TITLE, PURPOSE = "Plan", "what is proved"
    EMPTY = "The steps of a job will appear here with their proof: how each test did before the change, and after it."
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
        self._plan: ev.PlanRecorded | None = None
        self._requirements: Sequence[ev.Requirement] = ()
        self._proof: ev.Proof | None = None
        self._unproven = False
        self._goals: Sequence[GoalLine] = ()

    async def reset(self) -> None:
        self._plan = None
        self.show_requirements(())

    async def show(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted(continues=False) if self._plan or self._requirements or self._proof:
                await self.reset()
            case ev.PlanRecorded():
                self._plan = event
                self.redraw()
            case ev.RunFinished():
                self.show_requirements((*event.requirements, *event.excused), event.proof, unproven=event.unproven)

    def show_requirements(
        self, requirements: Sequence[ev.Requirement], proof: ev.Proof | None = None, *, unproven: bool = False
    ) -> None:
        self._requirements, self._proof, self._unproven = requirements, proof, unproven
        self.redraw()

    def show_goals(self, goals: Sequence[GoalLine]) -> None:
        if list(goals) != list(self._goals):
            self._goals = goals
            self.redraw()

    def action_pause(self) -> None:
        if isinstance(line := self.chosen, GoalLine):
            self.post_message(self.GoalActed("resume" if line.paused else "pause", line.goal))

    def action_waive(self) -> None:
        if requirement := self._waivable:
            self.post_message(self.Waived(requirement))
        else:
            self.notify("Only a missing or stale requirement can be waived.")

    def action_add(self) -> None:
        self.post_message(self.AdditionWanted())

    def selected(self, value: Item | None) -> None:
        if isinstance(value, GoalLine):
            self.post_message(self.GoalActed("show", value.goal))
        elif value and value.call_id:
            self.post_message(self.ProofWanted(value.call_id))
        elif value:
            self.notify("No call has proved or disproved this yet.")

    def first_choice(self, rows: Sequence[Row[Item]]) -> Row[Item] | None:
        return next((row for row in rows if row.value), None) or super().first_choice(rows)

    def summary(self) -> Content | str:
        if self._unproven:
            return Content.styled("unproven", UNPROVEN)
        if counting := [each for each in self._requirements if each.counts]:
            met = sum(each.met for each in counting)
            return Content.styled(f"{met} of {len(counting)} proven", GOOD if met == len(counting) else WARN)
        return "nothing proven yet" if self._plan or self._requirements else ""

    def keys(self) -> list[Hint]:
        keys = [("w", "waive")] if self._waivable else []
        if isinstance(chosen := self.chosen, GoalLine):
            keys = [("Enter", "show"), ("p", "resume" if chosen.paused else "pause")]
        elif chosen and chosen.call_id:
            keys.insert(0, ("Enter", "its proof"))
        return [*keys, ("a", "add a requirement")]

    def rows(self, width: int) -> Iterator[Row[Item]]:
        goals = [Row[Item](each.drawn(width), each.goal, each) for each in self._goals]
        sections = (
            [Row[Item](hanging(line, width), ("outline", n)) for n, line in enumerate(self._outline())],
            list(self._requirement_rows(width)),
            list(self._proof_rows(self._proof, width)) if self._proof else [],
            [Row[Item](Content.styled("Goals", "bold")), *goals] if goals else [],
        )
        for n, section in enumerate(filter(None, sections)):
            yield from [Row(Content()), *section] if n else section

    @property
    def _waivable(self) -> ev.Requirement | None:
        chosen = self.chosen
        return chosen if isinstance(chosen, ev.Requirement) and chosen.counts and not chosen.met else None

    def _outline(self) -> Iterator[Content]:
        if plan := self._plan:
            yield Content.styled(one_line(plan.objective, 200), "bold")
            for number, step in enumerate(plan.steps, 1):
                dropped = f" (dropped: {step.dropped})" if step.dropped else ""
                yield Content.styled(f"{number}. ", MUTED) + content.plain(step.text + dropped, MUTED * bool(dropped))
            yield from (content.plain(f"Constraint: {constraint}", MUTED) for constraint in plan.constraints)

    def _requirement_rows(self, width: int) -> Iterator[Row[Item]]:
        if self._unproven:
            yield Row(hanging(content.headline("unproven", why_unproven(self._proof)), width))
        for each in self._requirements:
            is_shown_below = each.source == "change" and each.met and self._proof and self._proof.shown_by
            shown = each.model_copy(update={"detail": ""}) if is_shown_below else each
            line = content.finding(describe.requirement_line(shown, self._proof))
            if line.cell_length > width and "  (" in line.plain:  # Its detail gets a line of its own.
                at = line.plain.index("  (")
                line = content.lines(line[:at], line[at:])
            yield Row(hanging(line, width), (each.kind, each.target), each)

    def _proof_rows(self, proof: ev.Proof, width: int) -> Iterator[Row[Item]]:
        """They belong to the change, and lead to its experiment."""
        change = next((each for each in self._requirements if each.source == "change"), None)
        tests = list(self._test_lines(proof, width))
        if any(names for *_, names in _outcomes(proof)):
            yield Row(Content.styled("before → after", MUTED))
        remarks = [
            *(f"! Possible new fault: {one_line(each, 300)}" for each in proof.faults),
            *(f"? {one_line(each, 300)}" for each in proof.unknown),
            *(f"- {one_line(each, 300)}" for each in proof.notes),
        ]
        for n, line in enumerate([*tests, *(hanging(content.finding(each), width) for each in remarks)]):
            yield Row(line, ("proof", n), change)

    def _test_lines(self, proof: ev.Proof, width: int) -> Iterator[Content]:
        limit, file = MAX_TESTS if self.is_open else MAX_TESTS_BESIDE, ""
        for before, after, remark, names in _outcomes(proof):
            lead = Content(" → ").join([_outcome(before), _outcome(after)]) + " "
            for name in names[:limit]:
                own_file, _, test = name.partition("::")
                heading = [Content.styled(one_line(own_file, 300), "$secondary")] if test and own_file != file else []
                file, notes = own_file, [remark, detail_of(proof, name) if self.is_open else ""]
                yield content.lines(
                    *(hanging(each, width) for each in heading),
                    under(lead, Content(one_line(test or name, 300)), width),
                    *(under(Content("  "), Content.styled(note, MUTED), width) for note in notes if note),
                )
            if more := names[limit:]:
                yield lead + Content.styled(f"and {len(more):,} more", MUTED)
        if proof.shown_by and (others := proof.passing - len(proof.shown_by)) > 0:
            yield Content.styled(f"{counted(others, 'other test')} pass{'es' * (others == 1)}", MUTED)


def _outcome(word: str) -> Content:
    return Content.styled(word.ljust(4), _OUTCOME_STYLES.get(word, WARN))


def _outcomes(proof: ev.Proof) -> list[tuple[str, str, str, Sequence[str]]]:
    """For each kind of test: how it did before and after, what that means where it is not plain, and the tests."""
    changed = [name for name in proof.changed_tests if name not in proof.bent]
    return [
        ("pass", "fail", "", proof.broken),
        ("fail", "edited", "bent to the bug", proof.bent),
        ("fail", "pass", "", proof.shown_by),
        ("pass", "edited", "its old form fails", changed),
        ("none", "fail", "", proof.added_failing),
        ("fail", "fail", "", proof.already_failing),
        ("?", "flaky", "", proof.flaky),
    ]
