"""`aries trace`: a session's timeline as text, Markdown or JSON."""

from datetime import datetime

from ....agents import events as ev
from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.mind.state import Mind
from ....agents.store.sessions import Store
from ....agents.views import describe
from ....agents.views.trace import Span, Timeline, details, request_of
from ....tools.common.text import fenced, one_line, strip_controls
from ...output import print_json, print_table, print_text

BAR_WIDTH = 20


async def show_trace(config: Config, session: str, *, as_json: bool, as_markdown: bool, step: int | None) -> int:
    if as_json + as_markdown + (step is not None) > 1:
        raise UsageError("Give only one of --json, --markdown and --step.")
    async with await Store.open(config) as store:
        events = await store.events((await store.find(session)).id)
    spans = _timeline(events, with_thoughts=config.settings.mind.show and not as_json).spans
    if as_json:
        for event in events:
            print_json(event.model_dump(mode="json"))
    elif as_markdown:
        print_text(_markdown(events[0].session, spans))
    elif step is not None:
        _print_step(step, spans, events)
    else:
        _print_runs(spans)
    return 0


def _timeline(events: list[ev.Event], *, with_thoughts: bool) -> Timeline:
    timeline = Timeline()
    mind = Mind() if with_thoughts else None
    for event in events:
        timeline.apply(event)
        if mind and (thought := mind.apply(event)):
            timeline.add_thought(event, thought.attention, thought.text)
    return timeline


def _runs(spans: list[Span]) -> list[tuple[Span, list[Span]]]:
    runs: list[tuple[Span, list[Span]]] = []
    for span in spans:
        runs.append((span, [])) if span.kind == "run" else runs[-1][1].append(span)
    return runs


def _row(span: Span) -> tuple[str, ...]:
    begin, length = span.bar(BAR_WIDTH)
    took = "" if span.seconds is None or span.kind == "thought" else describe.duration(span.seconds)
    bar = ("." * begin + "#" * length).ljust(BAR_WIDTH, ".")
    return str(span.seq), bar, took, span.kind, one_line(span.label, 60), one_line(span.note, 160) or "no result"


def _receipt(run: Span) -> list[str]:
    end = run.events[-1]
    return describe.receipt(end) if isinstance(end, ev.RunFinished) else ["The run has not finished."]


def _print_runs(spans: list[Span]) -> None:
    for run, steps in _runs(spans):
        print(f"> {run.label}  ({datetime.fromtimestamp(run.start):%Y-%m-%d %H:%M:%S})")
        print_table([_row(span) for span in steps])
        print(*_receipt(run), "", sep="\n")


def _print_step(step: int, spans: list[Span], events: list[ev.Event]) -> None:
    span = next((each for each in spans if each.seq == step), None)
    if span is None:
        raise UsageError(f"There is no step {step}. The first column of `aries trace ID` has the numbers.")
    first = span.events[0]
    for heading, text in details(span) + (request_of(first, events) if isinstance(first, ev.ModelReply) else []):
        print_text(f"--- {heading}\n{text}")


def _markdown(session: str, spans: list[Span]) -> str:
    parts = [f"# Aries session {session}"]
    for run, steps in _runs(spans):
        header = [("Step", "Timeline", "Took", "Kind", "What", "Result"), ("---",) * 6]
        rows = [*header, *(tuple(map(_cell, _row(span))) for span in steps)]
        parts += [f"## {_cell(run.label)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        for span in (run, *steps):
            parts += [] if span is run else [f"### {span.seq}. {_cell(span.label)}"]
            parts += [f"{heading}:\n\n{fenced(strip_controls(text))}" for heading, text in details(span)]
    return "\n\n".join(parts)


def _cell(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*_[]<>|&" else character for character in text)
