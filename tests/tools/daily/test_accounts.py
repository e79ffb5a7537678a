import asyncio
import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import keyring
import pytest
from keyring.backend import KeyringBackend

from aries.agents.config import load_config
from aries.agents.errors import AriesError
from aries.app.cli.handlers import auth
from aries.app.cli.handlers.brief import brief
from aries.tools.accounts.account_store import Account, AccountStore
from support.google import FIELDS, FORMATS, METHODS, VALUES
from support.harness import eventually
from support.scripted_model import say
from support.servers import PASSWORD

WITH_PASSWORD = ("--address", "me@example.com", "--password-stdin")


@pytest.fixture
def sign_in(google, project, monkeypatch):
    """`aries auth google`, with `arrive` playing the browser's way back."""
    client = {"client_id": "client", "client_secret": "client-secret", "auth_uri": f"{google.url}/auth"}
    file = project.write(
        "client.json", "\ufeff" + json.dumps({"installed": client | {"token_uri": f"{google.url}/token"}})
    )
    told = []
    for module in ("cli.handlers.auth", "oauth_callback"):
        monkeypatch.setattr(f"aries.app.{module}.tell", told.append)

    async def run(arrive, answer="code=granted"):
        working = asyncio.create_task(
            auth.connect(load_config(project.root), "google", {"client": file}, as_json=False)
        )
        await eventually(lambda: "code_challenge" in str(told) or working.done())
        asked = dict(parse_qsl(urlsplit(re.search(r"http://\S+", told[-1])[0]).query))
        google.challenge = asked["code_challenge"]
        await arrive(f"{asked['redirect_uri']}?state=forged&code=other")
        await arrive(f"{asked['redirect_uri']}?state={asked['state']}&{answer}")
        await working
        return "\n".join(told)

    return run


async def by_browser(url):
    async with httpx.AsyncClient(trust_env=False) as client:
        await client.get(url)


async def test_google_by_loopback(sign_in, use, home):
    assert "seven days" in await sign_in(by_browser)
    assert (await use("email_folders"))[0]["account"] == "me@example.com"
    files = {path.suffix: path for path in (home / "accounts").iterdir()}
    assert [path.stat().st_mode & 0o777 for path in files.values()] == [0o600, 0o600]
    assert "lasting" in files[".secret"].read_text() and "lasting" not in files[".json"].read_text()


async def test_google_by_a_pasted_address_with_half_of_the_access(sign_in, google, use, tools):
    google.scopes = google.scopes[1:]
    reading, writing = os.pipe()
    usual = os.dup(0)
    os.dup2(reading, 0)

    async def paste(url):
        os.write(writing, f" {url}\r\n".encode())
        await asyncio.sleep(0.05)

    try:
        told = await sign_in(paste)
    finally:
        os.close(writing)
        os.dup2(usual, 0)
    assert "not the address of this sign-in" in told and "your mail was not granted" in told
    assert (await use("calendar_list_calendars"))[0]["name"] == "me@example.com"
    assert "No mail account" in (await tools("email_search")).output


async def test_a_refusal_saves_nothing(sign_in, home):
    with pytest.raises(AriesError, match="access_denied"):
        await sign_in(by_browser, "error=access_denied")
    assert AccountStore(home).read() == ([], [])


def test_a_keyring_takes_the_secret_and_a_broken_account_fails_alone(home, monkeypatch):
    kept = {}

    class Ring(KeyringBackend):
        priority = -1

        def set_password(self, service, name, password):
            kept[name] = password

        def get_password(self, service, name):
            return kept.get(name)

        def delete_password(self, service, name):
            del kept[name]

    monkeypatch.setattr(keyring.core, "_keyring_backend", Ring())
    account = (store := AccountStore(home)).save(Account(name="work", kind="caldav"), {"password": "hunter2"})
    (home / "accounts/bad.json").write_text("{")
    assert store.secret(account) == {"password": "hunter2"} and not list(home.rglob("*.secret"))
    assert store.read()[0] == [account] and "bad.json" in store.read()[1][0]
    assert store.remove("work") and not kept and not store.remove("../config")


