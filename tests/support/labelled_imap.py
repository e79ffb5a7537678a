"""In place of IMAPClient: a server like Gmail's, whose folders are labels on one set of messages."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

ALL, TRASH, IMPORTANT = "[Gmail]/All Mail", "[Gmail]/Trash", "[Gmail]/Important"
START = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass(eq=False)
class Message:
    number: int
    raw: bytes
    arrived: datetime


class LabelledImap:
    def __init__(self):
        self.marks = {"INBOX": (), "Work": (), ALL: (b"\\All",), TRASH: (b"\\Trash",), IMPORTANT: (b"\\Important",)}
        self.folders, self._uids, self._selected = defaultdict(dict), count(1, 7), {}
        self.dates_read = self.longest_answer = 0

    def add(self, raw, *labels, minute=0):
        message = Message(next(self._uids), raw, START + timedelta(minutes=minute))
        for label in (*labels, ALL):
            self.folders[label][next(self._uids)] = message
        return message

    def labels_of(self, message):
        return {name for name, held in self.folders.items() if message in held.values()} - {ALL}

    def has_capability(self, name):
        return name in ("MOVE", "X-GM-EXT-1")

    def list_folders(self):
        return [(marks, b"/", name) for name, marks in self.marks.items()]

    def folder_exists(self, name):
        return name in self.marks

    def create_folder(self, name):
        self.marks[name] = ()

    subscribe_folder = create_folder

    def folder_status(self, name, what):
        return {b"UIDNEXT": next(self._uids)}

    def select_folder(self, name, readonly):
        self._selected = self.folders[name]
        return {b"UIDVALIDITY": 1, b"EXISTS": len(self._selected)}

    def search(self, criteria, charset=None):
        found, words = list(self._selected.items()), iter(criteria)
        tests = {
            "SINCE": lambda day, uid, message: message.arrived.date() >= day,
            "BEFORE": lambda day, uid, message: message.arrived.date() < day,
            "TEXT": lambda word, uid, message: word.encode() in message.raw,
            "UID": lambda span, uid, message: uid >= int(span.removesuffix(":*")),
            "X-GM-MSGID": lambda number, uid, message: message.number == number,
        }
        for word in words:
            if word in tests:
                value = next(words)
                found = [entry for entry in found if tests[word](value, *entry)]
            elif word != "UNDELETED":
                first, last = map(int, word.split(":"))
                found = found[first - 1 : last]
        self.longest_answer = max(self.longest_answer, len(found))
        return [uid for uid, _ in found]

    def fetch(self, uids, fields):
        self.dates_read += len(uids)
        return {
            uid: {b"INTERNALDATE": message.arrived, b"BODY[]<0>": message.raw, b"X-GM-MSGID": message.number}
            for uid in uids
            if (message := self._selected.get(uid))
        }

    def move(self, uids, target):
        message = self._selected[uids[0]]
        sources = [self._selected] if self._selected is not self.folders[ALL] else []
        for held in list(self.folders.values()) if target == TRASH else sources:
            for uid in [uid for uid in held if held[uid] is message]:
                del held[uid]
        for label in {target} if target == TRASH else {target, ALL}:
            if message not in self.folders[label].values():
                self.folders[label][next(self._uids)] = message
