import email
import os
import random
from datetime import date
from pathlib import Path

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.toolbox.toolbox import CallContext, Toolbox
from aries.tools.calendar.agenda import Agenda
from aries.tools.calendar.model import Changes
from aries.tools.calendar.parsing import parse
from aries.tools.calendar.series import Series
from support.harness import collect
from support.scripted_model import call, say
from support.site import Page, redirect

STAND_UP = {"title": "Stand-up", "start": "2031-03-17 10:00", "minutes": 15, "repeat": "every Monday 5 times"}
MONDAYS = ["03-17T10:00:00+01", "03-24T10:00:00+01", "03-31T10:00:00+02", "04-07T10:00:00+02", "04-14T10:00:00+02"]


def ics(*events, head=""):
    blocks = "".join(f"BEGIN:VEVENT\nDTSTAMP:20300101T000000Z\n{each.strip()}\nEND:VEVENT\n" for each in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:x\n{head}{blocks}END:VCALENDAR\n"


def timed(uid, start="DTSTART:20310317T090000Z", more=""):
    return f"UID:{uid}\nSUMMARY:{uid}\n{start}\nDURATION:PT1H\n{more}"


@pytest.fixture
def listed(use):
    return lambda: use("calendar_list_events", start="2031-03-01", end="2031-06-01")


@pytest.fixture
def starts(listed):
    async def of_all():
        return [each["start"][5:22] for each in await listed()]

    return of_all


@pytest.fixture
async def series(calendar, use, listed):
    await use("calendar_create_event", **STAND_UP)
    return [each["id"] for each in await listed()]


async def test_a_series_keeps_its_hour_across_a_clock_change(series, starts, tools):
    assert await starts() == MONDAYS
    assert "scope" in (await tools("calendar_cancel_event", event_id=series[2])).output


@pytest.mark.parametrize(("scope", "left"), [("this", [0, 1, 3, 4]), ("following", [0, 1]), ("all", [])])
async def test_cancelling(series, starts, use, scope, left):
    await use("calendar_cancel_event", event_id=series[2], scope=scope)
    assert await starts() == [MONDAYS[n] for n in left]


@pytest.mark.parametrize(("scope", "moved"), [("this", [1]), ("following", [1, 2, 3, 4]), ("all", range(5))])
async def test_moving(series, starts, use, scope, moved):
    saved = await use("calendar_move_event", event_id=series[1], start="2031-03-25 14:00", scope=scope)
    tuesdays = ["03-18T14:00:00+01", "03-25T14:00:00+01", "04-01T14:00:00+02", "04-08T14:00:00+02", "04-15T14:00:00+02"]
    assert await starts() == [(tuesdays if n in moved else MONDAYS)[n] for n in range(5)]
    assert (saved["start"], saved["end"]) == ("2031-03-25T14:00:00+01:00", "2031-03-25T14:15:00+01:00")


async def test_a_cancelled_date_stays_cancelled_when_the_series_is_cut(series, listed, use):
    await use("calendar_cancel_event", event_id=series[3], scope="this")
    await use("calendar_update_event", event_id=series[1], title="Check-in", start="11:00", scope="following")
    assert [(each["title"], each["start"][5:16]) for each in await listed()] == [
        ("Stand-up", "03-17T10:00"),
        *(("Check-in", f"{day}T11:00") for day in ("03-24", "03-31", "04-14")),
    ]


async def test_a_date_that_was_moved_alone_neither_drags_the_series_nor_is_lost(series, starts, use, tools):
    await use("calendar_move_event", event_id=series[2], start="2031-04-02 15:00", scope="this")
    before = await starts()
    assert not (await tools("calendar_update_event", event_id=series[2], end="17:00", scope="all")).ok
    await tools("calendar_update_event", event_id=series[1], title="Check-in", scope="following")
    assert await starts() == before


@pytest.mark.parametrize(
    ("times", "end"),
    [
        ({"start": "2031-03-03 20:00 America/New_York", "end": "21:00"}, "2031-03-04T03:00:00+01:00"),
        ({"start": "2031-03-03 22:00", "end": "1am"}, "2031-03-04T01:00:00+01:00"),
        ({"start": "2031-03-03 09:00", "end": "Wednesday 17:00"}, "2031-03-05T17:00:00+01:00"),
        ({"start": "2031-03-03", "minutes": 4320}, "2031-03-06"),
    ],
)
async def test_an_end_is_read_from_its_start(use, times, end):
    assert (await use("calendar_create_event", title="Trip", **times))["end"] == end


async def test_a_guest_of_one_date_is_mailed_only_that(gmail, use, listed):
    await use("calendar_create_event", **STAND_UP, calendar="local")
    series = [each["id"] for each in await listed()]
    await use("calendar_invite", event_id=series[1], attendees=["once@example.org"], scope="this")
    await use("calendar_move_event", event_id=series[2], start="11:00", scope="following")
    sent = [email.message_from_bytes(raw).get_payload(1).get_payload(decode=True) for _, raw in gmail.delivered]
    assert sent and not any(b"FREQ=WEEKLY" in each for each in sent)


async def test_a_new_rule_from_one_date_on(series, starts, use):
    await use("calendar_update_event", event_id=series[2], repeat="every Thursday until 2031-04-10", scope="following")
    assert await starts() == [*MONDAYS[:2], "04-03T10:00:00+02", "04-10T10:00:00+02"]


async def test_all_day_events_and_named_zones(calendar, use, listed):
    await use("calendar_create_event", title="Fair", start="26 March 2031", repeat="daily 2 times")
    await use(
        "calendar_create_event",
        title="Call",
        start="2031-03-24 9am",
        timezone="Eastern Standard Time",
        repeat="weekly 2 times",
    )
    await use("calendar_move_event", event_id=(await listed())[2]["id"], start="2031-03-28", scope="this")
    assert [(each["start"][:16], each["end"][:16]) for each in await listed()] == [
        ("2031-03-24T14:00", "2031-03-24T15:00"),
        ("2031-03-26", "2031-03-27"),
        ("2031-03-28", "2031-03-29"),
        ("2031-03-31T15:00", "2031-03-31T16:00"),
    ]
    assert (
        await use("calendar_list_events", start="2031-03-27")
        == await use("calendar_list_events", start="2031-03-25")
        == []
    )


async def test_guests_outlast_changes(calendar, use):
    event = (
        await use("calendar_create_event", title="Review", start="2031-03-17 10:00", attendees=["ada@example.org"])
    )["id"]
    await use("calendar_invite", event_id=event, attendees=["Ben <ben@example.org>", "cy@example.org"])
    await use(
        "calendar_update_event",
        event_id=event,
        title="Review; two, three",
        location="Hall",
        description="a\nATTENDEE:mailto:e@example.net",
    )
    await use("calendar_move_event", event_id=event, start="2031-03-18")
    saved = await use("calendar_invite", event_id=event, remove=["cy@example.org"])
    assert [each.address for each in saved["attendees"]] == ["ada@example.org", "ben@example.org"]
    assert (saved["title"], saved["start"], saved["location"]) == (
        "Review; two, three",
        "2031-03-18T10:00:00+01:00",
        "Hall",
    )
    assert [each["id"] for each in await use("calendar_search", query="ada hall", start="2031-01-01")] == [event]


async def test_somebody_elses_change_is_never_overwritten(calendar, use, tools):
    event = (await use("calendar_create_event", title="Review", start="2031-03-17 10:00"))["id"]
    ours = await tools.box.prepare(await tools.box.bind("calendar_update_event", {"event_id": event, "title": "Ours"}))
    await use("calendar_update_event", event_id=event, title="Theirs")
    assert "Somebody else" in (await tools.box.run(ours)).output
    assert (await use("calendar_get_event", event_id=event))["title"] == "Theirs"


async def test_conflicts_free_time_and_slots(calendar, use, tools):
    for title, start, end in (
        ("A", "09:00", "11:00"),
        ("B", "10:30", "12:00"),
        ("C", "12:00", "12:30"),
        ("D", "13:00", "16:00"),
    ):
        await use("calendar_create_event", title=title, start=f"2031-03-14 {start}", end=end)
    await use("calendar_create_event", title="Birthday", start="2031-03-14")
    assert [(one["title"], other["title"]) for one, other in await use("calendar_conflicts", start="2031-03-14")] == [
        ("A", "B")
    ]
    assert len((await use("calendar_free_busy", start="2031-03-14"))["busy"]) == 2
    slots = await use("calendar_find_slots", minutes=45, start="2031-03-14", end="2031-03-18")
    assert [(each["start"][8:16], each["end"][11:16]) for each in slots] == [
        ("14T16:00", "17:00"),
        ("17T09:00", "17:00"),
    ]
    unknown = await tools("calendar_free_busy", start="2031-03-14", people=["stranger@example.net"])
    assert not unknown.ok and unknown.data["free"] == []


async def test_google_tells_guests_knows_their_time_and_doubles_nothing(google_account, use, tools, listed):
    google_account.mishaps["events.insert"] = ["lost"]
    result = await tools(
        "calendar_create_event", title="Lunch", start="2031-03-18 12:00", attendees=["ada@example.org"]
    )
    assert len(await listed()) == 1 and google_account.calendar.told == [["ada@example.org"]]
    assert [each.kind for each in result.evidence] == ["record", "sent"]
    slots = await use("calendar_find_slots", start="2031-03-17", people=["ada@example.org"])
    assert [each["start"] for each in slots] == ["2031-03-17T13:00:00+01:00"]


async def test_a_writer_without_private_access_changes_all_but_private_events(google_account, use, tools, listed):
    google_account.calendar.role = "writerWithoutPrivateAccess"
    times = {side: {"dateTime": f"2031-03-17T{hour}:00:00Z"} for side, hour in (("start", "09"), ("end", "10"))}
    google_account.calendar.put({"id": "hidden", "visibility": "private", **times})
    await use("calendar_create_event", title="Lunch", start="2031-03-18 12:00")
    hidden, lunch = await listed()
    assert (hidden["title"], lunch["title"]) == ("(private)", "Lunch") and len(google_account.calendar.events) == 2
    assert "is private" in (await tools("calendar_update_event", event_id=hidden["id"], title="Mine")).output


async def test_the_rest_of_a_google_series_keeps_its_type(google_account, use, listed):
    times = {
        side: {"dateTime": f"2031-03-17T{hour}:00:00Z", "timeZone": "UTC"}
        for side, hour in (("start", "09"), ("end", "10"))
    }
    kind = {
        "eventType": "outOfOffice",
        "outOfOfficeProperties": {"autoDeclineMode": "declineAllConflictingInvitations"},
    }
    google_account.calendar.put({"id": "away", "recurrence": ["RRULE:FREQ=DAILY;COUNT=3"], **times, **kind})
    await use("calendar_update_event", event_id=(await listed())[1]["id"], title="Away", scope="following")
    assert [kind.items() <= event.items() for event in google_account.calendar.events.values()] == [True, True]


async def test_answering_an_invitation_on_google(google_account, use, listed):
    guests = [{"email": "ada@example.org", "responseStatus": "accepted", "comment": "Yes"}, {"email": "me@example.com"}]
    times = {side: {"dateTime": f"2031-03-17T{hour}:00:00Z"} for side, hour in (("start", "09"), ("end", "10"))}
    google_account.calendar.put({"id": "party", "attendees": guests, "organizer": guests[0], **times})
    assert not (await use("calendar_respond", event_id=(await listed())[0]["id"], response="declined"))["busy"]
    assert google_account.calendar.events["party"]["attendees"] == [
        guests[0],
        guests[1] | {"responseStatus": "declined"},
    ]


async def test_a_calendar_that_cannot_tell_guests_does_it_by_mail(
    file_calendar, gmail, use, tools, listed, google, configure
):
    configure(f'calendar.default = "{"local" if "write_text" in str(file_calendar) else "work"}"')
    people = "ORGANIZER:mailto:ada@example.org\n"
    people += "ATTENDEE;PARTSTAT=ACCEPTED:mailto:ada@example.org\nATTENDEE:mailto:me@example.com"
    file_calendar(ics(timed("party", more=people)))
    party = (await listed())[0]["id"]
    assert "Somebody else organises" in (await tools("calendar_move_event", event_id=party, start="15:00")).output
    answered = await use("calendar_respond", event_id=party, response="tentative")
    assert [each.response for each in answered["attendees"]] == ["accepted", "tentative"]
    own = await use("calendar_create_event", title="Lunch", start="2031-03-18 12:00", attendees=["ben@example.org"])
    await use("calendar_cancel_event", event_id=own["id"])
    methods = [(to, email.message_from_bytes(raw).get_payload(1).get_param("method")) for to, raw in gmail.delivered]
    assert methods == [
        (["ada@example.org"], "REPLY"),
        (["ben@example.org"], "REQUEST"),
        (["ben@example.org"], "CANCEL"),
    ]


async def test_what_aries_does_not_know_of_an_event_survives_its_change(local, use, listed, home):
    alarm = "X-MINE:kept\nBEGIN:VALARM\nACTION:DISPLAY\nTRIGGER:-PT5M\nEND:VALARM"
    zoned = "DTSTART;TZID=W. Europe Standard Time:20310324T100000"
    moved = timed("s", "DTSTART:20310401T120000Z", "RECURRENCE-ID;TZID=W. Europe Standard Time:20310331T100000")
    local(ics(timed("s", zoned, f"RRULE:FREQ=WEEKLY;UNTIL=20310407T080000Z\n{alarm}"), moved))
    await use("calendar_move_event", event_id=(await listed())[0]["id"], start="11:30", scope="all")
    assert [each["start"][5:16] for each in await listed()] == ["03-24T11:30", "04-01T14:00", "04-07T11:30"]
    assert all(line in (home / "calendar/given.ics").read_text() for line in alarm.split("\n"))


async def test_an_approval_lapses_when_the_guests_change(local, project, model, use):
    event = (
        await use("calendar_create_event", title="Review", start="2031-03-17 10:00", attendees=["ada@example.org"])
    )["id"]
    model.play(call("calendar_move_event", event_id=event, start="15:00"), say("Moved."))
    async with Agent.open(project.root, yolo=True, allow_commands=["tool:*"]) as agent:
        first = (await collect(agent, "Move the review"))[-1]
        await use("calendar_invite", event_id=event, attendees=["ben@example.org"])
        await agent.answer(first, allow=True)
        second = (await collect(agent))[-1]
    assert "ada@example.org" in first.preview.text and "ben@example.org" in second.preview.text


@pytest.mark.parametrize(
    "saved_as",
    [
        str.encode,
        lambda text: ("\ufeff\r\n" + text.replace("\n", "\r\n\r\n")).encode(),
        lambda text: text.encode("utf-16"),
    ],
)
async def test_a_feed_is_read_and_its_bad_events_fail_alone(tools, project, configure, site, saved_as):
    events = [
        timed("outlook", "DTSTART;TZID=Pacific Standard Time:20310317T090000"),
        timed("lower", "DTSTART;TZID=europe/london:20310318T090000"),
        timed("shown", 'DTSTART;TZID="(UTC-05:00) Eastern Time (US & Canada)":20310318T090000'),
        timed("floating", "DTSTART:20310319T090000"),
        timed("nowhere", "DTSTART;TZID=Mars/Olympus:20310320T090000"),
        timed("broken", "DTSTART:soon"),
        timed("frantic", more="RRULE:FREQ=SECONDLY"),
        timed("off", more="STATUS:CANCELLED"),
    ]
    site.serve("/real", Page(saved_as(ics(*events)), "text/calendar"))
    configure(f'calendar.ics = ["{site.serve("/secret-token", redirect("/real"))}", "absent.ics"]')
    result = await tools("calendar_list_events", start="2031-03-01", end="2031-04-01")
    assert [each["start"][8:16] for each in result.data] == ["17T17:00", "18T10:00", "18T14:00", "19T09:00", "20T09:00"]
    assert all(
        word in result.output
        for word in ("'broken' cannot be read", "frantic", "Mars/Olympus", "absent is not available")
    )
    assert "secret-token" not in result.output and result.source
    assert "read-only" in (await tools("calendar_cancel_event", event_id=result.data[0]["id"])).output


def numbers(count, first=0):
    return ",".join(map(str, range(first, first + count)))


def since(year, rule):
    return timed("tick", f"DTSTART:{year:04}0101T090000Z", f"RRULE:{rule}")


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (since(2031, "freq=secondly"), "by the minute or the second"),
        (since(2031, f"FREQ=HOURLY;BYMINUTE={numbers(60)};BYSECOND={numbers(60)}"), "86,400 times a day"),
        (since(2031, f"FREQ=YEARLY;BYDAY=MO;BYHOUR={numbers(24)};BYMINUTE={numbers(60)}"), "1,440 times a day"),
        (since(1, "FREQ=DAILY;BYYEARDAY=1"), "before the year"),
        (since(2026, "FREQ=HOURLY").replace("PT1H", "P3000D"), "ask for a shorter"),
        (since(2031, "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), "never comes round"),
        (since(2031, "FREQ=HOURLY;BYMONTH=4;BYMONTHDAY=31;COUNT=2"), "never comes round"),
        (since(2031, "FREQ=HOURLY;BYMINUTE=5;BYSETPOS=2"), "never comes round"),
        (since(2031, "FREQ=DAILY;INTERVAL=7;BYDAY=MO"), "never comes round"),
        (since(2031, f"FREQ=WEEKLY;BYDAY=MO;BYSETPOS={numbers(300, 2)}"), "positions"),
        (since(2031, "FREQ=DAILY;INTERVAL=0"), "interval"),
        (timed("tick", more="RRULE:FREQ=DAILY\n" * 11), "10 rules"),
        (timed("tick", more="RDATE:" + ",".join(["20310317T090001Z"] * 10_001)), "10,000 dates"),
    ],
    ids=lambda value: value[-30:],
)
async def test_a_series_past_a_limit_is_named_and_the_rest_is_listed(local, tools, event, reason):
    local(ics(event, timed("dentist")))
    result = await tools("calendar_list_events", start="2031-03-17", end="2031-03-24")
    assert [each["title"] for each in result.data] == ["dentist"]
    assert "'tick'" in result.output and reason in result.output


@pytest.mark.parametrize("count", [999_999_999, -1])
async def test_a_series_is_followed_only_so_far_from_its_first_date(local, tools, monkeypatch, count):
    monkeypatch.setattr("aries.tools.calendar.parsing.MAX_FOLLOWED", 2000)
    local(ics(since(1700, f"FREQ=HOURLY;COUNT={count}"), timed("dentist")))
    result = await tools("calendar_list_events", start="2031-03-17", end="2031-03-24")
    assert [each["title"] for each in result.data] == ["dentist"] and "limit of 2,000 times" in result.output


async def test_a_zone_that_changes_every_second_is_left_out(local, tools):
    period = "DTSTART:19700101T000000\nRRULE:FREQ=SECONDLY\nTZOFFSETFROM:+0100\nTZOFFSETTO:+0200\n"
    zone = f"BEGIN:VTIMEZONE\nTZID:Restless\nBEGIN:STANDARD\n{period}END:STANDARD\nEND:VTIMEZONE\n"
    local(ics(timed("dentist", "DTSTART;TZID=Restless:20310317T090000"), head=zone))
    result = await tools("calendar_list_events", start="2031-03-17")
    assert len(result.data) == 1 and "the zone 'Restless' cannot be read" in result.output


@pytest.mark.parametrize(
    ("event", "count"),
    [
        (since(2031, "FREQ=HOURLY"), 7 * 24),
        (since(1604, "FREQ=YEARLY;BYMONTH=3;BYMONTHDAY=18"), 1),
        (since(1700, "FREQ=HOURLY;COUNT=5"), 0),
        (since(2031, "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO"), 0),
    ],
    ids=lambda value: str(value)[-30:],
)
async def test_an_odd_but_modest_series_is_listed(local, tools, event, count):
    local(ics(event))
    result = await tools("calendar_list_events", start="2031-03-17", end="2031-03-24")
    assert len(result.data) == count and "cannot be read" not in result.output


async def test_an_event_keeps_its_text_through_a_move(calendar, use, listed):
    description = "  C:\\Users\\Nina\\\n\t__x__ List<int> \\n "
    typed = {"title": "a\\N  b; c, 5%2C", "location": r"\\NAS\new", "description": description}
    made = await use("calendar_create_event", start="2031-03-17 10:00", **typed)
    await use("calendar_move_event", event_id=made["id"], start="11:00")
    assert [{name: each[name] for name in typed} for each in await listed()] == [typed]
    markup = "<b>a</b> &amp; b"
    assert (await use("calendar_update_event", event_id=made["id"], description=markup))["description"] == markup


def test_any_text_survives_being_written_and_read():
    pieces = [*'\\\\\\Nn,;:"^ \t\n\u2028\u00a0é🙂', "%2C", "%5C", "x" * 30, "\nEND:VEVENT\n"]
    for seed in range(100):
        dice = random.Random(seed)
        text = "".join(dice.choices(pieces, k=dice.randint(1, 25)))
        series = Series.new(Changes(description=text, start=date(2031, 1, 1), end=date(2031, 1, 2)), "")
        [event] = parse(Series.read(series.encode(), "").encode()).calendars[0].walk("VEVENT")
        assert event["DESCRIPTION"] == text, seed


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"C:\\Users\\Nina", r"C:\Users\Nina"), (r"C:\Users\Nina\nBye", "C:\\Users\\Nina\nBye"), (r"a\Nb", "a\nb")],
)
async def test_a_path_that_another_program_wrote(local, listed, written, meant):
    local(ics(timed("review", more=f"DESCRIPTION:{written}")))
    assert [each["description"] for each in await listed()] == [meant]


