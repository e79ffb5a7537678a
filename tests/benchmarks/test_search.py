"""pytest -m benchmark -s"""

import os
import re
import shutil
import sysconfig
import time
from pathlib import Path

import pytest

from aries.tools.code import search

pytestmark = pytest.mark.benchmark

RIPGREP = shutil.which("rg")
# Each is rare, so that every file has to be searched.
PATTERNS = ["zebrafinch", "(?i)zebrafinch", r"def \w+_heron\(", r"\w+_(heron|egret)\b", r"(?<!\.)heron\(\d"]
IGNORED = "".join(f"*.made{n}\nbuild{n}/\n/out{n}/*.txt\n" for n in range(50))


def generated(project):
    for n in range(6000):
        project.write(f"d{n % 50}/f{n}.py", "total = compute(first, second)\n" * 50)


def real(project):
    """The standard library's sources, in whatever encodings they have."""
    top = Path(sysconfig.get_path("stdlib"))
    for path in top.rglob("*.py"):
        if "site-packages" not in path.parts:
            project.write(path.relative_to(top), path.read_bytes())


def plain_search(root, pattern):
    find = re.compile(pattern).search
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return [line for path in paths for line in path.read_text(errors="replace").split("\n") if find(line)]


@pytest.mark.parametrize("plant", [generated, real])
async def test_grep_is_within_twice_a_plain_search(project, tools, monkeypatch, plant):
    plant(project)
    project.write(".gitignore", IGNORED)
    await tools("grep", pattern="zebrafinch")
    ratios = []
    for pattern in PATTERNS:
        began = time.perf_counter()
        wanted = plain_search(project.root, pattern)
        floor = time.perf_counter() - began
        print(f"\n{plant.__name__} {pattern}: plain {floor:.2f} s", end="")
        for program in dict.fromkeys([None, RIPGREP]):
            monkeypatch.setattr(search, "find_ripgrep", lambda _, program=program: program)
            began = time.perf_counter()
            assert len((await tools("grep", pattern=pattern)).data) == len(wanted)
            ratios.append((time.perf_counter() - began) / floor)
            print(f", {'ripgrep' if program else 'Python'} {ratios[-1]:.2f}", end="")
    assert max(ratios) <= 2
