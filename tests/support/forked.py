"""The `aries` command in a process forked from one that has imported it, which spares a second of imports a call."""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        "aries.app.cli",
        "aries.agents.agent.agent",
        "aries.agents.memory.hook",
        "aries.agents.store.sessions",
        "alembic.command",
        "httpcore",
    ]
)


def run_forked(arguments, folder, stdin):
    """Its exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin)
        process = _CONTEXT.Process(target=_main, args=(arguments, folder, dict(os.environ), streams))
        process.start()
        process.join(60)
        if process.exitcode is None:
            process.kill()
            raise TimeoutError(f"aries {arguments} did not end")
        return process.exitcode, streams[1].read_bytes(), streams[2].read_bytes()


def _main(arguments, folder, environment, streams):
    from aries.app.cli import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.argv = ["aries", *map(str, arguments)]
    main()