async def test_a_file_in_a_legacy_encoding_is_read_but_not_rewritten(local, tools, home):
    saved = ics(timed("x").replace("SUMMARY:x", "SUMMARY:Встреча в главном офисе")).encode("cp1251")
    (home / "calendar/given.ics").write_bytes(saved)
    result = await tools("calendar_list_events", start="2031-03-17")
    assert result.data[0]["title"] == "Встреча в главном офисе" and "cp1251" in result.output
    moved = await tools("calendar_move_event", event_id=result.data[0]["id"], start="15:00")
    assert not moved.ok and "cp1251" in moved.output


@pytest.mark.skipif("ARIES_TEST_ICS" not in os.environ, reason="needs sample calendars")
async def test_sample_calendars(tools, configure):
    paths = sorted(Path(os.environ["ARIES_TEST_ICS"]).glob("*.ics"))
    configure(f"calendar.ics = {[str(each) for each in paths]}")
    results = [
        await tools("calendar_list_events", start=f"{year}-01-01", end=f"{year + 10}-01-01")
        for year in (1990, 2000, 2010, 2020)
    ]
    told = "".join(each.output for each in results) + str([each.data for each in results])
    assert [each.stem for each in paths if b"BEGIN:VEVENT" in each.read_bytes() and each.stem not in told] == []


