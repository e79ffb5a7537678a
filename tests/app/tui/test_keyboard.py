"""Text from an input method, as the kitty protocol sends it."""

import pytest

from aries.app.tui import keyboard as module
from aries.app.tui.keyboard import Keyboard


def sequence(text, key=32):
    return f"\x1b[{key};;{':'.join(str(ord(each)) for each in text)}u"


def typed(events):
    return "".join(each.character if each.is_printable else f"<{each.key}>" for each in events)


@pytest.mark.parametrize("key", [0, 13, 32])
@pytest.mark.parametrize("phrase", ["é", "请解释这个函数", "fix it 🙂", "長い文章です。" * 500], ids=len)
def test_a_phrase_arrives_whole_whichever_key_committed_it(phrase, key):
    assert typed(Keyboard().feed(f"a{sequence(phrase, key)}\x1b[13u")) == f"a{phrase}<enter>"


def test_a_sequence_may_be_split_anywhere():
    data = f"{sequence('请解释这个函数')}\x1b[D"
    for cut in range(1, len(data)):
        keyboard = Keyboard()
        assert (
            typed([*keyboard.feed(data[:cut]), *keyboard.tick(), *keyboard.feed(data[cut:])]) == "请解释这个函数<left>"
        )


def test_escape_alone_is_still_a_key(monkeypatch):
    monkeypatch.setattr(module, "ESCAPE_SECONDS", 0)
    keyboard = Keyboard()
    assert typed([*keyboard.feed("\x1b"), *keyboard.tick(), *keyboard.feed("a")]) == "<escape>a"


def test_what_is_no_character_is_dropped():
    assert typed(Keyboard().feed("\x1b[0;;97:1114112:55296:7::99999999999:98u\x1b[0;;99999999u")) == "ab"
