"""`aries worker`."""

import asyncio
import signal

from ...agents.config import Config
from ...agents.goals.worker import Worker
from .output import tell


async def work(config: Config, *, until_idle: bool) -> int:
    worker = Worker(config, tell)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            asyncio.get_running_loop().add_signal_handler(number, worker.stop)
    if not until_idle:
        tell("Waiting for goals. Ctrl+C stops, and another worker can go on with them.")
    await worker.run(until_idle=until_idle)
    return 0
