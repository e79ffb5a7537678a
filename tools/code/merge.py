"""Putting functions and classes into a source file by name, leaving the rest of it alone."""

import builtins
import posixpath
import re
import symtable
import textwrap
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from .syntax import Definition, definitions, parse, text_of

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


_IMPORTS = frozenset(
    {"import_statement", "import_from_statement", "import_declaration", "use_declaration", "preproc_include"}
)
_EXPORTS = re.compile(r"module\.exports\s*=\s*\{\s*([\w$,\s]*?),?\s*\}(;?)")


@dataclass(frozen=True)
class _Patch:
    start: int
    end: int
    lines: list[str]


@dataclass(frozen=True)
class _Statement:
    """What stands at the top level and is no definition."""

    kind: str
    text: str
    start: int
    end: int

    @property
    def is_import(self) -> bool:
        return self.kind in _IMPORTS or bool(imported(self.text))


class _Source:
    def __init__(self, filename: str, text: str) -> None:
        self.text = text
        self.lines = text.removesuffix("\n").split("\n")
        self.root = parse(filename, text)
        self.definitions = list(definitions(self.root)) if self.root else []
        defined = {definition.outer_start for definition in self.definitions}
        self.statements = [
            _Statement(node.type, text_of(node), node.start_point.row, node.start_point.row + _height(text_of(node)))
            for node in (self.root.named_children if self.root else [])
            if node.start_point.row not in defined and not node.is_error
        ]

    def indent_of(self, definition: Definition) -> str:
        line = self.lines[definition.start]
        return line[: len(line) - len(line.lstrip())]

    def counterpart(self, wanted: Definition, parameters: str = "?") -> Definition | None:
        named = [definition for definition in self.definitions if definition.name == wanted.name]
        exact = [each for each in named if each.owner == wanted.owner]
        overloads = exact or ([] if wanted.owner else named)
        if same := [each for each in overloads if self.parameters_of(each) == parameters]:
            return same[-1] if exact or len(same) == 1 else None
        # A method is often written without its class.
        return exact[-1] if exact else named[0] if len(named) == 1 and not wanted.owner else None

    def parameters_of(self, definition: Definition) -> str:
        return "".join(self.lines[definition.start].partition("(")[2].partition(")")[0].split())

    def fields_of(self, owner: Definition) -> dict[str, int]:
        """The lines of what a class assigns before its first method."""
        end = min((each.outer_start for each in self.definitions if each.owner == owner.name), default=owner.end)
        return {name: row for row in range(owner.start + 1, end) if (name := assigned(self.lines[row].strip()))}

    def removal(self, start: int, end: int) -> _Patch:
        while start and not self.lines[start - 1].strip() and not "".join(self.lines[end : end + 1]).strip():
            start -= 1
        while not start and end < len(self.lines) and not self.lines[end].strip():
            end += 1
        return _Patch(start, end, [])


def defined_names(filename: str, source: str) -> set[str]:
    """Its functions, classes and methods."""
    return {definition.name for definition in _Source(filename, source).definitions}


def top_level_names(filename: str, source: str) -> set[str]:
    """What another file could import from it."""
    parsed = _Source(filename, source)
    constants = {assigned(statement.text) for statement in parsed.statements if not statement.is_import}
    return {definition.name for definition in parsed.definitions if not definition.owner} | constants - {""}


def is_script(filename: str, source: str) -> bool:
    """Whether it does work at its top level, which has no name to be replaced by."""
    acts = re.compile(r"(?:expression|if|for|for_in|while|with|try)_statement|command|pipeline")
    statements = (statement for statement in _Source(filename, source).statements if acts.fullmatch(statement.kind))
    return any(not assigned(statement.text) and not statement.text.startswith(('"', "'")) for statement in statements)


def merge_definitions(
    filename: str,
    source: str,
    code: str,
    *,
    ignore: Collection[str] = (),
    remove: Collection[str] = (),
    movable: Collection[str] = (),
) -> str:
    """`source` with the definitions, imports and constants of `code`. Other statements in `code` are examples.

    Names in `ignore` are not added, and those in `remove` go unless `code` defines them. So do those in `movable`,
    if `code` imports them.
    """
    old, new = _Source(filename, source), _Source(filename, textwrap.dedent(code))
    if not new.definitions and (wrapped := _Source(filename, f"class _ {{\n{code}\n}}")).definitions[1:]:
        new = wrapped  # Where braces make blocks, a method parses only inside a class.
        new.definitions = [replace(each, owner="") for each in new.definitions[1:]]
    new.definitions = [each for each in new.definitions if (each.owner or each.name) not in ignore]
    new.statements = [statement for statement in new.statements if assigned(statement.text) not in ignore]
    stem = re.escape(PurePath(filename).stem)
    itself = re.compile(rf"""from [\w.]*\b{stem} import|['"]\./{stem}(\.\w+)?['"]""")
    imports = [each for each in _needed_imports(old, new) if not itself.search(each.text)]
    gone = {*remove, *(name for statement in imports for name in imported(statement.text) if name in movable)}
    gone -= {each.name for each in new.definitions} | {assigned(s.text) for s in new.statements if not s.is_import}
    patches = [
        *_import_patches(old, imports),
        *_constant_patches(old, new),
        *_definition_patches(old, new),
        *_removals(old, gone, remove),
        *_export_patches(old, new, remove),
    ]
    lines, limit = list(old.lines), len(old.lines)
    for patch in reversed(sorted(patches, key=lambda each: (each.start, each.end))):  # noqa: C413
        if patch.end <= limit:
            lines[patch.start : patch.end] = patch.lines
            limit = patch.start
    return "\n".join(lines) + ("\n" if source.endswith("\n") else "")


