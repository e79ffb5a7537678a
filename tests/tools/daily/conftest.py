"""Each kind of mailbox and calendar, so that one suite holds for all. Those on real servers are `services` tests."""

import secrets
import shutil
import time
from dataclasses import dataclass, field
from itertools import count

import httpx
import pytest
from imapclient import IMAPClient

from aries.agents.store.database import Database
from aries.tools.accounts.account_store import Account, AccountServer, AccountStore
from support import servers
from support.google import ADDRESS, Google

_USERS = [f"user{n}" for n in range(100)]
_unused = iter(_USERS)


@pytest.fixture(autouse=True)
def berlin(configure, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    configure(
        f'timezone = "Europe/Berlin"\nemail.address = "{ADDRESS}"\nemail.per_minute = 9000\ncalendar.per_minute = 9000'
    )


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("store") / "empty.db")
    database.open()
    database.close()
    return database.file


@pytest.fixture
def tools(tools, home, empty_store):
    """With a store that has its tables already, since making them costs more than most of these tests."""
    shutil.copy(empty_store, home / "aries.db")
    return tools


@pytest.fixture
def use(tools):
    """The `data` of a call that must succeed."""

    async def succeed(name, /, **arguments):
        result = await tools(name, **arguments)
        assert result.ok, result.output
        return result.data

    return succeed


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return servers.Tls(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def tls(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.certificate))
    return certificate


@pytest.fixture(scope="session")
def dovecot(certificate):
    if not servers.dovecot_program():
        pytest.skip("needs Dovecot")
    with servers.dovecot(certificate) as ports:
        yield ports


@pytest.fixture(scope="session")
def radicale(certificate, tmp_path_factory):
    pytest.importorskip("radicale")
    with servers.radicale(certificate, tmp_path_factory.mktemp("radicale"), _USERS) as url:
        yield url


@pytest.fixture
def smtp(tls):
    pytest.importorskip("aiosmtpd")
    with servers.smtp_server(tls) as server:
        yield server


@pytest.fixture
def google(monkeypatch):
    with Google() as server:
        monkeypatch.setattr("aries.tools.accounts.google.GMAIL_API", f"{server.url}/gmail/v1/users/me/")
        monkeypatch.setattr("aries.tools.accounts.google.CALENDAR_API", f"{server.url}/calendar/v3/")
        yield server
        server.shutdown()
    assert not server.faults


@pytest.fixture
def google_account(google, home):
    account = Account(name="google", kind="google", address=ADDRESS, url=f"{google.url}/token", scopes=google.scopes)
    AccountStore(home).save(
        account, {"client_id": "client", "client_secret": "client-secret", "refresh_token": "lasting"}
    )
    return google


@dataclass
class Box:
    """`receive` puts a message into the inbox, `delivered` has what went out, and `lose` drops a send's answer."""

    receive: object
    delivered: list = field(default_factory=list)
    lose: object = None

    def put(self, subject, body="Hello.", headers="", sender="Ada <ada@example.org>"):
        text = f"From: {sender}\nSubject: {subject}\n{headers}"
        usual = {"To": ADDRESS, "Message-ID": f"<{secrets.token_hex(4)}@example.org>"}
        text += "".join(f"{name}: {value}\n" for name, value in usual.items() if f"\n{name}:" not in text)
        self.receive(f"{text}\n".replace("\n", "\r\n").encode() + (body if isinstance(body, bytes) else body.encode()))


@pytest.fixture
def maildir(tmp_path, configure):
    (root := tmp_path / "Maildir" / "new").mkdir(parents=True)
    configure(f'email.maildir = "{root.parent}"')
    numbers = count()
    return Box(lambda raw: (root / f"{time.time()}.{next(numbers)}").write_bytes(raw))


@pytest.fixture
def gmail(google_account):
    mail = google_account.gmail

    def lose():
        google_account.mishaps["messages.send"] = ["lost"]

    return Box(lambda raw: mail.add(raw, ["INBOX", "UNREAD"]), mail.delivered, lose)


@pytest.fixture
def imap(dovecot, smtp, tls, home):
    user = secrets.token_hex(4)
    reading, sending = (
        AccountServer(host="localhost", port=dovecot[0], security="tls"),
        AccountServer(host="localhost", port=smtp.port, security="starttls"),
    )
    account = Account(name="work", kind="imap", address=ADDRESS, user=user, imap=reading, smtp=sending)
    AccountStore(home).save(account, {"password": servers.PASSWORD})
    with IMAPClient("localhost", dovecot[0], ssl_context=tls.for_client) as client:
        client.login(user, servers.PASSWORD)
        yield Box(
            lambda raw: client.append("INBOX", raw),
            smtp.handler.delivered,
            lambda: setattr(smtp.handler, "hangs_up", True),
        )


_IMAP = pytest.param("imap", marks=pytest.mark.services)


@pytest.fixture(params=["maildir", "gmail", _IMAP])
def box(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["gmail", _IMAP])
def sending_box(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def dav_user(radicale, tls):
    user = next(_unused)
    with httpx.Client(base_url=f"{radicale}/{user}/", auth=(user, servers.PASSWORD), verify=tls.for_client) as client:
        client.request("MKCALENDAR", "work/").raise_for_status()
        yield user, client


@pytest.fixture
def caldav(radicale, dav_user, home):
    """Returns a way to put a file there, as another program would."""
    user, client = dav_user
    AccountStore(home).save(
        Account(name="dav", kind="caldav", address=ADDRESS, user=user, url=radicale), {"password": servers.PASSWORD}
    )
    return lambda text: client.put("work/given.ics", content=text).raise_for_status()


@pytest.fixture
def local(home):
    (home / "calendar").mkdir()
    return (home / "calendar/given.ics").write_text


_CALDAV = pytest.param("caldav", marks=pytest.mark.services)


@pytest.fixture(params=["local", "google_account", _CALDAV])
def calendar(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["local", _CALDAV])
def file_calendar(request):
    return request.getfixturevalue(request.param)
