"""A stand-in for Google's sign-in, Gmail and Calendar. A request that the real ones would refuse goes into `faults`.

METHODS and FIELDS are facts from Google's discovery documents (Apache-2.0); a test holds them against those.
"""

import base64
import copy
import email
import email.parser
import email.policy
import email.utils
import hashlib
import json
import re
import threading
import time
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from urllib.parse import parse_qs, unquote, urlsplit
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

ADDRESS = "me@example.com"
PAGE = 2

_USER, _EVENTS = "gmail/v1/users/{userId}", "calendar/v3/calendars/{calendarId}/events"
# Each method's verb, path, query parameters, body, and a scope that allows it.
METHODS = {
    "getProfile": ("GET", f"{_USER}/profile", "", "", "gmail.modify"),
    "labels.list": ("GET", f"{_USER}/labels", "", "", "gmail.modify"),
    "labels.create": ("POST", f"{_USER}/labels", "", "Label", "gmail.modify"),
    "drafts.create": ("POST", f"{_USER}/drafts", "", "Draft", "gmail.modify"),
    "threads.get": ("GET", f"{_USER}/threads/{{id}}", "format", "", "gmail.modify"),
    "messages.list": (
        "GET",
        f"{_USER}/messages",
        "includeSpamTrash labelIds maxResults pageToken q",
        "",
        "gmail.modify",
    ),
    "messages.get": ("GET", f"{_USER}/messages/{{id}}", "format", "", "gmail.modify"),
    "messages.send": ("POST", f"{_USER}/messages/send", "", "Message", "gmail.modify"),
    "messages.trash": ("POST", f"{_USER}/messages/{{id}}/trash", "", "", "gmail.modify"),
    "messages.untrash": ("POST", f"{_USER}/messages/{{id}}/untrash", "", "", "gmail.modify"),
    "messages.batchModify": ("POST", f"{_USER}/messages/batchModify", "", "BatchModifyMessagesRequest", "gmail.modify"),
    "calendarList.list": (
        "GET",
        "calendar/v3/users/me/calendarList",
        "minAccessRole pageToken",
        "",
        "calendar.calendarlist.readonly",
    ),
    "calendarList.get": (
        "GET",
        "calendar/v3/users/me/calendarList/{calendarId}",
        "",
        "",
        "calendar.calendarlist.readonly",
    ),
    "freebusy.query": ("POST", "calendar/v3/freeBusy", "", "FreeBusyRequest", "calendar.freebusy"),
    "events.list": (
        "GET",
        _EVENTS,
        "iCalUID maxResults pageToken showDeleted singleEvents timeMax timeMin",
        "",
        "calendar.events",
    ),
    "events.insert": (
        "POST",
        _EVENTS,
        "conferenceDataVersion sendUpdates supportsAttachments",
        "Event",
        "calendar.events",
    ),
    "events.get": ("GET", f"{_EVENTS}/{{eventId}}", "", "", "calendar.events"),
    "events.patch": ("PATCH", f"{_EVENTS}/{{eventId}}", "sendUpdates", "Event", "calendar.events"),
    "events.delete": ("DELETE", f"{_EVENTS}/{{eventId}}", "sendUpdates", "", "calendar.events"),
    "events.instances": (
        "GET",
        f"{_EVENTS}/{{eventId}}/instances",
        "maxResults pageToken timeMin",
        "",
        "calendar.events",
    ),
}
FIELDS = {
    "Label": "name",
    "Draft": "message",
    "Message": "raw threadId",
    "BatchModifyMessagesRequest": "addLabelIds ids removeLabelIds",
    "FreeBusyRequest": "items timeMax timeMin",
    "Event": "attendees description end eventType id location outOfOfficeProperties recurrence reminders start "
    "summary transparency",
}
VALUES = {"sendUpdates": ("all",), "minAccessRole": ("reader",)}
FORMATS = {"messages.get": "raw", "threads.get": "minimal"}


class RefusedError(Exception):
    pass


