"""The failures that keep coming back in a model's traces and evals."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ...tools.common.text import one_line
from .. import events as ev
from ..config import Config
from ..errors import UsageError
from ..evals.solver import events_in
from ..session.rewinds import finished_runs
from ..store.sessions import Store
from ..views import describe

MAX_SESSIONS = 200
MAX_LOGS = 2000
MAX_LOG_BYTES = 50_000_000
RECURRING = 2


@dataclass(frozen=True)
class MinedRun:
    events: Sequence[ev.Event]
    mode: str
    # What an eval's hidden check held against it.
    failure: str = ""

    @property
    def request(self) -> str:
        return getattr(self.events[0], "prompt", "")

    @property
    def went_badly(self) -> bool:
        return bool(self.failure) or getattr(self.events[-1], "status", "") not in ev.SUCCESSES


@dataclass
class RecurringFailure:
    kind: str
    # One for each run that had it. Different requests come first, or a cure would be written for just one.
    examples: list[str] = field(default_factory=list)
    # A run that ended badly counts twice.
    weight: int = 0


async def runs_of(model: str, config: Config, folders: Sequence[Path], unseen: Collection[str]) -> list[MinedRun]:
    """Only this model's own, since it will be shown parts of them; and none with an `unseen` request."""
    logs = await asyncio.to_thread(lambda: list(map(_kept_run, _logs_in(folders))))
    async with await Store.open(config) as store:
        logs += [(await store.events(each.id), "") for each in await store.recent(config.repository, MAX_SESSIONS)]
    runs = []
    for events, failure in logs:
        epochs = [each for each in events if isinstance(each, ev.EpochStarted)]
        if {each.model for each in epochs} == {model}:
            runs += [MinedRun(each, epochs[-1].mode, failure) for each in finished_runs(events)]
    return [each for each in runs if each.request.strip() not in unseen]


def recurring(runs: Sequence[MinedRun]) -> list[RecurringFailure]:
    found: dict[str, RecurringFailure] = {}
    asked: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for kind, example in dict(_failures(run)).items():
            failure = found.setdefault(kind, RecurringFailure(kind))
            place = len(failure.examples) if run.request in asked[kind] else len(asked[kind])
            asked[kind].add(run.request)
            failure.examples.insert(place, f"Asked: {one_line(run.request, 150)} Then: {one_line(example, 200)}")
            failure.weight += 1 + run.went_badly
    return [each for each in found.values() if len(each.examples) >= RECURRING]


def _failures(run: MinedRun) -> Iterator[tuple[str, str]]:
    """Never with text from outside, which could then write the candidate."""
    for event in run.events:
        match event:
            case ev.RuntimeMessage(purpose="retry" | "loop" | "unproven"):
                yield event.purpose, event.summary or event.text
            case ev.AttemptDropped():
                yield "dropped", event.reason
            case ev.ToolFinished(ok=False, source="") if kind := _kind_of(event):
                yield kind, f"{event.name}: {event.output}"
            case ev.RunFinished(status="budget"):
                yield "budget", event.reason
            case ev.RunFinished(status="verified" | "answered") if run.failure:
                yield "wrong", f"It ended {event.status} ({describe.verdict(event)}), but {run.failure}."


def _kind_of(result: ev.ToolFinished) -> str:
    if result.cause == "no_such_tool" or "command not found" in result.output[:1000]:
        return "lacking"
    if result.outcome == "invalid":
        return "invalid"
    return "edit" if result.name == "edit_file" and result.outcome != "denied" else ""


def _logs_in(folders: Sequence[Path]) -> list[Path]:
    """Each once, even if the folders overlap."""
    found: set[Path] = set()
    for folder in folders:
        if not (files := list(islice(folder.rglob("events.jsonl"), MAX_LOGS))):
            raise UsageError(f"{folder} has no events.jsonl. Make one with `aries eval --keep {folder}`.")
        found.update(each.resolve() for each in files)
    return sorted(found)


def _kept_run(log: Path) -> tuple[list[ev.Event], str]:
    file = result = log.with_name("result.json")
    try:
        failure = str(json.loads(result.read_bytes())["failure"] or "") if result.exists() else ""
        if (file := log).stat().st_size > MAX_LOG_BYTES:
            raise ValueError(f"it is over the limit of {MAX_LOG_BYTES // 10**6} MB")
        return events_in(log.read_text("utf-8-sig")), failure
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = f"the key or event type {error} does not fit" if isinstance(error, KeyError) else str(error)
        raise UsageError(f"Cannot read {file}: {one_line(cause, 150)}.") from None
