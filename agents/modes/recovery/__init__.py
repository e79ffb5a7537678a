"""Getting a usable call out of a model that nearly made one."""

from .calls import Recovered, mend, recover_calls, split_thinking
from .scanner import CUT_OFF

__all__ = ["CUT_OFF", "Recovered", "mend", "recover_calls", "split_thinking"]
