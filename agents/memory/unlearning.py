"""Taking out of memory, and out of its history, all that came from certain conversations. It blocks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from . import journal, markdown
from .folder import DREAMS
from .index import MemoryChange, MemoryIndex, MemoryReader
from .model import LEARNERS, BrokenFileError, Memory
from .purging import ERASED, erase_file, files_in, quotations_of, sweep

# For each session, the first of its events that is void.
Cuts = Mapping[str, int]

_EVENT = re.compile(r"[0-9a-f]{12}:\d+")


@dataclass
class Unlearnt:
    # Long-term memories as they last stood.
    erased: list[Memory] = field(default_factory=list)
    # Those that came from there too, but that the user has pinned or reworded.
    kept: list[Memory] = field(default_factory=list)


def foresee(index: MemoryIndex, cuts: Cuts) -> Unlearnt:
    """Which long-term memories would go and stay."""
    with index.reading() as view:
        return _Unlearner(view, cuts).result


def unlearn(index: MemoryIndex, cuts: Cuts, first: Callable[[Sequence[Memory]], None], *, revives: bool) -> Unlearnt:
    """In every project. With `revives`, what an erased memory had replaced holds again.

    `first` is given what is about to go, since a second try after a crash would no longer know those words.
    """
    with index.changing("purge") as change:
        unlearner = _Unlearner(change, cuts)
        if unlearner.versions:
            first(unlearner.versions)
        unlearner.erase(change)
        replaced = [name for each in unlearner.result.erased if each.status == "active" for name in each.replaces]
        for memory in change.named(replaced if revives else []):
            change.save(memory.changed(status="active", replaced=None))
        return unlearner.result


class _Unlearner:
    def __init__(self, view: MemoryReader, cuts: Cuts) -> None:
        self._view, self._cuts, self.result = view, cuts, Unlearnt()
        # The episodes that go, and every wording that an erased memory has had.
        self.versions: list[Memory] = []
        self._files = dict(files_in(view.folder))
        self._revisions: defaultdict[str, dict[int, str]] = defaultdict(dict)
        query = "SELECT path, number, content FROM revisions WHERE content LIKE '%events%' ORDER BY number"
        for path, number, content in view.connection.exec_driver_sql(query):
            if self._mentions_cut(content):
                self._revisions[path][number] = content
        present = (path for path, content in self._files.items() if self._is_memory(path, content))
        self._paths = sorted({*present, *self._revisions})
        self._doomed = {path for path in self._paths if not journal.is_journal(path) and self._judge(path)}
        for path in filter(journal.is_journal, self._paths):
            episodes = {each.id: each for each in self._versions_of(path) if any(map(self._is_void, each.events))}
            self.versions += episodes.values()

    def erase(self, change: MemoryChange) -> None:
        if texts := [each.text for each in self.versions if each.kind != "episode"]:
            pattern = quotations_of(texts)
            for path, content in self._files.items():
                if f"/{DREAMS}/" in path and pattern.search(content):
                    change.folder.write(path, pattern.sub(ERASED, content))
        for path in self._paths:
            if path in self._doomed:
                erase_file(change, path)
                continue
            for number, content in self._revisions[path].items():
                change.rows("UPDATE revisions SET content = ? WHERE number = ?", self._cleaned(path, content), number)
            if path in self._files and (cleaned := self._cleaned(path, self._files[path])) != self._files[path]:
                change.folder.write(path, cleaned)
                change.take_in(path, change.time)
        if self._paths:
            sweep(change)

    def _is_memory(self, path: str, content: str) -> bool:
        return path.lower().endswith(".md") and f"/{DREAMS}/" not in path and self._mentions_cut(content)

    def _mentions_cut(self, content: str) -> bool:
        return any(map(self._is_void, _EVENT.findall(content)))

    def _is_void(self, event: str) -> bool:
        session, _, seq = event.partition(":")
        return session in self._cuts and seq.isdecimal() and int(seq) >= self._cuts[session]

    def _judge(self, path: str) -> bool:
        """Whether a long-term memory goes. One that another session has taught as well stays."""
        versions = self._versions_of(path)
        if not versions or (memory := versions[-1]).source not in LEARNERS:
            return False
        if not memory.events or not self._is_void(memory.events[0]):
            return False
        if path in self._files:
            first = memory.events[0].partition(":")[0]
            if any(not self._is_void(each) and not each.startswith(first) for each in memory.events):
                return False
            if memory.pinned or any(each.text != memory.text for each in versions):
                self.result.kept.append(memory)
                return False
            self.result.erased.append(memory)
        self.versions += versions
        return True

    def _cleaned(self, path: str, content: str) -> str | None:
        if journal.is_journal(path):
            return journal.without(content, self._mentions_cut) or None
        for memory in self._parsed(path, content):
            if (events := tuple(each for each in memory.events if not self._is_void(each))) != memory.events:
                was_learnt_there = self._is_void(memory.events[0]) and (memory.origin or memory.source in LEARNERS)
                own_words = {"said": "", "about": ""} if was_learnt_there else {}
                return markdown.render(memory.changed(events=events, **own_words))
        return content

    def _versions_of(self, path: str) -> list[Memory]:
        contents = [*self._revisions[path].values(), *filter(None, [self._files.get(path)])]
        return [memory for content in contents for memory in self._parsed(path, content)]

    def _parsed(self, path: str, content: str) -> Iterator[Memory]:
        with suppress(BrokenFileError):
            yield from self._view.folder.parse(path, content)
