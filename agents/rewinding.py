"""A log as it reads once its rewinds are taken into account."""

from collections.abc import Iterable

from . import events as ev


def surviving(log: Iterable[ev.Event]) -> list[ev.Event]:
    kept: list[ev.Event] = []
    for event in log:
        if isinstance(event, ev.Rewound):
            kept = [each for each in kept if each.seq < event.to]
        kept.append(event)
    return kept
