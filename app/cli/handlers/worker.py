"""`aries worker`."""

from ....agents.config import Config
from ....agents.goals.worker import Worker
from ...output import tell
from ...signals import on_stop


async def work(config: Config, *, until_idle: bool) -> int:
    for warning in config.warnings if config.has_project else ():
        tell(f"warning: {warning}")
    worker = Worker(config, tell)
    on_stop(worker.stop)
    if not until_idle:
        tell("Waiting for goals and reminders. Ctrl+C stops, and another worker can go on with them.")
    await worker.run(until_idle=until_idle)
    return 0
