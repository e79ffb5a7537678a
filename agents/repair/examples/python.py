"""An example as a test for pytest or unittest."""

import ast
import builtins
import keyword
import posixpath
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress

from ...proof.command_steps import relative
from ...proof.layout import ProjectLayout, above
from ...proof.model import Check
from ...proof.toolchains.python import environments, is_package
from .example import Example, free_path, model_test, package_of, tests_of, with_file

# What an example may name, apart from the module's own code: ways to make and to look at values.
_BUILTINS = re.compile(
    r"abs|all|any|bool|bytearray|bytes|complex|dict|enumerate|float|frozenset|int|isinstance|iter|len|list|map|max"
    r"|min|next|object|range|repr|reversed|round|set|slice|sorted|str|sum|tuple|zip"
)
_VALUE_MODULES = {
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque"),
    "datetime": ("date", "time", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "math": (),
}
_NOT_IN_AN_EXAMPLE = (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
_PATH_SETUP = re.compile(r"^sys\.path\.(?:insert|append)\(.*\)$", re.MULTILINE)
_SETUP_IMPORTS = re.compile(r"^(?:import (?:os|sys|pathlib)\b.*|from (?:os\.path|pathlib) import \w.*)$", re.MULTILINE)

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def literals(code: str) -> list[str]:
    nodes = [each for each in ast.walk(_expression(code) or ast.Pass()) if isinstance(each, ast.Constant)]
    values = [each.value for each in sorted(nodes, key=lambda each: (each.lineno, each.col_offset))]
    texts = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in values]
    return [str(each) for each in texts if type(each) in (int, float, str)]


def wrap(layout: ProjectLayout, check: Check | None, example: Example) -> tuple[str, str, Check] | None:
    module, call, expected = (
        _parse(layout.text("", example.path)),
        _expression(example.call),
        _expression(example.expected),
    )
    if not isinstance(module, ast.Module) or not call or not expected:
        return None
    if not _is_plain(call) or not (_is_literal(expected) or _is_exception(expected, module)):
        return None
    package = package_of(layout, example.path, is_package)
    tests = tests_of(layout, package, "python", is_package)
    model = model_test(tests, example, check)
    style = layout.text("", model) if model else ""
    root = _import_root(layout, example.path, package, style)
    names = _Names(module, example.path.removeprefix(root).lstrip("/"))
    if not names.add_call(call) or (isinstance(expected, ast.Name) and not names.add(expected.id)):
        return None
    folder = posixpath.dirname(model) if model else posixpath.join(package, "tests")
    subject = "_".join(example.words)
    start, end = (subject, "_test.py") if model and model.endswith("_test.py") else (f"test_{subject}", ".py")
    path = free_path(layout, folder, start, end, tests)
    has_pytest = bool(check and re.search(r"\bpy\.?test\b", check.command))
    has_functions = bool(re.search(r"^def test", style, re.MULTILINE))
    is_function = has_functions or (has_pytest and "TestCase" not in style)
    if check and model and (has_pytest or "unittest" in check.command):
        check = with_file(check, model, path)
    if not check or _runs_one_module(check, model, path):
        check, is_function = _standard_check(layout, package, root, folder), False
    actual = _actual(call, expected, module, names)
    body = _pytest(actual, expected, example, names) if is_function else _unittest(actual, expected, example, names)
    return path, f"{names.imports(style)}\n\n\n{body}\n", check


def _parse(code: str, mode: str = "exec") -> ast.AST | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(code, mode=mode)
    return None


def _expression(code: str) -> ast.expr | None:
    return tree.body if isinstance(tree := _parse(code, "eval"), ast.Expression) else None


def _is_plain(call: ast.expr) -> bool:
    nodes = list(ast.walk(call))
    # From these, an expression can reach any module.
    hidden = re.compile(
        r"__(?:class|base|bases|mro|dict|globals|builtins|self|func|getattr\w*|reduce\w*)__|\w\w?_frame"
    )
    is_prying = any(isinstance(each, ast.Attribute) and hidden.fullmatch(each.attr) for each in nodes)
    return not is_prying and not any(isinstance(each, _NOT_IN_AN_EXAMPLE) for each in nodes)


def _is_literal(node: ast.expr) -> bool:
    try:
        return ast.literal_eval(node) is not ...
    except (ValueError, TypeError):
        return False


def _is_exception(node: ast.expr, module: ast.Module) -> bool:
    if not isinstance(node, ast.Name):
        return False
    for each in module.body:
        if isinstance(each, ast.ClassDef) and each.name == node.id:
            others = ast.Module([other for other in module.body if other is not each], [])
            return any(_is_exception(base, others) for base in each.bases)
    built_in = getattr(builtins, node.id, None)
    return issubclass(built_in, Exception) if isinstance(built_in, type) else node.id.endswith(("Error", "Exception"))


def _import_root(layout: ProjectLayout, path: str, package: str, style: str) -> str:
    """The folder from which the module is imported: as the tests do it, or else as is usual."""
    folders = [each for each in above(path) if len(each) >= len(package)]
    imported = re.findall(r"^(?:from|import) (\w+)", style, re.MULTILINE)
    for folder in reversed(folders):
        if path.removeprefix(folder).lstrip("/").partition("/")[0].removesuffix(".py") in imported:
            return folder
    source = posixpath.join(package, "src")
    return source if source in folders and not layout.has(source, "__init__.py") else package


class _Names:
    """The imports that a test needs."""

    def __init__(self, module: ast.Module, path: str) -> None:
        self._parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        self._package = path.split("/")[:-1]
        self._statements = list(_top_level(module))
        self._own = {name for each in self._statements for name in _defined_by(each)}
        self.standard: set[str] = set()
        self.runner: set[str] = set()
        self._project: dict[str, set[str]] = {}

    def add_call(self, call: ast.expr) -> bool:
        """Whether every name is known, and one is the module's."""
        nodes = list(ast.walk(call))
        bound = {each.arg for each in nodes if isinstance(each, ast.arg)}
        bound |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        free = {each.id for each in nodes if isinstance(each, ast.Name)} - bound
        is_importable = all(each.isidentifier() and not keyword.iskeyword(each) for each in self._parts)
        is_about_module = not free.isdisjoint({*self._own, self._parts[0], self._parts[-1]})
        return is_importable and is_about_module and all(self.add(each, nodes) for each in free)

    def add(self, name: str, nodes: list[ast.AST] | None = None) -> bool:
        used = {
            each.attr for each in nodes or () if isinstance(each, ast.Attribute) and ast.unparse(each.value) == name
        }
        is_module = name == self._parts[-1] and (name not in self._own or bool(used & self._own))
        if is_module:
            self._project.setdefault(".".join(self._parts[:-1]), set()).add(name)
        elif name in self._own:
            self._project.setdefault(".".join(self._parts), set()).add(name)
        elif name == self._parts[0]:
            self._project.setdefault("", set()).add(".".join(self._parts))
        elif name == "datetime" and used.isdisjoint({"datetime", *_VALUE_MODULES["datetime"]}):
            self.standard.add("from datetime import datetime")
        elif name in _VALUE_MODULES:
            self.standard.add(f"import {name}")
        elif origin := self._origin(name):
            self._project.setdefault(origin[0], set()).add(origin[1])
        elif home := next((home for home, names in _VALUE_MODULES.items() if name in names), None):
            self.standard.add(f"from {home} import {name}")
        else:
            return bool(_BUILTINS.fullmatch(name)) or (nodes is None and hasattr(builtins, name))
        return True

    def _origin(self, name: str) -> tuple[str, str] | None:
        """Where the module gets a name from, outside the standard library."""
        for each in self._statements:
            if not isinstance(each, ast.ImportFrom):
                continue
            start = self._package[: len(self._package) + 1 - each.level] if each.level else []
            home = ".".join(filter(None, [*start, each.module]))
            alias = next((alias for alias in each.names if (alias.asname or alias.name) == name), None)
            if alias and home.partition(".")[0] not in sys.stdlib_module_names:
                return home, ast.unparse(alias)
        return None

    def imports(self, style: str) -> str:
        """With the line by which the other tests find the code, if they have one."""
        setup = [line for line in _PATH_SETUP.findall(style) if _finds_itself(line)]
        standard = {*self.standard, *(_SETUP_IMPORTS.findall(style) if setup else ())}
        own = [
            f"{f'from {home} ' if home else ''}import {', '.join(sorted(names))}"
            for home, names in sorted(self._project.items())
        ]
        groups = (sorted(standard, key=lambda line: (line[0] == "f", line)), sorted(self.runner), setup, own)
        return "\n\n".join("\n".join(group) for group in groups if group)


def _finds_itself(line: str) -> bool:
    """Whether it needs none of its file's variables."""
    node = _expression(line)
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} if node else {""}
    return names <= {"sys", "os", "pathlib", "Path", "str", "__file__", "abspath", "dirname", "join"}


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    for each in ast.iter_child_nodes(node):
        yield from _top_level(each) if isinstance(each, ast.If | ast.Try | ast.ExceptHandler) else [each]


