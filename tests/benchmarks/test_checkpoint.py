"""pytest -m benchmark -s"""

import statistics
import time

import pytest

from aries.agents.config import load_config
from aries.agents.workspace.workspace import Workspace

pytestmark = pytest.mark.benchmark

FILES, ROUNDS = 20_000, 15


async def test_a_checkpoint_costs_at_most_three_git_statuses(project):
    for n in range(FILES):
        project.write(f"package_{n // 1000}/module_{n // 25}/file_{n}.py", f"VALUE = {n}\n" * 20)
    time.sleep(1)  # Git reads a file again and again while it is as new as the index.
    project.commit_all()
    workspace = Workspace(load_config(project.root))
    fingerprints, checkpoints, statuses = {await workspace.fingerprint()}, [], []
    for n in range(ROUNDS):
        project.write("package_0/module_0/file_0.py", f"VALUE = {n}\n")
        began = time.perf_counter()
        project.git("status")
        statuses.append(time.perf_counter() - began)
        began = time.perf_counter()
        fingerprints.add(await workspace.fingerprint())
        checkpoints.append(time.perf_counter() - began)
    await workspace.close()
    checkpoint, status = statistics.median(checkpoints), statistics.median(statuses)
    print(
        f"\ncheckpoint {checkpoint * 1000:.0f} ms, git status {status * 1000:.0f} ms: {checkpoint / status:.2f} times"
    )
    assert len(fingerprints) == ROUNDS + 1 and checkpoint <= 3 * status
