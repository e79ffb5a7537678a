"""Parsing Python with Python's own parser."""

import ast
import threading

# Python 3.11 builds a tree with one counter for all threads, and raises SystemError if two do so at once.
_TURN = threading.Lock()


def parse_module(source: str | bytes, filename: str = "<unknown>") -> ast.Module:
    with _TURN:
        return ast.parse(source, filename)


def parse_expression(source: str) -> ast.expr:
    with _TURN:
        return ast.parse(source, mode="eval").body
