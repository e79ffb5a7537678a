"""After random calls, outside edits and kills, undo restores every byte or names what it left."""

import asyncio
import os
import random
import subprocess
from contextlib import aclosing

import pytest

from aries.agents.config import load_config
from aries.agents.errors import AriesError
from aries.agents.gate.footprint import footprint_of
from aries.agents.loop.runtime import Runtime
from aries.agents.workspace.journal import RunChanges
from aries.agents.workspace.undo import Undo
from aries.tools import Run

NAMES = ["a.txt", "b.txt", "src/c.py", "src/d e.py", "a.log", "data/rows.csv", "large.bin", "huge.bin", ".env.local"]
SIZES = [3, 30, 30, 30, 2000, 4000]


def files(project):
    return {
        str(path.relative_to(project.root)): path.read_bytes() for path in project.root.rglob("*") if path.is_file()
    }


def some_call(chance, number):
    """Its intents, its steps as shell commands, and whether it names all that it touches."""
    one, other = (f"'{name}'" for name in chance.sample(NAMES[:-1], 2))
    text = f"{number}".ljust(chance.choice(SIZES), "x")
    plain = [
        f"echo {text} > {one}",
        f"echo {text} >> {one}",
        f"rm -f {one}",
        f"rm -rf {chance.choice(['src', 'data'])}",
        f"mv {one} {other}",
        f"cp {one} {other}",
        f"sed -i s/x/y/ {one}",
        "find . -name '*.log' -delete",
        "rm -f .env.local",
    ]
    hidden = [f"echo {text} > {one}", f"rm -f {one}", f"mv {one} {other}"]
    steps = chance.sample(plain, chance.randint(1, 2))
    if is_plain := chance.random() < 0.8:
        return [Run("; ".join(steps))], steps, is_plain
    return [Run("./script")], [chance.choice(hidden)], is_plain


async def kill(runtime):
    """As the system does: the lock is let go, and the watcher's input is closed."""
    pending = runtime.recorder._pending
    await pending._watcher.communicate(b"")
    pending._lock.release()


@pytest.mark.parametrize("seed", range(int(os.environ.get("ARIES_TEST_UNDO_SEEDS", "6"))))
async def test_undo_restores_every_byte_or_names_what_it_left(project, monkeypatch, seed):
    monkeypatch.setattr("aries.agents.workspace.workspace.MAX_KEPT_BYTES", 1000)
    monkeypatch.setattr("aries.agents.workspace.workspace.MAX_HASHED_BYTES", 3000)
    chance, config = random.Random(seed), load_config(project.root)
    project.write(".gitignore", "*.log\ndata/\n")
    for name in NAMES:
        project.write(name, name.ljust({"large.bin": 2000, "huge.bin": 4000}.get(name, 30), "x"))
    wanted, saved, all_plain, runtime = files(project), {}, True, Runtime(config)
    for number in range(8):
        intents, steps, is_plain = some_call(chance, number)
        run = RunChanges(session="s", seq=number // 3, title="Go")
        entry = await runtime.recorder.begin(run, footprint_of(intents, runtime.toolbox.boundary))
        is_killed, all_plain = chance.random() < 0.25, all_plain and is_plain
        for step in steps[: chance.randint(0, len(steps))] if is_killed else steps:
            await asyncio.to_thread(subprocess.run, ["bash", "-c", step], cwd=project.root, capture_output=True)
        if is_killed:
            await kill(runtime)
            runtime = Runtime(config)
        else:
            await runtime.recorder.end(entry)
        if chance.random() < 0.3:
            name = chance.choice([f"mine{number}.txt", f"mine{number}.log", *NAMES[:5]])
            await asyncio.sleep(0.05 if name not in NAMES or not is_killed else 1.1)
            project.write(name, saved.setdefault(name, f"mine {number}"))

    named = set()
    async with aclosing(runtime):
        undo = Undo(runtime.recorder)
        with pytest.raises(AriesError, match="left to undo"):
            for _ in range(4):
                named |= (await undo.apply(await undo.last_run())).left.keys()
    now, wanted = files(project), wanted | {name: text.encode() for name, text in saved.items()}
    wrong = {name for name in {*now, *wanted} if now.get(name) != wanted.get(name)}
    assert wrong <= named
    assert not {name for name in wrong if name.startswith("mine")}
    assert not all_plain or wrong <= saved.keys()
