"""A program on a pseudo-terminal, with a clock."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from support.harness import Cli


class Terminal:
    def __init__(self, project, command):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (48, 160))
        self.began, self._seen = time.perf_counter(), b""
        self.process = subprocess.Popen(
            command,
            cwd=project.root,
            env=os.environ | {"TERM": "xterm-256color"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self._proc = Path(f"/proc/{self.process.pid}")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def sees(self, words):
        """The seconds since the launch."""
        while words.encode() not in self._seen:
            assert select.select([self._ours], [], [], 30)[0], f"no {words!r}"
            self._seen = self._seen[-2000:] + os.read(self._ours, 1 << 20)
        return time.perf_counter() - self.began

    def answers(self, keys, words):
        """The seconds from the keys to the words."""
        self._seen, sent = b"", time.perf_counter() - self.began
        os.write(self._ours, keys.encode())
        return self.sees(words) - sent

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                os.read(self._ours, 1 << 20)

    @property
    def busy_seconds(self):
        """Of CPU, so far. It needs /proc."""
        return sum(int(each.read_text().split()[0]) for each in self._proc.glob("task/*/schedstat")) / 1e9

    @property
    def megabytes(self):
        return int(re.search(r"VmRSS:\s+(\d+)", (self._proc / "status").read_text())[1]) / 1024

    def settle(self):
        """Wait until it has stopped working."""
        before = -1
        while (now := self.busy_seconds) - before > 0.005:
            before = now
            self.rest(0.3)

    def key_latency(self):
        return median((self.rest(0.05), self.answers(key, key))[1] for key in "αβγδεζηθικλμνξπ")


@contextmanager
def app(project, *arguments):
    with closing(Terminal(project, [Cli.program, *arguments])) as terminal:
        yield terminal
