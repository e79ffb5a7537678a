"""The installed command on a real pseudo-terminal."""

import os
import pty
import select
import signal
import termios

from support.harness import wait_until

# Alternate screen, mouse and bracketed paste.
MODES = (b"\x1b[?1049", b"\x1b[?1003", b"\x1b[?2004")
CURSOR = b"\x1b[?25"


def test_sigterm_in_mid_stream_restores_the_terminal_and_ends_the_run(cli, model, endless):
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
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: read() and process.poll() is not None)
        read()
        assert termios.tcgetattr(theirs) == before
    finally:
        os.close(ours)
        os.close(theirs)
    for mode in MODES:
        assert output.rindex(mode + b"l") > output.rindex(mode + b"h")
    assert output.rindex(CURSOR + b"h") > output.rindex(CURSOR + b"l")
    assert b"Traceback" not in output
    assert cli("sessions", "--json").json[0]["status"] == "interrupted"