def _defined_by(statement: ast.AST) -> list[str]:
    if isinstance(statement, _Function | ast.ClassDef):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    return [each.id for each in targets if isinstance(each, ast.Name)]


def _actual(call: ast.expr, expected: ast.expr, module: ast.Module, names: _Names) -> str:
    """The call, awaited or gathered in a list if its function needs that."""
    text = _spelled(call)
    called = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
    function = next((each for each in ast.walk(module) if isinstance(each, _Function) and each.name == called), None)
    yields = function and any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(function))
    if isinstance(function, ast.AsyncFunctionDef) and not yields:
        names.standard.add("import asyncio")
        return f"asyncio.run({text})"
    if yields and isinstance(expected, ast.List | ast.Name):
        return f"list({text})"
    return text if isinstance(call, ast.Call | ast.Attribute | ast.Subscript | ast.Tuple) else f"({text})"


def _spelled(node: ast.expr) -> str:
    """Written anew from the tree, so that nothing else of the text gets into the file."""
    text = ast.unparse(node)
    return text if '"' in text or "\\'" in text else text.replace("'", '"')


def _pytest(actual: str, expected: ast.expr, example: Example, names: _Names) -> str:
    value = _spelled(expected)
    if isinstance(expected, ast.Name):
        claim = f"with pytest.raises({value}):\n        {actual}"
    elif isinstance(ast.literal_eval(expected), float):
        claim = f"assert {actual} == pytest.approx({value})"
    else:
        claim = f"assert {actual} {'is' if value == 'None' else '=='} {value}"
    claim = {"True": f"assert {actual}", "False": f"assert not {actual}"}.get(value, claim)
    if claim.startswith("with") or claim.endswith(f"pytest.approx({value})"):
        names.runner.add("import pytest")
    return f"def test_{'_'.join(example.words)}():\n    {claim}"


