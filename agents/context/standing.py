"""What holds however much of the conversation is dropped. It is written from the log, never by a model."""

from ..ledger.ledger import Ledger
from ..messages import Message
from .history import PLANNING, History


def standing_orders(history: History, ledger: Ledger) -> list[Message]:
    required = [("command", ledger.verify, "")] if ledger.verify else []
    required += [
        (each.kind, each.target, each.wording) for each in (*ledger.added, *ledger.steps.values()) if not each.dropped
    ]
    lines = [
        *([PLANNING] if history.planning else []),
        *history.notes,
        *(
            f"Required: {kind} {target}".rstrip() + (f" ({wording})" if wording else "")
            for kind, target, wording in dict.fromkeys(required)
            if (kind, target) not in ledger.waived
        ),
    ]
    return [Message(role="user", text="\n".join(["This still holds:", *lines]), origin="standing")] if lines else []
