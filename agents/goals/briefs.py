"""What Aries tells a goal's model: its place in the team, what went wrong, and how its subgoals did."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...tools import ToolResult
from ...tools.common.text import clip, one_line
from ...tools.common.untrusted import marked
from .. import events as ev
from ..errors import AriesError
from ..events import SUCCESSES
from ..memory.hook import MemoryHook
from . import board
from .model import Tree
from .roles import Role

if TYPE_CHECKING:
    from ..memory.store import MemoryStore

MAX_FINDINGS = 8
MAX_EPISODES = 3


def for_teammate(root: Tree, tree: Tree, role: Role | None, found: Sequence[board.Finding]) -> list[ev.RuntimeMessage]:
    """Before its first run. The results that it waited for come first in line for the room."""
    goal, parts = tree.goal, [role.prompt if role else ""]
    parts += (
        [f"Your task is one part of this goal: {one_line(root[goal.parent].goal.text, 500)}"] if goal.parent else []
    )
    chosen = sorted(found, key=lambda finding: finding.goal in goal.after)[-MAX_FINDINGS:]
    source = board.source_of([goal, *chosen])
    if lines := "\n".join(finding.line(1500 if finding.goal in goal.after else 300) for finding in chosen):
        parts.append(f"The team's board:\n{marked(lines, source) if board.source_of(chosen) else lines}")
    text = "\n\n".join(filter(None, parts))
    told = ev.RuntimeMessage(text=text, purpose="goal", summary=f"Briefed as {goal.role}", leads=True, source=source)
    return [told] if text or source else []


async def after_setback(tree: Tree, session: str, memory: MemoryHook, *, local: bool) -> ev.RuntimeMessage:
    goal = tree.goal

    def episodes(library: "MemoryStore") -> str:
        from ..memory.recall import told

        found = (hit.memory for hit in library.search(goal.text[:2000], 20, private=local))
        like = [past for past in found if past.kind == "episode" and past.source != f"session {session}"]
        return told("Past runs like this one:\n", like[:MAX_EPISODES])

    past = ""
    if memory.config.settings.memory.enabled:
        with suppress(AriesError):  # The run reports it, as it recalls.
            past = await memory.use(episodes)
    text = f"The last try did not get it done. {clip(goal.setback, 4000)}\nPlan again, and take another way."
    summary = f"Planning again: {one_line(goal.setback, 150)}"
    return ev.RuntimeMessage(text=f"{past}\n\n{text}".lstrip(), purpose="goal", summary=summary)


def of_subgoals(tree: Tree) -> ToolResult:
    goals = [child.goal for child in tree.children]
    lines, source = "\n".join(board.result_of(goal).line(2000) for goal in goals), board.source_of(goals)
    note = "The changes of a subgoal that failed are not in the project."
    note += " Your own earlier changes were dropped." if tree.goal.base else ""
    text = f"{marked(lines, source) if source else lines}\n{note}"
    return ToolResult(text, ok=all(goal.stage in SUCCESSES for goal in goals), source=source)


def setback_of(end: ev.RunFinished) -> str:
    missing = "; ".join(
        f"{requirement.target} ({requirement.detail})" for requirement in end.requirements if not requirement.met
    )
    return " ".join(filter(None, [end.reason, missing and f"This is missing: {missing}."]))
