"""The conversation as a fold over events. Every call in it has exactly one result, so any provider takes it."""

from collections.abc import Iterable

from .. import events as ev
from ..messages import Call, Message

NOT_RUN = "Not run: the run stopped first."

_PLANNING = "Plan mode is on: read and search, change nothing, and answer with what you would do."
_ACTING = "Plan mode is off: you may make changes again."


class History:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.call_ids: set[str] = set()
        self.unanswered: dict[str, Call] = {}
        self.draft = ""
        self._native_calls = True
        # How many messages there were after each of Aries's own, for as long as an attempt may go back there.
        self._marks: dict[int, int] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.EpochStarted(history=history):
                self.messages, self._marks = list(history), {}
                self._native_calls = bool(event.tools)
                self.call_ids = {call.id for message in history for call in message.calls}
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text) | ev.RuntimeMessage(text=text):
                self._close_turn()
                self.messages.append(Message(role="user", text=text))
                if isinstance(event, ev.RuntimeMessage):
                    self._marks[event.seq] = len(self.messages)
                else:  # The user's words are never forgotten.
                    self._marks = {}
            case ev.AttemptDropped():
                self.messages = self.messages[: self._marks.get(event.to)]
            case ev.PlanModeSet():
                self.messages.append(Message(role="user", text=_PLANNING if event.on else _ACTING))
            case ev.Rewound():
                self.messages, self.unanswered, self.draft = [], {}, ""
            case ev.ReplyDraft():
                self.draft += event.text
            case ev.ModelRetry():
                self.draft = ""
            case ev.ModelReply():
                self._add_reply(event)
            case ev.ToolFinished() if event.call_id in self.unanswered:
                self._add_result(self.unanswered.pop(event.call_id), event.output, ok=event.ok)
            case ev.RunFinished():
                self._close_turn()

    def can_go_back_to(self, seq: int) -> bool:
        return seq in self._marks

    def _add_reply(self, reply: ev.ModelReply) -> None:
        self.draft = ""
        self._close_turn()
        calls = reply.calls if self._native_calls else ()
        if reply.text.strip() or calls:
            self.messages.append(Message(role="assistant", text=reply.text, calls=calls, replay=reply.replay))
        self.unanswered = {call.id: call for call in reply.calls}
        self.call_ids.update(self.unanswered)

    def _add_result(self, call: Call, output: str, *, ok: bool) -> None:
        result = Message(role="tool", text=output, call_id=call.id, name=call.name, ok=ok)
        self.messages.append(result if self._native_calls else _flat(result))

    def _close_turn(self) -> None:
        for call in self.unanswered.values():
            self._add_result(call, NOT_RUN, ok=False)
        if self.draft.strip():
            self.messages.append(Message(role="assistant", text=f"{self.draft}\n[interrupted]"))
        self.unanswered, self.draft = {}, ""


def port(messages: Iterable[Message], *, native_calls: bool) -> tuple[Message, ...]:
    """History for another epoch: without reasoning, and with calls as text for a model that is offered no tools."""
    return tuple(each.model_copy(update={"replay": None}) if native_calls else _flat(each) for each in messages)


def _flat(message: Message) -> Message:
    if message.role == "tool":
        return Message(role="user", text=f"Result of {message.name}:\n{message.text}")
    calls = (call.model_dump_json(include={"name", "arguments"}) for call in message.calls)
    return Message(role=message.role, text="\n".join(filter(None, [message.text, *calls])))