class Gmail:
    def __init__(self):
        self.messages, self.delivered, self._ids = {}, [], count(1)
        self.labels = {name: name for name in ("INBOX", "SENT", "DRAFT", "TRASH", "SPAM", "UNREAD", "STARRED")}

    def add(self, raw, labels, thread=None):
        key, parsed = f"{next(self._ids):x}", email.parser.BytesHeaderParser().parsebytes(raw)
        parents = iter([each["threadId"] for each in self.messages.values() if each["rfc"] == parsed["in-reply-to"]])
        self.messages[key] = {"id": key, "labelIds": list(labels), "rfc": parsed["message-id"] or key, "bytes": raw}
        self.messages[key] |= {"internalDate": int(time.time() * 1000), "threadId": ""}
        self.messages[key]["threadId"] = thread or (next(parents, key) if "INBOX" in labels else key)
        return {"id": key}

    def getProfile(self, **_):  # noqa: N802
        return {"emailAddress": ADDRESS}

    def labels_list(self, **_):
        return {"labels": [{"id": key, "name": name} for key, name in self.labels.items()]}

    def labels_create(self, body, **_):
        self.labels[key := f"Label_{next(self._ids)}"] = body["name"]
        return {"id": key}

    def drafts_create(self, body, **_):
        return {
            "message": self.add(_from_base64url(body["message"]["raw"]), ["DRAFT"], body["message"].get("threadId"))
        }

    def threads_get(self, id, **_):
        return {"messages": [{"id": key} for key, each in self.messages.items() if each["threadId"] == id]}

    def messages_list(self, query, labels, **_):
        def fits(message):
            hidden = {"TRASH", "SPAM"} & {*message["labelIds"]} and query["includeSpamTrash"] != "true"
            terms = re.findall(r'(?:(\w+):)?(?:"([^"]*)"|(\S+))', query.get("q", ""))
            return (
                not hidden
                and {*labels} <= {*message["labelIds"]}
                and all(_has(message, k, a or b) for k, a, b in terms)
            )

        return _paged("messages", [{"id": key} for key in reversed(self.messages) if fits(self.messages[key])], query)

    def messages_get(self, id, **_):
        message = self.messages[id]
        shown = {key: message[key] for key in ("id", "labelIds", "threadId")}
        raw = base64.urlsafe_b64encode(message["bytes"]).decode().rstrip("=")
        return shown | {"raw": raw, "internalDate": str(message["internalDate"])}

    def messages_send(self, body, **_):
        parsed = email.message_from_bytes(raw := _from_base64url(body["raw"]))
        to = email.utils.getaddresses([value for name in ("to", "cc", "bcc") for value in parsed.get_all(name, [])])
        if any(address.startswith("nobody@") for _, address in to):
            raise RefusedError(400, "Invalid To header: nobody@")
        self.delivered.append(([address for _, address in to], re.sub(rb"^Bcc: .*\r\n", b"", raw)))
        return self.add(raw, ["SENT"], body.get("threadId") if parsed["in-reply-to"] and parsed["references"] else None)

    def messages_trash(self, id, **_):
        self.messages[id]["labelIds"] = [*(each for each in self.messages[id]["labelIds"] if each != "INBOX"), "TRASH"]

    def messages_untrash(self, id, **_):
        self.messages[id]["labelIds"].remove("TRASH")

    def messages_batchModify(self, body, **_):  # noqa: N802
        assert len(body["ids"]) <= 1000 and {*body["addLabelIds"], *body["removeLabelIds"]} <= {*self.labels}
        for message in map(self.messages.get, body["ids"]):
            message["labelIds"] = list({*message["labelIds"], *body["addLabelIds"]} - {*body["removeLabelIds"]})


