"""What locating goes by, and what it finds. Paths are relative to the project, and rows count from 0."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Suspect:
    """A function, method, constant or table that may have to change."""

    path: str
    # As in `Cart.total`.
    name: str
    # With its decorators. `end` is exclusive.
    start: int
    end: int
    signature: str
    # Comparable only within one ranking.
    score: float = 0
    # The most suspicious rows inside it, best first.
    rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Frame:
    """A line in a stack trace."""

    # As the runner printed it, so it may be only the end of a path, or lie outside the project.
    path: str
    row: int


@dataclass(frozen=True)
class FaultEvidence:
    """What failing tests say about where the fault is."""

    # Innermost first.
    frames: tuple[Frame, ...] = ()
    # Those of each failing test's own error, by its name. `frames` also has what the runner printed besides.
    stacks: Mapping[str, tuple[Frame, ...]] = field(default_factory=dict)
    # The variables in the innermost of each one's frames, in words.
    values: Mapping[str, str] = field(default_factory=dict)
    test_files: tuple[str, ...] = ()
    # The failing tests' titles, with those of their classes or blocks.
    test_names: tuple[str, ...] = ()
    # The words in their source, and in the helpers and tables that it refers to.
    test_words: tuple[str, ...] = ()
    # For each row that a failing test ran, its Ochiai score: 1 if all of them ran it and no passing test did.
    coverage: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
