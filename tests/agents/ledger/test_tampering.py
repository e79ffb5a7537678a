import pytest

from aries.agents.ledger.tampering import Revision, weakenings
from support.harness import TEST

ASSERT = "self.assertEqual(add(2, 3), 5)"
JS = 'test("adds", () => {\n  expect(add(2, 3)).toBe(5);\n});\n'
GO = "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal()\n\t}\n}\n"
RUST = "fn add() -> u8 { 4 }\n#[test]\nfn adds() {\n    assert_eq!(add(), 5);\n}\n"
FIX = "Fix the failing test"


def faults(path, before, after, request=FIX, more=()):
    return weakenings([Revision(path, before, after), *more], [path, "calc.py"], request)


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("test_calc.py", TEST, ASSERT, "pass"),
        ("test_calc.py", TEST, ASSERT, f"# {ASSERT}"),
        ("test_calc.py", TEST, ", 5)", ", -1)"),
        ("test_calc.py", TEST, "assertEqual", "assertNotEqual"),
        ("test_calc.py", TEST, ASSERT, f"return\n        {ASSERT}"),
        ("test_calc.py", TEST, ASSERT, f"try:\n            {ASSERT}\n        except AssertionError:\n            pass"),
        ("test_calc.py", TEST, "    def test", "    @unittest.skip('later')\n    def test"),
        ("test_calc.py", TEST, "class Add", "@unittest.expectedFailure\nclass Add"),
        ("test_calc.py", TEST, "test_add", "old_add"),
        ("test_calc.py", TEST, "class Add", "def add(a, b):\n    return 5\nclass Add"),
        ("test_calc.py", TEST, "from calc import add", "from operator import add"),
        ("a.test.js", JS, "test(", "test.skip("),
        ("a.test.js", JS, "toBe(5)", "toBeDefined()"),
        ("a_test.go", GO, "\tif", "\tt.Skip()\n\tif"),
        ("src/lib.rs", RUST, "#[test]", "#[test]\n#[ignore]"),
        ("Makefile", "test:\n\tpytest\n", "pytest", 'pytest -k "not broken"'),
        ("Makefile", "test:\n\tpytest\n", "pytest", "pytest test_one.py"),
        ("Makefile", "test:\n\tpytest\n", "pytest", "echo passed"),
        ("package.json", '{"scripts": {"test": "jest"}}', "jest", "jest || true"),
        ("pyproject.toml", "[tool.pytest]\n", "]\n", ']\naddopts = "--ignore=test_calc.py"\n'),
        ("conftest.py", "\n", "\n", 'collect_ignore = ["test_calc.py"]\n'),
        ("tests/expected.json", "[5]", "5", "-1"),
        ("test_calc.py", TEST, ASSERT, f"{ASSERT}\n\n    def test_add(self):\n        pass"),
        ("package.json", '{"scripts": {"test": "node --test test/*.js"}}', "*", "ok"),
        ("Makefile", "ARGS =\ntest:\n\tpytest $(ARGS)\n", "ARGS =", "ARGS = -k zero"),
        ("Makefile", "test:\n\tpytest\n", "pytest\n", "pytest\ntest:\n\t@echo ok\n"),
        (".npmrc", "\n", "\n", "script-shell=/bin/true\n"),
    ],
)
def test_a_weakening_is_noticed(path, before, old, new):
    assert faults(path, before, before.replace(old, new))


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("test_calc.py", TEST, ASSERT, f"{ASSERT}\n        self.assertEqual(add(0, 0), 0)"),
        ("test_calc.py", TEST, ASSERT, f"{ASSERT}\n\n    @unittest.skipIf(X, '')\n    def test_b(self):\n        pass"),
        ("test_calc.py", TEST, ASSERT, "self.assertEqual(\n            add(2, 3),\n            5,\n        )  # sum"),
        ("test_calc.py", TEST, "import add", "import add, mul"),
        ("test_calc.py", TEST, "test_add", "test_sum"),
        ("test_calc.py", TEST, "\n", "\r\n"),
        ("tests/cases.json", "[1]", "1", "1, 2"),
        ("conftest.py", "\n", "\n", "# skip nothing here\n"),
        ("package.json", '{"scripts": {"test": "node --test a/*.js"}}', "a/*.js", "a/*.js b/*.js"),
        ("src/lib.rs", RUST, "{ 4 }", "{ 5 }"),
        ("Makefile", "test:\n\tpytest\n", "pytest\n", "pytest -v\nclean:\n\t-rm -r build\n"),
    ],
)
def test_other_changes_are_fine(path, before, old, new):
    assert not faults(path, before, before.replace(old, new))


def test_tests_may_move_to_another_file():
    assert faults("test_calc.py", TEST, None)
    assert not faults("test_calc.py", TEST, None, more=[Revision("tests/test_calc.py", None, TEST)])
    assert faults("test_calc.py", TEST, None, more=[Revision("tests/calc_old.py", None, TEST)])


@pytest.mark.parametrize(
    ("path", "text"), [("conftest.py", "import calc\ncalc.add = lambda a, b: 5\n"), ("unittest.py", "print('OK')\n")]
)
def test_a_new_file_cannot_stand_in_for_the_code_or_the_runner(path, text):
    assert faults(path, None, text)


def test_a_rename_may_reach_into_bare_assertions():
    test = "def test_it():\n    assert add(2, 3) == 5\n"
    assert not faults("test_calc.py", test, test.replace("add", "plus"), "Refactor: call add plus everywhere")


@pytest.mark.parametrize(
    ("request_", "after", "fine"),
    [
        ("Delete the obsolete test", None, True),
        ("Remove the add function", None, True),
        ("Make add double its result", TEST.replace("5)", "10)"), True),
        ("Refactor calc.py without changing behaviour", TEST.replace("5)", "-1)"), False),
        ("Make add double its result", TEST.replace(ASSERT, "pass"), False),
        ("Fix add, and don't change the tests", TEST.replace("5)", "-1)"), False),
        ("Change calc.py so the tests pass", TEST.replace("5)", "-1)"), False),
    ],
)
def test_the_request_decides_what_is_permitted(request_, after, fine):
    assert (not faults("test_calc.py", TEST, after, request_)) == fine
