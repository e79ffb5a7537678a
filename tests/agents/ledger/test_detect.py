import os
from threading import Event

import pytest

from aries.agents.ledger.detect import find_suites
from support.harness import TEST


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"a.py": ""}, []),
        ({"test_a.py": TEST}, ["python3 -m unittest -q"]),
        ({"tests/test_a.py": TEST}, ["python3 -m unittest discover -q -s tests"]),
        ({"tests/unit/test_a.py": TEST}, ["python3 -m unittest discover -q -s tests/unit"]),
        (
            {"test_a.py": TEST, "tests/test_b.py": TEST},
            ["python3 -m unittest -q && python3 -m unittest discover -q -s tests"],
        ),
        ({"Makefile": "test:\n", "test/a.sh": ""}, ["make -B test"]),
        ({"test_a.py": "def test_a(): ..."}, ["python3 -m pytest -q"]),
        ({"test_a.py": TEST, ".venv/bin/python": "", "pytest.ini": ""}, [".venv/bin/python -m pytest -q"]),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}', "yarn.lock": ""}, ["yarn test"]),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        ({"package.json": "{", "a.test.js": 'require("node:test")'}, ["node --test"]),
        ({"go.mod": "", "a_test.go": "", "Cargo.toml": ""}, ["go test ./...", "cargo test"]),
        ({"Makefile": "all:\r\ntest: all\r\n", "test_a.py": TEST}, ["make test"]),
    ],
)
def test_the_test_command_is_detected(project, tmp_path, files, commands):
    for name, content in files.items():
        project.write(name, content)
    for program in ("make", "python3"):
        (tmp_path / program).touch(0o700)
    assert [suite.commands[0] for suite in find_suites(project.root, os.fspath(tmp_path), Event())] == commands
