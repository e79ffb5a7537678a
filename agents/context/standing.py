"""What holds however much of the conversation is dropped. It is written from the log, never by a model."""

from ..ledger.ledger import Ledger
from ..messages import Message, tokens_in
from ..session.history import PLANNING, History


def standing_orders(history: History, ledger: Ledger, spare: int = 0) -> list[Message]:
    """With as many notes from earlier requests as fit in `spare` tokens, newest first."""
    required = [("command", ledger.verify, "")] if ledger.verify else []
    required += [
        (each.kind, each.target, each.wording) for each in (*ledger.added, *ledger.steps.values()) if not each.dropped
    ]
    lines = [
        *([PLANNING] if history.planning else []),
        *_notes(history, spare),
        *(
            f"Required: {kind} {target}".rstrip() + (f" ({wording})" if wording else "")
            for kind, target, wording in dict.fromkeys(required)
            if (kind, target) not in ledger.waived
        ),
    ]
    return [Message(role="user", text="\n".join(["This still holds:", *lines]), origin="standing")] if lines else []


def _notes(history: History, spare: int) -> list[str]:
    kept = set(history.current_notes)
    for note in reversed(history.notes):
        if note not in kept and (size := tokens_in(note) + 1) <= spare:
            kept.add(note)
            spare -= size
    return [note for note in history.notes if note in kept]