async def test_evidence_follows_an_event_through_its_changes(calendar, tools):
    made = await tools("calendar_create_event", title="Dentist", start="2031-03-17 09:00")
    moved = await tools("calendar_move_event", event_id=made.data["id"], start="2031-03-19 09:00")
    gone = await tools("calendar_cancel_event", event_id=moved.data["id"])
    other = await tools("calendar_create_event", title="Dentist", start="2031-03-17 09:00")
    facts = [each.evidence[0].facts for each in (made, moved, gone, other)]
    assert [each["action"] for each in facts] == ["created", "changed", "deleted", "created"]
    assert [each["id"] == facts[0]["id"] for each in facts] == [True, True, True, False]
    assert moved.evidence[0].target.startswith("event Dentist Wed 2031-03-19 09:00")


async def test_two_dates_of_a_series_are_two_records(series, tools):
    results = [await tools("calendar_cancel_event", event_id=each, scope="this") for each in series[:2]]
    assert len({each.evidence[0].facts["id"] for each in results}) == 2


async def test_an_alarm_is_saved_follows_a_move_and_is_removed(calendar, use, project):
    async def alarms():
        toolbox = Toolbox(load_config(project.root))
        (event,) = (await (await Agenda.open(CallContext(toolbox))).between(date(2031, 3, 1), date(2031, 4, 1))).events
        await toolbox.close()
        return [f"{alarm:%d %H:%M %Z}" for alarm in event.alarms]

    made = await use("calendar_create_event", title="Vet", start="2031-03-17 10:00", remind_minutes=15)
    await use("calendar_move_event", event_id=made["id"], start="2031-03-18")
    assert await alarms() == ["18 08:45 UTC"]
    await use("calendar_update_event", event_id=made["id"], remind_minutes=-1)
    assert await alarms() == []
