"""What a dream tells of itself: a few lines, and a diff."""

from collections import Counter
from collections.abc import Sequence

from ....tools.common.text import counted, fenced, one_line
from ..model import Memory
from .consolidating import Harvest

MAX_TOLD = 8


def lines_of(statuses: Sequence[str], harvest: Harvest) -> list[str]:
    ends = ", ".join(f"{number} {status}" for status, number in Counter(statuses).most_common())
    waiting = len(harvest.proposed) + sum(each.pin_proposed for each in harvest.learnt)
    more = len(harvest.learnt) - MAX_TOLD
    counts = (
        (more, f"Learnt {more} more."),
        (harvest.known, f"Knew {harvest.known} already."),
        (len(harvest.replaced), f"Replaced {len(harvest.replaced)} that no longer held."),
        (len(harvest.merged), f"Merged {counted(len(harvest.merged), 'duplicate')}."),
        (harvest.dropped, f"Dropped {counted(harvest.dropped, 'candidate')} that did not hold up."),
        (harvest.expired, f"Let {counted(harvest.expired, 'old episode')} expire."),
        (waiting, f"For you to accept or reject: {counted(waiting, 'proposal')}."),
    )
    found = [
        *(f"Learnt a {each.kind}: {_first_line(each)}" for each in harvest.learnt[:MAX_TOLD]),
        *(line for number, line in counts if number > 0),
    ]
    opening = f"Went over {counted(len(statuses), 'run')}: {ends}." if statuses else "There were no new runs."
    return [opening, *(found or ["Nothing in them was worth keeping."] * bool(statuses)), *harvest.warnings]


def diff_of(harvest: Harvest) -> str:
    """A proposal is left out: it is not memory yet."""
    changes = (("-", (*harvest.replaced, *harvest.merged)), ("+", harvest.learnt))
    return "\n".join(
        f"{sign} {line}" for sign, memories in changes for each in memories for line in each.text.split("\n")
    )


def page(day: str, lines: Sequence[str], diff: str) -> str:
    shown = "\n" + fenced(diff).replace("\n", "diff\n", 1) + "\n" if diff else ""
    return f"# Dream of {day}\n\n" + "".join(f"- {line}\n" for line in lines) + shown


def _first_line(memory: Memory) -> str:
    return one_line(memory.text.partition("\n")[0], 400)
