"""What one session's runs might teach. No model is asked here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from ....tools.common.text import clip, one_line
from ... import events as ev
from ...gate.programs import only_reads
from ...gate.steps import read_command
from ...ledger.judge import is_question
from ..consent import said_by_user
from ..days import with_dates
from ..learning import MAX_PINNED_CHARACTERS
from ..model import Memory, new_id
from ..runs import calls_of, has_read_outside, place_of, program_of, words_of_user
from ..secret_screen import without_cards
from ..statements import sentences_in
from ..terms import terms_in
from .reading import Finding

MAX_STEPS = 8
MAX_NOTES = 5
GROUNDED = 0.7

_ERROR = re.compile(r"^.{0,60}(?:error|exception|not found|no such|missing|denied|refused|not set|fail).*", re.I | re.M)
_OF_THE_MOMENT = re.compile(
    r"\b(?:line \d+|next|todo|still|so far|remaining|currently|the bug|this (?:task|run))\b", re.I
)

_ASK_FOR_LESSON = (
    "Write one short rule that avoids this error here, with the exact names. If there is none, write NONE."
)

Run = Sequence[ev.Event]


@dataclass(frozen=True)
class MemoryCandidate:
    # With no text, it comes to nothing unless a model words it well.
    draft: Memory
    # What to ask a model, if anything, and the part of the trace that its answer must rest on.
    question: str = ""
    evidence: str = ""
    everywhere: bool = False
    # How ready its session was to learn, from 0 to 1.
    plasticity: float = 1


def candidates_in(run: Run, earlier: Sequence[Run]) -> Iterator[MemoryCandidate]:
    so_far = [event for each in (*earlier, run) for event in each]
    outside = has_read_outside(so_far)
    yield from _notes(run, so_far, outside=outside)
    if (_status(run) == "verified" or _has_recovered(run)) and not outside:
        failed_before = earlier[-1] if earlier and _status(earlier[-1]) in ev.SHORTFALLS else ()
        yield from _recovery([*failed_before, *run], run)


def candidate_from(finding: Finding, event: ev.Event, zone: tzinfo | None) -> MemoryCandidate:
    """The text is the user's own. The model has only chosen it, and given words to find it by."""
    said, is_rule = finding.statement.bare, finding.is_rule
    text = with_dates(said, event.time, zone, finding.day, is_rule=is_rule)
    draft = _draft(event, text, finding.keywords).changed(
        kind="preference" if is_rule else "fact",
        importance=0.8 if is_rule else 0.7,
        pin_proposed=is_rule and finding.everywhere and text == said and len(text) <= MAX_PINNED_CHARACTERS,
        said=said,
        events=(place_of(event),),
    )
    if finding.statement.may_be_pasted:
        draft = draft.changed(status="proposed", reason="It may have been pasted.", pin_proposed=False)
    elif is_question(said) and len(sentences_in(said)) == 1:  # A small model can take one for a fact.
        draft = draft.changed(status="proposed", reason="You asked it as a question.", pin_proposed=False)
    return MemoryCandidate(draft, everywhere=finding.everywhere)


def _notes(run: Run, so_far: Run, *, outside: bool) -> Iterator[MemoryCandidate]:
    """What the model's plans wanted remembered, which needs the user's word unless they said it."""
    notes = {note: event for event in run if isinstance(event, ev.PlanRecorded) for note in event.remember}
    if not notes:
        return
    said = set(terms_in(" ".join(clip(each.text, 20_000) for each in words_of_user(so_far))))
    recalled = [each.text for each in so_far if isinstance(each, ev.RuntimeMessage) and each.purpose == "memory"]
    recalled += [result.output for call, result in calls_of(so_far) if call.name == "recall"]
    memories = [set(terms_in(line)) for text in recalled for line in text.split("\n")]
    for note, event in list(notes.items())[:MAX_NOTES]:
        terms = set(terms_in(note))
        if (
            len(terms) < 2
            or len(note) > 300
            or _OF_THE_MOMENT.search(note)
            or any(_rests_on(terms, each) for each in memories)
        ):
            continue
        if own := said_by_user(note, run, strictly=True):
            yield MemoryCandidate(_draft(own[1], own[0].bare).changed(events=(place_of(own[1]),)))
        elif not outside or _rests_on(terms, said):
            draft = _draft(event, note.strip()).changed(importance=0.4, events=(place_of(event), place_of(run[0])))
            yield MemoryCandidate(draft.changed(status="proposed", reason="A plan noted it, and you did not say it."))


