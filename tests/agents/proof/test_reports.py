"""Reading what a run left behind, from small samples."""

import json
import os
import random

import pytest

from aries.agents.proof.instrumentation import instrument, read_run
from aries.agents.proof.model import Check, Selection
from aries.agents.proof.reports import files
from aries.agents.proof.reports.results import is_missing_name


@pytest.fixture
def root(tmp_path):
    return tmp_path / "tree"


@pytest.fixture
def records(tmp_path):
    (tmp_path / "run/records").mkdir(parents=True)
    return tmp_path / "run/records"


@pytest.fixture
def read(root, records):
    return lambda code=1, output="": read_run(Check("make test"), code, output, root=root, folder=records.parent)


def lines(*items):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in items)


def record(root, name, outcome, **fields):
    return {"kind": "test", "id": name, "file": f"{root}/t.py", "name": name, "outcome": outcome, **fields}


def outcomes(report):
    return {name: test.outcome for name, test in report.tests.items()}


def samples(root):
    return {
        "a.jsonl": lines(record(root, "a", "passed", path=["a"]), record(root, "b", "failed", message="NameError: b")),
        "pytest.xml": '<testsuite><testcase classname="t.C" name="x[1]" file="t.py"><failure message="no"/></testcase>'
        '<testcase classname="" name="u" file="u.py"><error>E   ImportError: v</error></testcase></testsuite>',
        "a.go.txt": lines(
            f"aries-package\tm/a\t{root}/a",
            f"aries-package\tm/b\t{root}/b",
            f"{root}/a/a_test.go:func TestA",
            {"Action": "run", "Package": "m/a", "Test": "TestA"},
            {"Action": "pass", "Package": "m/a", "Test": "TestA"},
            "FAIL\tm/b [build failed]",
        ),
        "a.cargo.txt": lines(
            f"aries-scope\t{root}\t",
            {"target": {"src_path": f"{root}/src/lib.rs"}, "executable": "/target/m-1"},
            "     Running unittests src/lib.rs (target/m-1)",
            "test a::b ... ok",
            "test result: ok. 1 passed",
        ),
    }


def test_each_kind_of_report_is_read(root, records, read):
    for name, text in samples(root).items():
        (records / name).write_text(text)
    report = read(output="# m/b [m/b.test]\nb/b_test.go:3: undefined: X\nFAIL\n")
    assert outcomes(report) == {
        "t.py::a": "passed",
        "t.py::b": "failed",
        "t.py::C::x[1]": "failed",
        "a::TestA": "passed",
        "src/lib.rs::a::b": "passed",
    }
    assert report.unloaded == {"u.py": "ImportError: v", "b/": "b/b_test.go:3: undefined: X"}


def test_damaged_reports_give_well_formed_results(root, records, read):
    chance = random.Random(7)
    scraps = ["", "\n", "\t", '"', "null", "[]", "{}", "<", "\0", "\\ud800", "/", "9" * 300]
    for _ in range(200):
        for name, text in samples(root).items():
            start = chance.randrange(len(text))
            end = start + chance.choice([0, 1, 5, len(text)])
            (records / name).write_text(text[:start] + chance.choice(scraps) + text[end:])
        for name, test in read().tests.items():
            assert name == test.name and test.outcome in ("passed", "failed", "skipped")
            assert all(isinstance(part, str) for part in test.path) and (name + test.message).encode() is not None


def test_fields_of_the_wrong_type_are_ignored(root, records, read):
    good = record(root, "a", "failed", path=["a"], message="no")
    bad = [{**good, "id": f"{key}{value}", key: value} for key in good for value in (None, 1, [[]], {})]
    (records / "a.jsonl").write_text(lines(good, *bad, "{" * 100_000))
    assert read().tests["t.py::a"].message == "no"


def test_an_unfinished_test_failed_unless_time_ran_out(root, records, read):
    (records / "a.jsonl").write_text(lines(record(root, "a", "running")))
    assert outcomes(read(139)) == {"t.py::a": "failed"}
    assert outcomes(read(None)) == {}


def test_a_test_that_two_processes_ran_keeps_its_worst_outcome(root, records, read):
    for index, outcome in enumerate(["passed", "failed", "skipped"]):
        (records / f"{index}.jsonl").write_text(lines(record(root, "a", outcome)))
    assert outcomes(read()) == {"t.py::a": "failed"}


def test_the_paths_of_the_run_are_taken_out(root, records, read):
    message = f"{root}/a.py in {root}, {records}, not {root}2"
    (records / "a.jsonl").write_text(lines(record(root, "a", "failed", message=message)))
    assert read().tests["t.py::a"].message == f"a.py in ., <run>/records, not {root}2"


def test_links_and_pipes_are_not_read(tmp_path, root, records, read):
    (tmp_path / "outside.jsonl").write_text(lines(record(root, "a", "passed")))
    (records / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    os.mkfifo(records / "pipe.jsonl")
    assert not read().tests
    records.rename(tmp_path / "moved")
    records.symlink_to(tmp_path)
    assert not read().tests


def test_reports_are_read_up_to_a_limit(root, records, read, monkeypatch):
    first = lines(record(root, "a", "passed"))
    monkeypatch.setattr(files, "MAX_BYTES", len(first) + 10)
    (records / "a.jsonl").write_text(first + lines(record(root, "b", "passed")))
    assert list(read().tests) == ["t.py::a"]


@pytest.mark.parametrize(
    ("code", "output", "flag"),
    [
        (127, "", "cannot_start"),
        (1, "/usr/bin/python3: No module named pytest", "cannot_start"),
        (2, "make: *** [Makefile:2: test] Error 127", "cannot_start"),
        (1, "FAILED t.py::test_a - no\n1 failed in 0.1s", "only_failures"),
        (0, "Ran 0 tests in 0.000s\n\nOK", "ran_nothing"),
        (1, "AssertionError", None),
        (0, "sh: 1: colours: not found", None),
    ],
)
def test_without_a_report_the_output_is_read(read, code, output, flag):
    report = read(code, output)
    flags = [name for name in ("cannot_start", "only_failures", "ran_nothing") if getattr(report, name)]
    assert flags == ([flag] if flag else [])
    assert list(report.tests) == (["t.py::test_a"] if flag == "only_failures" else [])


@pytest.mark.parametrize(
    ("error", "missing"),
    [
        ("ImportError: cannot import name 'a'", True),
        ("TypeError: f() takes 1 positional argument but 2 were given", True),
        ("TypeError: m.Cart is not a constructor", True),
        ("Error: Cannot find module './a'", True),
        ("TypeError: unsupported operand type(s)", False),
        ("AttributeError: 'NoneType' object has no attribute 'a'", False),
        ("AssertionError: expected 'Cannot find module'", False),
    ],
)
def test_a_missing_name_is_told_from_a_wrong_value(error, missing):
    assert is_missing_name(error) == missing


def test_the_users_variables_are_kept(root, tmp_path):
    environment = {"PATH": "/nowhere", "PYTHONPATH": "src", "NODE_OPTIONS": "--no-warnings", "PYTEST_ADDOPTS": "-q"}
    call = instrument(
        Check("make"), Selection(("a b.py",)), project=root, root=root, folder=tmp_path, environment=environment
    )
    assert call.command == "make" and not list((tmp_path / "bin").iterdir())
    assert all(value in call.variables[name] for name, value in environment.items())
