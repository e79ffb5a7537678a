"""Memory as a front end shows it: plain values and plain text. It is light enough for the first frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from ...tools.common.text import counted, one_line

if TYPE_CHECKING:
    from .learning import Learnt
    from .model import Memory, RecallRecord
    from .unlearning import Unlearnt


@dataclass(frozen=True)
class Node:
    # `memory:ID`, `file:NAME` or `tool:NAME`.
    key: str
    kind: str
    label: str
    memory: "Memory | None" = None


@dataclass(frozen=True)
class GraphLine:
    """One line of the drawn graph: a node at the end of its branches, or else a remark."""

    node: Node | None = None
    branches: str = ""
    remark: str = ""
    # The files and tools that hang on the node, where they have no lines of their own.
    beside: tuple[str, ...] = ()


def marks(memory: "Memory") -> list[str]:
    flags = {
        "proposed": memory.status == "proposed",
        "pin proposed": memory.pin_proposed,
        f"replaced {_day(memory.replaced)}".strip(): memory.status == "replaced",
        "pinned": memory.pinned,
        "private": memory.private,
        "global": memory.scope == "global",
    }
    return [name for name, applies in flags.items() if applies]


def confirmation(learnt: "Learnt") -> str:
    memory = learnt.memory
    lead = "Already known" if learnt.outcome == "known" else "Remembered"
    traits = "".join(f", {mark}" for mark in marks(memory))
    replaced = (f"It replaces {each.id}: {one_line(each.text, 200)}" for each in learnt.replaced)
    return "\n".join([f"{lead} as {memory.id}{traits}: {one_line(memory.text, 200)}", *replaced])


def rejection(memory: "Memory") -> str:
    return f"Rejected {memory.id}." if memory.status == "proposed" else f"{memory.id} stays, and is not pinned."


def farewell(memory: "Memory") -> str:
    return f"Forgot {memory.id}: {one_line(memory.text, 200)}"


def sharing(memories: Sequence["Memory"]) -> str:
    episodes = sum(each.kind == "episode" for each in memories)
    lasting = len(memories) - episodes
    lead = f"{lasting:,} long-term {'memory' if lasting == 1 else 'memories'} and {counted(episodes, 'episode')}"
    return f"Cloud models may now be given {lead}."


def unlearning(unlearnt: "Unlearnt") -> list[str]:
    """What becomes of the memories that a conversation has taught."""
    parts = (
        ("Learnt there, and erased with it", unlearnt.erased),
        ("Learnt there, but kept, since you pinned or reworded it", unlearnt.kept),
    )
    return [f"{lead}: {each.id} {one_line(each.text, 100)}" for lead, memories in parts for each in memories]


def record_line(track: "RecallRecord") -> str:
    if not track.runs:
        return "Not recalled in any finished run yet."
    answered = track.runs - track.verified - track.failed
    ends = f"{track.verified} verified, {answered} answered, {track.failed} failed"
    line = f"Recalled in {counted(track.runs, 'run')}: {ends}."
    return f"{line} It is demoted; an edit of its text starts the record afresh." if track.demoted else line


def sections(memory: "Memory", track: "RecallRecord", file: str) -> list[tuple[str, str]]:
    traits = ", ".join([memory.kind, f"importance {memory.importance:g}", *marks(memory)])
    steps = [f"aries trace {event.replace(':', ' (event ', 1)})" for event in memory.events if ":" in event]
    origin = [f"{memory.source or 'an import'}, {_day(memory.time)}", *steps]
    origin += [f"A conversation with a {memory.origin} model"] if memory.origin else []
    origin += [f"You said: {memory.said}"] if memory.said else []
    origin += [f"It replaces {', '.join(memory.replaces)}"] if memory.replaces else []
    found = [
        ("Text", memory.text),
        ("Waits because", memory.reason),
        ("Is", traits),
        ("Also found by", memory.about),
        ("From", "\n".join(origin)),
        ("Record", record_line(track)),
        ("File", file),
    ]
    return [(heading, text) for heading, text in found if text]


def _day(time: float | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time):%Y-%m-%d}"
