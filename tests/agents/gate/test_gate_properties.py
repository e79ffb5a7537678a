"""Seeded random commands. Whatever the gate allows is given to a real bash, in which only `ok` may leave a mark."""

import random
import shlex
import shutil
import subprocess

import pytest

from aries.agents.gate.verdict import Decision
from aries.tools import Run

# Each has room for commands (C) or words (W).
COMMANDS = [
    *("C; C", "C && C", "C || C", "C | C", "C & C", "C\nC", "C |& C", "(C)", "{ C; }", "! C", "time C", "C # C"),
    *("env C", "timeout 5 C", "command C", "nice -n 1 C", "A=W C", "exec C", "eval W", "if C; then C; fi"),
    *("C > W", "C 2>&1", "C >/dev/null", "C >& W", "C <> W", "C <<< W", "C \\\n W", "ok() { C; }; ok"),
    *("ok <<X\nW\nX", "ok <<'X'\nW\nX\nC", "ok <<-X\n\tW\n\tX\nC", "ok <<X | C\nW\nX", "ok <<X && C\nW\nX"),
    *["ok W", "ok W W", "ok"] * 5,
]
WORDS = [
    *('"$(C)"', "$(C)", "`C`", "<(C)", "'W'", '"W"', "WW", "${A:-W}", "$((W))", "a[W]", "$'W'", "{W,W}", "\\W"),
    *("'$(bad)'", '"\\$(bad)"', "#", "$A", "X"),
    *["word"] * 8,
]
NOISE = [*"\"'`\\$(){}<>|&;#! \t\n\r", "\\\n", "bad", " bad ", "\nbad\n", "$(bad)", "`bad`", "\u00a0"]


def grown(dice, symbol, depth):
    if depth == 0:
        return "word" if symbol == "W" else dice.choice(["ok", "ok", "ok", "bad"])
    form = dice.choice(WORDS if symbol == "W" else COMMANDS)
    return "".join(grown(dice, each, depth - 1) if each in "CW" else each for each in form)


def generated(seed):
    dice = random.Random(seed)
    command = grown(dice, "C", dice.randint(1, 3))
    for _ in range(dice.choice([0, 1, 1, 2])):
        place = dice.randint(0, len(command))
        command = command[:place] + dice.choice(NOISE) + command[place:]
    return command


@pytest.mark.parametrize("batch", range(2))
def test_no_generated_command_gets_an_unallowed_part_past_the_gate(gate, project, tmp_path, batch):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name, script in (("ok", "exit 0"), ("bad", f": > {shlex.quote(str(project / 'mark'))}")):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    for name in filter(shutil.which, ("bash", "env", "timeout", "nice")):
        (programs / name).symlink_to(shutil.which(name))

    def leaves_a_mark(command):
        options = {"cwd": project.root, "env": {"PATH": str(programs)}, "input": b"", "capture_output": True}
        subprocess.run(["bash", "-c", command], timeout=30, **options)
        return any(project.root.iterdir())

    judge = gate("ok").judge
    commands = {generated(seed) for seed in range(batch * 2000, (batch + 1) * 2000)}
    allowed = sorted(each for each in commands if judge([Run(each)]).decision is Decision.ALLOW)
    assert len(allowed) > 100
    assert next(filter(leaves_a_mark, allowed), None) is None
    assert leaves_a_mark('ok "$(bad)"')
