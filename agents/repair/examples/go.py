"""An example as a test in the Go package that it is about."""

import posixpath
import re
from typing import TYPE_CHECKING

from ....tools.code.syntax import text_of
from ...proof.layout import ProjectLayout
from ...proof.model import Check
from ...proof.syntax import descendants
from ...proof.toolchains.go import is_module
from .example import Example, expression, free_path, literals_in, package_of

if TYPE_CHECKING:
    from tree_sitter import Node

_LITERALS = re.compile(
    r"(?!func)\w+_literal(_content)?|escape_sequence|true|false|unary_expression|literal_\w+|keyed_element"
    r"|(slice|array|map)_type|type_identifier"
)


def literals(code: str) -> list[str]:
    return literals_in(_expression(code))


def wrap(layout: ProjectLayout, check: Check | None, example: Example) -> tuple[str, str, Check] | None:
    source = layout.text("", example.path)
    package = re.search(r"^package \w+", source, re.MULTILINE)
    call, expected = _expression(example.call), _expression(example.expected)
    if not package or not call or not expected or call.type != "call_expression":
        return None
    own = re.escape(example.name.rpartition(".")[2])
    is_literal = all(_LITERALS.fullmatch(each.type) for each in descendants(expected))
    if not is_literal or not re.search(rf"\b{own}\(", text_of(call)):
        return None
    folder = posixpath.dirname(example.path)
    path = free_path(layout, folder, "".join(example.words), "_test.go", [])
    others = "".join(layout.text(folder, each) for each in layout.listing(folder).files if each.endswith("_test.go"))
    title = "Test" + "".join(map(str.capitalize, example.words))
    while f"func {title}(" in others:
        title += "Example"
    has_error = bool(re.search(rf"^func .*\b{own}\(.*, (\w+ )?error\) {{", source, re.MULTILINE))
    content = f"{package[0]}\n\n{_test(title, call, expected, has_error=has_error)}"
    return path, content, check or Check("go test ./...", package_of(layout, example.path, is_module))


def _expression(code: str) -> "Node | None":
    node = expression("example.go", "package p\nvar _ = ", code)
    return node if node and all(each.type != "func_literal" for each in descendants(node)) else None


def _test(title: str, call: "Node", expected: "Node", *, has_error: bool) -> str:
    value = text_of(expected)
    is_composite = expected.type == "composite_literal"
    # A constant takes the type of what it is compared with.
    want = f"want := {value}" if is_composite else f"const want = {value}"
    lines = [
        'import (\n\t"reflect"\n\t"testing"\n)' if is_composite else 'import "testing"',
        f"\nfunc {title}(t *testing.T) {{",
        f"\t{want}",
        f"\tgot{', err' * has_error} := {text_of(call)}",
        *(["\tif err != nil {\n\t\tt.Fatal(err)\n\t}"] if has_error else []),
        f"\tif {'!reflect.DeepEqual(got, want)' if is_composite else 'got != want'} {{",
        '\t\tt.Errorf("got %v, want %v", got, want)\n\t}\n}\n',
    ]
    return "\n".join(lines)
