import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import yaml

from aries.agents.errors import StoreError, UsageError
from aries.agents.memory import journal, markdown
from aries.agents.memory.model import BrokenFileError, Memory
from aries.agents.memory.purging import purge
from aries.agents.memory.times import written

PIECES = ["---", "\n", "## ", "\\", "<!--", "-->", ": ", "é", "猫", "'", '"', "*a", "[", " ", "x", "1e10", "#"]


def now():
    return written(time.time(), exact=True)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n\n" + text.replace("kind: fact", "Kind: Fact")).encode(),
    ],
    ids=["bom-crlf", "utf-16", "blank-lines-and-case"],
)
def test_an_edit_takes_effect_however_it_is_saved(memories, save):
    memory = memories.add("The café's database is on port 5544.").memory
    file = memories.file_of(memory)
    file.write_bytes(save(file.read_text().replace("5544", "6655")))
    assert [(each.id, each.text) for each in memories.listing()] == [
        (memory.id, "The café's database is on port 6655.")
    ]


def test_a_plain_file_is_a_fact_and_a_copy_gets_its_own_id(memories):
    file = memories.file_of(memories.add("Deploys go through kestrel.").memory)
    file.with_name("Notes.MD").write_text("Backups run at night.\n")
    file.with_name("copy.md").write_text(file.read_text().replace("kestrel", "merlin"))
    assert len({each.id for each in memories.listing()}) == 3 and memories.found("backup") == ["Backups run at night."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\nimportance: 7\n---\nText", "`importance` is wrong"),
        ("---\nprivat: true\n---\nText", "did you mean `private`"),
        ("---\nid: [\n---\nText", "not valid YAML"),
        ("---\nprivate: true\nText", "no closing"),
        ("private: true\n---\nText", "must begin"),
        ("---\ntime: soon\n---\nText", "not an ISO time"),
        ("The password is hunter2x", "secret"),
        ("\0\1\2", "binary"),
    ],
)
def test_a_broken_file_is_reported_skipped_and_never_overwritten(memories, content, cause):
    before = now()
    file = memories.file_of(memories.add("Deploys go through kestrel.").memory)
    file.write_text(content)
    assert memories.listing() == [] and cause in memories.problems()[0] and file.name in memories.problems()[0]
    assert memories.roll_back(before)[0].left and file.read_text() == content


def test_any_text_survives_its_file():
    chance = random.Random(6)
    for _ in range(200):
        text = f"a{''.join(chance.choices(PIECES, k=8))}z"
        memory = Memory(id="1e10", text=text, path="global/a.md", time=5, about=text, source=text)
        assert markdown.parse(memory.path, markdown.render(memory), 0) == memory
        episode = memory.changed(kind="episode", about="", path="p/episodes/a.md")
        assert journal.parse(episode.path, journal.render([episode, episode])) == [episode, episode]


def test_a_damaged_file_is_read_or_refused():
    chance, refused = random.Random(7), 0
    whole = markdown.render(Memory(id="a1", text="Use uv.", path="global/a.md", events=("s:1",)))
    for _ in range(300):
        at = chance.randrange(len(whole))
        try:
            markdown.parse("global/a.md", whole[:at] + chance.choice(PIECES) + whole[at + 1 :], 0)
        except BrokenFileError:
            refused += 1
    assert 100 < refused < 300


def test_a_procedure_is_an_agent_skill(memories):
    memory = memories.add("Use when the build lacks stubs.\n1. Run `make stubs`.", kind="procedure").memory
    file = memories.file_of(memory)
    header = yaml.safe_load(file.read_text().split("---")[1])
    assert (file.name, header["name"]) == ("SKILL.md", file.parent.name) and len(header["name"]) <= 64
    assert all(isinstance(value, str) for value in header["metadata"].values())
    assert memories.found("stubs") == [memory.text]


def test_concurrent_writers_lose_nothing(project, memories_of):
    shelves = [memories_of(project.root) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: shelves[n % 4].add(f"Fact number {n % 12}."), range(24)))
    assert len(shelves[0].listing()) == 12


def test_a_project_keeps_its_own(memories, memories_of, tmp_path):
    before = now()
    memories.add("Releases here need a changelog.")
    memories.add("I sign releases by hand.", everywhere=True)
    other = memories_of(tmp_path / "other")
    assert other.found("releases") == ["I sign releases by hand."]
    other.roll_back(before)
    assert memories.texts() == ["Releases here need a changelog."]


