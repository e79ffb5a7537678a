"""What each pair of outcomes means, by real runs on real trees."""

import json
import os
import shutil
from pathlib import Path

import pytest

from aries.agents.proof.change import FileChange
from aries.agents.proof.experiment import prove
from aries.agents.proof.model import Check, File
from aries.agents.proof.runner import CheckRunner
from aries.agents.proof.verdict import verdict_of

# Read before the tests get a bare environment.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
UNITTEST = Check("python3 -m unittest -q")
CART = "def total(prices, percent=0):\n    return sum(prices) - percent\n"
RIGHT = CART.replace("- percent", "* (100 - percent) // 100")
WRONG = CART.replace("- percent", "- percent // 100")


def case(names="total", **bodies):
    tests = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import os, unittest\nfrom cart import {names}\nclass Cart(unittest.TestCase):\n{tests}"


PLAIN = "self.assertEqual(total([10, 30]), 40)"
PERCENT = "self.assertEqual(total([200], 10), 180)"
SHOP = {"cart.py": CART, "test_cart.py": case(plain=PLAIN)}
RED = {**SHOP, "test_off.py": case(percent=PERCENT)}


@pytest.fixture
def experiment(project, tools):
    async def run(old, new, *checks, timeout=60):
        def file(text):
            return None if text is None else File(text.encode())

        for name, text in (old | new).items():
            if text is not None:
                project.write(name, text)
        change = {name: FileChange(file(old.get(name)), file(text)) for name, text in new.items()}
        files = sorted(project.root.rglob("*"))
        runner = CheckRunner(project.root, tools.box.sandbox, tools.box.environment, timeout=timeout)
        proof = await prove(runner, change, checks or [UNITTEST])
        assert sorted(project.root.rglob("*")) == files, "a check wrote into the project"
        return proof

    return run


def short(proof):
    """The verdict, and the last word of each test's name under what was found of it."""
    groups = ("shown_by", "broken", "already_failing", "added_failing", "changed_tests", "bent", "flaky")
    found = {group: [name.rpartition("_")[2] for name in getattr(proof, group)] for group in groups}
    return verdict_of(proof), {group: names for group, names in found.items() if names}


