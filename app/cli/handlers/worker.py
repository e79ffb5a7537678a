"""`aries worker`."""

import os
import threading

from ....agents.config import Config
from ....agents.goals.worker import Worker
from ...output import tell
from ...signals import on_stop

EXIT_SECONDS = 30


async def work(config: Config, *, until_idle: bool) -> int:
    for warning in config.warnings if config.has_project else ():
        tell(f"warning: {warning}")
    worker = Worker(config, tell)

    def stop() -> None:
        worker.stop()
        _limit_exit()

    on_stop(stop)
    if not until_idle:
        tell("Waiting for goals and reminders. Ctrl+C stops, and another worker can go on with them.")
    try:
        await worker.run(until_idle=until_idle)
    finally:
        _limit_exit()
    return 0


def _limit_exit() -> None:
    """DBOS's threads wait for ever for a database that is away. To the goals this is a kill, which loses nothing."""
    timer = threading.Timer(EXIT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()
