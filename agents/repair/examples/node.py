"""An example as a test for node:test, Mocha, Jest or Vitest."""

import json
import posixpath
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....tools.code.syntax import members, parse, text_of
from ...proof.command_steps import relative
from ...proof.layout import ProjectLayout
from ...proof.model import Check
from ...proof.syntax import descendants
from ...proof.toolchains.node import is_package
from .example import Example, expression, free_path, literals_in, model_test, package_of, tests_of, with_file

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_ONE_LINE_CHARACTERS = 50

# What an example may name, apart from the module's exports: ways to make and to look at values.
_GLOBALS = re.compile(r"Array|BigInt|Boolean|Buffer|Date|Infinity|JSON|Map|Math|NaN|Number|Object|Set|String|URL")
_ERRORS = re.compile(r"(?:Range|Reference|Syntax|Type|URI)?Error")
_NOT_IN_AN_EXAMPLE = re.compile(
    r"statement_block|class|import|this|meta_property|\w*(?:assignment|sequence|yield)_expression"
)
_LITERALS = re.compile(
    r"number|string|string_fragment|escape_sequence|true|false|null|undefined|array|object|pair|property_identifier"
    r"|unary_expression"
)
_RUNNERS = ("vitest", "jest", "mocha")


@dataclass(frozen=True)
class _Style:
    runner: str
    is_module: bool
    # The text of the test that it is taken from.
    model: str

    def quoted(self, text: str) -> str:
        double = json.dumps(text, ensure_ascii=False)
        return f"'{double[1:-1]}'" if self.model.count("'") > self.model.count('"') and "'" not in text else double

    @property
    def end(self) -> str:
        """Of a statement."""
        return ";" if not self.model or re.search(r";\s*$", self.model, re.MULTILINE) else ""

    def importing(self, names: str, home: str) -> str:
        place = self.quoted(home)
        return (
            f"import {names} from {place}{self.end}"
            if self.is_module
            else f"const {names} = require({place}){self.end}"
        )


def literals(code: str) -> list[str]:
    return literals_in(_expression(code))


def wrap(layout: ProjectLayout, check: Check | None, example: Example) -> tuple[str, str, Check] | None:
    source = parse(example.path, layout.text("", example.path))
    call, expected = _expression(example.call), _expression(example.expected)
    if not source or not call or not expected:
        return None
    package = package_of(layout, example.path, is_package)
    tests = tests_of(layout, package, "node", is_package)
    model = model_test(tests, example, check)
    style = _style(layout, package, check, model, source)
    if not style or not (bindings := _bindings(source, call, expected, example, style)):
        return None
    folder, start, end = _place(example, package, model)
    path = free_path(layout, folder, start, end, tests)
    if check and model and _runs_one_file(layout, package, check, model):
        return None
    home = _specifier(example.path, folder, style)
    is_async = bool(
        re.search(
            rf"async (function )?{re.escape(example.name.rpartition('.')[2])}\b|\b{re.escape(example.name)} = async\b",
            text_of(source),
        )
    )
    body = _test(call, expected, example, style, is_async=is_async)
    content = "\n".join(
        [*_runner_imports(style), "", *(style.importing(each, home) for each in bindings), "", body, ""]
    )
    check = with_file(check, model, path) if check and model else check
    return path, content.lstrip(), check or Check("node --test", package)


def _expression(code: str) -> "Node | None":
    node = expression("example.js", "", code.removesuffix(";").removeprefix("await "))
    nodes = list(descendants(node)) if node else []
    is_prying = any(text_of(each).strip("'\"`") in ("constructor", "__proto__") for each in nodes)
    return None if is_prying or any(_NOT_IN_AN_EXAMPLE.fullmatch(each.type) for each in nodes) else node


def _style(
    layout: ProjectLayout, package: str, check: Check | None, model: str | None, source: "Node"
) -> _Style | None:
    """None for a runner that is not known."""
    text = layout.text("", model) if model else ""
    is_module = any(each.type in ("import_statement", "export_statement") for each in source.children)
    if model:
        is_module = bool(re.search(r"^import\b", text, re.MULTILINE)) or (is_module and "require(" not in text)
    scripts = layout.table(package, "package.json", "scripts")
    commands = f"{check.command if check else ''} {scripts.get('test', '')}"
    clues = (commands, text, " ".join(layout.table(package, "package.json", "devDependencies")))
    named = (each for clue in clues for each in _RUNNERS if re.search(rf"\b{each}\b", clue))
    is_native = not check or "node:test" in text or re.search(r"\bnode\b.* --test\b", commands)
    runner = "node:test" if is_native else next(named, "jest" if "react-scripts" in commands else None)
    return _Style(runner, is_module, text) if runner else None


def _runs_one_file(layout: ProjectLayout, package: str, check: Check, model: str) -> bool:
    """As `node test.js` does, or a script that lists its files."""
    file = re.escape(posixpath.basename(model))
    script = str(layout.table(package, "package.json", "scripts").get("test", ""))
    return bool(re.search(rf"\bnode \S*{file}", check.command) or re.search(rf"[ /]{file}", script))


def _place(example: Example, package: str, model: str | None) -> tuple[str, str, str]:
    """The folder, and the name's start and end."""
    subject = "-".join(example.words)
    if not model:
        return posixpath.join(package, "test"), subject, f".test{posixpath.splitext(example.path)[1]}"
    folder, name = posixpath.split(model)
    start = re.match(r"(test[_-])?", name)
    end = re.search(r"([._-](tests?|spec))?\.\w+$", name)
    assert start and end
    return folder, start[0] + subject, f".{name}" if name.startswith("test.") else end[0]


