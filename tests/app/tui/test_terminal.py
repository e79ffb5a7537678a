"""The installed command on a real pseudo-terminal."""

import os
import pty
import select
import signal
import sys
import termios

import pytest

from support.harness import wait_until

# Alternate screen, mouse and bracketed paste.
MODES = (b"\x1b[?1049", b"\x1b[?1003", b"\x1b[?2004")
CURSOR = b"\x1b[?25"


# The same command, with a fault where no guard can catch it.
CRASHING = """#!{python}
import asyncio, signal
from aries.app.cli import main
from aries.app.tui.app import AriesApp

class Crash(Exception):
    pass

async def fail():
    raise Crash

def on_ready(app):
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, lambda: app.run_worker(fail()))

AriesApp.on_ready = on_ready
main()
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGUSR1], ids=["sigterm", "crash"])
@pytest.mark.slow
def test_an_end_in_mid_stream_restores_the_terminal_and_ends_the_run(cli, model, endless, tmp_path, ending):
    (tmp_path / "aries").write_text(CRASHING.format(python=sys.executable))
    (tmp_path / "aries").chmod(0o755)
    cli.program = str(tmp_path / "aries")
    model.play(endless)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    before, output = termios.tcgetattr(theirs), bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            output.extend(os.read(ours, 65536))
        return output

    try:
        process = cli.start("Talk", stdin=theirs, stdout=theirs, stderr=theirs)
        wait_until(lambda: b"Opening" in read())
        process.send_signal(ending)
        wait_until(lambda: read() and process.poll() is not None)
        read()
        assert termios.tcgetattr(theirs) == before
    finally:
        os.close(ours)
        os.close(theirs)
    for mode in MODES:
        assert output.rindex(mode + b"l") > output.rindex(mode + b"h")
    assert output.rindex(CURSOR + b"h") > output.rindex(CURSOR + b"l")
    assert b"Traceback" not in output and (process.returncode == 1) == (ending == signal.SIGUSR1)
    assert cli("sessions", "--json").json[0]["status"] == "interrupted"
