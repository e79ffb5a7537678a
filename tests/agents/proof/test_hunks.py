import random
from threading import Event

import pytest

from aries.agents.proof.change import FileChange
from aries.agents.proof.hunks import hunks_of
from aries.agents.proof.model import Check, File

CHECKS = [Check("pytest")]


def edit(old, new):
    return FileChange(*(File(side.encode()) if isinstance(side, str) else side for side in (old, new)))


def listed(change):
    return [f"{hunk.place} {hunk.text}" for hunk in hunks_of(change, CHECKS, Event())]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "a = 1\nb = 1\nc = 1\n", "a = 2\nb = 1\nc = 2\n", ["a.py:1 + a = 2", "a.py:3 + c = 2"]),
        ("a.py", "a = 1\n\nc = 1\n", "a = 2\n\nc = 2\n", ["a.py:1 + a = 2", "a.py:3 + c = 2"]),
        ("a.py", "a = 1\nb = 1\n", "a = 1\n", ["a.py:1 - b = 1"]),
        ("a.py", "a = 1\n", "a = 1\n\n\nb = 1\n", ["a.py:4 + b = 1"]),
        ("a.py", "a = 1\nb = 1\nc = 1\n", "a = 1  # One\nb = 1\nc = 2\n", ["a.py:3 + c = 2"]),
        ("a.py", 'def f():\n    "Old."\n    return 1\n', 'def f():\n    "New."\n    return 1\n', []),
        ("a.py", "a = 1\nb = 1\n", "a = 1\r\nb = 2\r\n", ["a.py:2 + b = 2"]),
        ("a.js", "f();\ng();\n", "if (x) {\nf();\n}\ng();\n", ["a.js:1 + if (x) {"]),
        ("a.py", None, "a = 1\n\n\nb = 1\n", ["a.py:1 new file"]),
        ("a.py", "a = 1\n", None, ["a.py:1 deleted file"]),
        ("a.bin", "\0a\nb\nc", "\0x\nb\ny", ["a.bin:1 binary file"]),
        ("run", "a\n", File(b"b\n", "executable"), ["run:1 changed mode", "run:1 + b"]),
        ("to", File(b"a", "link"), File(b"b", "link"), ["to:1 changed link"]),
        ("a.txt", "a\n", "\x1b[2Jb\n", ["a.txt:1 + \\x1b[2Jb"]),
        ("tests/test_a.py", "a = 1\n", "a = 2\n", []),
        ("README.md", "a\n", "b\n", []),
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -q\n", []),
    ],
)
def test_what_is_a_hunk(path, old, new, expected):
    assert listed({path: edit(old, new)}) == expected


def test_a_moved_file_is_one_hunk():
    assert listed({"a.py": edit("x = 1\n", None), "b.py": edit(None, "x = 1\n")}) == ["b.py:1 new file"]


def test_rusts_inline_tests_are_no_hunk_and_stay():
    source = "fn f() -> u8 { %d }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(), %d); }\n}\n"
    change = {"src/lib.rs": edit(source % (1, 1), source % (2, 2))}
    (hunk,) = hunks_of(change, CHECKS, Event())
    assert hunk.tree(change, CHECKS[0]) == {"src/lib.rs": File((source % (1, 2)).encode())}


def test_out_of_time_each_file_is_still_named():
    stop = Event()
    stop.set()
    change = {"a.py": edit("a = 1\nb = 1\nc = 1\n", "a = 2\nb = 1\nc = 2\n")}
    assert [hunk.place for hunk in hunks_of(change, CHECKS, stop)] == ["a.py:1"]


def test_taking_back_every_hunk_gives_the_old_file():
    chance = random.Random(0)
    for _ in range(300):
        old, new = ("".join(chance.choices(["a\n", "b\n", "é\n", "\n", "c"], k=chance.randrange(15))) for _ in "12")
        change = {"data.csv": edit(old, new)}
        for hunk in reversed(hunks_of(change, CHECKS, Event())):
            change = {"data.csv": FileChange(None, hunk.taken_back(change).old)}
        assert change["data.csv"].new_text == old
