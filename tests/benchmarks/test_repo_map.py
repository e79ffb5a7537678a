"""pytest -m benchmark -s"""

import time

import pytest

from aries.agents.config import load_config
from aries.agents.repomap import RepoMap

pytestmark = pytest.mark.benchmark

FILES, FUNCTIONS = 20_000, 8


def source(n):
    return "\n\n".join(
        f"def work_{n}_{k}(order, limit=10):\n    total = work_{n // 7}_{k}(order.items)\n    return total + limit\n"
        for k in range(FUNCTIONS)
    )


async def refresh(config):
    """Each time in a new map, as after a restart."""
    repo_map, began = RepoMap(config), time.perf_counter()
    await repo_map.refresh()
    seconds, drawn = time.perf_counter() - began, await repo_map.render("Fix the surcharge", 300)
    await repo_map.close()
    return seconds, drawn


async def test_a_warm_refresh_takes_at_most_a_tenth_of_a_cold_one(project):
    for n in range(FILES):
        project.write(f"package_{n // 1000}/module_{n // 25}/file_{n}.py", source(n))
    project.write(".gitignore", "__pycache__/\n*.pyc\nbuild/\ndist/\n.venv/\n")
    config = load_config(project.root)
    cold, _ = await refresh(config)
    project.write("package_0/module_3/file_80.py", "def surcharge(order): ...\n")
    warm, drawn = await refresh(config)
    print(f"\ncold {cold:.1f} s, warm {warm:.2f} s: {warm / cold:.3f}")
    assert drawn.startswith("package_0/module_3/file_80.py: surcharge(order)") and warm <= cold / 10
