"""A session's runs in brief, for a list."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .. import events as ev
from .describe import status_word

# The events that `runs_in` reads.
EVENT_KINDS = ("run_started", "run_finished", "rewound")


@dataclass(frozen=True)
class RunSummary:
    seq: int
    prompt: str
    # As screens call it. Empty until it has ended.
    status: str = ""
    changed: tuple[str, ...] = ()
    answer: str = ""


def runs_in(log: Iterable[ev.Event]) -> list[RunSummary]:
    """Oldest first. A rewound run keeps nothing but its prompt."""
    runs: list[RunSummary] = []
    for event in log:
        if isinstance(event, ev.RunStarted):
            runs.append(RunSummary(event.seq, event.prompt))
        elif isinstance(event, ev.RunFinished) and runs:
            word = status_word(event.status, unproven=event.unproven)
            runs[-1] = replace(runs[-1], status=word, changed=event.changed, answer=event.reason or event.answer)
        elif isinstance(event, ev.Rewound):
            runs = [run if run.seq < event.to else RunSummary(run.seq, run.prompt, "rewound") for run in runs]
    return runs
