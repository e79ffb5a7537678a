"""The names that a top-level statement assigns or imports, and those that Python code uses without either."""

import builtins
import posixpath
import re
import symtable
import warnings
from collections.abc import Iterator

_ASSIGNED = re.compile(r"(?:(?:export|pub|const|let|var|static)\s+)*([\w.]+)\s*(?::[^=\n]+)?=(?!=)")
_TYPE = re.compile(r"(?:(?:export|pub)\s+)?(?:type|struct|enum|interface)\s+(\w+)")
_FIELD = re.compile(r"(\w+)\s*:[^=\n]+$")
_IMPORTED = re.compile(
    r"from\s+[\w.]+\s+import\b(?P<python>.*)|import\b(?P<module>[^'\"]*)\bfrom\s*['\"].*"
    r"|(?:const|let|var)\b(?P<common>[^=]*)=\s*require\(.*|import\s+(?P<plain>[\w., ]+)",
    re.DOTALL,
)
_FILENAME = "<aries-bindings>"


def assigned(statement: str) -> str:
    found = _ASSIGNED.match(statement) or _TYPE.match(statement) or _FIELD.match(statement)
    return found[1] if found else ""


def imported(statement: str) -> set[str]:
    """In Python and JavaScript; elsewhere nothing."""
    if not (found := _IMPORTED.fullmatch(statement)):
        return set()
    items = re.sub(r"#.*", "", found[str(found.lastgroup)]).split(",")
    return {names[-1].partition(".")[0] for item in items if (names := re.findall(r"[\w.$]+", item))}


def import_line(name: str, home: str, filename: str, source: str) -> str:
    """The usual way for a Python or JavaScript file to import `name` from the project's file `home`."""
    if filename.endswith(".py"):
        return f"from {home.removeprefix('src/').removesuffix('.py').replace('/', '.')} import {name}"
    if not filename.endswith((".js", ".mjs", ".cjs")):
        return ""
    path = posixpath.relpath(f"/{home}", posixpath.dirname(f"/{filename}"))
    path = path if path.startswith("../") else f"./{path}"
    if re.search(r"^(import|export) ", source, re.MULTILINE):
        return f"import {{ {name} }} from '{path}';"
    return f"const {{ {name} }} = require('{path.removesuffix('.js')}');"


def unbound_in_python(source: str) -> set[str]:
    """Names that would raise NameError. None are known of code that does not parse, or that imports `*`."""
    warnings.filterwarnings("ignore", module=_FILENAME)
    try:
        module = symtable.symtable(source, _FILENAME, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    if re.search(r"\bimport\s+\*", source):
        return set()
    shared = [each for each in _symbols(module) if each.is_global()] + module.get_symbols()
    bound = {each.get_name() for each in shared if each.is_assigned() or each.is_imported()}
    used = {each.get_name() for each in shared if each.is_referenced()}
    return {name for name in used - bound if not hasattr(builtins, name) and not name.startswith("__")}


def _symbols(scope: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for inner in scope.get_children():
        yield from inner.get_symbols()
        yield from _symbols(inner)
