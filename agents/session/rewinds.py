"""A log as it reads once its rewinds are taken into account."""

from collections.abc import Iterable, Sequence

from .. import events as ev


def surviving(log: Iterable[ev.Event]) -> list[ev.Event]:
    kept: list[ev.Event] = []
    for event in log:
        if isinstance(event, ev.Rewound):
            kept = [each for each in kept if each.seq < event.to]
        kept.append(event)
    return kept


def finished_runs(log: Sequence[ev.Event]) -> list[Sequence[ev.Event]]:
    runs: list[list[ev.Event]] = []
    for event in surviving(log):
        if isinstance(event, ev.RunStarted):
            runs.append([])
        if runs and not (runs[-1] and isinstance(runs[-1][-1], ev.RunFinished)):
            runs[-1].append(event)
    return [run for run in runs if isinstance(run[-1], ev.RunFinished)]
