import random

import pytest

from aries.agents.locating.model import Suspect
from aries.agents.repair.docstrings import with_docstrings
from aries.agents.repair.excerpt import MAX_ROWS, rendered, rows_to_show
from aries.agents.repair.failures import trimmed
from aries.agents.repair.patch import edit_call, patch_between, patched
from aries.agents.repair.placing import Placer
from aries.tools import ToolError

SOURCE = '''class Cart:
    def total(self, items):
        """The sum.

        In cents.
        """
        total = 0
        for item in items:  # Each once.
            if item.kind == 'free':
                continue
            total -= item.price
        # Never a float.
        return int(total)
'''


def versions(*blocks, source=SOURCE, path="a.py"):
    return Placer(path, source, range(1, source.count("\n"))).versions(blocks)


LOOP = 'for item in items:\n    if item.kind == "free":\n        continue\n    total += item.price\n'


@pytest.mark.parametrize(
    "blocks",
    [
        ["total += item.price  # Add it.\n"],
        ["total -= item.price\n", "total += item.price\n"],
        [LOOP],
        [
            "def total(self, items):\n    total=0\n"
            + "".join(f"    {line}\n" for line in LOOP.splitlines())
            + "    return int(total)"
        ],
        ["def total(self, items):\n    ...\n            total += item.price\n    ...\n"],
    ],
    ids=["line", "old-and-new", "lines", "function", "with-gaps"],
)
def test_only_the_line_that_differs_is_changed(blocks):
    assert versions(*blocks)[0] == SOURCE.replace("-=", "+=")


def test_a_guard_is_inserted():
    guarded = SOURCE.replace(
        "        total = 0\n", "        if items is None:\n            return 0\n        total = 0\n"
    )
    assert guarded in versions("if items is None:\n    return 0\n")


def test_indentation_counts_in_python_alone():
    source = "\ndef f(xs):\n    for x in xs:\n        n = x\n        return n\n"
    assert versions("def f(xs):\n    for x in xs:\n        n = x\n    return n\n", source=source)[0].endswith(
        "\n    return n\n"
    )
    assert not versions("function f() {\n    return 1\n}", source="\nfunction f() {\n  return 1;\n}\n", path="a.js")


def test_lines_that_are_alike_are_all_candidates():
    source = "\ndef f(a):\n    if a:\n        return a - 1\n    return a - 1\n"
    assert {each.index("+") for each in versions("return a + 1", source=source)} >= {
        source.index("-"),
        source.rindex("-"),
    }


def test_any_changed_line_of_a_function_is_found_again():
    seeded = random.Random(7)
    for _ in range(150):
        body = [f"    v{n} = f{seeded.randrange(9)}(v{seeded.randrange(9)}, {n})" for n in range(seeded.randint(3, 14))]
        at = seeded.randrange(len(body))
        fixed = [*body[:at], body[at].replace(")", " + 1)"), *body[at + 1 :]]
        before, after = ("\n".join(["", "def g():", *lines, ""]) for lines in (body, fixed))
        start, end = seeded.randint(0, at), seeded.randint(at + 1, len(body))
        assert after in versions("\n".join(fixed[start:end]), source=before)


def test_of_a_long_function_only_the_suspicious_part_is_shown_and_the_rest_stays():
    source = "def g():\n" + "".join(f"    v{n} = {n}\n" for n in range(200))
    rows = rows_to_show(source, Suspect("a.py", "g", 0, 201, "def g()", rows=(150,)))
    shown = rendered("a.py", source, rows)
    assert len(rows) == MAX_ROWS and shown.startswith("def g():\n    ...\n") and "v149 = 149" in shown
    (version, *_) = Placer("a.py", source, rows).versions([shown.replace("= 149", "= 0")])
    assert version == source.replace("= 149", "= 0")


def test_any_change_can_be_a_patch_and_an_edit():
    seeded = random.Random(5)
    for _ in range(2000):
        before, after = (
            "".join(seeded.choices(["a\n", "b\n", "\n", "ab\n", "\f"], k=seeded.randint(0, 8))) for _ in "12"
        )
        assert patched(patch_between("f", before, after), "f", before) == after
        if before.strip():
            edit = edit_call("f", before, after).arguments
            assert before.count(edit["search"]) == 1 and before.replace(edit["search"], edit["replace"]) == after


def test_a_patch_is_not_applied_to_another_text():
    with pytest.raises(ToolError, match="changed meanwhile"):
        patched(patch_between("f", "a\n", "b\n"), "f", "c\na\n")


def test_an_output_loses_its_framing_and_keeps_its_cause():
    output = (
        'Traceback (most recent call last):\n  File "/usr/lib/python3/json.py", line 3, in load\n    x()\n'
        '  File "t.py", line 5\n    check(f())\n    ^^^^^^\nAssertionError: [1] != [2]\n\nRan 1 test in 0.1s\n'
    )
    assert trimmed(output).split("\n") == ['File "t.py", line 5', "check(f())", "AssertionError: [1] != [2]"]


def test_a_docstring_that_a_rewrite_left_out_is_put_back():
    old = 'class A:\n    def f(self):\n        """Says\n        so."""\n        return 1\n'
    assert with_docstrings(old, "class A:\n    def f(self, b):\n        return b\n") == old.replace(
        "self", "self, b"
    ).replace("n 1", "n b")
