import asyncio
import json
import random
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from markdown_it import MarkdownIt

from aries.tools import ToolError
from aries.tools.daily.dates import Clock
from aries.tools.daily.repeats import RepeatRule
from support.scripted_model import call, needs, say

BERLIN = ZoneInfo("Europe/Berlin")
# A Wednesday.
CLOCK = Clock(BERLIN, None, datetime(2027, 3, 10, 14, 2, tzinfo=BERLIN))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("13 Feb 2027", "2027-02-13"),
        ("February 13th, 2028", "2028-02-13"),
        ("the 1st of March", "2028-03-01"),
        ("13/02/2027", "2027-02-13"),
        ("2/13/27", "2027-02-13"),
        ("04.04.2027", "2027-04-04"),
        ("2027/4/3", "2027-04-03"),
        ("Tomorrow at 5pm", "2027-03-11T17:00:00+01:00"),
        ("Friday", "2027-03-12"),
        ("next wed 9:30 a.m.", "2027-03-17T09:30:00+01:00"),
        ("Friday next week", "2027-03-19"),
        ("Mon, 29 March 2027 noon", "2027-03-29T12:00:00+02:00"),
        ("in two weeks", "2027-03-24"),
        ("in 1 hour", "2027-03-10T15:02:00+01:00"),
        ("in 2 minutes", "2027-03-10T14:04:00+01:00"),
        ("by the end of the month", "2027-03-31"),
        ("the 15th", "2027-03-15"),
        ("March 15th", "2027-03-15"),
        ("end of April", "2027-04-30"),
        ("next week Tuesday", "2027-03-16"),
        ("tomorrow morning", "2027-03-11T09:00:00+01:00"),
        ("this afternoon", "2027-03-10T15:00:00+01:00"),
        ("Friday evening", "2027-03-12T18:00:00+01:00"),
        ("tonight", "2027-03-10T20:00:00+01:00"),
        ("tonight at 8", "2027-03-10T20:00:00+01:00"),
        ("tomorrow at 14.30", "2027-03-11T14:30:00+01:00"),
        ("Friday 3:00:00 PM EST", "2027-03-12T15:00:00-05:00"),
        ("12am", "2027-03-10T00:00:00+01:00"),
        ("2027-03-10T23:30:00Z", "2027-03-11T00:30:00+01:00"),
        ("2027-03-20 09:00 america/new_york", "2027-03-20T09:00:00-04:00"),
    ],
)
def test_dates_as_people_write_them(text, meant):
    assert CLOCK.read(text).isoformat() == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027", "3 April 2027 .* or 4 March 2027"),
        ("tomorrow at 3:30", "03:30 or 15:30"),
        ("2027-03-12 10:00-11:00", "a span of time"),
        ("30 Feb 2027", "no such date"),
        ("Tuesday 29 March 2027", "is a Monday"),
        ("2027-03-28 02:30", "clocks go forward"),
        ("2027-10-31 02:30", "comes twice"),
        ("13pm", "no such date"),
        ("in 9999 years", "no such date"),
        ("soon", "Cannot read"),
        ("", "Cannot read"),
    ],
)
def test_a_doubtful_date_is_refused(text, cause):
    with pytest.raises(ToolError, match=cause):
        CLOCK.read(text)


def test_a_date_order_settles_it():
    assert [str(Clock(BERLIN, order, CLOCK.now).read("03/04/2027")) for order in ("dmy", "mdy")] == [
        "2027-04-03",
        "2027-03-04",
    ]


def test_any_words_give_a_date_or_a_refusal():
    chance, read = random.Random(7), 0
    words = "in next last this week month 3 31 0 99 2027 feb sat 5pm 24:00 at of / - . today ago utc +01:00 é".split()  # noqa: SIM905
    for _ in range(2000):
        try:
            moment = CLOCK.read(chance.choice(["", " "]).join(chance.choices(words, k=chance.randint(1, 4))))
        except ToolError:
            continue
        read += 1
        assert CLOCK.read(moment.isoformat()) == moment
    assert read > 50


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("monthly", "01-31 02-28 03-31"),
        ("every other week", "01-31 02-14 02-28"),
        ("every weekday", "02-01 02-02 02-03"),
        ("Mondays and Thursdays", "02-01 02-04 02-08"),
        ("every last Friday of the month", "02-26 03-26 04-30"),
        ("every two weeks for 3 weeks", "01-31 02-14"),
        ("monthly on the 15th", "02-15 03-15 04-15"),
        ("daily 2 times", "01-31 02-01"),
        ("every 10 days until 10 Feb 2027", "01-31 02-10"),
        ("RRULE:FREQ=YEARLY;COUNT=1", "01-31"),
    ],
)
def test_repeats(text, dates):
    starts = RepeatRule.read(text, date(2027, 1, 31), Clock(BERLIN, None, datetime(2027, 1, 1, tzinfo=BERLIN))).starts(
        date(2027, 1, 31)
    )
    assert " ".join(f"{each:%m-%d}" for each, _ in zip(starts, range(3), strict=False)) == dates


