"""Getting each test's outcome out of a test runner, whatever wraps it, and running only part of a suite."""

from .invocation import Invocation, instrument
from .reading import read_run

__all__ = ["Invocation", "instrument", "read_run"]
