"""Running a function as it was and as it is on inputs near its tests' own, to find a new crash or hang.

The tests run once, in a tree where the function has both definitions and a probe sees each call. So the probe varies
live arguments, with the tests' fixtures in place. Everything but that one function is the new code on both sides.
"""

import asyncio
import json
import posixpath
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...tools.code.roles import language_of
from ...tools.code.syntax import Definition, definitions, members, parse, text_of
from ...tools.shell.network import needs_network
from ..proof.command_steps import relative
from ..proof.model import Check, File, Selection, Tree
from ..proof.reports.files import json_object, string
from ..proof.runner import CheckRunner
from ..proof.scratch import ScratchError

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_FAULTS = 3
MAX_LINE_CHARACTERS = 300
# The probes' own share is about two seconds. The rest is for the tests, which are stopped when it is over.
RUN_SECONDS = 8
# With the making of the tree, and the wait for a turn to run.
MAX_SECONDS = 12

_PROBES = Path(__file__).with_name("probes")

# It stands beside the rewritten file.
PROBE_FOLDER = ".aries-nearby"

_FIND_PROBE = f'__import__("sys").path.append(__import__("os").path.abspath(__file__ + "/../{PROBE_FOLDER}"))'
_SCRIPT_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function")


@dataclass(frozen=True)
class Comparison:
    # How many inputs were tried.
    tried: int = 0
    # A line for each input on which the old code returns and the new does not, smallest input first.
    faults: tuple[str, ...] = ()


async def compare(
    runner: CheckRunner, check: Check, old: Tree, new: Tree, path: str, name: str, selection: Selection | None
) -> Comparison:
    """Compare the function `name` in `path`, whose fix the tests in `selection` are for. What goes wrong gives less."""
    with suppress(TimeoutError, ScratchError, OSError, UnicodeError):
        async with asyncio.timeout(MAX_SECONDS):
            # Made-up arguments must reach nothing outside the tree.
            if needs_network(check.command) or not await runner.is_isolated():
                return Comparison()
            if tree := await asyncio.to_thread(_probed_tree, runner.project, old, new, path, name, selection):
                report = await runner.run(_probed_check(check, path), tree, _whole_files(selection))
                return _read(report.output)
    return Comparison()


def _probed_tree(project: Path, old: Tree, new: Tree, path: str, name: str, selection: Selection | None) -> Tree | None:
    before, after = (tree[path] if path in tree else File((project / path).read_bytes()) for tree in (old, new))
    if not before or not after:
        return None
    source = with_both_definitions(path, name, before.content.decode(), after.content.decode())
    if source is None:
        return None
    plan = {"name": name, "tests": [test.path[-1] for test in selection.tests if test.path] if selection else []}
    probes = {each.name: each.read_bytes() for each in _PROBES.glob("*.*")} | {"plan.json": json.dumps(plan).encode()}
    added = {posixpath.join(_folder(path), each): File(content) for each, content in probes.items()}
    return {**new, **added, path: replace(after, content=source.encode())}


def _folder(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), PROBE_FOLDER)


def _probed_check(check: Check, path: str) -> Check:
    """It prints the probe's records in place of the tests' output, also if the tests take too long."""
    folder = shlex.quote(relative(_folder(path), check.folder))
    script = (
        f'nearby="$PWD"/{folder}; export NODE_OPTIONS="$NODE_OPTIONS --require \\"$nearby/nearby.cjs\\""\n'
        f'{{ (:; {check.command}\n); : >"$nearby/ended"; }} >/dev/null 2>&1 &\n'
        f"until [[ -e $nearby/ended ]] || ((SECONDS >= {RUN_SECONDS})); do sleep 0.05; done\n"
        """[[ -e $nearby/ended ]] && echo '{"kind": "ended"}'; cat "$nearby/records.jsonl\""""
    )
    return Check(script, check.folder)