@pytest.mark.parametrize(
    "text", ["sometimes", "FREQ=SECONDLY", "every 0 days", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "FREQ=DAILY;X=1"]
)
def test_a_repeat_that_cannot_work_is_refused(text):
    with pytest.raises(ToolError):
        RepeatRule.read(text, date(2027, 1, 31), CLOCK)


async def titles(use, name="tasks_list", **arguments):
    return [each.title for each in await use(name, **arguments)]


async def test_a_tasks_life(use, tools):
    await use("tasks_create", title="Later", project="Home", notes="Ask about herons")
    await use("tasks_create", title="Late", due="2020-01-01", project="home", priority="HIGH")
    assert await titles(use) == ["Late", "Later"] and await titles(use, "tasks_overdue") == ["Late"]
    assert await titles(use, "tasks_search", query="heron") == ["Later"]
    assert (await use("tasks_update", task_id="#2", due="", title="Whenever")).due is None
    await use("tasks_complete", task_id=1)
    assert await use("tasks_projects") == [{"name": "Home", "open": 1, "overdue": 0, "done": 1}]
    assert [each.title for each in (await use("tasks_review_week"))["done"]] == ["Later"]
    await use("tasks_reopen", task_id=1)
    await use("tasks_delete", task_id=2)
    assert (await use("tasks_create", title="New")).id == 3 and "no task #2" in (
        await tools("tasks_complete", task_id=2)
    ).output


async def test_dependencies_and_subtasks(use, tools):
    for title, more in (("Move", {}), ("Pack", {"parent": 1}), ("Unpack", {"depends_on": [1]})):
        await use("tasks_create", title=title, **more)
    for change in (
        {"task_id": 1, "depends_on": [3]},
        {"task_id": 2, "depends_on": [1]},
        {"task_id": 1, "parent": 2},
        {"task_id": 3, "parent": 1},
    ):
        assert "cycle" in (await tools("tasks_update", **change)).output
    assert "waits for #1" in (await tools("tasks_complete", task_id=3)).output
    await use("tasks_complete", task_id=1)
    assert await titles(use) == ["Unpack"]
    await use("tasks_reopen", task_id=2)
    assert len(await titles(use)) == 3 and not (await tools("tasks_delete", task_id=1)).ok
    await use("tasks_delete", task_id=1, with_subtasks=True)
    assert [(each.title, each.depends_on) for each in await use("tasks_list")] == [("Unpack", ())]


async def test_a_repeating_task_keeps_its_day_and_hour_and_comes_back_once(use):
    await use("tasks_create", title="Rent", due="2031-01-31 09:00", repeat="monthly 4 times")
    dues = []
    while tasks := await use("tasks_list"):
        dues += [each.due[5:] for each in tasks]
        for _ in range(2):
            await use("tasks_complete", task_id=tasks[0].id)
    assert dues == ["01-31T09:00:00+01:00", "02-28T09:00:00+01:00", "03-31T09:00:00+02:00", "04-30T09:00:00+02:00"]
    await use(
        "tasks_complete", task_id=(await use("tasks_create", title="Missed", due="2020-01-06", repeat="weekly")).id
    )
    assert timedelta() <= (await use("tasks_list"))[0].deadline - datetime.now(BERLIN).date() < timedelta(7)


async def test_putting_one_date_off_leaves_the_rule_and_a_new_time_leaves_the_day(use):
    await use("tasks_create", title="Rent", due="2031-03-01", repeat="monthly")
    await use("tasks_update", task_id=1, due="2031-03-04")
    await use("tasks_complete", task_id=1)
    assert (await use("tasks_update", task_id=2, due="18:00")).due == "2031-04-01T18:00:00+02:00"


async def test_a_days_plan_fits_the_free_time_and_the_order(use):
    await use("calendar_create_event", title="Workshop", start="2031-03-17 10:00", end="16:00")
    await use("tasks_create", title="Gather", minutes=45)
    await use("tasks_create", title="Write", due="2031-03-17", minutes=60, depends_on=[1])
    await use("tasks_create", title="Huge", due="2031-03-16", minutes=120)
    await use("tasks_create", title="Tiny", minutes=15)
    plan = await use("tasks_plan_day", day="2031-03-17")
    assert [(each["start"][11:16], each["task"].title) for each in plan["planned"]] == [
        ("09:00", "Gather"),
        ("09:45", "Tiny"),
        ("16:00", "Write"),
    ]
    assert [each.title for each in plan["left"]] == ["Huge"]