def _definition_patches(old: _Source, new: _Source) -> Iterator[_Patch]:
    classes = {definition.name: definition for definition in old.definitions if definition.is_class}
    gap = ["", ""] if "\n\n\n" in "\n".join(old.lines) or old.root is None or old.root.type == "module" else [""]
    whole: set[str] = set()
    for written in new.definitions:
        if written.owner in whole:
            continue
        present = _replaced_by(old, new, written)
        if written.is_class and present and _would_lose(old, new, present, written):
            yield from _field_patches(old, new, present, written)
            continue  # Only a part of it is given, and its methods are merged one by one.
        if written.is_class:
            whole.add(written.name)
        if present:
            # Decorators stay unless new ones are given.
            start = present.start if written.start == written.outer_start else present.outer_start
            first, *rest = _moved(new, written, old.indent_of(present))
            if old.lines[start].startswith("export ") and not first.startswith("export "):
                first = re.findall(r"export (?:default )?", old.lines[start])[0] + first
            yield _Patch(start, present.end, [first, *rest])
            continue
        owner = written.owner
        if not owner and classes and re.search(r"\(\s*(self|cls)\b", new.lines[written.start]):
            owner = list(classes)[-1]
        siblings = [each for each in old.definitions if each.owner == (owner if owner in classes else "")]
        if owner in classes and not siblings and old.root and old.root.type == "module":
            yield _Patch(classes[owner].end, classes[owner].end, ["", *_moved(new, written, "    ")])
        elif not old.definitions:
            end = next((each.start for each in old.statements if _EXPORTS.fullmatch(each.text)), len(old.lines))
            yield _Patch(end, end, gap + _moved(new, written, ""))
        else:
            last = (siblings or old.definitions)[-1]
            yield _Patch(last.end, last.end, ([""] if last.owner else gap) + _moved(new, written, old.indent_of(last)))


def _replaced_by(old: _Source, new: _Source, written: Definition) -> Definition | None:
    """None where a name is shared by two different things."""
    heading, parameters = new.lines[written.start].strip(), new.parameters_of(written)
    if heading.startswith("impl"):
        return next((each for each in old.definitions if old.lines[each.start].strip() == heading), None)
    present = old.counterpart(written, parameters)
    if not present or old.parameters_of(present) == parameters:
        return present
    is_function = heading.startswith(("def ", "async def ")) and not re.match(r"(self|cls)\b", parameters)
    is_setter = ".setter" in new.lines[written.outer_start] or heading.startswith("set ")
    return None if is_setter or (is_function and present.owner and not written.owner) else present


def _would_lose(old: _Source, new: _Source, present: Definition, written: Definition) -> bool:
    """Whether the class as written lacks a method, a field, the bases or the docstring that it has now."""

    def parts(source: _Source, owner: Definition) -> set[str]:
        heading, *body = source.lines[owner.start : owner.end]
        marks = {"bases": re.search(r"\(\w|extends|implements", heading), "doc": "".join(body[:1]).lstrip()[:1] == '"'}
        methods = {f"{definition.name}()" for definition in source.definitions if definition.owner == owner.name}
        return {*methods, *source.fields_of(owner), *(f"<{name}>" for name, found in marks.items() if found)}

    return bool(parts(old, present) - parts(new, written))


def _field_patches(old: _Source, new: _Source, present: Definition, written: Definition) -> Iterator[_Patch]:
    fields = old.fields_of(present)
    end = max(fields.values(), default=present.start) + 1
    for name, row in new.fields_of(written).items():
        yield _Patch(*((fields[name], fields[name] + 1) if name in fields else (end, end)), [new.lines[row]])


def _needed_imports(old: _Source, new: _Source) -> list[_Statement]:
    """Those that only an example needs are left out."""
    code = [
        line for source in (old, new) for each in source.definitions for line in source.lines[each.start : each.end]
    ]
    code += [new.lines[row] for each in new.definitions for row in range(each.outer_start, each.start)]
    code += [statement.text for statement in old.statements]
    code += [statement.text for statement in new.statements if assigned(statement.text).isupper()]
    words = set(re.findall(r"[\w$]+", "\n".join(code)))
    alone = all(statement.is_import for statement in new.statements) and not new.definitions
    own = {definition.name for definition in new.definitions}
    return [
        each
        for each in new.statements
        if each.is_import and (alone or not imported(each.text) or imported(each.text) & words - own)
    ]


