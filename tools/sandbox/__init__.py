"""Confining commands: bubblewrap on Linux, Seatbelt on macOS."""

from .policy import Enclosure, Policy
from .sandbox import Launch, Sandbox, Status

__all__ = ["Enclosure", "Launch", "Policy", "Sandbox", "Status"]
