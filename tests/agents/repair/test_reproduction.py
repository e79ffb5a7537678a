"""Examples become tests that the project's check runs: they fail on the bug, and pass on the fix."""

import os
import random
import shutil
import subprocess
import sys
from threading import Event

import pytest

from aries.agents.proof.discovery import find_checks
from aries.agents.proof.model import Check
from aries.agents.repair.reproduction import literals_of, reproduction_test

PYTEST = Check(f"{sys.executable} -B -m pytest -q -p no:cacheprovider")
UNITTEST = Check(f"{sys.executable} -B -m unittest -q")
PYTHON = "def add(a, b):\n    return a - b\n"
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
FUNCTION = "def test_it():\n    pass\n"
SCRIPT = "function add(a, b) { return a - b; }\n"
GO = "package calc\n\nfunc Add(a, b int64) (int64, error) {\n\treturn a - b, nil\n}\n"

# The files, the first of which has the bug; the check; the call; and where the test goes.
PROJECTS = {
    "no tests": ({"calc.py": PYTHON}, None, "add(2, 1)", "tests/test_add.py"),
    "src": ({"src/shop/calc.py": PYTHON, "src/shop/__init__.py": ""}, None, "calc.add(2, 1)", "tests/test_add.py"),
    "taken": ({"calc.py": PYTHON, "test_add.py": CASE}, UNITTEST, "add(Decimal('2'), 1)", "test_add2.py"),
    "pytest": ({"app/calc.py": PYTHON, "t/calc_test.py": FUNCTION}, PYTEST, "add(2, 1)  # three", "t/add_test.py"),
    "listed": (
        {"calc.py": "async " + PYTHON, "test_calc.py": FUNCTION},
        Check(f"{PYTEST.command} test_calc.py"),
        "add(2, 1)",
        "test_add.py",
    ),
    "script": ({"calc.py": PYTHON, "test_calc.py": CASE}, Check("python3 test_calc.py"), "add(2, 1)", "test_add.py"),
    "path": (
        {"lib/calc.py": PYTHON, "tests/test_calc.py": f"import sys\nsys.path.append('lib')\nimport calc\n{FUNCTION}"},
        Check(f"{PYTEST.command} tests/test_add.py"),
        "add(2, 1)",
        "tests/test_add.py",
    ),
    "commonjs": ({"calc.js": SCRIPT + "module.exports = { add };"}, None, "add(2, 1);", "test/add.test.js"),
    "default": ({"calc.js": SCRIPT + "module.exports = add;"}, None, "add(2, 1)", "test/add.test.js"),
    "module": ({"src/calc.mjs": "export async " + SCRIPT}, None, "calc.add(2, 1)", "test/add.test.mjs"),
    "go": ({"calc.go": GO, "go.mod": "module calc\n"}, None, "Add(2, 1)", "add_test.go"),
}


@pytest.mark.parametrize("kind", [pytest.param(each, marks=[pytest.mark.slow] * (each == "go")) for each in PROJECTS])
def test_it_fails_before_the_fix_and_passes_after(project, kind):
    files, check, call, place = PROJECTS[kind]
    for name, text in files.items():
        project.write(name, text)
    path = next(iter(files))
    made = reproduction_test(project.root, check, path, "Add" if kind == "go" else "add", call, "3")
    assert made.path == place
    project.write(made.path, made.content)
    if not check:
        assert find_checks(project.root, [path], os.environ, Event())[0].command == made.check.command
    program = made.check.command.split()[0]
    if "=" not in program and not shutil.which(program):
        pytest.skip(f"needs {program}")

    def passes():
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        return not subprocess.run(made.check.line, shell=True, cwd=project.root, env=environment).returncode

    assert not passes()
    project.write(path, files[path].replace("a - b", "a + b"))
    assert passes()