def _import_patches(old: _Source, imports: list[_Statement]) -> Iterator[_Patch]:
    present = [statement for statement in old.statements if statement.is_import]
    known = {each.text.replace('"', "'").rstrip(";") for each in present}
    lines = [
        line
        for each in imports
        if each.text.replace('"', "'").rstrip(";") not in known
        for line in each.text.split("\n")
    ]
    if not lines:
        return
    names, kept = {name for statement in imports for name in imported(statement.text)}, {each.text for each in imports}
    fresh = {name for each in imports if each.text.split("\n")[0] in lines for name in imported(each.text)}
    outdated = [s for s in present if s.text not in kept and imported(s.text) & fresh and imported(s.text) <= names]
    if not outdated and fresh and fresh <= {name for each in present for name in imported(each.text)}:
        return
    for n, each in enumerate(outdated):
        yield _Patch(each.start, each.end, [] if n else lines)
    if not outdated:
        first_definition = old.definitions[0].outer_start if old.definitions else len(old.lines)
        place = max((each.end for each in present if each.end <= first_definition), default=0)
        yield _Patch(place, place, lines) if place else _at_top(old, _after_heading(old.statements), lines)


def _constant_patches(old: _Source, new: _Source) -> Iterator[_Patch]:
    present = {assigned(each.text): each for each in reversed(old.statements)}
    first_definition = old.definitions[0].outer_start if old.definitions else len(old.lines)
    above = [each for each in old.statements if each.end <= first_definition and each.kind != "comment"]
    top, added = max((each.end for each in above), default=0), []
    used = "\n".join(line for definition in new.definitions for line in new.lines[definition.start : definition.end])
    leading = min((definition.start for definition in new.definitions), default=0)
    for each in new.statements:
        name, lines = assigned(each.text), new.lines[each.start : each.end]
        if not name or each.is_import or _EXPORTS.fullmatch(each.text):
            continue
        if new.definitions and each.start > leading and name.isidentifier() and name.islower():
            continue  # It shows the code in use.
        if name in present:
            yield _Patch(present[name].start, present[name].end, lines)
        elif name[0].isupper() or (each.start < leading and re.search(rf"\b{re.escape(name)}\b", used)):
            added += lines
    if added:
        yield _Patch(top, top, added) if above and assigned(above[-1].text) else _at_top(old, top, added)


def _removals(old: _Source, gone: set[str], wanted: Collection[str]) -> Iterator[_Patch]:
    for definition in old.definitions:
        if definition.name in gone and (not definition.owner or definition.name in wanted):
            yield old.removal(definition.outer_start, definition.end)
    for each in old.statements:
        if not each.is_import and assigned(each.text) in gone:
            yield old.removal(each.start, each.end)


def _export_patches(old: _Source, new: _Source, remove: Collection[str]) -> Iterator[_Patch]:
    """A CommonJS module's list of exports only grows, since the code given is only a part of the module."""
    before = {definition.name for definition in old.definitions if not definition.owner}
    for each in old.statements:
        if listed := _EXPORTS.fullmatch(each.text):
            names = re.findall(r"[\w$]+", listed[1])
            more = [d.name for d in new.definitions if not d.owner and not old.counterpart(d) and before <= set(names)]
            given = (found[1] for s in new.statements if (found := _EXPORTS.fullmatch(s.text)))
            more += [
                n for s in new.statements if (n := assigned(s.text)).isupper() and not s.is_import and n not in old.text
            ]
            more += re.findall(r"[\w$]+", " ".join(given))
            if (wanted := [name for name in dict.fromkeys(names + more) if name not in remove]) != names:
                yield _Patch(each.start, each.end, [f"module.exports = {{ {', '.join(wanted)} }}{listed[2]}"])


def _at_top(old: _Source, place: int, lines: list[str]) -> _Patch:
    """`lines` at `place`, set off by blank lines."""
    below = [""] if "".join(old.lines[place : place + 1]).strip() else []
    return _Patch(place, place, ([""] if place else []) + lines + below)


def _after_heading(statements: list[_Statement]) -> int:
    """The line after a file's opening comments, docstring or package clause."""
    line = 0
    for each in statements:
        opens = each.kind == "comment" or each.kind.startswith("package") or each.text.startswith(('"', "'", "#!"))
        if each.start > line + 1 or not opens:
            break
        line = each.end
    return line


def _height(text: str) -> int:
    return text.rstrip("\n").count("\n") + 1


def _moved(source: _Source, definition: Definition, indent: str) -> list[str]:
    own = source.indent_of(definition)
    lines = source.lines[definition.outer_start : definition.end]
    return [indent + line.removeprefix(own) if line.strip() and line.startswith(own) else line for line in lines]