def _specifier(path: str, folder: str, style: _Style) -> str:
    """With the suffix that the other tests give their own imports."""
    stem, suffix = posixpath.splitext(relative(path, folder))
    usual = re.search(r"""(?:from |require\()["']\.[^"']*?(\.[cm]?[jt]sx?)?["']""", style.model)
    if suffix in (".ts", ".tsx") and style.model:
        suffix = (usual and usual[1]) or ""
    elif suffix == ".js" and not style.is_module and not (usual and usual[1]):
        suffix = ""
    return f"{'' if stem.startswith('../') else './'}{stem}{suffix}"


def _bindings(source: "Node", call: "Node", expected: "Node", example: Example, style: _Style) -> list[str]:
    """What to import from the module. Empty if a name is not known, or none is the module's."""
    named, default = _exports(source)
    wanted = {each for each in _free_names(call) if each in named or not _GLOBALS.fullmatch(each)}
    if not wanted:
        return []
    if _is_error(expected):
        wanted |= set() if _ERRORS.fullmatch(text_of(expected)) else {text_of(expected)}
    elif not all(
        _LITERALS.fullmatch(each.type) or text_of(each) in ("NaN", "Infinity") for each in descendants(expected)
    ):
        return []
    whole = wanted - named
    if not whole <= {default, example.stem}:
        return []
    bindings = [f"* as {each}" if style.is_module and each != default else each for each in sorted(whole)]
    return bindings + ([f"{{ {', '.join(sorted(wanted & named))} }}"] if wanted & named else [])


def _is_error(expected: "Node") -> bool:
    return expected.type == "identifier" and text_of(expected).endswith(("Error", "Exception"))


def _free_names(call: "Node") -> set[str]:
    def names(node: "Node") -> set[str]:
        kinds = ("identifier", "shorthand_property_identifier")
        return {text_of(each) for each in descendants(node) if each.type in kinds}

    arrows = (each for each in descendants(call) if each.type == "arrow_function")
    return names(call).difference(*(names(each.named_children[0]) for each in arrows))


def _exports(source: "Node") -> tuple[set[str], str]:
    """The named exports, and the name of the default one."""
    named: set[str] = set()
    default = ""
    for outer, inner in members(source):
        if outer.type == "export_statement":
            name = text_of(inner.child_by_field_name("name") or inner)
            if any(each.type == "default" for each in outer.children):
                default = name
            elif inner.type == "export_clause":
                named |= {text_of(each.named_children[-1]) for each in inner.named_children if each.named_children}
            else:
                named.add(name)
    for node in descendants(source):
        target, value = text_of(node.child_by_field_name("left")), node.child_by_field_name("right")
        if node.type != "assignment_expression" or not value:
            continue
        if match := re.fullmatch(r"(?:module\.)?exports\.([\w$]+)", target):
            named.add(match[1])
        elif target == "module.exports" and value.type == "object":
            keys = (
                each.child_by_field_name("key") or each.child_by_field_name("name") or each
                for each in value.named_children
            )
            named |= set(map(text_of, keys))
        elif target == "module.exports":
            default = text_of(value.child_by_field_name("name") or value)
    return named, default


def _runner_imports(style: _Style) -> list[str]:
    if style.runner == "jest":
        return [style.importing("{ expect, test }", "@jest/globals")] if "@jest/globals" in style.model else []
    if style.runner == "vitest":
        return [f"import {{ expect, test }} from {style.quoted('vitest')}{style.end}"]
    own = [style.importing("{ test }", "node:test")] if style.runner == "node:test" else []
    return [style.importing("assert", "node:assert"), *own]


def _test(call: "Node", expected: "Node", example: Example, style: _Style, *, is_async: bool) -> str:
    text, value = text_of(call), text_of(expected)
    actual = f"await {text}" if is_async else text
    lines = []
    # A formatter in the project's check would refuse a long line.
    if len(actual + value) > MAX_ONE_LINE_CHARACTERS and not _is_error(expected):
        lines, actual = [f"const result = {actual}"], "result"
    is_fraction = expected.type in ("number", "unary_expression") and "." in value
    if style.runner in ("jest", "vitest"):
        throws = (
            f"await expect({text}).rejects.toThrow({value})" if is_async else f"expect(() => {text}).toThrow({value})"
        )
        gives = f"expect({actual}).{'toBeCloseTo' if is_fraction else 'toEqual'}({value}{', 7' * is_fraction})"
    else:
        throws = f"{'await assert.rejects' if is_async else 'assert.throws'}(() => {text}, {value})"
        gives = f"assert.deepStrictEqual({actual}, {value})"
        gives = f"assert.ok(Math.abs(({actual}) - {value}) < 1e-7, String({actual}))" if is_fraction else gives
    claim, verb = (throws, "throws") if _is_error(expected) else (gives, "gives")
    title = style.quoted(f"{example.name} {verb} {' '.join(value.split())[:40]}".replace('"', "").replace("'", ""))
    start = f"{'it' if style.runner == 'mocha' else 'test'}({title}, {'async ' * is_async}() => {{"
    body = "".join(f"  {line}{style.end}\n" for line in (*lines, claim))
    return f"{start}\n{body}}}){style.end}"
