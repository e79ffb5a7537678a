from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from aries.agents.memory.periods import periods_in
from support.scripted_model import say

ZONE = ZoneInfo("America/New_York")
# A Thursday, four days after the clocks went forward. In UTC it is Friday.
NOW = datetime(2027, 3, 18, 22, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("query", "first", "days"),
    [
        ("last Tuesday", "2027-03-16", 1),
        ("last Thursday", "2027-03-11", 1),
        ("what did I say on Sunday evening", "2027-03-14", 1),
        ("Tuesday of last week", "2027-03-09", 1),
        ("the Tuesday before last", "2027-03-09", 1),
        ("two weeks ago on Monday", "2027-03-01", 1),
        ("since Monday", "2027-03-15", 4),
        ("this morning", "2027-03-18", 1),
        ("yesterday's call", "2027-03-17", 1),
        ("the day before yesterday", "2027-03-16", 1),
        ("3 days ago", "2027-03-15", 1),
        ("a couple of days ago", "2027-03-15", 3),
        ("two weeks ago", "2027-03-01", 7),
        ("in the last three days", "2027-03-15", 4),
        ("last weekend", "2027-03-13", 2),
        ("last week", "2027-03-08", 7),
        ("last month", "2027-02-01", 28),
        ("last year", "2026-01-01", 365),
        ("last November", "2026-11-01", 30),
        ("what was said on Friday, 5 March", "2027-03-05", 1),
        ("the last week of February 2026", "2026-02-01", 28),
        ("¿qué dije el 2027-03-02?", "2027-03-02", 1),
    ],
)
def test_a_period_is_whole_days_in_the_users_zone(query, first, days):
    start = datetime.fromisoformat(first).replace(tzinfo=ZONE)
    assert [each[:2] for each in periods_in(query, NOW)] == [(start.timestamp(), (start + timedelta(days)).timestamp())]


@pytest.mark.parametrize(
    "query",
    ["I said next Tuesday", "we met every Monday", "What is on Friday?", "the last Friday of the month", "may I"],
)
def test_what_lies_ahead_or_recurs_is_no_period(query):
    assert not periods_in(query, NOW)


def said(text, days_ago):
    return {"text": text, "time": (datetime.now().astimezone() - timedelta(days_ago)).isoformat()}


def test_a_day_is_found_though_other_days_have_the_words(memories):
    others = (said(f"We talked about the recap {n} yesterday.", 30) for n in range(80))
    memories.episodes(said("The offsite is at the lake.", 1), *others)
    assert memories.found("what did we talk about yesterday") == ["The offsite is at the lake."]
    assert "The offsite is at the lake." in memories.found("a recap of yesterday", 4)


def test_a_topic_is_found_in_a_busy_period(memories):
    old, chatter = (said(f"Budget {n}", 40) for n in range(80)), (said(f"Chatter {n}", 1) for n in range(80))
    memories.episodes(*old, said("The budget for the long trip was cut.", 1), *chatter)
    assert memories.found("the budget yesterday", 1) == ["The budget for the long trip was cut."]


def test_a_private_episode_is_not_found_by_its_day(memories):
    memories.episodes(said("The offsite is at the lake.", 1))
    memories.mark(memories.listing()[0].id, private=True)
    assert memories.found("yesterday") and not memories.search("yesterday", 5, private=False)


@pytest.mark.parametrize(
    ("words", "recalled"), [("What did we discuss yesterday?", True), ("Who won the match yesterday?", False)]
)
async def test_a_question_about_a_day_recalls_it(run, model, memories, words, recalled):
    memories.episodes(said("The offsite is at the lake.", 1))
    await run(words, [say("Well.")])
    assert ("offsite" in model.requests[0].text) == recalled