def _unittest(actual: str, expected: ast.expr, example: Example, names: _Names) -> str:
    value = _spelled(expected)
    if isinstance(expected, ast.Name):
        claim = f"with self.assertRaises({value}):\n            {actual}"
    elif value in ("True", "False", "None"):
        claim = f"self.assert{'IsNone' if value == 'None' else value}({actual})"
    else:
        claim = f"self.assert{'Almost' * isinstance(ast.literal_eval(expected), float)}Equal({actual}, {value})"
    names.standard.add("import unittest")
    title = "".join(map(str.capitalize, example.words))
    return f"class Test{title}(unittest.TestCase):\n    def test_{'_'.join(example.words)}(self):\n        {claim}"


def _runs_one_module(check: Check, model: str | None, path: str) -> bool:
    """As `python test_cart.py` and `python -m unittest test_cart` do."""
    old, new = (re.escape(posixpath.basename(each or "").removesuffix(".py")) for each in (model, path))
    return bool(model and re.search(rf"\b{old}\b", check.command) and not re.search(rf"\b{new}\b", check.command))


def _standard_check(layout: ProjectLayout, package: str, root: str, folder: str) -> Check:
    source, start = (shlex.quote(relative(each, package)) for each in (root, folder))
    prefix = "" if root == package else f"PYTHONPATH={source} "
    options = "-q" if folder == package or layout.has(folder, "__init__.py") else f"discover -q -s {start}"
    return Check(f"{prefix}{environments(layout, package)[0].python} -m unittest {options}", package)