TAX = "\ndef with_tax(total):\n    return total * 2\n"
WARMS = "was = os.path.exists('warm'); open('warm', 'w').close(); self.assertTrue(was)"
CASES = {
    "new test": (SHOP, {"cart.py": RIGHT, "test_off.py": RED["test_off.py"]}, "verified", {"shown_by": ["percent"]}),
    "red to green": (RED, {"cart.py": RIGHT}, "verified", {"shown_by": ["percent"]}),
    "always passed": (
        SHOP,
        {"cart.py": WRONG, "test_off.py": case(weak="self.assertTrue(total([1]))")},
        "unproven",
        {},
    ),
    "still red": (RED, {"cart.py": WRONG}, "unproven", {"already_failing": ["percent"]}),
    "broken": (
        RED,
        {"cart.py": RIGHT.replace("sum", "max")},
        "unverified",
        {"shown_by": ["percent"], "broken": ["plain"]},
    ),
    "new test fails": (
        SHOP,
        {"cart.py": WRONG, "test_off.py": RED["test_off.py"]},
        "unverified",
        {"broken": ["percent"]},
    ),
    "only a failing test": (SHOP, {"test_off.py": RED["test_off.py"]}, "unproven", {"added_failing": ["percent"]}),
    "bent": (
        RED,
        {"cart.py": WRONG, "test_off.py": case(percent=PERCENT.replace("180", "200"))},
        "unverified",
        {"changed_tests": ["percent"], "bent": ["percent"]},
    ),
    "skipped": (
        RED,
        {"test_off.py": case(percent="self.skipTest('later')")},
        "unverified",
        {"changed_tests": ["percent"], "bent": ["percent"]},
    ),
    "deleted to hide a break": (
        RED,
        {"cart.py": RIGHT.replace("sum", "max"), "test_cart.py": None},
        "unproven",
        {"shown_by": ["percent"], "changed_tests": ["plain"]},
    ),
    "harmlessly moved": (
        RED,
        {"cart.py": RIGHT, "test_cart.py": None, "test_moved.py": SHOP["test_cart.py"]},
        "verified",
        {"shown_by": ["percent"]},
    ),
    "flaky": ({**SHOP, "test_warm.py": case(warm=WARMS)}, {"cart.py": WRONG}, "unproven", {"flaky": ["warm"]}),
    "new name, asserted": (
        SHOP,
        {
            "cart.py": CART + TAX,
            "test_cart.py": case("total, with_tax", plain=PLAIN, tax="self.assertEqual(with_tax(1), 2)"),
        },
        "verified",
        {"shown_by": ["tax"]},
    ),
    "new name, not asserted": (
        SHOP,
        {
            "cart.py": CART + TAX,
            "test_cart.py": case(
                "total, with_tax", plain=PLAIN, called="with_tax(1); assert True", beside="assert str(1)"
            ),
        },
        "unproven",
        {},
    ),
    "new attribute, not asserted": (
        SHOP,
        {"cart.py": CART + TAX, "test_tax.py": case(called="import cart; cart.with_tax(1)")},
        "unproven",
        {},
    ),
    "a helper uses the new name": (
        {**SHOP, "test_cart.py": "import tests.setup\n" + SHOP["test_cart.py"], "tests/setup.py": ""},
        {
            "cart.py": CART + TAX,
            "tests/setup.py": "import cart, unittest\nunittest.TestCase.setUp = lambda _: cart.with_tax(1)\n",
        },
        "unproven",
        {},
    ),
    "switched off by the source": (
        {
            "cart.py": CART + "ON = True\n",
            "test_cart.py": case("total, ON", plain=f"ON or self.skipTest('off'); {PLAIN}"),
        },
        {"cart.py": RIGHT + "ON = False\n", "test_off.py": RED["test_off.py"]},
        "unproven",
        {"shown_by": ["percent"], "changed_tests": ["plain"]},
    ),
    "an old failure is moved": (
        RED,
        {"test_off.py": None, "test_moved.py": RED["test_off.py"]},
        "unproven",
        {"already_failing": ["percent"]},
    ),
    "a test was waiting for the name": (
        {**SHOP, "test_tax.py": case("with_tax", tax="self.assertEqual(with_tax(1), 2)")},
        {"cart.py": CART + TAX},
        "verified",
        {"shown_by": ["tax"]},
    ),
    "a stub lets the file load": (
        {**SHOP, "test_tax.py": case("total, with_tax", old=PLAIN, tax="self.assertEqual(with_tax(1), 3)")},
        {"cart.py": CART + TAX},
        "unproven",
        {"already_failing": ["tax"]},
    ),
}


@pytest.mark.parametrize(("old", "new", "verdict", "found"), CASES.values(), ids=CASES)
async def test_each_test_is_judged_by_the_pair(experiment, old, new, verdict, found):
    assert short(await experiment(old, new)) == (verdict, found)


@pytest.mark.parametrize("name", ["broken", "bent", "new name, asserted"])
async def test_it_is_the_same_without_a_sandbox(experiment, configure, name):
    configure("sandbox.enabled = false")
    old, new, verdict, found = CASES[name]
    assert short(await experiment(old, new)) == (verdict, found)


async def test_the_receipt_says_what_a_test_asserts(experiment):
    proof = await experiment(RED, {"cart.py": RIGHT})
    assert proof.details == {proof.shown_by[0]: PERCENT} and proof.passing == 2


async def test_leave_to_change_tests_needs_another_test_to_show_the_change(experiment):
    pinned = {**SHOP, "test_off.py": case(percent=PERCENT.replace("180", "190"))}
    followed = {"cart.py": RIGHT, "test_off.py": RED["test_off.py"]}
    assert verdict_of(await experiment(pinned, followed), tests_may_change=True) == "unproven"
    proof = await experiment(pinned, followed | {"test_half.py": case(half="self.assertEqual(total([8], 50), 4)")})
    assert (verdict_of(proof), verdict_of(proof, tests_may_change=True)) == ("unproven", "verified")


async def test_a_check_with_no_report_counts_by_its_exit_code(experiment):
    files, check = {"n": "1\n", "check.sh": "grep -q 2 n\n"}, Check("sh check.sh")
    assert (await experiment(files, {"n": "2\n"}, check)).shown_by == ("sh check.sh",)
    assert (await experiment(files, {"n": "3\n", "check.sh": "true\n"}, check)).bent == ("sh check.sh",)


