import pytest

from aries.agents.locating.model import FaultEvidence, Frame, Suspect
from aries.agents.repair.sites import line_of, sites_in, with_correction

PYTHON = """def f(é, b):
    \"\"\"Doc.\"\"\"
    total = 0
    if é != b:  # Unequal.
        total = é - b
    elif b:
        raise ValueError(b)
    return total
"""
NODE = "function f(a) {\n  if (a > 1) {\n    return a - 1;\n  }\n}\n"
LOOP = "function f(a) {\n  for (let i = 0; i < a; i++) { // Count.\n    g(i);\n  }\n}\n"


def sites(path, source, **evidence):
    return sites_in(source, Suspect(path, "f", 0, source.count("\n"), "f"), FaultEvidence(**evidence), "")


def test_the_condition_of_the_branch_that_only_failing_tests_take_is_first():
    found = sites("a.py", PYTHON, coverage={"a.py": {2: 0.4, 3: 0.4, 4: 1, 7: 0.4}})
    assert [line_of("a.py", PYTHON, each) for each in found] == [
        "if é != b:",
        "total = é - b",
        "total = 0",
        "return total",
    ]


def test_the_condition_that_lets_a_crash_happen_is_first():
    assert line_of("a.py", PYTHON, sites("a.py", PYTHON, frames=(Frame("a.py", 6),))[0]) == "elif b:"


@pytest.mark.parametrize(
    ("path", "source", "row", "corrections", "old", "new"),
    [
        ("a.py", PYTHON, 3, ["if é == b:", "é == b", "`elif é == b`", "if é == b:  # Equal."], "!=", "=="),
        ("a.py", PYTHON, 4, ["total = é + b", "é + b"], "é - b", "é + b"),
        ("a.py", PYTHON, 7, ["return -total", "-total"], "return total", "return -total"),
        ("a.js", NODE, 1, ["if (a >= 1) {", "a >= 1", "} else if (a >= 1)"], ">", ">="),
        ("a.js", NODE, 2, ["return a + 1;", "a + 1"], "-", "+"),
        ("a.js", LOOP, 1, ["for (let i = 0; i <= a; i++) {", "i <= a"], "<", "<="),
        ("a.py", PYTHON, 3, ["if é!=b:", ""], "", ""),
    ],
)
def test_a_correction_may_be_the_line_or_its_expression(path, source, row, corrections, old, new):
    site = next(each for each in sites(path, source) if each.row == row)
    assert {with_correction(path, source, site, each) for each in corrections} == {source.replace(old, new)}


@pytest.mark.parametrize("last", ["    else:\n        return 3\n", "    return 3\n\n"])
def test_what_follows_a_chain_of_conditions_counts_for_the_last(last):
    source = f"def f(a):\n    if a == 1:\n        return 1\n    elif a == 2:\n        return 2\n{last}"
    found = sites("a.py", source, coverage={"a.py": {1: 0.3, 3: 0.4, 6 if "else" in last else 5: 1}})
    assert line_of("a.py", source, found[0]) == "elif a == 2:"
