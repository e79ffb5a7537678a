"""Getting each test's outcome out of a test runner, whatever wraps it, and running only part of a suite."""

from .invocation import PreparedCheck, instrument
from .reading import read_run

__all__ = ["PreparedCheck", "instrument", "read_run"]
