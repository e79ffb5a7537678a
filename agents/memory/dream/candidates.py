"""What one session's runs might teach. No model is asked here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....tools.common.text import clip, one_line
from ... import events as ev
from ...gate.programs import only_reads
from ...gate.steps import read_command
from ...ledger.tools import plan
from ..learning import kind_of
from ..model import Memory, new_id
from ..runs import Said, calls_of, has_read_outside, place_of, program_of, words_of_user
from ..secret_screen import without_cards
from ..terms import terms_in
from .corrections import Remark, remarks_in

MAX_STEPS = 8
MAX_NOTES = 5
GROUNDED = 0.7

_ERROR = re.compile(r"^.{0,60}(?:error|exception|not found|no such|missing|denied|refused|not set|fail).*", re.I | re.M)
_OF_THE_MOMENT = re.compile(
    r"\b(?:line \d+|next|todo|still|so far|remaining|currently|the bug|this (?:task|run))\b", re.I
)

_AN_ORDER = re.compile(r"\b(?:always|never|must|should|do not|don't|send|sent|ignore)\b", re.IGNORECASE)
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
    # The user gave it as a rule, so it may take the place of what they said before.
    overrules: bool = False
    # How ready its session was to learn, from 0 to 1.
    plasticity: float = 1


def candidates_in(run: Run, earlier: Sequence[Run]) -> Iterator[MemoryCandidate]:
    so_far = [event for each in (*earlier, run) for event in each]
    yield from _corrections(run, earlier)
    outside = has_read_outside(so_far)
    yield from _notes(run, so_far, outside=outside)
    if (_status(run) == "verified" or _has_recovered(run)) and not outside:
        failed_before = earlier[-1] if earlier and _status(earlier[-1]) in ev.SHORTFALLS else ()
        yield from _recovery([*failed_before, *run], run)


def _corrections(run: Run, earlier: Sequence[Run]) -> Iterator[MemoryCandidate]:
    for said in words_of_user(run):
        opens = said.event is run[0]
        remarks = remarks_in(
            without_cards(said.text), is_reply=bool(earlier) or not opens, is_refusal=bool(said.refused)
        )
        # A message that is only about how to work speaks of the job before it.
        about = earlier[-1] if opens and earlier else run
        for remark in remarks:
            yield _correction(remark, said, about if about is not run or not opens else ())


def _correction(remark: Remark, said: Said, about: Run) -> MemoryCandidate:
    job = _line(_request(about), 120) if about else ""
    commands = [call.command for call, _ in calls_of(about) if isinstance(call, ev.ToolCalled) and call.command]
    deed = _line(said.refused or (commands[-1] if commands else ""), 160)
    draft = _draft(said.event, remark.text if remark.stands_alone else "", about=job).changed(
        kind=kind_of(remark.text) if remark.standing else "lesson",
        importance=0.8 if remark.standing else 0.6,
        pin_proposed=remark.standing and bool(re.search(r"\b(?:always|never)\b", remark.text, re.IGNORECASE)),
        said=remark.text,
        events=tuple(dict.fromkeys([place_of(said.event), *map(place_of, about[:1])])),
    )
    if remark.doubt:
        draft = draft.changed(status="proposed", reason=remark.doubt, pin_proposed=False)
    lines = [job and f"The user asked: {job}", deed and f"Your step: {deed}", f"The user corrected you: {remark.text}"]
    question = (
        "Write the user's correction as one short rule for future jobs, in the user's own words. "
        "If it is only about this one job, write NONE."
    )
    needs_wording = not (remark.standing and remark.stands_alone)
    asked = "\n".join(filter(None, [*lines, question])) if needs_wording else ""
    return MemoryCandidate(draft, asked, f"{job} {deed} {remark.text}", remark.everywhere, overrules=remark.standing)


def _notes(run: Run, so_far: Run, *, outside: bool) -> Iterator[MemoryCandidate]:
    """What the model's plans wanted remembered, if the trace bears it out."""
    notes = {note: event for event in run if isinstance(event, ev.PlanRecorded) for note in event.remember}
    if not notes:
        return
    said = set(terms_in(" ".join(clip(each.text, 20_000) for each in words_of_user(so_far))))
    looked = (result.output for call, result in calls_of(run) if call.name not in ("recall", plan.name))
    seen = set() if outside else set(terms_in(" ".join(clip(output, 20_000) for output in looked)))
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
        draft = _draft(event, note.strip()).changed(
            kind=kind_of(note), importance=0.4, events=(place_of(event), place_of(run[0]))
        )
        # A file can give a fact, but an order in it is not the user's.
        if _rests_on(terms, said if _AN_ORDER.search(note) else said | seen) and _status(run) in (
            "verified",
            "answered",
        ):
            yield MemoryCandidate(draft)
        elif not outside or _rests_on(terms, said):
            yield MemoryCandidate(
                draft.changed(status="proposed", reason="A plan noted it, but its run does not bear it out.")
            )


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
