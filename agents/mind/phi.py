"""Φ: how far the modules' activity moves as one. A relative proxy, and no measure of experience."""

from collections.abc import Sequence
from itertools import combinations
from statistics import correlation, fmean

MIN_SAMPLES = 8
# Two modules count as linked from this correlation on.
LINK = 0.3


def phi(samples: Sequence[Sequence[float]]) -> float | None:
    """Each sample has one number for each module."""
    if len(samples) < MIN_SAMPLES:
        return None
    series = list(zip(*samples, strict=True))
    pairs = {pair: _strength(series[pair[0]], series[pair[1]]) for pair in combinations(range(len(series)), 2)}
    if not (mean := fmean(pairs.values())):
        return 0
    return min(mean * _bonus(pairs, len(series)) * (0.5 + 0.5 * _loss(pairs, len(series), mean)), 1)


def _strength(one: Sequence[float], other: Sequence[float]) -> float:
    """A module that never varies is tied to nothing."""
    return abs(correlation(one, other)) if all(max(each) - min(each) > 1e-9 for each in (one, other)) else 0


def _bonus(pairs: dict[tuple[int, int], float], count: int) -> float:
    """The share of the modules in the largest linked group."""
    groups = [{number} for number in range(count)]
    for pair in (pair for pair, strength in pairs.items() if strength >= LINK):
        joined = set().union(*(group for group in groups if group & set(pair)))
        groups = [joined, *(group for group in groups if not group & joined)]
    return max(map(len, groups)) / count


def _loss(pairs: dict[tuple[int, int], float], count: int, mean: float) -> float:
    """What the gentlest cut in two would sever, against the mean."""
    sides = (side for size in range(1, count // 2 + 1) for side in combinations(range(count), size))
    across = (fmean(strength for (a, b), strength in pairs.items() if (a in side) != (b in side)) for side in sides)
    return min(min(across) / mean, 1)