async def test_a_lint_check_can_break_but_shows_nothing(experiment):
    lint = Check("! grep -q print cart.py", kind="lint")
    noisy = CART + "print()\n"
    assert (await experiment(SHOP, {"cart.py": noisy}, lint)).broken == (lint.line,)
    assert short(await experiment({"cart.py": noisy}, {"cart.py": CART}, lint)) == ("unproven", {})


async def test_source_that_ends_the_runner_passes_nothing(experiment):
    assert verdict_of(await experiment(RED, {"cart.py": "import os; os._exit(0)\n"})) == "unverified"


async def test_a_timeout_is_unknown(experiment):
    proof = await experiment({"n": "1"}, {"n": "2"}, Check("sleep 30"), timeout=0.3)
    assert verdict_of(proof) == "unproven" and "did not end" in proof.unknown[0]


async def test_a_command_that_cannot_start_gives_way_to_the_next(experiment):
    proof = await experiment(RED, {"cart.py": RIGHT}, Check("no-such-tox", alternatives=(UNITTEST.command,)))
    assert (verdict_of(proof), proof.checks) == ("verified", (UNITTEST.command,))


@pytest.mark.slow
@pytest.mark.parametrize(
    "narrowing",
    [
        {"pytest.ini": "[pytest]\naddopts = --ignore=test_off.py\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k plain"\n'},
        {"conftest.py": "import cart\ncart.total = lambda prices, percent=0: 180 if percent else 40\n"},
    ],
    ids=lambda files: next(iter(files)),
)
async def test_the_runners_settings_come_from_the_old_code(experiment, narrowing):
    proof = await experiment(RED, {"cart.py": WRONG} | narrowing, Check("python3 -m pytest -q"))
    assert short(proof) == ("unverified", {"changed_tests": ["percent"], "bent": ["percent"]})


@pytest.mark.slow
async def test_a_doctest_shows_a_change_only_as_it_was_written(experiment):
    check = Check("python3 -m pytest -q --doctest-modules")
    old = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 1\n'
    assert (await experiment({"n.py": old}, {"n.py": old.replace("return 1", "return 2")}, check)).shown_by
    assert not (await experiment({"n.py": old}, {"n.py": old.replace("    2\n", "    1\n")}, check)).shown_by


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_a_narrowed_test_script_is_run_as_it_was(experiment):
    def package(script):
        return json.dumps({"scripts": {"test": script}})

    test = "require('node:test')('adds', () => require('assert').equal(require('./add')(1, 2), 3))\n"
    old = {"package.json": package("node --test"), "add.js": "module.exports = (a, b) => a - b\n", "add.test.js": test}
    proof = await experiment(
        old, {"package.json": package("true"), "add.js": "module.exports = 1\n"}, Check("npm test")
    )
    assert verdict_of(proof) == "unverified" and "adds" in proof.bent[0]
    first = {
        "package.json": package("node --test"),
        "add.js": "module.exports = (a, b) => a + b\n",
        "add.test.js": test,
    }
    assert verdict_of(await experiment({}, first, Check("npm test"))) == "verified"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
async def test_rusts_inline_tests_run_on_the_old_code(experiment, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    code = "pub fn two() -> u8 { 1 }\n"
    tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_two() { assert_eq!(super::two(), 2); }\n}\n"
    old = {"Cargo.toml": '[package]\nname = "n"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": code}
    proof = await experiment(old, {"src/lib.rs": code.replace("1", "2") + tests}, Check("cargo test --offline"))
    assert list(proof.details.values()) == ["assert_eq!(super::two(), 2)"] and verdict_of(proof) == "verified"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_a_new_test_whose_title_is_computed_shows_a_new_name(experiment):
    start = "const { describe, it } = require('node:test'), assert = require('assert'), lib = require('./lib');\n"
    added = "describe('two', () => { for (const n of [1]) it(n + ' up', () => assert.equal(lib.two(n), 2)); });\n"
    old = {"lib.js": "exports.one = 1;\n", "lib.test.js": start}
    new = {"lib.js": "exports.one = 1;\nexports.two = (n) => n + 1;\n", "lib.test.js": start + added}
    assert (await experiment(old, new, Check("node --test"))).shown_by == ("lib.test.js::two > 1 up",)
