import pytest

from support.harness import BUGGY, CHECK, TEST, Project

BUG = f'kind = "bug"\nrequest = "Make add return the sum"\ncheck = "{CHECK}"\n'


@pytest.fixture
def task(tmp_path):
    """Write a task folder. By default `add` subtracts, and only a hidden test shows it."""

    def write(name="sum", toml=BUG, **files):
        folder = Project(tmp_path / "tasks" / name)
        given = {"task.toml": toml, "repo/calc.py": BUGGY, "hidden/test_calc.py": TEST} | files
        for path, content in given.items():
            folder.write(path, content)
        return folder.root

    return write
