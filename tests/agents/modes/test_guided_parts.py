import random
from threading import Event

import pytest

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.agents.modes.guided import wishes
from aries.agents.modes.guided.failures import trimmed
from aries.agents.modes.guided.fences import Splicer, closed, edit_call
from aries.agents.modes.guided.inventions import invented
from aries.agents.modes.guided.premises import lacking
from aries.agents.modes.guided.renaming import renaming
from aries.agents.modes.guided.sources import Sources
from aries.tools import ToolError


@pytest.fixture
def sources(project):
    return lambda: Sources.of(Boundary(load_config(project.root)), Event())


def applied(call, source):
    return source.replace(call.arguments["search"], call.arguments["replace"])


@pytest.mark.parametrize(
    ("request_", "asks", "works"),
    [
        ("Which function calls open_door? Just tell me.", True, False),
        ("what does rating(3) return?", True, False),
        ("Can you explain how retries work?", True, False),
        ("Look at cart.py. How is shipping worked out?", True, False),
        ("I'd like to know what fee() returns for 3 hours.", True, False),
        ("What would I need to change to make it use metres?", True, False),
        ("Check whether the list is empty before dividing.", False, True),
        ("total(1, 2) gives 2, but it is 3. Could you sort that out?", False, True),
        ("Give count an optional limit parameter.", False, True),
        ("Why is the test red? Fix it.", False, True),
        ("price and label should both take a currency.", False, True),
        ("When the list is empty, main.py crashes", False, True),
        ("When the user clicks save, it should close the dialog", False, True),
        ("Thanks, that looks good.", False, False),
    ],
)
def test_a_question_is_told_from_a_job(request_, asks, works):
    assert (wishes.only_asks(request_), wishes.asks_for_work(request_)) == (asks, works)


@pytest.mark.parametrize(
    ("request_", "absent"),
    [
        ("Fix the loop in sync.py.", ["sync.py"]),
        ("Update the total in calc.py. Take it from data/may.csv.", ["data/may.csv"]),
        ("send_report() crashes on Sundays. Fix that.", ["send_report()"]),
        ("Fix the loop in calc.py.", []),
        ("Put a mean function in stats.py.", []),
        ("Move add from calc.py to maths.py.", []),
        ("Load the settings from config.json if there is one.", []),
        ("It crashes on rows from report.csv. Fix the parser.", []),
        ("Fix the chart.js legend.", []),
        ("Add a --config flag that reads the port from config.toml", []),
        ("Change the input file in calc.py from data.csv to input.csv", []),
        ("Update the title in CALC.py", []),
        ("Fix the crash: use is_finite() on the input.", []),
    ],
)
def test_only_what_a_request_takes_for_granted_is_lacking(project, sources, request_, absent):
    project.plant_bug()
    assert lacking(sources(), request_) == absent


def test_a_failure_loses_its_ceremony_and_keeps_its_cause():
    output = (
        "======\nFAIL: test_a (tests.T.test_a)\n------\nTraceback (most recent call last):\n"
        '  File "/usr/lib/python3/json.py", line 3, in load\n    x()\n  File "t.py", line 5, in test_a\n'
        "    self.assertEqual(f(), [2])\n    ^^^^^^\nAssertionError: [1] != [2]\n- [1]\n+ [2]\n\n"
        "Ran 1 test in 0.1s\n\nFAILED (failures=1)\n[exit 1]"
    )
    assert trimmed(output).split("\n") == [
        "FAIL: test_a",
        'File "t.py", line 5, in test_a',
        "self.assertEqual(f(), [2])",
        "AssertionError: [1] != [2]",
    ]


