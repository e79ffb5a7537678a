"""The conversation as a fold over events. Every call in it has exactly one result, so any provider takes it."""

from collections.abc import Iterable, Sequence

from ...tools.contract import Image
from .. import events as ev
from ..messages import Call, Json, Message, Origin

NOT_RUN = "Not run: the run stopped first."

_UNDER_WAY = "This has no result yet."
PLANNING = "Plan mode is on: read and search, change nothing, and answer with what you would do."
_ACTING = "Plan mode is off: you may make changes again."


class History:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.call_ids: set[str] = set()
        self.unanswered: dict[str, Call] = {}
        self.draft = ""
        # The constraints and things to remember of every plan so far.
        self.notes: tuple[str, ...] = ()
        # Those of them that were given for the current request.
        self.current_notes: set[str] = set()
        self.planning = False
        self._native_calls = True
        # How many messages there were after each of Aries's own, for as long as an attempt may go back there.
        self._marks: dict[int, int] = {}
        # Where a question stands that is to be forgotten, with its reply.
        self._question: int | None = None
        # What a guided model has been asked, as a question or for code, and has not replied to.
        self._asked: Message | None = None

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.EpochStarted():
                self._begin(event)
            case ev.RunStarted() | ev.UserMessage():
                self._add_words(event)
            case ev.RuntimeMessage():
                self._add_own(event)
            case ev.AttemptDropped() | ev.FallbackTaken():
                self._forget(event)
            case ev.PlanModeSet():
                self.messages.append(Message(role="user", text=PLANNING if event.on else _ACTING))
                self.planning = event.on
            case ev.PlanRecorded():
                notes = [f"Constraint: {each}" for each in event.constraints]
                notes += [f"Remember: {each}" for each in event.remember]
                self._note(notes)
            case ev.Rewound():
                self.messages, self.unanswered, self.draft, self._question = [], {}, "", None
            case ev.ReplyDraft() | ev.ModelRetry():
                self.draft = self.draft + event.text if isinstance(event, ev.ReplyDraft) else ""
            case ev.ModelReply():
                self._add_reply(event)
            case ev.ToolFinished() if event.call_id in self.unanswered:
                self._add_result(self.unanswered.pop(event.call_id), event.output, ok=event.ok, images=event.images)
                self._keep_skills(event)
            case ev.RunFinished():
                self._close_turn()

    def settled(self) -> list[Message]:
        """The messages as a request could end with them now, while calls are open or a question is out."""
        waiting = (
            Message(role="tool", text=_UNDER_WAY, call_id=each.id, name=each.name) for each in self.unanswered.values()
        )
        return [*self.messages[: self._question], *(waiting if self._native_calls else ())]

    def carried(self) -> Json:
        """The fields in which a new epoch takes over what the messages may no longer say."""
        return {"notes": self.notes, "planning": self.planning}

    def _forget(self, event: ev.AttemptDropped | ev.FallbackTaken) -> None:
        if isinstance(event, ev.AttemptDropped):
            self.messages = self.messages[: self._marks.get(event.to)]
        else:  # The next model would reply to what was asked, and not to the user.
            self.messages, self._question = [each for each in self.messages if each is not self._asked], None

    def _note(self, notes: Sequence[str]) -> None:
        self.notes = tuple(dict.fromkeys([*self.notes, *notes]))
        self.current_notes.update(notes)

    def _keep_skills(self, result: ev.ToolFinished) -> None:
        """A compaction keeps a skill's text if there is room, and its name in any case."""
        for skill in (each for each in result.evidence if each.kind == "skill"):
            self.notes = tuple(
                dict.fromkeys([*self.notes, f"The skill {skill.target} says:\n{skill.facts.get('text')}"])
            )
            self._note([f"Follow the skill {skill.target}; use_skill shows it again."])

    def _add_words(self, event: ev.RunStarted | ev.UserMessage) -> None:
        self._close_turn()
        text = event.prompt if isinstance(event, ev.RunStarted) else event.text
        self.messages.append(Message(role="user", text=text, origin="user"))
        self._marks = {}  # The user's words are never forgotten.
        if isinstance(event, ev.RunStarted) and not event.continues:
            self.current_notes = set()

    def _add_own(self, event: ev.RuntimeMessage) -> None:
        self._close_turn()
        if event.lost_turn:
            self.messages.append(Message(role="assistant", text=event.lost_turn))
        if event.text:
            message = Message(
                role="user", text=event.text, name=", ".join(event.files), origin=_origin(event), images=event.images
            )
            self._question = len(self.messages) if event.purpose == "question" else None
            self._asked = message if event.purpose in ("question", "write") else None
            self.messages.insert(self._unsent_words() if event.leads else len(self.messages), message)
        self._marks[event.seq] = len(self.messages)

    def _unsent_words(self) -> int:
        """Where the user's last message stands, unless it has been answered; then the end."""
        for place, message in reversed(list(enumerate(self.messages))):
            if message.role != "user":
                break
            if message.origin == "user":
                return place
        return len(self.messages)

    def _begin(self, epoch: ev.EpochStarted) -> None:
        self.messages, self._marks, self._question = list(epoch.history), {}, None
        self._native_calls = bool(epoch.tools)
        self.call_ids |= {call.id for message in epoch.history for call in message.calls}
        if epoch.planning is not None:
            self.notes, self.planning = epoch.notes, epoch.planning

    def _add_reply(self, reply: ev.ModelReply) -> None:
        self.draft, self._asked, is_aside = "", None, self._question is not None
        self._close_turn()
        calls = reply.calls if self._native_calls else ()
        if not is_aside and (reply.text.strip() or calls):
            turn = Message(role="assistant", text=reply.text, calls=calls, replay=reply.replay, phase=reply.phase)
            self.messages.append(turn)
        self.unanswered = {call.id: call for call in reply.calls}
        self.call_ids.update(self.unanswered)

    def _add_result(self, call: Call, output: str, *, ok: bool, images: tuple[Image, ...] = ()) -> None:
        result = Message(role="tool", text=output, call_id=call.id, name=call.name, ok=ok, images=images)
        self.messages.append(result if self._native_calls else _flat(result))

    def _close_turn(self) -> None:
        if self._question is not None:
            self.messages, self.draft, self._question = self.messages[: self._question], "", None
        for call in self.unanswered.values():
            self._add_result(call, NOT_RUN, ok=False)
        if self.draft.strip():
            self.messages.append(Message(role="assistant", text=f"{self.draft}\n[interrupted]"))
        self.unanswered, self.draft = {}, ""


def port(messages: Iterable[Message], *, native_calls: bool) -> tuple[Message, ...]:
    """History for another epoch: without reasoning, and with calls as text for a model that is offered no tools."""
    return tuple(each.model_copy(update={"replay": None}) if native_calls else _flat(each) for each in messages)


def without_images(message: Message) -> Message:
    return (
        message.model_copy(update={"text": f"{message.text}\n[The image was left out.]", "images": ()})
        if message.images
        else message
    )


def _origin(message: ev.RuntimeMessage) -> Origin:
    if message.purpose == "map":
        return "map"
    if message.facts.get("instructions"):
        return "instructions"
    return "output" if message.files or message.purpose in ("context", "check", "attachment", "shell") else ""


def _flat(message: Message) -> Message:
    if message.role == "tool":
        return Message(
            role="user", text=f"Result of {message.name}:\n{message.text}", origin="output", images=message.images
        )
    calls = (call.model_dump_json(include={"name", "arguments"}) for call in message.calls)
    text = "\n".join(filter(None, [message.text, *calls]))
    return message.model_copy(update={"text": text, "calls": (), "replay": None})
