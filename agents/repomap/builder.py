"""A program that parses an index's pending files, so that a large project does not slow the screen."""

import os
import sys
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from .index import OutlineIndex


def main(project: str, file: str) -> None:
    os.nice(10)
    orphaned = Event()

    def wait_for_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        orphaned.set()

    Thread(target=wait_for_parent, daemon=True).start()
    with closing(OutlineIndex(Path(project), Path(file))) as index:
        index.parse(index.pending(), orphaned)


if __name__ == "__main__":
    main(*sys.argv[1:])
