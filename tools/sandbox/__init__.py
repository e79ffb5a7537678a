"""Confining commands: bubblewrap on Linux, Seatbelt on macOS."""

from .enclosure import Enclosure
from .policy import Policy
from .sandbox import Launch, Sandbox, Status

__all__ = ["Enclosure", "Launch", "Policy", "Sandbox", "Status"]
