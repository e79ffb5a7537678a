"""What the models of a team are told: a subgoal's task, a conflict, and the results that a lead has waited for."""

from collections.abc import Sequence
from contextlib import suppress

from ...tools import Evidence, ToolError, ToolResult
from ...tools.code.textfile import TextFile
from ...tools.common.text import clip, fenced, one_line
from ...tools.common.untrusted import marked
from .. import events as ev
from ..config import Config
from ..events import SUCCESSES
from ..gate.boundary import Boundary
from ..scheduling.model import Goal, Tree, source_of
from ..store.sessions import Store
from .board import Finding, result_of
from .changes import unmerged_diffs
from .worktrees import Worktrees

MAX_CONFLICT_CHARACTERS = 12_000
MAX_DIFF_CHARACTERS = 6000
MAX_INTRODUCED = 8


def introduction(
    root: Tree, tree: Tree, role_prompt: str, found: Sequence[Finding], config: Config
) -> list[ev.RuntimeMessage]:
    """What a subgoal's model is told first. Of the findings, the results that it waited for have priority."""
    goal, parts = tree.goal, [role_prompt]
    if goal.parent:
        parts.append(f"Your task is one part of this goal: {one_line(root[goal.parent].goal.text, 500)}")
    if config.shares_check and config.verify:
        parts.append(f"`{config.verify}` checks the whole goal, so your teammates' parts may still fail in it.")
    chosen = sorted(found, key=lambda finding: finding.goal in goal.after)[-MAX_INTRODUCED:]
    source = source_of([goal, *chosen])
    if lines := "\n".join(finding.line(1500 if finding.goal in goal.after else 300) for finding in chosen):
        parts.append(f"The team's board:\n{marked(lines, source) if source_of(chosen) else lines}")
    text = "\n\n".join(filter(None, parts))
    told = ev.RuntimeMessage(
        text=text, purpose="goal", summary=f"Briefed as {goal.role or 'lead'}", leads=True, source=source
    )
    return [told] if text or source else []


async def subgoal_report(tree: Tree, worktrees: Worktrees) -> ToolResult:
    """What a goal's model is told once its subgoals have ended."""
    goals = [child.goal for child in tree.children]
    lines, source = "\n".join(result_of(goal).line(2000) for goal in goals), source_of(goals)
    for goal in (goal for goal in goals if goal.stage not in SUCCESSES):
        diff = "".join(text for _, text in await unmerged_diffs(goal, worktrees)).encode(errors="replace").decode()
        lines += f"\nWhat {goal.id} had written:\n{fenced(clip(diff, MAX_DIFF_CHARACTERS))}" * bool(diff)
    have_succeeded = all(goal.stage in SUCCESSES for goal in goals)
    note = "Their changes are in the project, and Aries checks the whole when you answer."
    note = note if have_succeeded else "The changes of a subgoal that failed are not in the project. Make it good."
    note += " Your own earlier changes were dropped." if tree.goal.base else ""
    text = f"{marked(lines, source) if source else lines}\n{note}"
    return ToolResult(text, ok=have_succeeded, source=source)


async def outside_evidence(store: Store, tree: Tree) -> list[Evidence]:
    """What its subgoals did beyond the project's files. Without it, the lead would be sent back to do that again."""
    logs = [await store.events(child.goal.session) for child in tree.children if child.goal.runs]
    results = (event for log in logs for event in log if isinstance(event, ev.ToolFinished))
    return [each for result in results for each in result.evidence if each.kind in ("record", "sent", "url", "nothing")]


def conflict_messages(goal: Goal, boundary: Boundary) -> list[ev.RuntimeMessage]:
    """With as many of the files as fit, which spares the coder reading them. It blocks."""
    summary, room = f"A conflict in {one_line(', '.join(goal.conflicts), 150)}", MAX_CONFLICT_CHARACTERS
    messages = [ev.RuntimeMessage(text=clip(goal.setback, room), purpose="goal", summary=summary)]
    for name in goal.conflicts:
        with suppress(OSError, ToolError):
            if len((file := TextFile.read(boundary.resolve(name))).text) <= room:
                text, room = f"{name} is now:\n{fenced(file.text)}", room - len(file.text)
                messages.append(ev.RuntimeMessage(text=text, purpose="goal", files=(name,), digest=file.digest))
    return messages
