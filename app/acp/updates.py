"""A session's events as the protocol's updates."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from acp import schema

from ...agents import events as ev
from ...agents.views import describe
from ...tools.common.text import fenced, reveal_controls

_KINDS: dict[str, Any] = {
    "read_file": "read",
    "write_file": "edit",
    "edit_file": "edit",
    "bash": "execute",
    ev.PROVE: "execute",
    "grep": "search",
    "glob": "search",
    "plan": "think",
    "web_search": "search",
    "web_fetch": "fetch",
    "web_download": "fetch",
}


class Narrator:
    def __init__(self, project: Path, *, replaying: bool = False) -> None:
        self._project, self._replaying = project, replaying
        self._streamed = self._choosing = False
        self._titles: dict[str, str] = {}

    def updates(self, event: ev.Event, within: str = "") -> Iterator[Any]:
        """`within` begins the ids of a subagent's calls."""
        match event:
            case ev.SubagentEvent(event=ev.CallMade() | ev.CallStarted() | ev.CallEnded() as inner):
                yield from self.updates(inner, f"{event.call_id}.")
            case ev.CallMade():
                yield self._call(event, within + event.call_id)
            case ev.CallStarted():
                yield schema.ToolCallProgress(tool_call_id=within + event.call_id, status="in_progress")
            case ev.CallProgress():
                yield schema.ToolCallProgress(tool_call_id=event.call_id, content=[_block(event.text)])
            case ev.CallEnded():
                yield schema.ToolCallProgress(
                    tool_call_id=within + event.call_id,
                    status="completed" if event.ok else "failed",
                    content=[_block(event.diff, "diff") if event.diff else _block(event.output)],
                )
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text) if self._replaying:
                yield schema.UserMessageChunk(content=schema.TextContentBlock(text=text))
            case _:
                yield from self._words(event)

    def asking(self, question: ev.ApprovalRequested) -> schema.ToolCallUpdate:
        title, preview = self._titles.get(question.call_id, question.name), question.preview
        shown = _block(reveal_controls(preview.text), {"diff": "diff", "command": "sh"}.get(preview.kind, ""))
        if question.name == ev.PROVE:
            title = " ".join(describe.asking(question.name, question.reason))
        else:
            title = f"{title}: {question.reason}"
        return schema.ToolCallUpdate(
            tool_call_id=question.call_id,
            title=title,
            kind=_KINDS.get(question.name, "other"),
            content=[*([_block(question.warning)] if question.warning else []), shown],
        )

    def _call(self, call: ev.CallMade, call_id: str) -> schema.ToolCallStart:
        self._titles[call_id], path = describe.call_line(call), call.arguments.get("path")
        return schema.ToolCallStart(
            tool_call_id=call_id,
            title=self._titles[call_id],
            kind=_KINDS.get(call.name, "other"),
            status="pending",
            locations=[schema.ToolCallLocation(path=str(self._project / path))] if isinstance(path, str) else None,
            raw_input=call.arguments,
        )

    def _words(self, event: ev.Event) -> Iterator[Any]:
        match event:
            case ev.ModelStarted():
                self._streamed, self._choosing = False, event.choosing
            case ev.Delta(thinking=True):
                yield schema.AgentThoughtChunk(content=schema.TextContentBlock(text=event.text))
            case ev.Delta() if not self._choosing:
                self._streamed = True
                yield said(event.text)
            case ev.ModelReply(kind="answer" | "work") if event.text.strip():
                yield said("\n\n" if self._streamed else f"{event.text}\n\n")
            case ev.Notice(text=text) | ev.RuntimeMessage(summary=text) | ev.AttemptDropped(reason=text) if text:
                yield said(f"{fenced(text)}\n\n")
            case ev.ReviewStarted():
                yield schema.AgentThoughtChunk(
                    content=schema.TextContentBlock(text=f"{describe.REVIEWING[event.part]}.\n")
                )
            case ev.ModelRetry():
                yield said(f"\n\n{fenced(describe.retry_line(event))}\n\n")
            case ev.RunFinished() if describe.is_worth_a_receipt(event):
                yield said(fenced("\n".join(describe.receipt(event))))


def said(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))


def plan_of(log: Sequence[ev.Event], requirements: Sequence[ev.Requirement]) -> list[schema.PlanEntry]:
    """The model's steps, then what else must be proved. Only evidence completes one that names a proof."""
    steps = next((each.steps for each in reversed(log) if isinstance(each, ev.PlanRecorded)), ())
    ended_well = any(isinstance(each, ev.RunFinished) and each.status in ev.SUCCESSES for each in log)
    left, entries = [each for each in requirements if each.counts], []
    for step in (each for each in steps if not each.dropped):
        proof = next((each for each in left if (each.kind, each.target) == (step.kind, step.target)), None)
        left = [each for each in left if each is not proof]
        entries.append((step.text, proof.met if proof else ended_well))
    entries += [(f"{each.kind}: {each.target}", each.met) for each in left]
    return [
        schema.PlanEntry(content=text, priority="medium", status="completed" if done else "pending")
        for text, done in entries
    ]


def _block(text: str, language: str = "") -> schema.ContentToolCallContent:
    """Fenced, since editors draw Markdown, and an image in a page's text would be fetched."""
    return schema.ContentToolCallContent(
        content=schema.TextContentBlock(text=fenced(text).replace("\n", f"{language}\n", 1))
    )
