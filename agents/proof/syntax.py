"""What a parser can say of a change without running it."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ...tools.code.diff import stretches
from ...tools.code.faults import MAX_PARSED_CHARACTERS, new_faults
from ...tools.code.roles import holds_tests, is_test
from ...tools.code.syntax import has_grammar, parse, text_of
from .change import Change, FileChange

if TYPE_CHECKING:
    from tree_sitter import Node

# For these the language's own parser decides. A grammar can lag behind its language.
_SURELY_PARSED = (".py", ".json", ".toml", ".yaml", ".yml")
_PYTHON_SCRIPT = re.compile(r"#!.*\bpython")
# Comments that a compiler obeys.
_DIRECTIVES = (b"//go:", b"// +build", b"#!", b"// @ts-", b"/// <reference")


def syntax_errors(change: Change, *, trust_grammars: bool) -> dict[str, str]:
    """The files that the change leaves unable to parse, each with its first error. Test data may be invalid."""
    errors = {}
    for name, sides in change.items():
        path = f"{name}.py" if _PYTHON_SCRIPT.match(sides.new_text[:100]) else name
        is_data = is_test(path) and not holds_tests(path)
        if sides.new and sides.new.mode != "link" and not is_data and (trust_grammars or path.endswith(_SURELY_PARSED)):
            is_yaml = path.endswith((".yaml", ".yml"))
            faults = _yaml_faults(sides) if is_yaml else new_faults(path, sides.old_text, sides.new_text)
            if faults:
                errors[name] = f"does not parse: {faults[0]}"
    return errors


def same_code(path: str, sides: FileChange) -> bool:
    """Whether the two sides differ only in comments and layout."""
    old, new = sides.old_text, sides.new_text
    if not (sides.old and sides.new and sides.old.mode == sides.new.mode and has_grammar(path)):
        return sides.old == sides.new
    if max(len(old), len(new)) > MAX_PARSED_CHARACTERS:
        return sides.old == sides.new
    first, second = parse(path, old), parse(path, new)
    assert first and second
    if first.has_error or second.has_error:
        return sides.old == sides.new
    return all(a == b for a, b in zip(tokens(first), tokens(second), strict=False))


def keeps_its_examples(path: str, sides: FileChange) -> bool:
    """Whether it had doctests, and they all still read as they did."""
    import doctest

    def examples(text: str) -> set[tuple[str, str]]:
        root = parse(path, text) if path.endswith(".py") else None
        parts = [text_of(each) for each in descendants(root) if each.type == "string_content"] if root else [text]
        return {(each.source, each.want) for part in parts for each in doctest.DocTestParser().get_examples(part)}

    try:
        return bool(old := examples(sides.old_text)) and old <= examples(sides.new_text)
    except ValueError:
        return False


def tokens(node: "Node", leaves_out: Callable[["Node"], bool] = lambda _: False) -> Iterator[tuple[str, int, bytes]]:
    """The tree without its comments. The numbers of children make it unambiguous, so equal starts end together."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        is_leaf = not node.child_count or "string" in node.type or node.type == "heredoc_body"
        children = [] if is_leaf else [child for child in node.children if not (_is_remark(child) or leaves_out(child))]
        yield node.type, len(children), (node.text or b"") if is_leaf else b""
        waiting += reversed(children)


def descendants(node: "Node") -> Iterator["Node"]:
    """`node` and every named node in it, in the order of the text."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def added_rows(sides: FileChange) -> set[int]:
    """The lines of the new side, from 0, that the old side lacks."""
    pairs = stretches(sides.old_text.split("\n"), sides.new_text.split("\n"))
    return {row for same, _, rows in pairs if not same for row in rows}


def _is_remark(node: "Node") -> bool:
    return node.type.endswith("comment") and not (node.text or b"").startswith(_DIRECTIVES)


def _yaml_faults(sides: FileChange) -> list[str]:
    import yaml

    def fault(text: str) -> str:
        try:
            for _ in yaml.parse(text, yaml.BaseLoader):
                pass
        except yaml.MarkedYAMLError as error:
            return f"line {error.problem_mark.line + 1 if error.problem_mark else 1} ({error.problem})"
        except yaml.YAMLError as error:
            return str(error)
        return ""

    text = sides.new_text
    is_template = "{{" in text.replace("${{", "") or "{%" in text
    if is_template or len(text) > MAX_PARSED_CHARACTERS or not (found := fault(text)):
        return []
    return [] if fault(sides.old_text) else [found]
