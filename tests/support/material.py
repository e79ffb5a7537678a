"""Inputs for the table of timings: real ones from ARIES_TEST_MATERIAL where it has them, and else generated ones."""

import json
import os
import random
import shutil
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from itertools import cycle, islice
from pathlib import Path

from sqlalchemy import insert

from aries.agents.store.tables import SessionRow
from aries.tools.daily.tables import TaskRow
from support.stores import open_store, stored_talk

_WORDS = [a + b + c for a in "bdfgklmnprst" for b in ("a", "ei", "o", "u") for c in ("ble", "nt", "rk", "ster", "x")]


class Material:
    """`count` is the number of messages, memories and sessions. There are a fifth as many files, events and tasks."""

    def __init__(self, size):
        self.count = {"small": 50, "large": 10_000}[size]
        self._real = Path(os.environ.get("ARIES_TEST_MATERIAL", os.devnull), size)
        self._random = random.Random(0)

    def words(self, count):
        return " ".join(self._random.choices(_WORDS, k=count))

    def repository(self, project):
        """Returns the name of its largest Python file."""
        if (real := self._real / "repository").exists():
            shutil.copytree(real, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        for n in range(0 if real.exists() else self.count // 5):
            functions = (f'def step_{n}_{k}(x):\n    """{self.words(9)}"""\n    return x + {k}\n\n' for k in range(60))
            project.write(f"part{n // 50}/file{n}.py", "".join(functions))
        project.plant_bug()
        project.commit_all()
        return str(max(project.root.rglob("*.py"), key=lambda each: each.stat().st_size).relative_to(project.root))

    def page(self):
        if (real := self._real / "page.html").exists():
            return real.read_bytes()
        rows = (f'<li><a href="/{n}">{self.words(2)}</a> <b>{self.words(8)}</b>' for n in range(self.count * 4))
        return f"<html><nav>Menu</nav><main><article><ul>{''.join(rows)}</ul></article></main>"

    def pdf(self):
        """None is generated."""
        return real.read_bytes() if (real := self._real / "document.pdf").exists() else None

    def maildir(self, folder):
        """Real messages are repeated until there are enough."""
        real = [each.read_bytes() for each in sorted((self._real / "mail").rglob("*")) if each.is_file()]
        (folder / "cur").mkdir(parents=True)
        for n, raw in enumerate(islice(cycle(real), self.count) if real else map(self._message, range(self.count))):
            (folder / "cur" / f"{n}:2,{'S' * bool(n % 10)}").write_bytes(raw)
        (folder / "cur" / "newest:2,").write_bytes(self._message(self.count))

    def calendar(self, file):
        events = []
        for n in range(self.count // 5):
            start = datetime.now(UTC).replace(minute=0) + timedelta(hours=self._random.randint(-20_000, 2000))
            rule = "RRULE:FREQ=WEEKLY\n" * (n % 50 == 0)
            times = f"DTSTART:{start:%Y%m%dT%H%M00Z}\nDURATION:PT30M\n{rule}"
            events.append(f"BEGIN:VEVENT\nUID:{n}\nSUMMARY:{self.words(3)}\n{times}END:VEVENT\n")
        file.write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n")

    def episodes(self, file):
        file.write_text("".join(json.dumps({"text": self.words(20)}) + "\n" for _ in range(self.count)))

    def notes(self, folder):
        folder.mkdir()
        for n in range(self.count // 10):
            (folder / f"note-{n}.md").write_text(f"# {self.words(3)}\n\n{self.words(300)}\n")

    async def store(self, project):
        """Returns the id of a session with `count` messages."""
        session = {"project": str(project.root), "status": "answered", "created": 0, "updated": 0}
        task = {"depends_on": [], "created": "2020-01-01T00:00:00+00:00"}
        days = (datetime.now(UTC).date() + timedelta(n % 400 - 30) for n in range(self.count // 5))
        async with await open_store(project) as store:
            with store.database.writing() as connection:
                rows = [session | {"id": f"old{n}", "title": self.words(4)} for n in range(self.count)]
                connection.execute(insert(SessionRow), rows)
                connection.execute(insert(TaskRow), [task | {"title": self.words(4), "due": str(day)} for day in days])
        return (await stored_talk(project, self.count))[0]

    def _message(self, number):
        message, text = EmailMessage(), "\n".join(self.words(10) for _ in range(20))
        message["From"], message["To"] = f"{self.words(1)}@example.com", "me@example.com"
        message["Subject"], message["Message-ID"] = self.words(5), f"<{number}@example.com>"
        message.set_content(text)
        if number % 2:
            message.add_alternative(f"<p>{text}</p>", subtype="html", cte="quoted-printable")
        if number == self.count:
            message.add_attachment(b"1,2\n" * number, "text", "csv", filename="figures.csv")
        return message.as_bytes()
