"""The slash commands for the model's window."""

from functools import partial

from .controller import Controller


async def compact(controller: Controller, keep: str) -> None:
    """Make room in the window now; /compact WHAT TO KEEP"""
    controller.require_own_idle()
    controller.occupy(partial(_compact, controller, keep))


async def context(controller: Controller, _: str) -> None:
    """Show where the tokens go"""
    if controller.viewing:
        controller.require_own_idle()
    await controller.say("\n".join(await controller.agent.context()), "")


async def _compact(controller: Controller, keep: str) -> None:
    agent, app = controller.agent, controller.app
    app.status.show_activity("compacting", timed=True)
    finished = False
    try:
        finished = await agent.compact(keep)
    finally:
        if app.is_running:
            for event in agent.take_events():
                if event.seq:  # What was only to be shown meanwhile is out of date.
                    await controller.show_live(event)
            app.status.show_activity("")
            if (typed := "\n".join(agent.take_back_steering())) and finished:
                controller.do(partial(controller.send, typed))
            elif typed:
                app.composer.give_back(typed)
    if not finished:
        await controller.say("Stopped. The conversation is as it was.")
