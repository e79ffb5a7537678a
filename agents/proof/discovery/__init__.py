"""The commands that judge a project, found by reading its files. Everything here blocks, and nothing is run."""

from .choice import CommandRun, choose_checks
from .search import find_checks

__all__ = ["CommandRun", "choose_checks", "find_checks"]
