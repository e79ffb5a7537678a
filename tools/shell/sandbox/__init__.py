"""Confining commands: bubblewrap on Linux, Seatbelt on macOS."""

from .policy import Policy
from .sandbox import Launch, Sandbox, Status

__all__ = ["Launch", "Policy", "Sandbox", "Status"]
