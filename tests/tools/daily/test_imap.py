"""Servers that show a message in several folders, very large folders, and endless messages."""

import random
import socket
import ssl
import threading
from contextlib import nullcontext
from datetime import timedelta
from types import SimpleNamespace

import pytest

from aries.tools import ToolError
from aries.tools.accounts.account_store import Account, AccountServer, AccountStore
from aries.tools.email import imap, imap_folders
from aries.tools.email.model import MailQuery
from support import servers
from support.labelled_imap import ALL, IMPORTANT, START, TRASH, LabelledImap


def raw_message(subject, message_id=""):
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
        labelled.add(raw_message(subject, message_id), "Work", IMPORTANT, *["INBOX"] * (minute % 2), minute=minute)
    found = await use("email_search", query="heron")
    assert [each["subject"] for each in found] == list("DDCBA")
    assert [each["folders"] == ("INBOX",) for each in found] == [False, True, False, True, False]


@pytest.mark.parametrize("folder", ["", "Work", IMPORTANT])
async def test_archiving_on_gmail_takes_off_only_the_inbox_label(labelled, all_mail, use, folder):
    fresh = labelled.add(raw_message("A"), "INBOX", "Work", IMPORTANT)
    archived = labelled.add(raw_message("B"), "Work", IMPORTANT)
    found = await use("email_search", query="heron", folder=folder)
    await use("email_archive", message_ids=[each["id"] for each in found])
    assert labelled.labels_of(fresh) - {"Archive"} == labelled.labels_of(archived) == {"Work", IMPORTANT}
    await use("email_undo")
    assert labelled.labels_of(fresh) == {"INBOX", "Work", IMPORTANT}


async def test_a_message_found_in_all_mail_is_moved_out_of_the_inbox(labelled, use):
    message = labelled.add(raw_message("A"), "INBOX")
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
    for name, value in {"MAX_RANGE": 800, "FIRST_RANGE": 200, "MAX_SORTED": 80, "DATES_AT_ONCE": 20}.items():
        monkeypatch.setattr(imap_folders, name, value)
    chance, server, minutes = random.Random(1), LabelledImap(), list(range(0, 600_000, 240))
    orders = {"falling": minutes[::-1], "shuffled": chance.sample(minutes, len(minutes)), "rising": minutes}
    for minute in orders.get(order, minutes[1750:] + minutes[:1750]):
        server.add(b"", minute=minute)
    search = imap_folders.FolderSearch(server, server.select_folder(ALL, True)[b"EXISTS"])
    for _ in range(3):
        last, limit, server.dates_read = chance.randrange(100, 2500), chance.randrange(1, 10), 0
        before = START + timedelta(hours=4 * last)
        found = search.newest(["BEFORE", before.date() + timedelta(2)], MailQuery(before=before, limit=limit))
        assert [server.folders[ALL][uid].arrived for uid in found] == [
            before - timedelta(hours=4 * (n + 1)) for n in range(limit)
        ]
        assert server.dates_read < 500 and server.longest_answer <= 800


def test_a_server_that_announces_an_endless_message_is_refused_at_once():
    def serve(listener):
        with listener.accept()[0] as link:
            link.sendall(b"* OK ready\r\n")
            for line in link.makefile("rb"):
                tag, command = line.split()[:2]
                answers = {
                    b"CAPABILITY": b"* CAPABILITY IMAP4rev1\r\n",
                    b"NOOP": b"* 1 FETCH (BODY[] {99999999999}\r\n",
                }
                link.sendall(answers.get(command, b"") + tag + b" OK done\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        server = SimpleNamespace(host="127.0.0.1", port=listener.getsockname()[1], security="none")
        account = SimpleNamespace(imap=server, user="me")
        with (
            pytest.raises(ToolError, match="over 120 MB"),
            imap._connected(account, "pw", ssl.create_default_context(), 2) as client,
        ):
            client.noop()
