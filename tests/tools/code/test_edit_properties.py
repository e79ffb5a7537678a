"""Seeded random files and edits."""

import random

import pytest

from aries.tools import ToolError
from aries.tools.code.splice import splice
from aries.tools.code.textfile import TextFile

FORMS = [
    ("utf-8", b"", "é中🙂"),
    ("utf-8", b"\xef\xbb\xbf", "é中"),
    ("utf-16-le", b"\xff\xfe", "é中🙂"),
    ("utf-16-be", b"\xfe\xff", "é中"),
    ("cp1252", b"", "café"),
    ("gbk", b"", "这是中文注释"),
]


class Sample:
    """Lines that all differ, in one of the forms in which files are really saved."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.encoding, self.mark, foreign = dice.choice(FORMS)
        self.indent = dice.choice(["", "  ", "    ", "\t"])
        count = dice.randint(3, 12)
        self.code = [f"name_{n} = call({dice.randint(10, 99)}, 'text {n}')" for n in range(count)]
        self.tails = [dice.choice(["", "", "  ", f"  # {foreign}"]) for _ in range(count)]
        endings = dice.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        self.endings = [dice.choice(endings) for _ in range(count - 1)] + [dice.choice([*endings, ""])]
        start = dice.randrange(count)
        self.quoted = range(start, dice.randint(start + 1, min(start + 3, count)))

    def encoded(self, rows):
        lines = (self.indent + self.code[n] + self.tails[n] + self.endings[n] for n in rows)
        return "".join(lines).encode(self.encoding)

    def sloppy_quotation(self):
        """As a model might remember the lines: other indentation, spacing and quotes, and no comments."""
        indent = self.dice.choice([self.indent, "", "    "])
        search = "\n".join(indent + self.code[n] for n in self.quoted)
        for old, new in ((", ", ","), ("'", '"')):
            search = search.replace(old, new) if self.dice.random() < 0.4 else search
        return search

    def edited(self, search, replacement):
        file = TextFile.decode(self.mark + self.encoded(range(len(self.code))))
        return splice("sample.py", file, search, replacement).file.encode()


def test_an_edit_changes_no_byte_outside_its_match():
    for seed in range(500):
        sample = Sample(seed)
        search = sample.sloppy_quotation()
        after = sample.edited(search, search.replace("call(", "other(", 1))
        head = sample.mark + sample.encoded(range(sample.quoted.start))
        tail = (sample.endings[sample.quoted[-1]]).encode(sample.encoding)
        tail += sample.encoded(range(sample.quoted.stop, len(sample.code)))
        assert after.startswith(head) and after.endswith(tail), seed
        middle = after[len(head) : len(after) - len(tail)].decode(sample.encoding)
        assert middle.startswith(f"{sample.indent}name_{sample.quoted.start} = other("), seed
        assert len(middle.splitlines()) == len(sample.quoted), seed
        assert middle.count("#") == sum("#" in sample.tails[n] for n in sample.quoted), seed


def test_a_different_name_or_value_never_matches():
    for seed in range(120):
        sample = Sample(seed)
        old, new = sample.dice.choice([("name_", "nane_"), ("call(", "call(1"), ("text ", "text  "), (" = ", " += ")])
        search = sample.sloppy_quotation().replace(old, new, 1)
        with pytest.raises(ToolError, match="No match"):
            sample.edited(search, "gone = True")


def test_any_bytes_that_read_as_text_are_written_back_the_same():
    pieces = [b"a", b"\n", b"\r", b" ", b"\xef\xbb\xbf", b"\xff\xfe", b"\0", "é中".encode(), "中文".encode("gbk")]
    pieces += [f"# coding: {name}\n".encode() for name in ("cp932", "big5", "cp037", "utf-16", "utf-7", "rot13")]
    readable = 0
    for seed in range(900):
        dice = random.Random(seed)
        data = b"".join(dice.choice([*pieces, dice.randbytes(2)]) for _ in range(dice.randint(0, 12)))
        if file := TextFile.decode(data):
            readable += 1
            assert file.encode() == data, seed
    assert readable > 300