class Calendar:
    def __init__(self):
        # Series, single events and exceptions, by id. `told` has whom each change was sent to.
        self.events, self.told, self._versions = {}, [], count(1)
        self.role = "owner"

    def put(self, item):
        for side in ("start", "end"):
            item[side] = {key: value for key, value in item[side].items() if value}
            assert ("date" in item[side]) != ("dateTime" in item[side])
            assert "date" in item[side] or "recurrence" not in item or ZoneInfo(item[side]["timeZone"])
        assert _moment(item["start"]) < _moment(item["end"])
        assert not any(line.startswith(("DTSTART", "DTEND")) for line in item.get("recurrence", ()))
        usual = {"iCalUID": f"{item['id']}@google.com", "organizer": {"email": ADDRESS, "self": True}}
        self.events[item["id"]] = usual | item | {"etag": f'"{next(self._versions)}"'}
        return self.events[item["id"]]

    def calendarList_list(self, **_):  # noqa: N802
        return {"items": [self.calendarList_get()]}

    def calendarList_get(self, **_):  # noqa: N802
        return {"id": ADDRESS, "primary": True, "accessRole": self.role, "summary": ADDRESS}

    def freebusy_query(self, body, **_):
        busy = {"busy": [{"start": "2031-03-17T08:00:00Z", "end": "2031-03-17T12:00:00Z"}]}
        unknown = {"errors": [{"reason": "notFound"}], "busy": []}
        return {"calendars": {each["id"]: busy if each["id"].startswith("ada@") else unknown for each in body["items"]}}

    def events_list(self, query, **_):
        if "iCalUID" in query:
            return _paged(
                "items", [each for each in self.events.values() if each["iCalUID"] == query["iCalUID"]], query
            )
        assert query["singleEvents"] == "true"
        return self._within([each for key in self.events for each in self._occurrences(key)], query)

    def events_instances(self, eventId, query, **_):  # noqa: N803
        return self._within(self._occurrences(eventId), query)

    def events_get(self, eventId, **_):  # noqa: N803
        made = {each["id"]: each for each in self._occurrences(eventId.partition("_")[0])}
        return self.events.get(eventId) or made[eventId]

    def events_insert(self, body, query, **_):
        assert re.fullmatch("[a-v0-9]{5,1024}", body["id"])
        if body["id"] in self.events:
            raise RefusedError(409, "The requested identifier already exists.")
        return self._changed({}, body, query)

    def events_patch(self, eventId, body, query, etag, **_):  # noqa: N803
        if etag != (item := self.events_get(eventId))["etag"]:
            raise RefusedError(412, "Precondition Failed")
        return self._changed(item, {k: item[k] | v if k in ("start", "end") else v for k, v in body.items()}, query)

    def events_delete(self, **request):
        self.events_patch(**request | {"body": {"status": "cancelled"}})

    def _changed(self, item, changes, query):
        guests = {each["email"] for version in (item, changes) for each in version.get("attendees", ())} - {ADDRESS}
        self.told += [sorted(guests)] if guests and query.get("sendUpdates") == "all" else []
        return self.put(item | changes)

    def _occurrences(self, key):
        master = self.events[key]
        if master.get("status") == "cancelled" or "recurringEventId" in master:
            return []
        if "recurrence" not in master:
            return [master]
        whole_day, first = "date" in master["start"], _moment(master["start"])
        lines = "\n".join(master["recurrence"]).replace(";VALUE=DATE", "")
        starts = rrulestr(lines, dtstart=first.replace(tzinfo=None) if whole_day else first, forceset=True)
        length, made = _moment(master["end"]) - first, []
        for start in islice(starts, 200):
            times = [
                {"date": f"{t:%F}"} if whole_day else master["start"] | {"dateTime": t.isoformat()}
                for t in (start, start + length)
            ]
            own = f"{key}_{start:%Y%m%d}" if whole_day else f"{key}_{start.astimezone(UTC):%Y%m%dT%H%M%SZ}"
            fields = {
                "id": own,
                "start": times[0],
                "end": times[1],
                "originalStartTime": times[0],
                "recurringEventId": key,
            }
            made.append(self.events.get(own) or {k: v for k, v in master.items() if k != "recurrence"} | fields)
        return [each for each in made if each.get("status") != "cancelled"]

    def _within(self, items, query):
        low, high = (
            datetime.fromisoformat(query.get(key, usual))
            for key, usual in (("timeMin", "1900-01-01T00:00Z"), ("timeMax", "2300-01-01T00:00Z"))
        )
        return _paged(
            "items", [each for each in items if _moment(each["end"]) > low and _moment(each["start"]) < high], query
        )