async def test_export_and_writers_side_by_side(use, project):
    await asyncio.gather(*(use("tasks_create", title=f"=SUM({n})") for n in range(8)))
    for name in ("a.json", "a.csv", "a.md"):
        await use("tasks_export", path=name)
    assert (
        len(json.loads(project.read("a.json")))
        == project.read("a.csv").count("'=SUM")
        == project.read("a.md").count("- [ ]")
        == 8
    )


@pytest.mark.parametrize(
    ("prompt", "made", "answer"),
    [
        (
            "Remind me to email sam@example.org the file report.pdf",
            call("tasks_create", title="Email Sam"),
            "I added the task.",
        ),
        (
            "I see the dentist on Friday, so update my calendar",
            call("calendar_create_event", title="Dentist", start="Friday"),
            "I have added the event.",
        ),
    ],
)
async def test_a_saved_record_is_evidence(run, model, prompt, made, answer):
    model.aside = needs("record", prompt)
    assert (await run(prompt, [made, say(answer)], yolo=True)).status == "verified"


async def test_words_and_a_denied_call_are_no_evidence(run, model):
    model.aside = needs("record", prompt := "Add a task to water the ferns")
    assert (await run(prompt, [say("Added.")], yolo=True)).status == "unverified"
    assert (await run(prompt, [call("tasks_create", title="Water the ferns"), say("Added.")])).status == "unverified"


async def test_evidence_says_what_was_done_to_which_task(tools):
    results = [
        await tools("tasks_create", title="Water", due="2031-03-17", repeat="weekly"),
        await tools("tasks_update", task_id=1, title="Ferns"),
        await tools("tasks_complete", task_id=1),
        await tools("tasks_delete", task_id=2),
    ]
    assert [(each.facts["action"], each.target) for result in results for each in result.evidence] == [
        ("created", "task #1 Water Mon 2031-03-17"),
        ("changed", "task #1 Ferns Mon 2031-03-17"),
        ("completed", "task #1 Ferns Mon 2031-03-17"),
        ("created", "task #2 Ferns Mon 2031-03-24"),
        ("deleted", "task #2 Ferns Mon 2031-03-24"),
    ]
    assert results[1].evidence[0].facts["about"] == "Water"


@pytest.mark.parametrize(
    ("repeat", "reason"),
    [
        ("FREQ=SECONDLY", "more often than daily"),
        ("FREQ=DAILY;BYSECOND=0,1,2", "more often than daily"),
        ("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "never comes round"),
        ("FREQ=DAILY;BYDAY=MO;BYSETPOS=2", "never comes round"),
    ],
)
async def test_a_repeat_past_the_limits_is_refused(tools, repeat, reason):
    result = await tools("tasks_create", title="Tick", due="2031-03-17", repeat=repeat)
    assert not result.ok and reason in result.output


async def test_a_task_comes_back_as_typed(tools, use, project):
    title, notes = "Move  __init__.py to `a\\*b`", "first\rsecond\r\n\t# <third>  \n```\nlast"
    await use("tasks_create", title=title, notes=notes, project="*x*")
    assert [(each.title, each.notes) for each in await use("tasks_list")] == [(title, notes)]
    assert "first\nsecond" in (await tools("tasks_search", query="first")).output
    await use("tasks_export", path="tasks.md")
    tokens = MarkdownIt().parse((project / "tasks.md").read_text())
    assert [each.content for token in tokens for each in token.children or () if each.markup[:1] == "`"] == [
        "*x*",
        title,
    ]
    assert [each.content for each in tokens if each.type == "fence"] == ["first\nsecond\n\t# <third>  \n```\nlast\n"]


async def test_a_reminder_keeps_its_hour_when_a_task_repeats_across_a_clock_change(use):
    made = await use("tasks_create", title="Bins", due="2030-03-27", remind="2030-03-26 19:00", repeat="weekly")
    await use("tasks_complete", task_id=made.id)
    (following,) = await use("tasks_list")
    assert following.remind == "2030-04-02T19:00:00+02:00"
    for text, meant in [
        ("18:30", "2030-04-03T18:30:00+02:00"),
        ("2030-04-01", "2030-04-01T09:00:00+02:00"),
        ("", None),
    ]:
        assert (await use("tasks_update", task_id=following.id, remind=text)).remind == meant


async def test_a_relative_time_counts_from_the_call_and_not_from_its_approval(tools):
    call = await tools.box.bind("tasks_create", {"title": "Tea", "remind": "in 3 minutes"})
    result = await tools.box.run(replace(call, called_at=call.called_at - 100))
    assert datetime.fromisoformat(result.data.remind).timestamp() == int(call.called_at) + 80
