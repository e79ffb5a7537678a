"""Two ways of asking a model for its next step. The loop, the gate and the ledger are the same for both."""

from dataclasses import dataclass
from typing import Protocol

from ...tools.common.text import one_line
from ..events import ToolMode
from ..ledger.ledger import Ledger
from ..ledger.verifier import Verifier
from ..providers.base import ModelInfo
from ..toolbox.toolbox import Toolbox
from .base import Mode
from .native import RULES, NativeMode

__all__ = ["AgentProfile", "MainProfile", "Mode", "choose_mode"]

MAX_CHECKS_NAMED = 4

_TERMS = (
    "Aries holds changed code to {checks}. A change is proved by a test that fails without it and passes with it, "
    "and Aries tries both itself."
)


def choose_mode(info: ModelInfo, setting: str, *, needs_guiding: bool = False) -> ToolMode:
    """`needs_guiding` is what the model's record says."""
    if setting != "auto":
        return "guided" if setting == "guided" else "native"
    return "guided" if info.is_small or needs_guiding or not info.native_tools else "native"


class AgentProfile(Protocol):
    """Who the model is to be."""

    @property
    def knows_project(self) -> bool:
        """Whether it is given the project's instructions, its map, and the files that a message names."""

    def mode(self, name: ToolMode) -> Mode: ...

    async def terms(self, ledger: Ledger) -> str:
        """What its work will be held to, for the start of its prompt."""


@dataclass(frozen=True)
class MainProfile:
    """The agent at work on the project."""

    toolbox: Toolbox
    verifier: Verifier
    native_rules: str = RULES
    knows_project = True

    def mode(self, name: ToolMode) -> Mode:
        if name == "native":
            return NativeMode(self.toolbox, self.native_rules)
        from .guided import GuidedMode

        return GuidedMode(self.toolbox, self.verifier)

    async def terms(self, ledger: Ledger) -> str:
        checks = await self.verifier.usual_checks(ledger)
        named = ", ".join(f"`{one_line(each.line, 300)}`" for each in checks[:MAX_CHECKS_NAMED])
        return _TERMS.format(checks=named) if checks else ""