@pytest.mark.parametrize(
    ("path", "source", "request_", "code", "expected"),
    [
        (
            "a.py",
            "def f():\n    pass\n",
            "",
            "def f():\n    return g()\n",
            "from b import g\n\ndef f():\n    return g()\n",
        ),
        (
            "a.py",
            "def f():\n    pass\n",
            "",
            "def f():\n    1\ndef g():\n    2\ndef test_f():\n    3\n",
            "def f():\n    1\n",
        ),
        ("a.py", "def f():\n    1\n\n\ndef h():\n    2\n", "Remove h", "def f():\n    1\n", "def f():\n    1\n"),
        ("a.py", "A = 1\nB = 2\n", "", "B = 3\n", "A = 1\nB = 3\n"),
        ("a.py", "def f():\n    1\nprint(1)\n", "", "def f():\n    1\nprint(2)\n", "def f():\n    1\nprint(2)\n"),
        ("a.ini", "[a]\nb = 1\n", "", "[a]\nb = 2\n", "[a]\nb = 2\n"),
        ("a.md", "# A\n", "", "# A\n```sh\nmake\n```\nEnd.\n", "# A\n```sh\nmake\n```\nEnd.\n"),
    ],
    ids=["import", "others-code", "removal", "one-constant", "script", "data", "fence-in-markdown"],
)
def test_a_fence_becomes_an_edit(project, sources, path, source, request_, code, expected):
    project.write(path, source)
    project.write("b.py", "def g():\n    return 2\n")
    call = Splicer(sources(), request_, (path, "b.py")).call_for(f"Here:\n```\n{code}```", path)
    assert applied(call, source) == expected


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("```py\ndef b():\n    ret", "no complete code fence"),
        ("```py\ndef b():\n\n    return 1\n```", "changes nothing"),
        ("```py\ndef b():\n    return (1\n```", "syntax error|changes nothing"),
    ],
)
def test_useless_code_is_not_applied(project, sources, reply, why):
    project.write("m.py", "def b():\n    return 1\n")
    with pytest.raises(ToolError, match=why):
        Splicer(sources(), "").call_for(reply, "m.py")


def test_a_reply_that_was_stopped_gets_its_closing_fence():
    assert closed("```py\nx = 1") == closed("```py\nx = 1\n```") == "```py\nx = 1\n```"


def test_a_rename_changes_identifiers_only(project, sources):
    before = 'from a import old\n\n# old\nprint(old("old é"), old_one, a.old, x.old)\n'
    project.write("b.py", before)
    project.write("a.py", "def old(text):\n    pass\n")
    _, call = renaming(sources(), ["a.py", "b.py"], "old", "new")
    assert applied(call, before) == 'from a import new\n\n# old\nprint(new("old é"), old_one, a.new, x.old)\n'


def test_any_edit_can_be_applied_and_taken_back():
    seeded = random.Random(5)
    for _ in range(2000):
        before, after = ("".join(seeded.choices(["a\n", "b\n", "\n", "ab\n"], k=seeded.randint(0, 8))) for _ in "12")
        if before.strip() and after.strip():
            edit = edit_call("f", before, after).arguments
            assert before.count(edit["search"]) == after.count(edit["replace"]) == 1
            assert before.replace(edit["search"], edit["replace"]) == after
            assert after.replace(edit["replace"], edit["search"]) == before


def test_a_fragment_does_not_replace_a_file_and_plain_fences_do_not_cut_one(project, sources):
    project.write("c.yaml", "port: 1\nhost: a\nuser: b\n")
    with pytest.raises(ToolError, match="only a part"):
        Splicer(sources(), "Change the port").call_for("```\nport: 2\n```", "c.yaml")
    project.write("README.md", before := "# Tpyo\n```\nmake\n```\nEnd.\n")
    after = before.replace("Tpyo", "Typo")
    assert applied(Splicer(sources(), "").call_for(f"```md\n{after}```", "README.md"), before) == after


def test_only_an_order_removes_a_function():
    assert not wishes.unwanted("Add a delete method that calls save")
    assert {"save", "load"} <= wishes.unwanted("Remove save and load from store.py")


@pytest.mark.parametrize(
    ("after", "values"),
    [
        ("RATE = 1.17  # from the bank\n", ["1.17"]),
        ('RATE = 1.0\nKEY = "abc123"\n', ["abc123"]),
        ("RATE = 1.0\n\n\ndef convert(amount):\n    return round(amount * RATE, 2)\n", []),
    ],
)
def test_only_a_change_of_values_alone_can_be_an_invention(after, values):
    assert invented("rates.py", "RATE = 1.0\n", after, "Use today's exchange rate.", []) == values
