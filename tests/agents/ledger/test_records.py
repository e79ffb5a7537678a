import random

import pytest

from aries.agents import events as ev
from aries.agents.ledger.external import judge_outside
from aries.agents.ledger.ledger import Ledger
from aries.agents.ledger.records import judge_records
from aries.agents.ledger.result import RequirementSpec
from aries.tools import Evidence
from aries.tools.daily.records import record_evidence


def event(title, action="created", key=None, time="Mon 2031-03-17 09:00-10:00", **more):
    return record_evidence(action, "event", key or title, title, time, **more)


def ledger_of(*evidence, request="", previous=None):
    ledger = Ledger(ev.RunStarted(prompt=request), previous)
    for n, each in enumerate(evidence):
        ledger.apply(ev.ToolFinished(call_id=str(n), name="calendar_create_event", ok=True, output="", evidence=[each]))
    return ledger


def wanted(target="", action="", source="request"):
    return RequirementSpec("record", target, source, action=action)


def met(ledger, *specs):
    return [each.requirement.met for each in judge_records(specs, ledger)]


@pytest.mark.parametrize(
    ("target", "is_met"),
    [("Dentist 9am", True), ("Dentist 3pm", False), ("Dentist, 15:00", False), ("Dentist 3am New York time", True)],
)
def test_an_event_at_another_hour_does_not_count(target, is_met):
    assert met(ledger_of(event("Dentist", key="event local 1")), wanted(target, "create")) == [is_met]


@pytest.mark.parametrize(
    ("target", "title"),
    [
        ("dentist on Monday 9am", "Dentist"),
        ("dentist on Monday 9am", "Dentist appointment with Dr. Lee"),
        ("dentist appointment", "Dental appointment"),
        ("lunch with Tom", "Tom: lunch"),
        ("lunch with Tom on Tuesday 1pm", "Lunch"),
        ("gym on Monday at 9", "Gym"),
        ("Monday 9:00", "Dentist"),
        ("a calendar event", "Dentist"),
        ("Zahnarzttermin am Dienstag", "Zahnarzt"),
        ("Zahnarzt am Dienstag um 9 Uhr", "Zahnarzt bei Dr. Lehmann"),
        ("déjeuner avec Zoé", "Dejeuner Zoe"),
        ("встречу с Олегом", "Встреча: Олег"),  # noqa: RUF001
        ("月曜9時に歯医者の予約", "歯医者"),
    ],
)
def test_a_record_may_be_worded_otherwise(target, title):
    (result,) = judge_records([wanted(target)], ledger_of(event(title)))
    assert result.requirement.met and result.requirement.detail.startswith(f"created event {title} Mon")


@pytest.mark.parametrize(
    ("target", "title"),
    [
        ("lunch with Tom", "Dentist"),
        ("lunch with Tom", "Meeting with Anna"),
        ("lunch with Tom", "Lunch with Anna"),
        ("lunch with Tom", "Dinner with Tom"),
        ("gym on Monday", "Dentist"),
        ("buy milk", "Buy bread"),
        ("dentist appointment", "Haircut appointment"),
        ("Mittagessen mit Tom", "Termin mit Anna"),
        ("歯医者の予約", "トムと昼食"),
    ],
)
def test_a_record_that_is_plainly_another_does_not_count(target, title):
    (result,) = judge_records([wanted(target)], ledger_of(event(title), request=target))
    assert result.blocks and target in result.advice and title not in result.advice


def test_the_request_vouches_for_a_title_when_the_target_is_a_translation():
    ledger = ledger_of(event("Zahnarzt"), request="Trag den Zahnarzt ein")
    assert met(ledger, wanted("dentist"), wanted("dentist", source="claim")) == [True, False]


@pytest.mark.parametrize("target", ["", "dentist"])
def test_two_requirements_need_two_records(target):
    specs = [wanted(target), wanted(target)]
    assert met(ledger_of(event("Dentist"), event("Dentist", "changed")), *specs) == [True, False]
    assert met(ledger_of(event("Dentist"), event("Dentist", key="other")), *specs) == [True, True]


def test_the_best_match_is_served_first():
    assert met(ledger_of(event("Dentist")), wanted(), wanted("lunch"), wanted("dentist")) == [False, False, True]
    twice = ledger_of(event("Call mum"), event("Call mum", key="again"))
    assert met(twice, wanted("call dad"), wanted("call mum")) == [False, True]
    days = ledger_of(event("Dentist"), event("Dentist", key="other", time="Tue 2031-03-18"))
    results = judge_records([wanted("dentist on Monday"), wanted("dentist on Tuesday")], days)
    assert [each.requirement.call_id for each in results] == ["0", "1"]


