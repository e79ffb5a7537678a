"""Two ways of asking a model for its next step. The loop, the gate and the ledger are the same for both."""

from ..events import ToolMode
from ..ledger.inspector import Inspector
from ..providers.base import ModelInfo
from ..toolbox import Toolbox
from .base import Mode
from .native import NativeMode

__all__ = ["Mode", "choose_mode", "mode_named"]

LARGEST_GUIDED_PARAMETERS = 10e9


def choose_mode(info: ModelInfo, setting: str, *, needs_guiding: bool = False) -> ToolMode:
    """`needs_guiding` is what the model's record says."""
    if setting != "auto":
        return "guided" if setting == "guided" else "native"
    small = info.local and info.parameters is not None and info.parameters <= LARGEST_GUIDED_PARAMETERS
    return "guided" if small or needs_guiding or not info.native_tools else "native"


def mode_named(name: ToolMode, toolbox: Toolbox, inspector: Inspector) -> Mode:
    if name == "native":
        return NativeMode(toolbox)
    from .guided import GuidedMode

    return GuidedMode(toolbox, inspector)