def _recovery(events: Run, run: Run) -> Iterator[MemoryCandidate]:
    """From the first command that failed to the good end."""
    calls = calls_of(events)
    acts = [(call, result) for call, result in calls if result.changed or (call.command and not _only_looks(call))]
    failures = [n for n, (call, result) in enumerate(acts) if call.command and not result.ok]
    if not failures:
        return
    (failed, failure), since = acts[failures[0]], [pair for pair in acts[failures[0] + 1 :] if pair[1].ok]
    command, error = _line(failed.command, 160), _error_in(failure.output)
    own = [call.command for call, _ in since if isinstance(call, ev.ToolCalled) and call.command]
    remedies = [each for each in own if each != failed.command]
    edits = [result for call, result in since if result.diff]
    origin = {"events": (place_of(run[0]), place_of(failure)), "about": _line(_request(events), 120)}
    # Where the code was mended as well, a command that only ran the tests again is no remedy.
    if remedies and (
        not edits or any(program_of(each) != program_of(command) and "test" not in each for each in remedies)
    ):
        steps = [
            f"Run `{_line(each, 200)}`." if (each := call.command) else f"Change {', '.join(result.changed[:3])}."
            for call, result in since
            if call.name != ev.PROVE
        ]
        if len(steps := list(dict.fromkeys(steps))) <= MAX_STEPS:
            lines = [f"Use when `{command}` fails with: {error}", *(f"{n}. {step}" for n, step in enumerate(steps, 1))]
            yield MemoryCandidate(_draft(run[-1], "\n".join(lines)).changed(kind="procedure", importance=0.6, **origin))
    elif mistake := _own_mistake(acts, failures):
        evidence = f"The error: {mistake[0]}\nWhat mended it:\n{mistake[1]}"
        question = f"{evidence}\n{_ASK_FOR_LESSON}"
        yield MemoryCandidate(_draft(run[-1], "").changed(kind="lesson", importance=0.4, **origin), question, evidence)


def _has_recovered(run: Run) -> bool:
    """An unproven change still teaches, if the commands that failed have all passed since."""
    if not (isinstance(run[-1], ev.RunFinished) and run[-1].unproven):
        return False
    results = [(call.command, end.ok) for call, end in calls_of(run) if call.command and not _only_looks(call)]
    return not all(ok for _, ok in results) and all(dict(results).values())


def _own_mistake(acts: Sequence[tuple[ev.CallMade, ev.CallEnded]], failures: Sequence[int]) -> tuple[str, str] | None:
    """An error that the model's own edit caused, and the diff that ended it. A bug that is gone teaches nothing."""
    last = failures[-1]
    error = _error_in(acts[last][1].output)
    first_edit = next((n for n, (_, result) in enumerate(acts) if result.diff), last)
    is_new = first_edit < last and all(_error_in(acts[n][1].output) != error for n in failures if n < first_edit)
    diff = "\n".join(
        line for _, each in acts[last:] for line in each.diff.split("\n") if re.match(r"[+-](?![+-])", line)
    )
    return (error, clip(without_cards(diff), 600)) if is_new and diff and "Assertion" not in error else None


def _line(text: str, limit: int) -> str:
    """A card number that is cut short could no longer be told."""
    return one_line(without_cards(text), limit)


def _draft(event: ev.Event, text: str, about: str = "") -> Memory:
    return Memory(id=new_id(), text=text, source="dream", time=event.time, about=about)


def _rests_on(terms: set[str], evidence: set[str]) -> bool:
    figures = {term for term in terms if any(map(str.isdigit, term))}
    return len(terms & evidence) >= GROUNDED * len(terms) and figures <= evidence


def _only_looks(call: ev.CallMade) -> bool:
    reading = read_command(call.command)
    return ">" not in call.command and reading.understood and all(map(only_reads, reading.steps))


def _error_in(output: str) -> str:
    lines = [line for line in output[-20_000:].split("\n") if line.strip() and not re.match(r"\[|FAILED \(", line)]
    return _line((_ERROR.findall("\n".join(lines)) or lines or ["no output"])[-1], 120)


def _request(run: Run) -> str:
    return run[0].prompt if isinstance(run[0], ev.RunStarted) else ""


def _status(run: Run) -> str:
    return run[-1].status if isinstance(run[-1], ev.RunFinished) else ""
