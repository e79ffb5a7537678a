"""The slash commands for the model's window."""

from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .controller import Controller


async def compact(controller: "Controller", keep: str) -> None:
    """Make room in the window now; /compact WHAT TO KEEP"""
    controller.require_own_idle()
    controller.errand("compacting", partial(_compact, controller, keep), "Stopped. The conversation is as it was.")


async def context(controller: "Controller", _: str) -> None:
    """Show where the tokens go"""
    if controller.viewing:
        controller.require_own_idle()
    await controller.say("\n".join(await controller.agent.context()), "")


async def _compact(controller: "Controller", keep: str) -> None:
    try:
        await controller.agent.compact(keep)
    finally:
        if controller.app.is_running:
            for event in controller.agent.take_events():
                if event.seq:  # What was only to be shown meanwhile is out of date.
                    await controller.stage.show_live(event)
