"""pytest -m benchmark -s"""

import statistics
import time

import pytest

from aries.agents.config import load_config
from aries.agents.workspace.footprint import Footprint
from aries.agents.workspace.journal import RunChanges
from aries.agents.workspace.recorder import Recorder
from aries.agents.workspace.workspace import Workspace

pytestmark = pytest.mark.benchmark

FILES, ROUNDS = 20_000, 15


@pytest.mark.parametrize("call", ["an edit", "a script"])
async def test_a_checkpoint_costs_at_most_two_git_statuses(project, call):
    for n in range(FILES):
        project.write(f"package_{n // 1000}/module_{n // 25}/file_{n}.py", f"VALUE = {n}\n" * 20)
    time.sleep(1)  # Git reads a file again and again while it is as new as the index.
    project.commit_all()
    config, file = load_config(project.root), "package_0/module_0/file_0.py"
    recorder, run = Recorder(config, Workspace(config)), RunChanges(session="s", seq=1, title="Go")
    footprint = Footprint([project / file]) if call == "an edit" else Footprint(is_complete=False)
    await recorder.end(await recorder.begin(run, footprint))
    statuses, befores, afters = [], [], []
    for n in range(ROUNDS):
        times = [time.perf_counter()]
        project.git("status")
        times.append(time.perf_counter())
        entry = await recorder.begin(run, footprint)
        project.write(file, f"VALUE = {n}\n" * 21)
        times.append(time.perf_counter())
        await recorder.end(entry)
        times.append(time.perf_counter())
        for index, some in enumerate((statuses, befores, afters)):
            some.append(times[index + 1] - times[index])
    assert len(recorder.journal.runs()[0].changes) == ROUNDS
    await recorder.close()
    status, before, after = map(statistics.median, (statuses, befores, afters))
    print(
        f"\n{call}: git status {status * 1000:.0f} ms; before {before / status:.2f} times, after {after / status:.2f}"
    )
    assert max(before, after) <= 2 * status