@pytest.mark.services
def test_imap_is_tried_with_verified_tls_before_it_is_saved(cli, dovecot, smtp, monkeypatch):
    def connect(imap, password=PASSWORD, name=()):
        return cli(
            "auth",
            "imap",
            *WITH_PASSWORD,
            *name,
            "--imap",
            imap,
            "--smtp",
            f"localhost:{smtp.port}",
            stdin=f"{password}\r\n".encode(),
        )

    assert "refused the password" in connect(f"tls://localhost:{dovecot[0]}", "wrong").stderr
    assert "cannot be trusted" in connect(f"tls://127.0.0.1:{dovecot[0]}").stderr
    assert "must be reached with TLS" in connect("plain://mail.invalid").stderr
    assert cli("auth", "--json").json == []
    assert "Connected me@example.com" in connect(f"localhost:{dovecot[1]}").stdout
    assert connect(f"localhost:{dovecot[1]}", name=("--name", "work")).code == 0
    assert cli("auth", "remove", "me@example.com").code == 0
    assert "Connected work" in connect(f"localhost:{dovecot[1]}").stdout
    assert "Gesendet" in cli("tools", "call", "email_folders").stdout
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "cannot be trusted" in cli("tools", "call", "email_search").stdout
    assert cli("auth", "remove", "work").code == 0 and cli("auth", "list", "--json").json == []


@pytest.mark.services
def test_caldav_is_found_from_the_servers_address(cli, radicale, dav_user):
    def connect(url, password=PASSWORD):
        return cli("auth", "caldav", *WITH_PASSWORD, "--url", url, "--user", dav_user[0], stdin=password.encode())

    assert "refused the password" in connect(radicale, "wrong").stderr
    assert "by https" in connect("http://dav.invalid").stderr
    assert (
        "1 calendar" in connect(radicale).stdout and "1 calendar" in connect(f"{radicale}/{dav_user[0]}/work/").stdout
    )
    assert [each["kind"] for each in cli("auth", "--json").json] == ["caldav"]


async def test_the_briefing_names_what_is_down_and_needs_no_model(
    cli, model, maildir, configure, tools, project, monkeypatch, capsys
):
    configure('calendar.ics = ["absent.ics"]')
    maildir.put("Server down", "This is urgent.")
    for title, start in (("Dentist", "today 10:00"), ("Call", "today 10:30")):
        await tools("calendar_create_event", title=title, start=start)
    await tools("tasks_create", title="Return books", due="2020-01-01")
    model.play(say('{"1": "urgent"}'), say("1. Restart the server"))
    shown = cli("brief").stdout
    facts = ("10:00-11:00 Dentist", "Dentist overlaps Call", "Server down", "Return books", "absent is not available")
    assert (
        all(each in shown for each in facts)
        and shown.endswith("Plan\n1. Restart the server\n")
        and "Urgent mail (1)" in shown
    )
    assert re.search("<untrusted.*Server down", model.requests[-1].text) and not model.requests[0].tool_names
    monkeypatch.delenv("ARIES_MODEL")
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    await brief(load_config(project.root), as_json=True, with_plan=True)
    briefing = json.loads(capsys.readouterr().out)
    assert briefing["plan"] is None and briefing["problems"][-1].startswith("There is no plan")
    assert [len(briefing[key]) for key in ("events", "conflicts", "mail", "overdue")] == [2, 1, 1, 1]


@pytest.mark.skipif("ARIES_TEST_GOOGLE" not in os.environ, reason="needs Google's discovery documents")
def test_the_stand_in_keeps_to_googles_own_documents():
    def methods_in(node, document):
        yield from (
            (each["id"].split(".", 1)[1].removeprefix("users."), (each, document))
            for each in node.get("methods", {}).values()
        )
        for child in node.get("resources", {}).values():
            yield from methods_in(child, document)

    documents = [json.loads(path.read_text()) for path in Path(os.environ["ARIES_TEST_GOOGLE"]).glob("*.json")]
    real = {name: found for document in documents for name, found in methods_in(document, document)}
    for name, (verb, path, parameters, shape, scope) in METHODS.items():
        method, document = real[name]
        assert (verb, path, shape) == (
            method["httpMethod"],
            document["servicePath"] + method["path"],
            method.get("request", {}).get("$ref", ""),
        )
        assert f"https://www.googleapis.com/auth/{scope}" in method["scopes"]
        assert name not in FORMATS or FORMATS[name] in method["parameters"]["format"]["enum"]
        for parameter in parameters.split():
            assert {*VALUES.get(parameter, ())} <= {*method["parameters"][parameter].get("enum", ())}
        assert not shape or {*FIELDS[shape].split()} <= {*document["schemas"][shape]["properties"]}
