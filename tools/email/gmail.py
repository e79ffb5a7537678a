"""Gmail, over its REST API."""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from ..accounts import google
from ..accounts.account_store import Account
from ..accounts.google import Api, GoneError, Json
from ..common.errors import ToolError
from ..contract import ToolContext
from ..daily.settings import DailySettings
from .model import GONE, MailChange, MailQuery, Outgoing, Stored, folder_called

MAX_AT_ONCE = 5
MAX_IN_BATCH = 1000
# Archived mail has no label, so this one stands for no label at all.
ARCHIVE = ""

# Gmail's own units of quota.
_COSTS = {"list": 5, "get": 20, "thread": 40, "modify": 50, "trash": 20, "draft": 10, "send": 100}
_ROLES = {"trash": "TRASH", "sent": "SENT", "drafts": "DRAFT", "spam": "SPAM", "archive": ARCHIVE}


class Gmail:
    """A mailbox whose folders are labels."""

    sends = has_labels = True
    unseen = ()
    most_read = 150

    def __init__(self, context: ToolContext, account: Account, secret: Json | None = None) -> None:
        self.name, self.address = account.name, account.address
        pace = context.settings(DailySettings).email.gmail_units_per_minute
        self._api = Api(context, account, "Gmail", google.GMAIL_API, pace, secret)
        self._labels: dict[str, str] = {}
        self._sent: dict[str, str] = {}

    async def own_address(self) -> str:
        return str((await self._api.call("GET", "profile"))["emailAddress"])

    async def folders(self) -> list[str]:
        if not self._labels:
            self._labels = {
                each["name"]: each["id"] for each in (await self._api.call("GET", "labels")).get("labels", ())
            }
        return [name for name in self._labels if not _is_mark(name)]

    async def folder(self, name: str) -> str:
        if _is_mark(name.strip().upper()):
            raise ToolError(f"Gmail keeps {name.strip().upper()} for itself. email_mark sets read and starred.")
        return folder_called(name, await self.folders(), _ROLES)

    async def search(self, query: MailQuery) -> list[Stored]:
        await self.folders()
        if query.folder and query.folder not in self._labels:
            return []
        fields = (("", query.words), ("from:", query.sender), ("subject:", query.subject))
        terms = [f'{key}"{word}"' for key, words in fields for word in words.replace('"', " ").split()]
        # A date would mean midnight in California.
        terms += [
            f"{key}:{when.timestamp():.0f}" for key, when in (("after", query.since), ("before", query.before)) if when
        ]
        labels = [self._labels[query.folder]] if query.folder else []
        asked = {
            "q": " ".join(terms),
            "labelIds": [*labels, *["UNREAD"] * query.unread],
            "includeSpamTrash": query.folder in ("TRASH", "SPAM"),
            "maxResults": min(query.limit, 500),
        }
        keys = []
        async for each in self._api.pages("messages", "messages", asked, cost=_COSTS["list"]):
            keys.append(each["id"])
            if len(keys) == query.limit:
                break
        return await self.fetch(keys)

    async def count_unread(self) -> int:
        asked = {"labelIds": ["INBOX", "UNREAD"], "maxResults": 500}
        return len([each async for each in self._api.pages("messages", "messages", asked, cost=_COSTS["list"])])

    async def fetch(self, keys: Sequence[str], *, whole: bool = True) -> list[Stored]:
        await self.folders()
        room, names = asyncio.Semaphore(MAX_AT_ONCE), {label: name for name, label in self._labels.items()}

        async def one(key: str) -> Stored:
            try:
                async with room:
                    item = await self._api.call("GET", _path(key), params={"format": "raw"}, cost=_COSTS["get"])
                raw, labels = base64.urlsafe_b64decode(item["raw"] + "==="), item.get("labelIds", ())
            except (ToolError, ValueError, KeyError) as error:
                return Stored(key, fault=GONE if isinstance(error, GoneError) else str(error))
            folders = tuple(names.get(each, each) for each in labels if not _is_mark(each))
            received = int(item.get("internalDate", 0)) / 1000
            return Stored(
                key, raw, folders, "UNREAD" in labels, "STARRED" in labels, received, item.get("threadId", "")
            )

        return list(await asyncio.gather(*map(one, keys)))

    async def thread(self, message: Stored) -> list[Stored]:
        path = f"threads/{quote(message.thread, safe='')}"
        found = await self._api.call("GET", path, params={"format": "minimal"}, cost=_COSTS["thread"])
        return await self.fetch([each["id"] for each in found.get("messages", ())])

    async def movable(self, messages: Sequence[Stored], folder: str) -> list[Stored]:
        return list(messages)

    async def change(self, changes: Mapping[str, MailChange]) -> dict[str, Stored]:
        alike, outcomes = defaultdict(list), dict[str, Stored]()
        for key, change in changes.items():
            alike[change].append(key)
        for change, keys in alike.items():
            # The trash has requests of its own, one for each message.
            size = 1 if "TRASH" in (*change.add, *change.remove) else MAX_IN_BATCH
            for batch in (keys[start : start + size] for start in range(0, len(keys), size)):
                try:
                    await self._change(batch, change)
                    outcomes |= {key: Stored(key) for key in batch}
                except ToolError as error:
                    outcomes |= {key: Stored(key, fault=str(error)) for key in batch}
        return outcomes

    async def save_draft(self, message: Outgoing) -> Stored:
        body = {"message": _body(message)}
        draft = await self._api.call("POST", "drafts", json=body, cost=_COSTS["draft"], repeatable=False)
        return (await self.fetch([draft["message"]["id"]]))[0]

    async def send(self, message: Outgoing) -> None:
        sent = await self._api.call("POST", "messages/send", json=_body(message), cost=_COSTS["send"], repeatable=False)
        self._sent[message.message_id] = sent.get("id", "")

    async def sent_copy(self, message: Outgoing) -> Stored:
        return (await self.fetch([self._sent[message.message_id]]))[0]

    async def _change(self, keys: list[str], change: MailChange) -> None:
        if "TRASH" in (*change.add, *change.remove):
            verb = "trash" if "TRASH" in change.add else "untrash"
            await self._api.call("POST", f"{_path(keys[0])}/{verb}", cost=_COSTS["trash"])
        marks = {"UNREAD": change.unread, "STARRED": change.starred}
        add, remove = [
            [await self._label(name) for name in names if name != "TRASH"]
            + [mark for mark in marks if marks[mark] is on]
            for names, on in ((change.add, True), (change.remove, False))
        ]
        if add or remove:
            body = {"ids": keys, "addLabelIds": add, "removeLabelIds": remove}
            await self._api.call("POST", "messages/batchModify", json=body, cost=_COSTS["modify"])

    async def _label(self, name: str) -> str:
        await self.folders()
        if name not in self._labels:
            self._labels[name] = (await self._api.call("POST", "labels", json={"name": name}, cost=5))["id"]
        return self._labels[name]


def _is_mark(label: str) -> bool:
    return label in ("UNREAD", "STARRED", "IMPORTANT", "CHAT") or label.startswith("CATEGORY_")


def _path(key: str) -> str:
    return f"messages/{quote(key, safe='')}"


def _body(message: Outgoing) -> Json:
    return {"raw": base64.urlsafe_b64encode(message.private).decode()} | (
        {"threadId": message.thread} if message.thread else {}
    )
