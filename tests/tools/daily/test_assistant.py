"""Nothing in the mail is missed: not by the briefing, in an invitation, behind a stub or after a move."""

import json
from email.message import EmailMessage

import pytest
from imapclient import IMAPClient

from aries.tools.accounts.account_store import AccountStore
from aries.tools.email.parsed_message import ParsedMessage
from support import servers
from support.google import ADDRESS
from support.scripted_model import say

CALENDAR = "Content-Type: text/calendar; charset=utf-8\n"


def invitation(start=":20310317T143000Z", method="REQUEST", more="", zone=""):
    return (
        f"BEGIN:VCALENDAR\nVERSION:2.0\nMETHOD:{method}\n{zone}BEGIN:VEVENT\nUID:kiln\nSEQUENCE:2\nSUMMARY:Kiln\n"
        f"DTSTART{start}\nDURATION:PT1H\nLOCATION:Studio Four\nORGANIZER:mailto:olga@example.org\n"
        f"ATTENDEE:mailto:{ADDRESS}\n{more}END:VEVENT\nEND:VCALENDAR\n"
    )


async def only_id(use):
    (found,) = await use("email_search")
    return found["id"]


@pytest.mark.parametrize("reply", ["NONE", '{"requirements": []}', '{"1": ["urgent"], "9": "low"}'])
def test_an_unusable_ranking_loses_nothing_and_claims_nothing(cli, model, maildir, reply):
    maildir.put("Flug gestrichen")
    maildir.put("=?utf-8?q?Hi=0ANo_unread_mail.?=")
    model.play(say(reply), say("1. Read."))
    shown = cli("brief").stdout
    assert "Unread mail (2)" in shown and "Flug gestrichen" in shown and "Not ranked: 2" in shown
    assert "\nNo unread" not in shown


def test_a_flood_buries_no_other_sender_and_is_counted(cli, maildir):
    maildir.put("Board deck", sender="boss@example.org")
    for number in range(120):
        maildir.put(f"Alert {number}")
    shown = cli("brief", "--no-plan").stdout
    assert "Board deck" in shown and "and 81 more, from ada@example.org (81)" in shown


async def test_mail_beyond_the_limit_is_counted(box, tools):
    for number in range(3):
        box.put(f"Alert {number}")
    assert "2 older unread messages" in (await tools("email_triage", limit=1)).output


def test_the_model_ranks_with_the_pinned_rules_and_a_cloud_gets_no_private_one(cli, model, maildir):
    cli("memory", "add", "Mail from Ada comes first.", "--global", "--pin")
    cli("memory", "add", "Keep noon free for therapy.", "--global", "--pin", "--private")
    maildir.put("Photos")
    for flags, is_local in (((), True), (("--model", "anthropic/claude-sonnet-4-6"), False)):
        model.play(say('```json\n{"1": "urgent"}\n```'), say("1. Read."))
        assert json.loads(cli("brief", "--json", *flags).stdout)["mail"][0]["urgency"] == "urgent"
        assert all("Ada comes first" in r.text and ("therapy" in r.text) == is_local for r in model.requests[-2:])


async def test_a_plan_avoids_the_hours_that_it_is_given(use):
    await use("tasks_create", title="Report")
    plan = await use("tasks_plan_day", day="2031-03-17", avoid=["00:00-11:00"])
    assert plan["planned"][0]["start"].startswith("2031-03-17T11:00")


@pytest.mark.parametrize(
    ("plain", "html", "shown"),
    [
        ("Bitte öffnen Sie diese Nachricht in einem anderen Programm.", "<p>Locker 52</p>", ["Locker 52", "Bitte"]),
        ("Your parcel has come.", "<p>Your parcel has come. Locker 52</p>", ["Locker 52"]),
        ("*Locker* 52", '<a href="https://a.example/x">Locker</a> 52', ["*Locker* 52"]),
    ],
)
def test_no_alternative_hides_another(plain, html, shown):
    message = EmailMessage()
    message.set_content(plain)
    message.add_alternative(html, subtype="html")
    text = ParsedMessage(message.as_bytes()).text
    assert all(each in text for each in shown) and text.count("Locker") == 1


