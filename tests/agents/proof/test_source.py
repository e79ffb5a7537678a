"""What is read from source without running it: trees, syntax and assertions."""

import random

import pytest

from aries.agents.proof.assertions import TestSources
from aries.agents.proof.change import FileChange
from aries.agents.proof.model import Check, File, TestResult
from aries.agents.proof.syntax import same_code, syntax_errors
from aries.agents.proof.trees import Trees


def sides(old, new):
    return FileChange(*(None if text is None else File(text.encode()) for text in (old, new)))


def test_source_and_tests_go_to_opposite_trees():
    change = {
        "a.py": sides("x = 1", "x = 2"),
        "tests/test_a.py": sides(None, "y = 1"),
        "pytest.ini": sides("", "[pytest]"),
    }
    trees = Trees.of(change, Check("pytest"))
    assert (set(trees.before), set(trees.kept), set(trees.start)) == (
        {"a.py"},
        {"tests/test_a.py", "pytest.ini"},
        set(change),
    )


def test_a_manifest_is_split_between_source_and_runner():
    change = {
        "package.json": sides('{"main": "a", "scripts": {"test": "x"}}', '{"main": "b", "scripts": {"test": "y"}}')
    }
    trees = Trees.of(change, Check("npm test"))
    assert b'"a"' in trees.before["package.json"].content and b'"y"' in trees.before["package.json"].content
    assert b'"b"' in trees.kept["package.json"].content and b'"x"' in trees.kept["package.json"].content


def test_comments_and_layout_are_no_change_but_any_token_is():
    rng = random.Random(5)
    lines = ["def f(a):", "    if a:", "        a += 1", "    a *= 2", "    return a, 'x # y'"]
    for _ in range(200):
        noisy = [line + rng.choice(["", "  # note", "\n", " "]) for line in lines]
        assert same_code("a.py", sides("\n".join(lines), "\n".join(noisy)))
        old, new = rng.choice([("+=", "-="), ("2", "3"), ("# y", "# z"), ("    a *=", "        a *=")])
        assert not same_code("a.py", sides("\n".join(lines), "\n".join(noisy).replace(old, new)))


@pytest.mark.parametrize(
    ("path", "old", "new", "is_error"),
    [
        ("a.py", None, "print(", True),
        ("a.py", None, "\ufeffx = 1\r\n", False),
        ("a.json", "{}", "{,}", True),
        ("a.yaml", "a: 1", "a: [1", True),
        ("chart.yaml", None, "a: {{ b }}: c", False),
        ("a.js", None, "f(", True),
        ("tests/data/bad.json", None, "{,}", False),
        ("a.py", "print(\n", "print(\n# still\n", False),
    ],
)
def test_a_changed_file_must_parse(path, old, new, is_error):
    assert bool(syntax_errors({path: sides(old, new)}, trust_grammars=True)) == is_error


@pytest.mark.parametrize(
    ("file", "name", "text", "said"),
    [
        ("test_a.py", "test_x", "def test_x():\n    assert f(1) == 2", "assert f(1) == 2"),
        ("test_a.py", "test_x", "def test_x():\n    f(1)\n    assert True", ""),
        ("test_a.py", "test_x", "def same(a):\n    assert a\ndef test_x():\n    same(f())", "assert a"),
        ("test_a.py", "test_x", "def test_x():\n    with pytest.raises(E):\n        f()", "pytest.raises(E)"),
        ("a.test.js", "adds", "it('adds', () => { expect(f(1)).toBe(2) })", "expect(f(1)).toBe(2)"),
        ("a.test.js", "adds", "it('adds', () => { f(1); expect(true).toBe(true) })", ""),
        ("a.test.ts", "adds 1", "it.each([1])('adds %i', (n) => { assert.ok(f(n)) })", "assert.ok(f(n))"),
        (
            "a_test.go",
            "TestF",
            'package a\nfunc TestF(t *testing.T) { if F() != 2 { t.Fatal("no") } }',
            "fails if F() != 2",
        ),
        ("a_test.go", "TestF", "package a\nfunc TestF(t *testing.T) { t.Log(F()) }", ""),
    ],
)
def test_what_a_test_asserts_is_found(tmp_path, file, name, text, said):
    sources, test = TestSources(tmp_path, {file: sides(None, text)}), TestResult(name, "passed", file, (name,))
    assert (sources.describe(test), sources.asserts_something(test)) == (said, bool(said))