def _whole_files(selection: Selection | None) -> Selection | None:
    """The other tests of a file give more inputs, and show which exceptions are meant."""
    files = [*selection.files, *(test.file for test in selection.tests if not test.is_lint)] if selection else []
    return Selection(tuple(dict.fromkeys(files))) if files and all(files) else None


def _read(output: str) -> Comparison:
    """Each line has a `kind`: `tried`, `meant` with the `error` that a test got, `fault`, or `ended`."""
    records = [json_object(line) for line in output.split("\n")]
    kinds = [record.get("kind") for record in records]
    meant = {string(record.get("error")) for record in records if record.get("kind") == "meant"}
    faults = [
        record
        for record in records
        if record.get("kind") == "fault"
        and string(record.get("error")) not in meant
        # A test that did not get its turn may expect what the code raises on purpose.
        and ("ended" in kinds or not record.get("is_deliberate"))
    ]
    faults.sort(key=lambda fault: (len(string(fault.get("call"))), string(fault.get("call"))))
    return Comparison(kinds.count("tried"), tuple(dict.fromkeys(map(_describe, faults)))[:MAX_FAULTS])


def _describe(fault: dict[str, object]) -> str:
    call, before, error, message = (string(fault.get(key)) for key in ("call", "before", "error", "message"))
    now = f"raises {error}: {message}".removesuffix(": ") if error else "hangs"
    return " ".join(f"{call} returned {before} before, and now {now}".splitlines())[:MAX_LINE_CHARACTERS]


def with_both_definitions(path: str, name: str, old: str, new: str) -> str | None:
    """None if the language has no probe, or the function is not a changed one that both versions have."""
    before, after = parse(path, old), parse(path, new)
    if before and after and language_of(path) == "python":
        return _python(_python_functions(before, old, name), _python_functions(after, new, name), new)
    if before and after and language_of(path) == "node":
        return _script(_script_function(before, name), _script_function(after, name), new)
    return None


def _python_functions(root: "Node", source: str, name: str) -> dict[str, Definition]:
    """By their text. Overloads and the parts of a property share a name."""
    lines = source.split("\n")
    named = (each for each in definitions(root) if f"{each.owner}.{each.name}".lstrip(".") == name)
    return {"\n".join(lines[each.start : each.end]): each for each in named if not each.is_class}


def _python(before: dict[str, Definition], after: dict[str, Definition], source: str) -> str | None:
    old = next((text for text in before if text not in after), None)
    new = next((each for text, each in after.items() if text not in before), None)
    if not old or not new:
        return None
    indent = old[: len(old) - len(old.lstrip())]
    lines = source.split("\n")
    lines.insert(new.start, f'{indent}@__import__("_aries_nearby").watch(_aries_old)')
    lines[new.outer_start : new.outer_start] = [
        indent + _FIND_PROBE,
        re.sub(r"def\s+\w+", "def _aries_old", old, count=1),
    ]
    return "\n".join(lines)


def _script_function(root: "Node", name: str) -> "Node | None":
    """At the top of a module, whether it is declared, or assigned to a variable or an export."""
    for _, node in members(root):
        if node.type in ("expression_statement", "variable_declaration"):
            node = node.named_children[0]
        label = text_of(node.child_by_field_name("name") or node.child_by_field_name("left"))
        value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
        names = (re.sub(r"^(module\.)?exports\.", "", label), text_of(value.child_by_field_name("name")))
        is_free = "." not in names[0] or label == "module.exports"
        if value.type in _SCRIPT_FUNCTIONS and is_free and name in (label, *names):
            return value
    return None


def _script(old: "Node | None", new: "Node | None", source: str) -> str | None:
    if not old or not new or old.text == new.text:
        return None
    name = text_of(new.child_by_field_name("name"))
    call = f"process.ariesNearby({text_of(old)}, {text_of(new)}, this, ariesInput)"
    both = f"function {name}(...ariesInput) {{ return {call}; }}"
    data = source.encode()
    rewritten = data[: new.start_byte].decode() + both + data[new.end_byte :].decode()
    return "// @ts-nocheck\n" + re.sub(r"\A#!.*", "", rewritten)
