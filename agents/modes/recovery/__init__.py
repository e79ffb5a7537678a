"""Getting a usable call out of a model that nearly made one."""

from .calls import Recovered, mend, recover_calls
from .scanner import CUT_OFF
from .thinking import split_thinking

__all__ = ["CUT_OFF", "Recovered", "mend", "recover_calls", "split_thinking"]
