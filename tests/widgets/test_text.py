"""Text that is laid out by hand, with no app."""

import random

import pytest
from textual.content import Content

from aries.agents import events as ev
from aries.tools import Preview
from aries.tools.code.diff import unified_diff
from aries.widgets import content
from aries.widgets.diffs import diff
from aries.widgets.reading import progress_of
from aries.widgets.wrapping import hanging


def test_wrapping_loses_nothing_and_keeps_to_its_width():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices(["a", "word", " ", "  ", "/", "::", "界", "✓ ", "\n", "x" * 30, "[b]"], k=25))
        width = chance.randrange(12, 50)
        changed = diff(unified_diff("a.py", "", text.replace("\n", "") + "\n"), 9, width)
        for drawn, lead in ((hanging(Content(text), width), ""), (changed, "1+")):
            assert "".join(drawn.plain.split()) == lead + "".join(text.split())
            assert max(line.cell_length for line in drawn.split()) <= width


def test_a_diff_has_line_numbers_and_the_languages_colours():
    old = "".join(f"x = {n}\n" for n in range(1, 21))
    drawn = diff(
        unified_diff("a.py", old, old.replace("x = 2\n", "return\n").replace("x = 19\n", "")), 99, 30, context=0
    )
    assert [line.rstrip() for line in drawn.plain.split("\n")] == [" 2 -x = 2", " 2 +return", " ⋮", "19 -x = 19"]
    assert "return" in [drawn.plain[span.start : span.end] for span in drawn.spans if span.style == "$secondary"]


def test_a_command_before_a_diff_is_shown():
    shown = Preview(kind="diff", text="$ make test\n" + unified_diff("a.py", "a\n", "b\n"))
    assert content.preview(shown, 99, 40, (), 3).plain.split() == ["$", "make", "test", "a.py", "1", "-a", "1", "+b"]


@pytest.mark.parametrize(
    ("done", "speed", "seconds", "share", "words"),
    [
        (None, 0, 4, None, "about 2,000 tokens, for 4s so far"),
        (None, 50, 10, 0.25, "an estimated 25% of about 2,000 tokens, 30s left"),
        (None, 50, 41, None, "about 2,000 tokens, or writing by now; the estimate was 40s"),
        (1500, 50, 99, 0.75, "75% of 2,000 tokens, about 10s left"),
    ],
)
def test_only_what_a_server_has_reported_is_given_as_a_fact(done, speed, seconds, share, words):
    assert progress_of(ev.ModelReading(tokens=2000, done=done), speed, seconds) == (share, words)