class Google(ThreadingHTTPServer):
    """`mishaps[method]` lists what happens to its next requests: a status, or "lost" for an answer that never comes."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}", threading.Lock()
        self.gmail, self.calendar = Gmail(), Calendar()
        self.faults, self.mishaps, self.called = [], {}, []
        self.tokens, self.challenge, self.revoked = [], "", False
        self.scopes = [
            f"https://www.googleapis.com/auth/{name}" for name in dict.fromkeys(m[4] for m in METHODS.values())
        ]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def token(self, form):
        if form["grant_type"] == "authorization_code":
            hashed = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            assert (hashed.rstrip("="), form["code"]) == (self.challenge, "granted")
        elif self.revoked or form["refresh_token"] != "lasting":
            return 400, {"error": "invalid_grant"}
        assert (form["client_id"], form["client_secret"]) == ("client", "client-secret")
        self.tokens.append(f"access-{time.monotonic()}")
        lasting = {"refresh_token": "lasting"} if "code" in form else {}
        return 200, {"access_token": self.tokens[-1], "expires_in": 3599, "scope": " ".join(self.scopes), **lasting}

    def answer(self, verb, path, query, body, headers):
        name, found = next(
            (n, f)
            for n, m in METHODS.items()
            if m[0] == verb and (f := re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", f"/{m[1]}"), path))
        )
        _, _, parameters, shape, scope = METHODS[name]
        assert {*query} <= {*parameters.split()} and all(query[key][0] in VALUES[key] for key in {*query} & {*VALUES})
        assert {*(body or {})} <= {
            *FIELDS.get(shape, "").split()
        } and f"https://www.googleapis.com/auth/{scope}" in self.scopes
        assert query.get("format", [None]) == [FORMATS.get(name)]
        if headers.get("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 401, {"error": {"message": "Invalid Credentials"}}
        self.called.append(name)
        if isinstance(mishap := (self.mishaps.get(name) or [None]).pop(0), int):
            return mishap, {"error": {"message": "Slow down", "errors": [{"reason": "userRateLimitExceeded"}]}}
        request = {key: unquote(value) for key, value in found.groupdict().items()}
        request |= {"query": {k: v[0] for k, v in query.items()}, "labels": query.get("labelIds", ()), "body": body}
        try:
            service = self.gmail if path.startswith("/gmail") else self.calendar
            result = getattr(service, name.replace(".", "_"))(**request, etag=headers.get("if-match"))
        except KeyError:
            return 404, {"error": {"message": "Not Found"}}
        except RefusedError as error:
            return error.args[0], {"error": {"message": error.args[1]}}
        return None if mishap else (200, copy.deepcopy(result))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            with self.server.lock:
                if address.path == "/token":
                    answer = self.server.token({key: values[0] for key, values in parse_qs(content.decode()).items()})
                else:
                    body = json.loads(content) if content else None
                    answer = self.server.answer(self.command, address.path, parse_qs(address.query), body, self.headers)
        except Exception as error:
            self.server.faults.append(f"{self.command} {self.path} {content[:300]}: {error!r}")
            answer = 400, {}
        if answer:
            data = b"" if answer[1] is None else json.dumps(answer[1]).encode()
            self.send_response(answer[0] if data else 204)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


def _paged(key, items, query):
    """In very small pages, of which the first is empty."""
    start = int(query.get("pageToken", -PAGE))
    page = {key: items[start : start + PAGE]} if start >= 0 and items else {}
    return page | ({"nextPageToken": str(start + PAGE)} if start + PAGE < len(items) else {})


def _has(message, key, value):
    if key in ("after", "before"):
        return (message["internalDate"] / 1000 >= int(value)) == (key == "after")
    parsed = email.message_from_bytes(message["bytes"], policy=email.policy.default)
    return (
        value.lower()
        in (str(parsed[key]) if key else f"{parsed['subject']} {message['bytes'].decode(errors='replace')}").lower()
    )


def _moment(given):
    if "date" in given:
        return datetime.combine(date.fromisoformat(given["date"]), datetime.min.time(), ZoneInfo("Europe/Berlin"))
    return datetime.fromisoformat(given["dateTime"]).astimezone(ZoneInfo(given.get("timeZone", "UTC")))


def _from_base64url(text):
    assert re.fullmatch(r"[\w-]*=*", text)
    return base64.urlsafe_b64decode(text + "===")