def test_one_record_serves_each_source_and_only_a_claim_looks_back():
    specs = [wanted("dentist", source=source) for source in ("request", "plan", "claim")]
    first = ledger_of(event("Dentist"))
    assert met(first, *specs) == [True, True, True]
    assert met(ledger_of(previous=first), *specs) == [False, False, True]
    cancelled = ledger_of(event("Dentist", "deleted"), previous=first)
    assert met(cancelled, wanted("dentist", "create", "claim"), wanted("dentist", "remove", "claim")) == [False, True]


@pytest.mark.parametrize(
    ("done", "proves"),
    [
        (["created"], {"", "create"}),
        (["created", "changed"], {"", "create"}),
        (["changed"], {"", "change"}),
        (["completed"], {"", "change"}),
        (["deleted"], {"", "remove"}),
        (["changed", "deleted"], {"", "remove"}),
        (["created", "deleted"], set()),
    ],
)
def test_what_was_done_must_be_what_was_asked(done, proves):
    ledger = ledger_of(*(event("Dentist", action) for action in done))
    assert {each for each in ("", "create", "change", "remove") if met(ledger, wanted("dentist", each))[0]} == proves


def test_a_new_event_is_a_move_only_if_the_old_one_is_gone():
    move = wanted("dentist to Wednesday", "change")
    new = event("Dentist", key="new", time="Wed 2031-03-19")
    (result,) = judge_records([move], ledger_of(new))
    assert result.blocks and result.requirement.detail == "not changed; created event Dentist Wed 2031-03-19"
    assert met(ledger_of(new, event("Lunch", "deleted")), move) == [False]
    assert met(ledger_of(new, event("Dentist", "deleted")), move, move) == [True, False]


def test_a_record_that_was_not_read_back_is_a_failure():
    (result,) = judge_records([wanted("dentist")], ledger_of(event("Dentist", ok=False)))
    assert result.blocks and result.requirement.detail == "tried, and failed"


def test_evidence_that_was_stored_without_an_action_still_reads():
    ledger = ledger_of(Evidence(kind="record", target="task #3 Pay the rent"))
    (result,) = judge_records([wanted("pay rent", "change")], ledger)
    assert result.requirement.met and result.requirement.detail == "saved task #3 Pay the rent"


def test_an_errand_with_nothing_to_do_is_excused_and_no_other():
    ledger = ledger_of(Evidence(kind="nothing", target="tasks from mail"))
    dentist, tasks = judge_records([wanted("dentist"), wanted("tasks for unread mail")], ledger)
    assert dentist.blocks and not tasks.requirement.counts
    assert not judge_records([wanted("Aufgaben")], ledger)[0].blocks


def test_no_wording_makes_one_record_meet_two_requirements():
    rng = random.Random(1)
    words = ["Tom", "lunch", "with", "9", "00", "é", "歯", "\u0301", "İ", "#", "", "Monday"]
    for _ in range(200):
        texts = [" ".join(rng.choices(words, k=rng.randrange(4))) for _ in range(7)]
        ledger = ledger_of(*(event(text, key=str(n)) for n, text in enumerate(texts[:3])))
        results = judge_records([wanted(text) for text in texts[3:]], ledger)
        used = [each.requirement.call_id for each in results if each.requirement.met]
        assert len(results) == 4 and len(used) == len(set(used))


@pytest.mark.parametrize(
    ("target", "is_met"),
    [
        ("", True),
        ("TOM.baker@example.org", True),
        ("baker@example.org", False),
        ("tom.baker@example.org and jl@example.org", True),
        ("tom.baker@example.org, anna@example.org", False),
        ("Tom", True),
        ("Nachricht an Tom", True),
        ("Jürgen Lang", True),
        ("Tom & Jurgen", True),
        ("my landlord", True),
        ("Anna", False),
        ("anna", False),
        ("Tom, Zoe", False),
        ("Tom und Anna", False),
    ],
)
def test_each_recipient_needs_a_message(target, is_met):
    ledger = ledger_of(
        Evidence(kind="sent", target="tom.baker@example.org"),
        Evidence(kind="sent", target="jl@example.org", facts={"names": ["Jürgen Lang"]}),
        Evidence(kind="sent", target="anna@example.org", ok=False),
    )
    assert judge_outside(RequirementSpec("sent", target), ledger).requirement.met == is_met
