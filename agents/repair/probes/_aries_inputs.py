"""Values near a given one, and of its type. It runs in the project's own Python, 3.9 or later."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from os.path import dirname, isabs, isdir
from typing import Any

MAX_DEPTH = 2
MAX_LENGTH = 1_000
# How many items of a collection are varied in their turn.
MAX_ITEMS = 3


def near_calls(arguments: tuple[Any, ...], options: dict[str, Any]) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """Each differs in one argument. The arguments take turns, so that the first few calls vary them all."""

    def by_position(index: int) -> Iterator[Any]:
        return (((*arguments[:index], each, *arguments[index + 1 :]), options) for each in near(arguments[index]))

    def by_name(name: str) -> Iterator[Any]:
        return ((arguments, {**options, name: each}) for each in near(options[name]))

    turns = zip_longest(*map(by_position, range(len(arguments))), *map(by_name, options))
    return filter(None, chain.from_iterable(turns))


def near(value: Any, depth: int = 0) -> Iterator[Any]:
    """The likeliest to matter come first. A subclass has rules of its own, so it is left as it is."""
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float):
        yield from (each for each in (kind(0), value - 1, value + 1, kind(1), -value) if each != value)
    elif kind not in (str, bytes, list, tuple, set, frozenset, dict) or not 0 < len(value) <= MAX_LENGTH:
        return
    elif kind in (str, bytes):
        if not _is_path(value):
            yield from _reshaped(value)
    elif kind is dict:
        yield from _near_dicts(value, depth)
    elif kind in (set, frozenset):
        yield from map(kind, _reshaped(sorted(value, key=repr)))
    else:
        yield from map(kind, _near_lists(list(value), depth, is_record=kind is tuple and _is_record(value, depth)))


def _is_path(text: Any) -> bool:
    """Part of a real path names some other folder, which the function might write to."""
    return isabs(text) and len(dirname(text)) > 1 and isdir(dirname(text))  # noqa: PTH112, PTH117, PTH120


def _is_record(items: tuple[Any, ...], depth: int) -> bool:
    """Such as a pair, whose length is part of its type."""
    return depth > 0 or len(items) <= MAX_ITEMS or len(set(map(type, items))) > 1


def _reshaped(items: Any) -> list[Any]:
    return [items[:0], items[:1], items[:-1], items[1:], items[::-1], items + items[-1:], items[:1] * len(items)]


def _near_lists(items: list[Any], depth: int, *, is_record: bool) -> Iterator[list[Any]]:
    # Rows of a table have one length.
    if not is_record and depth == 0:
        yield from _reshaped(items)
    for index, item in enumerate(items[:MAX_ITEMS] if depth < MAX_DEPTH else ()):
        yield from ([*items[:index], each, *items[index + 1 :]] for each in near(item, depth + 1))


def _near_dicts(table: dict[Any, Any], depth: int) -> Iterator[dict[Any, Any]]:
    if depth == 0 and len(set(map(type, table.values()))) == 1:
        yield {}
    for key in islice(table, MAX_ITEMS if depth < MAX_DEPTH else 0):
        yield from ({**table, key: each} for each in near(table[key], depth + 1))
