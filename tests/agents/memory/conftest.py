import json

import pytest

from aries.agents.config import load_config
from aries.agents.memory.store import MemoryStore


class HandyStore(MemoryStore):
    """With short cuts for tests."""

    def found(self, query, limit=10):
        return [hit.memory.text for hit in self.search(query, limit)]

    def texts(self):
        return sorted(each.text for each in self.listing())

    def episodes(self, *lines):
        file = self.config.project.parent / "episodes.jsonl"
        file.write_text("".join(json.dumps({"text": each} if isinstance(each, str) else each) + "\n" for each in lines))
        return self.import_file(file)

    def stored_bytes(self):
        return b"".join(file.read_bytes() for file in self.folder.root.rglob("*") if file.is_file())


@pytest.fixture
def memories_of():
    opened = []

    def open_store(folder):
        folder.mkdir(exist_ok=True)
        opened.append(HandyStore(load_config(folder)))
        return opened[-1]

    yield open_store
    for each in opened:
        each.close()


@pytest.fixture
def memories(project, memories_of):
    return memories_of(project.root)
