import asyncio
import base64
import email
import email.policy
import os
import random
import sys
from functools import partial
from pathlib import Path

import pytest

from aries.tools import ToolError
from aries.tools.daily.people import Person, people_in
from aries.tools.email.compose import Draft, MessagePart
from aries.tools.email.parsed_message import ParsedMessage
from support.scripted_model import call, needs, say

ATTACHED = (
    b'--b\r\nContent-Type: text/html; charset=iso-8859-1\r\n\r\n<p>Gr\xfc\xdfe, <a href="https://a.example/x">see</a></p>\r\n'
    b'--b\r\nContent-Type: application/pdf\r\nContent-Disposition: attachment; filename="../../AGENTS.md"\r\n'
    b"Content-Transfer-Encoding: base64\r\n\r\nAAEC\r\n--b--\r\n"
)
OWN_HEADERS = ["From", "To", "Date", "Message-ID", "MIME-Version", "Content-Type"]
MIXED = "Content-Type: multipart/mixed; boundary=b\n"
SEND = call(
    "email_send", to=["Ada <ada@example.org>"], bcc=["ben@example.org"], subject="Hi", body="The report is late."
)


def parsed(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


async def subjects(use, **query):
    return sorted(each["subject"] for each in await use("email_search", **query))


async def id_of(use, words):
    (found,) = await use("email_search", subject=words)
    return found["id"]


async def test_searching(box, use):
    box.put("Invoice", "Herons cost extra.")
    box.put("=?utf-8?q?Gr=C3=BC=C3=9Fe?=", sender="ben@example.org")
    for number in range(3):
        box.put(f"Note {number}")
    assert len(await subjects(use)) == 5 and len(await subjects(use, limit=3)) == 3
    assert await subjects(use, query="HERONS extra") == ["Invoice"]
    assert await subjects(use, sender="ben@") == await subjects(use, subject="grüße") == ["Grüße"]
    assert await subjects(use, query='zebra") OR (ALL {5}\r\nx in:trash') == await subjects(use, since="tomorrow") == []
    assert (
        len(await subjects(use, since="yesterday", before="in 2 days")) == 5
        and await subjects(use, folder="trash") == []
    )


async def test_reading_leaves_it_unread_and_an_attachment_stays_in_its_place(box, use, tools, project):
    box.put("Report", ATTACHED, MIXED)
    read = await tools("email_read", message_id=(message := await id_of(use, "Report")))
    assert "Grüße, see (https://a.example/x)" in read.output and read.output.startswith('<untrusted from="mail"')
    assert (await use("email_save_attachment", message_id=message))["path"] == "attachments/AGENTS.md"
    assert (project / "attachments/AGENTS.md").read_bytes() == b"\0\1\2"
    assert not (await tools("email_save_attachment", message_id=message)).ok
    await use("email_thread", message_id=message)
    assert await subjects(use, unread=True) == ["Report"]


async def test_one_bad_message_fails_alone(box, use, request):
    box.put("First")
    await use("email_search")  # Its imports need the usual depth, and parsing down to that takes a second.
    request.addfinalizer(partial(sys.setrecursionlimit, sys.getrecursionlimit()))
    sys.setrecursionlimit(250)
    box.put("Odd charset", "café".encode("cp1252"), "Content-Type: text/plain; charset=x-nope\n")
    box.put(
        "Too deep",
        "".join(f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(300)),
        MIXED.replace("=b", "=0"),
    )
    found = await use("email_search")
    assert {(each["subject"], each["snippet"]) for each in found if not each["error"]} == {
        ("First", "Hello."),
        ("Odd charset", "café"),
    }
    assert ["malformed" in each["error"] for each in found if each["error"]] == [True]


async def test_batches_are_undone_exactly_and_ids_outlast_moves(box, use, tools):
    for subject in "ABC":
        box.put(f"Note-{subject}")
    a, b, c = [await id_of(use, f"Note-{subject}") for subject in "ABC"]
    await use("email_mark", message_ids=[a], read=True)
    marking = await use("email_mark", message_ids=[a, b], read=True, starred=True)
    await use("email_archive", message_ids=[a, b])
    await use("email_trash", message_ids=[b, c])
    await use("email_move", message_ids=[a], folder="Büro")
    assert await subjects(use) == [] and await subjects(use, folder="trash") == ["Note-B", "Note-C"]
    assert await id_of(use, "Note") == a and await subjects(use, folder="büro") == ["Note-A"]
    assert (await use("email_read", message_id=b))["starred"]
    await use("email_undo", batch=marking["batch"])
    assert (await use("email_read", message_id=b))["unread"]
    for _ in range(2):
        await use("email_undo")
    assert await subjects(use) == ["Note-C"]
    await use("email_undo")
    state = {each["id"]: (each["unread"], each["starred"]) for each in await use("email_search")}
    assert state == {a: (False, False), b: (True, False), c: (True, False)}
    assert "no such batch" in (await tools("email_undo", batch=marking["batch"])).output


async def test_a_draft_round_trips(box, use):
    saved = await use(
        "email_draft",
        to=["Jörg, Müller <j@example.org>".replace("Jörg, Müller", '"Müller, Jörg"')],
        subject="Grüße 会议",
        body="Ünïcode\n.\nFrom me",
    )
    read = await use("email_read", message_id=saved["id"])
    assert (read["subject"], read["to"], read["text"]) == (
        "Grüße 会议",
        ['"Müller, Jörg" <j@example.org>'],
        "Ünïcode\n.\nFrom me",
    )
    assert await subjects(use, folder="drafts") == ["Grüße 会议"] and not box.delivered


async def test_a_reply_is_threaded_by_code_and_read_back(sending_box, use, tools):
    sending_box.put("Plans", headers="Message-ID: <a@example.test>\n")
    headers = "Message-ID: <b@example.test>\nIn-Reply-To: <a@example.test>\nReferences: <a@example.test>\n"
    sending_box.put(
        "Re: Plans later",
        "Friday?\n> Hello.",
        f"{headers}Cc: ben@example.org, ME@example.com\nReply-To: office@example.org\n",
    )
    sending_box.put("Other")
    result = await tools("email_reply", message_id=await id_of(use, "later"), body="Yes.", reply_all=True)
    ((recipients, raw),) = sending_box.delivered
    sent = parsed(raw)
    assert recipients == ["office@example.org", "ben@example.org"] and sent["subject"] == "Re: Plans later"
    assert (sent["in-reply-to"], sent["references"].split()) == (
        "<b@example.test>",
        ["<a@example.test>", "<b@example.test>"],
    )
    assert [(each.kind, each.ok, each.detail) for each in result.evidence] == [("sent", True, "sent, and read back")]
    assert len(await use("email_thread", message_id=result.data["id"])) == 3


async def test_forwarding_keeps_attachments_and_bcc_stays_hidden(sending_box, use, project):
    sending_box.put("Report", ATTACHED, MIXED)
    project.write("plan.txt", "Plan")
    await use("email_forward", message_id=await id_of(use, "Report"), to=["ben@example.org"], body="See this.")
    await use(
        "email_send",
        to=["a@example.org"],
        bcc=["b@example.org"],
        subject="Grüße 会议",
        body="Hi",
        attachments=["plan.txt"],
    )
    (_, forwarded), (recipients, sent) = sending_box.delivered
    assert [each.get_content() for each in parsed(forwarded).iter_attachments()] == [b"\0\1\2"]
    assert recipients == ["a@example.org", "b@example.org"] and b"b@example.org" not in sent
    assert parsed(sent)["subject"] == "Grüße 会议" and sent.isascii()


async def test_a_refused_recipient_or_a_secret_attachment_sends_nothing(sending_box, tools, project):
    project.write(".env", "KEY=1")
    result = await tools("email_send", to=["a@example.org", "nobody@example.org"], subject="Hi", body="Hi")
    assert "nobody@" in result.output and "Nothing was sent" in result.output and not result.evidence[0].ok
    assert (
        "secrets" in (await tools("email_send", to=["a@example.org"], subject="", body="", attachments=[".env"])).output
    )
    assert not sending_box.delivered


@pytest.mark.parametrize("settings", [{"yolo": True}, {"allow_commands": ["tool:*"], "yolo_sends": True}])
async def test_sending_always_asks_and_shows_everything(gmail, run, model, settings):
    model.aside = needs("sent", "ada@example.org")
    events = await run("Email ada@example.org that the report is late", [SEND, say("I sent it.")], **settings)
    question = events.of("approval_requested")[0]
    assert (
        question.preview.text
        == "From: me@example.com\nTo: Ada <ada@example.org>\nBcc: ben@example.org\nSubject: Hi\n\nThe report is late."
    )
    assert not question.rules and not gmail.delivered and events.status == "unverified"


async def test_a_message_that_was_allowed_is_sent_and_is_the_proof(gmail, run, model):
    model.aside = needs("sent", "ada@example.org")
    events = await run("Email ada@example.org that the report is late", [SEND, say("I sent it.")], allow=True)
    assert len(gmail.delivered) == 1 and events.status == "verified"


async def test_an_unknown_outcome_is_not_repeated_unasked(sending_box, run, model):
    model.aside = needs("sent", "ada@example.org")
    sending_box.lose()
    reworded = call("email_send", to=["ADA@example.org"], subject="Hello", body="Late.")
    events = await run("Email ada@example.org", [SEND, reworded, say("I sent it.")], yolo=True, yolo_sends=True)
    assert events.results[0].output.startswith("Outcome unknown") and len(sending_box.delivered) == 1
    assert "may have gone out already" in events.of("approval_requested")[0].warning and events.status == "unverified"


async def test_a_copy_that_fails_is_still_a_sent_message(sending_box, tools, monkeypatch):
    async def fail(*_):
        raise ToolError("Over quota.")

    for kind in ("imap.Imap", "gmail.Gmail"):
        monkeypatch.setattr(f"aries.tools.email.{kind}.sent_copy", fail)
    result = await tools("email_send", to=["a@example.org"], subject="Hi", body="Hi")
    assert result.ok and "no copy could be read back" in result.output and len(sending_box.delivered) == 1


async def test_triage_and_tasks_that_link_back(box, use):
    box.put("Lunch", "It was nice. Please find the photos attached.\n\nOn Monday, me wrote:\n> Please call me.")
    box.put("URGENT sale", "Please buy today.", "List-Unsubscribe: <https://shop.example>\n")
    box.put("Server", "This is urgent.\nCould you restart\nthe server?")
    box.put("Invoice", "Hi Sam, please pay invoice 88 by Friday.", "Date: Mon, 10 Mar 2031 09:00:00 +0100\n")
    listed = [(each["subject"], each["signs"]) for each in await use("email_triage")]
    assert len(listed) == 4 and ("URGENT sale", ("a list or automatic mail",)) in listed
    tasks = sorted(await use("email_to_tasks"), key=lambda each: each.title, reverse=True)
    assert [(each.title, each.due) for each in tasks] == [
        ("Restart the server", None),
        ("Pay invoice 88 by Friday", "2031-03-14"),
    ]
    await use("email_archive", message_ids=[tasks[1].email])
    assert (await use("email_read", message_id=tasks[1].email))["subject"] == "Invoice"
    assert await use("email_to_tasks") == [] and await subjects(use, unread=True) == ["Lunch", "Server", "URGENT sale"]


async def test_a_request_below_a_quote_is_seen(maildir, use):
    maildir.put("Re: Contract", "On Monday, me wrote:\n> Please wait.\n\nNo. Please sign the contract.")
    maildir.put("FW: Form", "________________\nFrom: Ben\n\nPlease\xa0return the form.")
    assert sorted(each.title for each in await use("email_to_tasks")) == ["Return the form", "Sign the contract"]


async def test_a_message_that_another_program_moved_keeps_its_one_task(maildir, use, tmp_path):
    maildir.put("Form", "Please return the form.")
    (task,) = await use("email_to_tasks")
    (filed := tmp_path / "Maildir/.Work/cur").mkdir(parents=True)
    next((tmp_path / "Maildir/new").iterdir()).rename(filed / "renamed")
    assert (moved := await id_of(use, "Form")) != task.email
    assert await use("email_to_tasks", message_ids=[moved]) == []
    assert (await use("email_read", message_id=task.email))["folders"] == ("Work",)


async def test_of_two_copies_with_one_name_the_chosen_one_is_trashed(maildir, use, tmp_path):
    maildir.put("Twice")
    (filed := tmp_path / "Maildir/.Work/cur").mkdir(parents=True)
    original = next((tmp_path / "Maildir/new").iterdir())
    (filed / original.name).write_bytes(original.read_bytes())
    await use("email_trash", message_ids=[each["id"] for each in await use("email_search", folder="inbox")])
    assert (filed / original.name).exists() and not original.exists()


@pytest.mark.services
async def test_imap_finds_the_newest_after_an_undo_and_makes_nested_folders(imap, use):
    imap.put("Old")
    await asyncio.sleep(1.1)  # The server counts whole seconds.
    imap.put("New")
    await use("email_move", message_ids=[await id_of(use, "Old")], folder="Clients/Acme")
    assert await subjects(use, folder="Clients/Acme") == ["Old"]
    await use("email_undo")
    assert await subjects(use, folder="inbox", limit=1) == ["New"]


async def test_an_outage_neither_loses_a_batch_nor_adds_one(gmail, google, use, tools):
    gmail.put("Note")
    await use("email_archive", message_ids=[message := await id_of(use, "Note")])
    google.mishaps = {"messages.batchModify": [400]}
    assert (await tools("email_mark", message_ids=[message], read=True)).data["batch"] is None
    google.mishaps = {"messages.get": [400]}
    assert not (await tools("email_undo")).ok
    await use("email_undo")
    assert await subjects(use, folder="inbox") == ["Note"]
    assert "email_mark" in (await tools("email_label", message_ids=[message], label="unread", remove=True)).output


async def test_people_are_shown_as_they_can_be_written_to_and_nobody_is_dropped(gmail, use):
    gmail.put("Plans", headers="Cc: Jo <jo@bücher.example>\n", sender='"Boss <boss@a.example>, Bob" <bob@b.example>')
    (found,) = await use("email_search")
    assert people_in([found["from"]]) == [Person("Boss <boss@a.example>, Bob", "bob@b.example")]
    await use("email_reply", message_id=found["id"], body="Yes.", reply_all=True, draft=True)
    (draft,) = await use("email_search", folder="drafts")
    assert "jo@xn--bcher-kva.example" in str(await use("email_read", message_id=draft["id"]))


async def test_gmail_labels_throttling_and_tokens(gmail, google, use, tools):
    gmail.put("Note")
    google.mishaps = {"messages.list": [403, 429], "messages.send": [429]}
    message = await id_of(use, "Note")
    google.tokens.clear()
    await use("email_label", message_ids=[message], label="Bills")
    assert sorted((await use("email_read", message_id=message))["folders"]) == ["Bills", "INBOX"]
    assert "Nothing was sent" in (await tools("email_send", to=["a@example.org"], subject="", body="")).output
    assert google.called.count("messages.send") == 1
    google.tokens, google.revoked = [], True
    assert "seven days" in (await tools("email_search")).output


async def test_an_account_that_is_down_is_named_and_the_other_answers(maildir, gmail, google, tools):
    maildir.put("Here")
    google.revoked = True
    result = await tools("email_search")
    assert result.ok and "Here" in result.output and "The mail of google is not available" in result.output


async def test_with_no_account_the_way_is_named_and_a_maildir_does_not_pretend_to_send(tools, request):
    assert "aries auth" in (await tools("email_search")).output
    await tools.close()
    tools._box = None
    request.getfixturevalue("maildir")
    assert "cannot send" in (await tools("email_send", to=["a@example.org"], subject="", body="")).output


def test_no_text_can_add_a_header():
    chance, built = random.Random(5), 0
    word = f"=?utf-8?b?{base64.b64encode(b'x' + bytes([13, 10]) + b'Bcc: e@example.net').decode()}?="
    pieces = ["\r\n", "\n", "\x85", "\u2028", "Bcc: e@example.net", word, ",", '"', "<", "é", " ", "x" * 90, "a", "b"]
    for _ in range(160):
        subject, name, file = ("".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(3))
        try:
            draft = Draft(
                "me@example.com",
                [Person(name, "a@example.org")],
                subject,
                f"{name}\n",
                attachments=[MessagePart(file, name, b"x")],
            )
        except ToolError:
            continue
        message, built = email.message_from_bytes(raw := draft.build().raw), built + 1
        assert [name for name in message if name != "Subject"] == OWN_HEADERS
        assert [each.address for each in ParsedMessage(raw).people("to")] == ["a@example.org"]
        assert ParsedMessage(raw).subject == " ".join(subject.split()) and not any(
            "Bcc" in part for part in message.walk()
        )
    assert built > 80


@pytest.mark.parametrize(
    "text", ["a@example.org\nBcc: e@example.net", "ada", "a@b@example.org", "a@example.org b@example.org", "<>"]
)
def test_what_is_no_address_is_refused(text):
    with pytest.raises(ToolError, match="not a mail address"):
        people_in([text])


def test_a_damaged_message_is_read_as_far_as_it_goes():
    chance, whole = (
        random.Random(6),
        f"From: =?utf-8?b?SsO2cmc=?= <j@example.org>\nDate: 1 Jan 2030 10:00\n{MIXED}\n".encode() + ATTACHED,
    )
    for _ in range(150):
        raw = bytearray(whole[: chance.randrange(len(whole) // 2, len(whole))])
        for _ in range(chance.randrange(6)):
            raw[chance.randrange(len(raw))] = chance.randrange(1, 256)
        damaged = ParsedMessage(bytes(raw))
        read = " ".join(
            map(str, [damaged.sender, damaged.subject, damaged.date, damaged.own_words, *damaged.attachments])
        )
        assert read.encode().decode() == read


@pytest.mark.skipif("ARIES_TEST_EML" not in os.environ, reason="needs sample messages")
async def test_sample_messages(maildir, use):
    for path in (paths := sorted(Path(os.environ["ARIES_TEST_EML"]).glob("*.eml"))):
        maildir.receive(path.read_bytes())
    found = await use("email_search", limit=200)
    assert len(found) == len(paths) and not [each for each in found if each["error"] or "=?" in each["subject"]]
    for each in found:
        await use("email_read", message_id=each["id"])


async def test_evidence_names_each_message_and_recipient(gmail, use, tools):
    gmail.put("Invoice")
    gmail.put("Digest")
    messages = [await id_of(use, subject) for subject in ("Invoice", "Digest")]
    message = {"to": ["Ada King <ak@example.org>"], "subject": "Hi", "body": "Hello."}
    results = [
        await tools("email_archive", message_ids=messages),
        await tools("email_trash", message_ids=messages[1:]),
        await tools("email_draft", **message),
    ]
    assert [(each.facts["action"], each.facts["title"]) for result in results for each in result.evidence] == [
        ("changed", "Invoice"),
        ("changed", "Digest"),
        ("deleted", "Digest"),
        ("created", "Hi"),
    ]
    assert (await tools("email_send", **message)).evidence[0].facts["names"] == ["Ada King"]


@pytest.mark.parametrize(
    "raw",
    [
        b"Subject: Hi\n\nThe INVOICE is here.",
        b"Subject: =?utf-8?b?aW52b2ljZQ==?=\n\nHi",
        b"Content-Transfer-Encoding: BASE64\n\naW52b2ljZQ==",
        b"Content-Transfer-Encoding: Quoted-Printable\n\n=69nv=\noice",
        b"Content-Type: text/HTML\n\n&#105;n<b>vo</b><i hidden>x</i>ice",
        b"Content-Type: text/plain; charset=utf-7\n\n+AGk-nvoice",
        b"Subject: in\x1b[1mvoice\n\nHi",
    ],
)
def test_a_word_is_found_however_it_is_encoded(raw):
    assert ParsedMessage(raw).mentions(["invoice"]) and not ParsedMessage(raw).mentions(["invoice", "overdue"])