def test_it_reads_like_the_other_tests(project):
    project.write("shop/cart.py", "from .items import Item\nclass Empty(ValueError): ...\nclass Cart: ...\n")
    project.write("tests/test_cart.py", "from shop.cart import Cart\n" + FUNCTION)
    made = reproduction_test(project.root, PYTEST, "shop/cart.py", "Cart.total", "Cart([Item('a')]).total()", "Empty")
    assert (made.path, made.check) == ("tests/test_cart_total.py", PYTEST)
    assert made.content == (
        "import pytest\n\nfrom shop.cart import Cart, Empty\nfrom shop.items import Item\n\n\n"
        'def test_cart_total():\n    with pytest.raises(Empty):\n        Cart([Item("a")]).total()\n'
    )


@pytest.mark.parametrize(
    ("runner", "suffix", "model", "start"),
    [
        (
            "vitest",
            "ts",
            'import { a } from "../src/calc";',
            'import { expect, test } from "vitest";\n\nimport { add }',
        ),
        ("jest", "js", "require('../src/calc');", "const { add } = require('../src/calc');\n\ntest('add throws Range"),
        ("mocha", "js", "require('../src/calc');", "const assert = require('node:assert');\n\nconst { add } = "),
    ],
)
def test_each_runner_of_node_gets_its_own_form(project, runner, suffix, model, start):
    project.write("package.json", f'{{"scripts": {{"test": "{runner}"}}}}')
    project.write(f"src/calc.{suffix}", f"export {SCRIPT}" if suffix == "ts" else f"{SCRIPT}exports.add = add;")
    project.write(f"test/calc.spec.{suffix}", model)
    made = reproduction_test(project.root, Check("npm test"), f"src/calc.{suffix}", "add", "add(1, 2)", "RangeError")
    assert made.path == f"test/add.spec.{suffix}"
    assert made.content.startswith(start)


@pytest.mark.parametrize(
    ("path", "call", "expected"),
    [
        ("calc.py", "add(1, 2); import os", "3"),
        ("calc.py", "add(1, 2)", "3\nimport os"),
        ("calc.py", "add(1, 2)", "add(2, 1)"),
        ("calc.py", "add(1, 2)", "three"),
        ("calc.py", "add(1, 2)", "MissingError"),
        ("calc.py", "add(1, exec('x = 1'))", "3"),
        ("calc.py", "add(1, __import__('os'))", "3"),
        ("calc.py", "add.__globals__", "3"),
        ("calc.py", "add(a, b)", "3"),
        ("calc.py", "len([1])", "3"),
        ("calc.py", "", ""),
        ("calc.js", "add(1, 2)); (add(1, 2)", "3"),
        ("calc.js", "add(1, 2) //", "3"),
        ("calc.js", "add(1, require('fs'))", "3"),
        ("calc.js", "add(1, () => { for (;;); })", "3"),
        ("calc.js", "add(1, 2)", "add(2, 1)"),
        ("calc.js", "", ""),
        ("calc.go", "Add(1, 2))\nvar x = (1", "3"),
        ("calc.go", "Add(1, 2)", "Add(2, 1)"),
        ("calc.rb", "add(1, 2)", "3"),
        ("gone.py", "add(1, 2)", "3"),
    ],
)
def test_anything_but_an_example_is_refused(project, path, call, expected):
    for name, text in {"calc.py": PYTHON, "calc.js": f"export {SCRIPT}", "calc.go": GO, "calc.rb": "1"}.items():
        project.write(name, text)
    assert reproduction_test(project.root, None, path, "Add" if path == "calc.go" else "add", call, expected) is None


def test_any_text_stays_text(project):
    project.write("calc.py", PYTHON)
    chance = random.Random(1)
    for _ in range(200):
        text = "".join(chance.choices("'\"\\\n#{}é )", k=chance.randrange(6)))
        made = reproduction_test(project.root, PYTEST, "calc.py", "add", f"add({text!r}, 1)", repr(text))
        claim = made.content.rpartition("    assert ")[2]
        assert literals_of("calc.py", claim) == [text, "1", text]


def test_literals():
    assert literals_of("a.py", "f(-2, [1.5, 'x y'], flag=True, data=b'z')") == ["2", "1.5", "x y", "z"]
    assert literals_of("a.ts", "f(-2, { key: 'x y' }, null)") == ["2", "x y"]
    assert literals_of("a.go", 'F([]int{2}, "x")') == ["2", "x"]
    assert literals_of("a.py", "f(") == literals_of("a.rb", "f(1)") == []
