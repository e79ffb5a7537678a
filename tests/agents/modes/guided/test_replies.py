from threading import Event

import pytest

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.agents.modes.guided.fact_checks import invented
from aries.agents.modes.guided.mode import is_past_its_object, rambles, repeats_itself
from aries.agents.modes.guided.progress import EditTarget
from aries.agents.modes.guided.refactor import renaming
from aries.agents.modes.guided.reply_reader import ReplyReader, closed
from aries.agents.modes.guided.sources import Sources, identifiers_in
from aries.agents.redaction import MASK
from aries.agents.repair.patch import digest_of, patched


@pytest.fixture
def sources(project):
    return lambda: Sources.of(Boundary(load_config(project.root)), Event())


@pytest.fixture
def written(project, sources):
    """What a file becomes, or else why it stays."""

    def write(path, source, reply, **target):
        project.write(path, source)
        project.write("b.py", "def g():\n    return 2\n")
        draft = ReplyReader(sources(), EditTarget(path=path, digest=digest_of(source), **target), ["b.py"]).draft(reply)
        return patched(draft.candidates[0], path, source) if draft.candidates else draft.problem

    return write


F = "def f():\n    pass\n"


@pytest.mark.parametrize(
    ("path", "source", "code", "expected"),
    [
        ("a.py", F, "def f():\n    return g()\n", "from b import g\n\ndef f():\n    return g()\n"),
        ("a.py", F, "def f():\n    1\ndef g():\n    2\ndef test_f():\n    3\n", "def f():\n    1\n"),
        ("a.py", "A = 1\nB = 2\n", "B = 3\n", "A = 1\nB = 3\n"),
        ("a.py", f"{F}print(1)\n", f"{F}print(2)\n", f"{F}print(2)\n"),
        ("a.ini", "[a]\nb = 1\n", "[a]\nb = 2\n", "[a]\nb = 2\n"),
        ("c.yaml", "port: 1\nhost: a\nuser: b\n", "port: 2\n", "port: 2\nhost: a\nuser: b\n"),
        ("a.md", "# A\n", "# A\n```sh\nmake\n```\nEnd.\n", "# A\n```sh\nmake\n```\nEnd.\n"),
    ],
    ids=["import", "others-code", "one-constant", "script", "data", "a-line-of-data", "fence-in-markdown"],
)
def test_a_fence_becomes_an_edit(written, path, source, code, expected):
    assert written(path, source, f"Here:\n```\n{code}```") == expected


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("```py\ndef f():\n    ret", "has no code"),
        ("```py\ndef f():\n\n    pass\n```", "changes nothing"),
        ("```py\ndef f():\n    return (1\n```", "That "),
        (f"```py\ndef f():\n    return '{MASK}'\n```", "over a secret"),
    ],
)
def test_useless_code_is_not_applied(written, reply, why):
    assert why in written("m.py", F, reply)


def test_a_fragment_does_not_replace_a_text(written):
    assert written("a.md", "One.\nTwo.\nThree.\n", "```\nFour.\n```") == "That changes nothing"


def test_a_reply_that_was_stopped_gets_its_closing_fence():
    assert closed("```py\nx = 1") == closed("```py\nx = 1\n```") == "```py\nx = 1\n```"


def test_a_rename_changes_identifiers_only(project, sources):
    before = 'from a import old\n\n# old\nprint(old("old é"), old_one, a.old, x.old)\n'
    project.write("b.py", before)
    project.write("a.py", "def old(text):\n    pass\n")
    patch = renaming(sources(), ["a.py", "b.py"], "old", "new")
    assert patched(patch, "b.py", before) == 'from a import new\n\n# old\nprint(new("old é"), old_one, a.new, x.old)\n'


def test_names_are_found_in_any_script(project, sources):
    project.write("año.py", F)
    project.write("calc.py", F)
    words = "把calc.py和año.py里的sum_of改一下, 见 https://x.org/a.html 和new.py"
    assert (sources().named_in(words), sources().absent_in(words)) == (["año.py", "calc.py"], ["new.py"])
    assert identifiers_in(words) == ["sum_of"]


@pytest.mark.parametrize(
    ("after", "values"),
    [
        ("RATE = 1.17  # from the bank\n", ["1.17"]),
        ('RATE = 1.0\nKEY = "abc123"\n', ["abc123"]),
        ("RATE = 1.0\n\n\ndef convert(amount):\n    return round(amount * RATE, 2)\n", []),
    ],
)
def test_only_a_change_of_values_alone_can_be_an_invention(after, values):
    assert invented("rates.py", "RATE = 1.0\n", after, ["Use today's exchange rate."]) == values


def test_a_reply_is_stopped_only_when_nothing_more_will_come_of_it():
    table = "```python\n" + "".join(f"    row({n}, 0, 0),\n" for n in range(200))
    assert not any(rambles(table[:n]) for n in range(1, len(table), 7))
    assert repeats_itself("So. " + "The function is wrong because it is wrong. " * 8) and rambles("word, other. " * 40)
    assert is_past_its_object('{"a": "}"}\n') and not is_past_its_object('{"a": "} ')
