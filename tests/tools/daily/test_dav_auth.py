"""CalDAV behind a gateway that checks a Digest."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.request import parse_http_list, parse_keqv_list

import httpx
import pytest

from aries.tools import ToolError
from aries.tools.calendar.caldav import PasswordAuth
from support.servers import PASSWORD

DIGEST = 'Digest realm="Home, sweet",qop="auth",nonce="{}",opaque="def"'


def is_signed(header, method, path, nonce):
    if not header.startswith("Digest "):
        return False
    given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))

    def digest(*parts):
        return hashlib.new(given["algorithm"].replace("-", ""), ":".join(parts).encode()).hexdigest()

    secret = digest(given["username"], "Home, sweet", PASSWORD)
    return given["response"] == digest(secret, nonce, given["nc"], given["cnonce"], "auth", digest(method, path))


def answered(challenges, password=PASSWORD):
    """The statuses of two requests, and the scheme of each that was sent."""
    schemes = []

    def answer(request):
        schemes.append((header := request.headers["authorization"]).split()[0])
        if is_signed(header, request.method, request.url.raw_path.decode(), "abc"):
            return httpx.Response(200)
        return httpx.Response(401, headers=[("www-authenticate", each.format("abc")) for each in challenges])

    with httpx.Client(transport=httpx.MockTransport(answer), auth=PasswordAuth("dav", "me", password)) as client:
        return [client.put(f"https://localhost/{name}", content="x").status_code for name in ("a b", "c?d")], schemes


@pytest.mark.parametrize(
    "challenges",
    [
        [DIGEST],
        [f"Negotiate, {DIGEST}, NTLM"],
        ['Bearer realm="x"', f"{DIGEST},algorithm=SHA-512-256", f"{DIGEST}, algorithm=SHA-256"],
    ],
)
def test_a_digest_is_answered_and_then_sent_unasked(challenges):
    assert answered(challenges) == ([200, 200], ["Basic", "Digest", "Digest"])


@pytest.mark.parametrize("challenges", [[DIGEST], ['Negotiate, Basic realm="x"'], []])
def test_a_wrong_password_stays_a_refusal(challenges):
    assert answered(challenges, "wrong")[0] == [401, 401]


@pytest.mark.parametrize(
    ("challenge", "named"),
    [("Negotiate, NTLM", "Negotiate or NTLM"), (DIGEST.replace("auth", "auth-int"), "auth-int"), ("Digest", "Digest")],
)
def test_another_scheme_is_named(challenge, named):
    with pytest.raises(ToolError, match=f"asks for .*{named}"):
        answered([challenge])


@contextmanager
def gateway(client):
    """Its nonce expires after four requests."""
    served, nonce = count(1), ["0"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = httpx.Response(401, headers={"www-authenticate": DIGEST.format(nonce[0])})
            if is_signed(self.headers["authorization"], self.command, self.path, nonce[0]):
                passed = {
                    name: self.headers[name] for name in ("depth", "if-match", "if-none-match") if name in self.headers
                }
                answer = client.request(self.command, client.base_url.join(self.path), content=body, headers=passed)
                nonce[0] = str(next(served) // 4)
            self.send_response(answer.status_code)
            for name in {"etag", "location", "www-authenticate"} & set(answer.headers):
                self.send_header(name, answer.headers[name])
            self.end_headers()
            self.wfile.write(answer.content)

        do_PROPFIND = do_OPTIONS = do_REPORT = do_PUT = do_DELETE = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.services
async def test_signing_in_reading_and_writing_by_digest(cli, dav_user, use):
    user, client = dav_user
    with gateway(client) as url:
        signing_in = ("auth", "caldav", "--address", "me@example.com", "--password-stdin", "--url", url, "--user", user)
        assert "refused the password" in cli(*signing_in, stdin=b"wrong").stderr
        assert "1 calendar" in cli(*signing_in, stdin=PASSWORD.encode()).stdout
        made = await use("calendar_create_event", title="Lunch", start="2031-03-18 12:00")
        await use("calendar_update_event", event_id=made["id"], title="Supper")
        assert [each["title"] for each in await use("calendar_list_events", start="2031-03-18")] == ["Supper"]
        assert "Supper" in client.get("work/").text
        await use("calendar_cancel_event", event_id=made["id"])
        assert "Supper" not in client.get("work/").text
