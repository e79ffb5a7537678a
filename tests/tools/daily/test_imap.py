"""Servers that show a message in several folders, and very large folders."""

import random
from contextlib import nullcontext
from datetime import timedelta

import pytest

from aries.tools.accounts.account_store import Account, AccountServer, AccountStore
from aries.tools.email import imap_search
from aries.tools.email.model import MailQuery
from support import servers
from support.labelled_imap import ALL, IMPORTANT, START, TRASH, LabelledImap


def letter(subject, message_id=""):
    return (
        f"{f'Message-ID: <{message_id}>' if message_id else 'To: me@a.example'}\nSubject: {subject}\n\nheron".encode()
    )


@pytest.fixture
def labelled(home, monkeypatch):
    server, where = LabelledImap(), AccountServer(host="localhost", port=1, security="tls")
    AccountStore(home).save(
        Account(name="work", kind="imap", address="me@a.example", imap=where), {"password": "secret"}
    )
    monkeypatch.setattr("aries.tools.email.imap._connected", lambda *_: nullcontext(server))
    return server


@pytest.fixture(params=["shown", "hidden"])
def all_mail(request, labelled):
    if request.param == "hidden":
        del labelled.marks[ALL]


@pytest.fixture(scope="module")
def dovecot(certificate):
    if not servers.dovecot_program():
        pytest.skip("needs Dovecot")
    with servers.dovecot(certificate, all_mail=True) as ports:
        yield ports


async def test_each_message_is_listed_once_whatever_its_id(labelled, all_mail, use):
    given = [("A", "1@x"), ("B", "1@x"), ("C", ""), ("D", ""), ("D", "")]
    for minute, (subject, message_id) in enumerate(given):
        labelled.add(letter(subject, message_id), "Work", IMPORTANT, *["INBOX"] * (minute % 2), minute=minute)
    found = await use("email_search", query="heron")
    assert [each["subject"] for each in found] == list("DDCBA")
    assert [each["folders"] == ("INBOX",) for each in found] == [False, True, False, True, False]


@pytest.mark.parametrize("folder", ["", "Work", IMPORTANT])
async def test_archiving_on_gmail_takes_off_only_the_inbox_label(labelled, all_mail, use, folder):
    fresh = labelled.add(letter("A"), "INBOX", "Work", IMPORTANT)
    archived = labelled.add(letter("B"), "Work", IMPORTANT)
    found = await use("email_search", query="heron", folder=folder)
    await use("email_archive", message_ids=[each["id"] for each in found])
    assert labelled.labels_of(fresh) - {"Archive"} == labelled.labels_of(archived) == {"Work", IMPORTANT}
    await use("email_undo")
    assert labelled.labels_of(fresh) == {"INBOX", "Work", IMPORTANT}


async def test_a_message_found_in_all_mail_is_moved_out_of_the_inbox(labelled, use):
    message = labelled.add(letter("A"), "INBOX")
    (found,) = await use("email_search", folder=ALL)
    await use("email_move", message_ids=[found["id"]], folder="Work")
    assert labelled.labels_of(message) == {"Work"}
    await use("email_trash", message_ids=[found["id"]])
    assert labelled.labels_of(message) == {TRASH} and not await use("email_search", query="heron")


@pytest.mark.services
async def test_a_virtual_folder_of_all_mail_is_neither_the_archive_nor_a_way_into_the_trash(imap, use):
    for subject in ("Keep", "Drop"):
        imap.put(subject, "heron", "Message-ID: <same@example.org>\n")
    ids = {each["subject"]: each["id"] for each in await use("email_search", folder="Virtual/All")}
    assert len(await use("email_search", query="heron")) == len(await use("email_thread", message_id=ids["Keep"])) == 2
    await use("email_mark", message_ids=[ids["Keep"]], read=True)
    await use("email_archive", message_ids=[ids["Keep"]])
    await use("email_trash", message_ids=[ids["Drop"]])
    (found,) = await use("email_search", query="heron")
    assert (found["subject"], found["folders"], found["unread"]) == ("Keep", ("Archive",), False)
    for _ in range(2):
        await use("email_undo")
    assert len(await use("email_search", folder="inbox")) == 2


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled", "old mail moved in"])
def test_the_newest_of_a_large_folder_are_found_from_few_dates(monkeypatch, order):
    for name, value in {"MAX_RANGE": 2000, "FIRST_RANGE": 500, "MAX_SORTED": 200, "DATES_AT_ONCE": 50}.items():
        monkeypatch.setattr(imap_search, name, value)
    chance, server, minutes = random.Random(1), LabelledImap(), list(range(0, 600_000, 60))
    orders = {"falling": minutes[::-1], "shuffled": chance.sample(minutes, len(minutes)), "rising": minutes}
    for minute in orders.get(order, minutes[7000:] + minutes[:7000]):
        server.add(b"", minute=minute)
    search = imap_search.FolderSearch(server, server.select_folder(ALL, True)[b"EXISTS"])
    for _ in range(5):
        last, limit, server.dates_read = chance.randrange(100, 10_000), chance.randrange(1, 30), 0
        before = START + timedelta(hours=last)
        found = search.newest(["BEFORE", before.date() + timedelta(2)], MailQuery(before=before, limit=limit))
        assert [server.folders[ALL][uid].arrived for uid in found] == [
            before - timedelta(hours=n + 1) for n in range(limit)
        ]
        assert server.dates_read < 2000 and server.longest_answer <= 2000
