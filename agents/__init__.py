"""The async core. It knows nothing of the screen."""

from typing import TYPE_CHECKING, Any

from .errors import AriesError

if TYPE_CHECKING:
    from .agent.agent import Agent

__all__ = ["Agent", "AriesError"]


def __getattr__(name: str) -> Any:
    # On first use, so that a screen can be painted before the core has loaded.
    if name == "Agent":
        from .agent.agent import Agent

        return Agent
    raise AttributeError(name)
