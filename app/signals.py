import asyncio
import signal
from collections.abc import Callable


def on_stop(act: Callable[[], object]) -> None:
    """When Aries is told to end. A signal that is ignored, as under nohup, stays so."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, act)


def cancel_on_stop() -> None:
    """The task in hand, which can then clean up and report."""
    task = asyncio.current_task()
    assert task
    on_stop(task.cancel)
