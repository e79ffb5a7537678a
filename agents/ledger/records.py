"""Requirements that are each held against a record of its own: a task, an event, a note, a draft or a filed message."""

from calendar import day_name
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ...tools import Evidence
from ...tools.common.text import one_line
from ...tools.daily.dates import closing_times
from .. import events as ev
from .ledger import Ledger
from .result import RequirementResult, RequirementSpec, found
from .terms import is_among, term_of, terms_of, words_of

# A shared word this long is seldom one that merely joins the others.
LONG_WORD = 5

_ACTIONS = {"create": {"created"}, "change": {"changed", "completed"}, "remove": {"deleted"}}
# For evidence that was stored without an action.
_SAVED = "saved"


@dataclass(frozen=True)
class _Record:
    """One record, after all that was done to it."""

    evidence: Evidence
    result: ev.CallEnded
    # What it can prove to have been done.
    actions: frozenset[str]
    # Its former titles, its place and the like.
    about: str

    @property
    def title(self) -> str:
        return str(self.evidence.facts.get("title", self.evidence.target))

    @property
    def summary(self) -> str:
        action = "created" if "created" in self.actions else self.evidence.facts.get("action", _SAVED)
        return f"{action} {one_line(self.evidence.target, 200)}"

    @cached_property
    def terms(self) -> set[str]:
        """All that it may be called by, with the weekday that its time abbreviates."""
        time = terms_of(self.evidence.facts.get("time", ""))
        days = (day for day in map(term_of, day_name) if day[:3] in time)
        return {*terms_of(f"{self.result.name} {self.evidence.target} {self.about}"), *days}

    def is_at(self, times: Collection[str]) -> bool:
        """Whether it starts or ends at one of them, if there are any. Only an event is held to that."""
        is_event = self.evidence.facts.get("id", "").startswith("event ") and "deleted" not in self.actions
        return not (times and is_event) or any(each in self.evidence.facts.get("time", "") for each in times)

    def shows(self, action: str) -> bool:
        return not action or bool(self.actions & {_SAVED, *_ACTIONS[action]})


def judge_records(specs: Sequence[RequirementSpec], ledger: Ledger) -> list[RequirementResult]:
    """One result for each spec, in order. No record meets two specs of one source."""
    results: dict[int, RequirementResult] = {}
    for source in dict.fromkeys(spec.source for spec in specs):
        places = [n for n, spec in enumerate(specs) if spec.source == source]
        results.update(zip(places, _judge([specs[n] for n in places], ledger), strict=True))
    return [results[n] for n in range(len(specs))]


def _judge(specs: Sequence[RequirementSpec], ledger: Ledger) -> Iterator[RequirementResult]:
    earlier = specs[0].source == "claim"
    records = _records(ledger, earlier=earlier)
    fits = _fits(specs, records, ledger.request)
    chosen = _assign(
        [
            {n: fit for n, fit in row.items() if records[n].shows(spec.action) and records[n].is_at(_times_of(spec))}
            for spec, row in zip(specs, fits, strict=True)
        ]
    )
    free = {n: record for n, record in enumerate(records) if n not in chosen.values()}
    idle = list(ledger.proofs("nothing", earlier=earlier))
    excused = _excused({n: spec for n, spec in enumerate(specs) if n not in chosen}, [each.evidence for each in idle])
    for place, spec in enumerate(specs):
        if place in chosen:
            yield found(spec, "met", records[chosen[place]].summary, records[chosen[place]].result)
        elif spec.action == "change" and (pair := _replacement(fits[place], free)):
            old, new = (free.pop(n) for n in pair)
            yield found(spec, "met", f"{old.summary}, and {new.summary}", new.result)
        elif place in excused:
            yield found(spec, "dropped", f"nothing to do: {idle[0].evidence.target}", idle[0].result)
        else:
            yield _missing(spec, [free[n] for n in fits[place] if n in free], list(free.values()), ledger)


def _times_of(spec: RequirementSpec) -> set[str]:
    """In anything but a creation, a time may be the one that the event had before."""
    return closing_times(spec.target) if spec.action == "create" else set()


def _records(ledger: Ledger, *, earlier: bool) -> list[_Record]:
    """Newest first."""
    own = {id(result) for result in ledger.results}
    histories: dict[str, list[tuple[Evidence, ev.CallEnded]]] = {}
    for each in ledger.proofs("record", earlier=earlier):
        if each.evidence.ok:
            key = each.evidence.facts.get("id", each.evidence.target)
            histories.setdefault(key, []).append((each.evidence, each.result))
    records = []
    for history in histories.values():
        steps = [(evidence.facts.get("action", _SAVED), id(result) in own) for evidence, result in history]
        actions = {action for action, _ in steps}
        if ("created", True) in steps:
            actions = set() if "deleted" in actions else {"created"}
        elif steps[0][0] == "deleted":
            actions = {"deleted"}
        about = (evidence.facts.get(name, "") for evidence, _ in history for name in ("title", "about"))
        if actions:
            records.append(_Record(*history[0], frozenset(actions), " ".join(dict.fromkeys(about))))
    return records