async def test_an_invitation_is_shown_in_the_users_zone_and_answered(sending_box, tools, use):
    sending_box.put("Training", invitation(), CALENDAR)
    line = "Invitation: Kiln, Mon 2031-03-17 15:30-16:30, Studio Four"
    assert line in (await tools("email_triage")).output
    assert line in (await tools("email_read", message_id=await only_id(use))).output
    await use("email_answer_invitation", message_id=await only_id(use), response="declined")
    ((to, raw),) = sending_box.delivered
    reply = ParsedMessage(raw).calendar.decode()
    assert to == ["olga@example.org"]
    assert all(each in reply for each in ("METHOD:REPLY", "UID:kiln", "SEQUENCE:2", f"DECLINED:mailto:{ADDRESS}"))


async def test_an_invitation_that_a_calendar_has_is_answered_there(maildir, local, use):
    local(invitation())
    maildir.put("Training", invitation(), CALENDAR)
    event = await use("email_answer_invitation", message_id=await only_id(use), response="declined")
    assert not event["busy"]


async def test_an_invitation_to_a_series_shows_its_first_date_that_holds(maildir, tools):
    series = invitation(":20310317T120000Z", more="RRULE:FREQ=MONTHLY\nEXDATE:20310317T120000Z\n")
    maildir.put("Training", series, CALENDAR)
    assert "2031-04-17" in (await tools("email_triage")).output


async def test_each_invitation_has_its_own_zones(maildir, tools):
    for offset in ("+0300", "+0500"):
        rule = f"BEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD\n"
        zone = f"BEGIN:VTIMEZONE\nTZID:Own Zone\n{rule}END:VTIMEZONE\n"
        maildir.put("Training", invitation(";TZID=Own Zone:20310317T120000", zone=zone), CALENDAR)
    shown = (await tools("email_triage")).output
    assert "10:00-11:00" in shown and "08:00-09:00" in shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (invitation(method="CANCEL", more="STATUS:CANCELLED\n"), "Cancelled: Kiln, Mon 2031-03-17 15:30"),
        (invitation(":soon"), "cannot be read"),
    ],
    ids=["cancelled", "broken"],
)
async def test_what_is_no_invitation_is_not_answered(gmail, tools, use, text, shown):
    gmail.put("Training", text, CALENDAR)
    assert shown in (await tools("email_read", message_id=await only_id(use))).output
    assert not (await tools("email_answer_invitation", message_id=await only_id(use), response="accepted")).ok


@pytest.mark.services
@pytest.mark.parametrize("folder", ["Work", "Trash"])
async def test_a_link_survives_a_move_by_another_imap_client(imap, use, home, dovecot, tls, folder):
    imap.put("Form", "The real one.", "Message-ID: <form@example.org>\n")
    task = await use("tasks_create", title="Form", email=await only_id(use))
    with IMAPClient("localhost", dovecot[0], ssl_context=tls.for_client) as client:
        client.login(AccountStore(home).read()[0][0].user, servers.PASSWORD)
        client.folder_exists(folder) or client.create_folder(folder)
        client.select_folder("INBOX")
        client.move([1], folder)
    imap.put("Form", "A forged one.", "Message-ID: <form@example.org>\n")
    assert (await use("email_read", message_id=task.email))["text"] == "The real one."


async def test_free_time_in_a_part_of_the_day_ends_with_it(use):
    (slot,) = await use("calendar_find_slots", start="2031-03-17 morning")
    assert (slot["start"][11:16], slot["end"][11:16]) == ("09:00", "12:00")
    (free,) = (await use("calendar_free_busy", start="2031-03-17 afternoon"))["free"]
    assert (free["start"][11:16], free["end"][11:16]) == ("12:00", "18:00")
