"""Old and new code on inputs near the tests' own, in a real sandbox."""

import shutil
import sys
import time

import pytest

from aries.agents.proof.model import Check, File, Selection, TestResult
from aries.agents.proof.runner import CheckRunner
from aries.agents.repair import nearby
from aries.agents.repair.nearby import Comparison, compare

UNITTEST = Check("python3 -m unittest -q")
OLD = "def top(prices):\n    return max(prices, default=0) + 1\n"
RIGHT = OLD.replace(" + 1", "")
CRASHES = "def top(prices):\n    return sorted(prices)[-1]\n"
FAULT = "top([]) returned 1 before, and now raises IndexError: list index out of range"


def case(*lines):
    body = "".join(f"        {line}\n" for line in lines or ["self.assertEqual(top([1, 3]), 3)"])
    return f"import time, unittest\nfrom cart import *\nclass T(unittest.TestCase):\n    def test_it(self):\n{body}"


@pytest.fixture
async def compared(project, tools, monkeypatch):
    # Other tests may be using the processor.
    monkeypatch.setattr(nearby, "RUN_SECONDS", 60)
    monkeypatch.setattr(nearby, "MAX_SECONDS", 90)

    async def run(old, new, tests=None, *, name="top", path="cart.py", check=UNITTEST, selection=None, online=False):
        for file, text in {path: old, **(tests or {"test_cart.py": case()})}.items():
            project.write(file, text)
        runner = CheckRunner(project.root, tools.box.sandbox, tools.box.environment, timeout=90, online=online)
        if not online and not await runner.is_isolated():
            pytest.skip("needs a sandbox that keeps runs apart")
        files = sorted(project.root.rglob("*"))
        found = await compare(runner, check, {}, {path: File(new.encode())}, path, name, selection)
        assert sorted(project.root.rglob("*")) == files
        return found

    return run


async def test_a_right_fix_has_no_fault(compared):
    found = await compared(OLD, RIGHT)
    assert found.tried > 5 and not found.faults


async def test_a_new_crash_is_found_under_pytest(compared):
    selection = Selection(tests=(TestResult("test_cart.py::T::test_it", "failed", "test_cart.py", ("T", "test_it")),))
    found = await compared(OLD, CRASHES, check=Check(f"{sys.executable} -m pytest -q"), selection=selection)
    assert found.faults == (FAULT,)


async def test_a_new_hang_is_found_in_a_generator_method(compared):
    old = "class Cart:\n @classmethod\n def halve(cls, n):\n  while n > 2:\n   n //= 2\n  yield n\n"
    tests = {"test_cart.py": case("self.assertEqual(list(Cart.halve(4)), [1])")}
    found = await compared(old, old.replace("> 2", "!= 1"), tests, name="Cart.halve")
    assert found.faults[0] == "Cart.halve(0) returned [0] before, and now hangs"


async def test_an_exception_that_a_test_expects_is_no_fault(compared):
    new = RIGHT.replace("    return", "    if min(prices, default=1) <= 0:\n        raise ValueError\n    return")
    tests = {"test_cart.py": case("top([1, 3])", "self.assertRaises(ValueError, top, [-5])")}
    found = await compared(OLD, new, tests)
    assert found.tried and not found.faults


async def test_slow_tests_are_stopped_and_what_was_found_is_kept(compared, monkeypatch):
    monkeypatch.setattr(nearby, "RUN_SECONDS", 5)
    began = time.monotonic()
    found = await compared(OLD, CRASHES, {"test_cart.py": case("top([1, 3])", "time.sleep(80)")})
    assert found.faults == (FAULT,)
    assert time.monotonic() - began < 40


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize(
    ("body", "now"),
    [
        ("return prices.reduce((a, b) => a + b);", "raises TypeError: Reduce"),
        ("while (!prices[0]); return 4;", "hangs"),
    ],
)
async def test_javascript(compared, body, now):
    old = "export const total = (prices) => { return prices.length; };\n"
    test = (
        "import { test } from 'node:test';\nimport { total } from './cart.mjs';\ntest('it', () => { total([1, 3]); });"
    )
    new = old.replace("return prices.length;", body)
    found = await compared(old, new, {"cart.test.mjs": test}, name="total", path="cart.mjs", check=Check("node --test"))
    assert found.faults[0].startswith(f"total([]) returned 0 before, and now {now}")


@pytest.mark.parametrize(
    "options", [{"online": True}, {"name": "gone"}, {"path": "cart.rb"}, {"check": Check("false")}]
)
async def test_what_cannot_be_tried_gives_nothing(compared, options):
    assert await compared(OLD, CRASHES, **options) == Comparison()