def test_the_index_is_rebuilt_from_the_files_and_a_newer_one_is_left_alone(memories, memories_of, project):
    memories.add("Deploys go through kestrel.")
    memories.close()
    (memories.folder.root / "index.db").unlink()
    assert memories_of(project.root).found("deploy")
    with closing(sqlite3.connect(memories.folder.root / "index.db")) as connection:
        connection.execute("PRAGMA user_version=99")
    with pytest.raises(StoreError, match="newer Aries"):
        memories_of(project.root).listing()


def test_a_rollback_restores_edits_and_episodes_and_can_be_undone(memories):
    file = memories.file_of(memories.add("Deploys go through kestrel.").memory)
    memories.episodes("one", "two")
    moment = now()
    time.sleep(0.02)  # A file's clock is coarse.
    file.write_text(file.read_text().replace("kestrel", "merlin"))
    memories.forget(memories.search("one", 1)[0].memory.id)
    memories.episodes("three")
    later = memories.texts()
    _, undo = memories.roll_back(moment)
    assert memories.texts() == ["Deploys go through kestrel.", "one", "two"]
    memories.roll_back(written(undo, exact=True))
    assert memories.texts() == later == ["Deploys go through merlin.", "three", "two"]


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_purge_leaves_no_byte(memories, forgotten):
    memory = memories.add("The safe is behind the zeppelin poster.").memory
    file, moment = memories.file_of(memory), now()
    file.write_text(file.read_text().replace("zeppelin", "narwhal"))
    memories.episodes("Sam said the safe is behind the zeppelin poster, I think", "Lunch was late")
    if forgotten:
        memories.forget(memory.id)
    purge(memories.index, memory.id[:6])
    assert b"zeppelin" not in memories.stored_bytes() and b"narwhal" not in memories.stored_bytes()
    assert memories.found("lunch") == ["Lunch was late"]
    memories.roll_back(moment)
    assert memories.listing() == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [({"txt": "a"}, "`text` is missing"), ({"text": "a", "time": "soon"}, "ISO"), ({"text": "a" * 20_001}, "limit")],
)
def test_an_import_with_a_bad_line_stores_nothing(memories, line, cause):
    with pytest.raises(UsageError, match=f"Line 2 .*{cause}"):
        memories.episodes("good", line)
    assert memories.listing() == []


def test_an_import_can_be_repeated_and_masks_secrets(memories):
    assert memories.episodes("Yes", "Yes") == (2, 2)
    assert memories.episodes("Yes", "Yes", "Set DEMO_TOKEN=not-a-real-value-123456 first") == (1, 3)
    assert b"123456" not in memories.stored_bytes()


def test_the_commands_answer_in_json(cli, project):
    added = cli("memory", "add", "--force is banned here", "--json").json
    assert "Already known" in cli("memory", "add", "--force is banned here.").stdout
    queries = project.write("queries.txt", '\ufeffbanned?\r\n\r\n"NEAR( *\r\n')
    found, nothing = cli("memory", "search", "--queries", str(queries), "--json").lines
    assert [each["id"] for each in found] == [added["id"]] and nothing == []
    assert cli("memory", "forget", added["id"][:5], "--purge", "--json").json["sessions"] == []
    assert cli("memory", "rollback", "yesterday").code == 2


def test_a_purge_spares_a_copy_and_chance_likenesses_and_names_a_backup(memories):
    memory = memories.add("Deploys go through kestrel.").memory
    file = memories.file_of(memory)
    file.with_name("copy.md").write_text(file.read_text().replace("kestrel", "merlin"))
    file.with_name("backup.md~").write_text(file.read_text())
    memories.episodes("Thanks", "Thanks to Ann it works")
    assert purge(memories.index, memory.id).elsewhere[0].endswith("backup.md~")
    purge(memories.index, next(each.id for each in memories.listing() if each.text == "Thanks"))
    assert memories.texts() == ["Deploys go through merlin.", "Thanks to Ann it works"]


def test_a_rollback_takes_a_move_back(memories):
    file, moment = memories.file_of(memories.add("Deploys go through kestrel.").memory), now()
    time.sleep(0.02)
    file.rename(file.with_name("moved.md"))
    memories.roll_back(moment)
    assert [memories.file_of(each) for each in memories.listing()] == [file]