def _fits(specs: Sequence[RequirementSpec], records: Sequence[_Record], request: str) -> list[dict[int, float]]:
    """For each spec, the records that its words could mean, and how well."""
    fits: list[dict[int, float]] = [{} for _ in specs]
    asked = set(terms_of(request))
    targets = [terms_of(spec.target) for spec in specs]
    for n, record in enumerate(records):
        scores = [_fit(spec.target, record) for spec in specs]
        shared = [_shared(terms, record) if score else set() for terms, score in zip(targets, scores, strict=True)]
        for place, spec in enumerate(specs):
            terms = targets[place]
            # "Call mum" is not "call dad" where both are wanted, though they share a word.
            is_anothers = any(shared[place] < theirs for theirs in shared)
            # A review may put the request into another language, and then only the request can vouch for a title.
            is_vouched = (
                spec.source == "request"
                and not any(scores)
                and _share(terms, asked) < 0.5 <= _share(terms_of(record.title), asked)
            )
            if scores[place] and (not is_anothers or _share(terms, record.terms) == 1):
                fits[place][n] = scores[place]
            elif not terms or is_vouched:
                fits[place][n] = 0
    return fits


def _fit(target: str, record: _Record) -> float:
    """Zero if the words do not mean this record."""
    terms = terms_of(target)
    title = terms_of(record.title)
    if not terms or _differ_plainly(target, record):
        return 0
    of_target = _share(terms, record.terms)
    of_title = _share(title, terms)
    names = {*title, *terms_of(record.about)}
    named = [term for term in terms if is_among(term, names)]
    if named and (max(of_title, _share(terms, named)) >= 0.5 or max(map(len, named)) >= LONG_WORD):
        return of_target + of_title
    # It may go by its kind, number or time alone, as in "task 3".
    return of_target if _share([term for term in terms if len(term) > 2 or term.isdigit()], record.terms) == 1 else 0


def _shared(terms: Sequence[str], record: _Record) -> set[str]:
    return {term for term in record.terms if is_among(term, terms)}


def _share(terms: Sequence[str], others: Collection[str]) -> float:
    """How much of `terms` is among `others`. Long words count for more."""
    return sum(len(term) for term in terms if is_among(term, others)) / (sum(map(len, terms)) or 1)


def _differ_plainly(target: str, record: _Record) -> bool:
    """They run alike, but for a name or the first word: "lunch with Tom" is not "with Anna", nor "dinner with Tom"."""
    ours = words_of(target)
    theirs = words_of(record.title)
    terms = terms_of(target)
    only_ours = {word for word in ours if not is_among(term_of(word), record.terms)}
    only_theirs = {word for word in theirs if not is_among(term_of(word), terms)}
    after_ours = {term_of(before) for before, word in pairwise(ours) if word in only_ours and word.istitle()}
    after_theirs = {term_of(before) for before, word in pairwise(theirs) if word in only_theirs and word.istitle()}
    if after_ours & after_theirs:
        return True
    if not (ours[1:] and theirs[1:] and term_of(ours[1]) == term_of(theirs[1])):
        return False
    return ours[0] in only_ours and theirs[0] in only_theirs and min(len(ours[0]), len(theirs[0])) >= LONG_WORD


def _assign(fits: Sequence[dict[int, float]]) -> dict[int, int]:
    """A record for as many specs as can have one, best matches first. A spec gives way only if it has another."""
    holders: dict[int, int] = {}

    def seat(place: int, tried: set[int]) -> bool:
        for n in sorted(fits[place], key=lambda n: (n in holders, -fits[place][n])):
            if n not in tried:
                tried.add(n)
                if n not in holders or seat(holders[n], tried):
                    holders[n] = place
                    return True
        return False

    for place in sorted(range(len(fits)), key=lambda place: -max(fits[place].values(), default=0)):
        seat(place, set())
    return {place: n for n, place in holders.items()}


def _replacement(fits: dict[int, float], free: dict[int, _Record]) -> tuple[int, int] | None:
    """A deleted record, and the new one that takes its place."""
    pairs = (
        (old, new)
        for old in free
        for new in free
        if "deleted" in free[old].actions and "created" in free[new].actions
        if (old in fits or new in fits) and _fit(free[old].title, free[new])
    )
    return next(pairs, None)


def _excused(unmet: dict[int, RequirementSpec], idle: Sequence[Evidence]) -> list[int]:
    """The specs that a request with nothing to do accounts for: those in its words, or else just one."""
    terms = [term for each in idle for term in terms_of(each.target)]
    places = [n for n, spec in unmet.items() if idle and spec.action in ("", "create")]
    return [n for n in places if _share(terms_of(unmet[n].target), terms)] or places[:1]


def _missing(
    spec: RequirementSpec, meant: Sequence[_Record], free: Sequence[_Record], ledger: Ledger
) -> RequirementResult:
    """`meant` are the records that fit its words, but had something else done to them."""
    detail = {"": "not saved", "create": "not created", "change": "not changed", "remove": "not deleted"}[spec.action]
    failed = [
        each.result
        for each in ledger.proofs("record")
        if not each.evidence.ok
        and (not spec.target or _fit(spec.target, _Record(each.evidence, each.result, frozenset(), "")))
    ]
    name = spec.target or spec.wording or "A record"
    if mistimed := next((each for each in meant if each.shows(spec.action) and not each.is_at(_times_of(spec))), None):
        advice = f"{name}: the event is at another time. Move it, or tell the user why."
        return found(spec, "missing", f"at another time; {mistimed.summary}", mistimed.result, advice=advice)
    if meant:  # A title may be anybody's words, so it stays out of what Aries tells the model.
        advice = f"{name}: {detail}. Something else was done to that record, or to a new one like it."
        return found(spec, "missing", f"{detail}; {meant[0].summary}", meant[0].result, advice=advice)
    if failed:
        return found(spec, "missing", "tried, and failed", failed[0], advice=f"{name}: tried, and failed.")
    why = "No record of this run goes by those words." if free else "It needs a record of its own."
    return found(spec, "missing", detail, advice=f"{name}: {detail}. {why}")
