"""Renaming, moving and removing. The model says only which names are meant. It blocks."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from ....tools import ToolError
from ....tools.code.merge import defined_names, import_line, imported, merge_definitions, top_level_names
from ....tools.code.roles import language_of
from ....tools.code.syntax import parse
from ... import events as ev
from ...locating.units import units_in
from ...repair.patch import Patch, patch_between
from ...repair.trial import TrialResult
from .context import Situation
from .file_changes import Plan, plan_files
from .progress import noted
from .schemas import chosen, one_of, question
from .sources import Sources, identifiers_in, unique, words_in
from .steps import Steps, blocked, can_test, trial_call

MAX_OPTIONS = 40

_STAYS_OR_MOVES = 'Does the user want `{name}` itself to stay where it is, or to move to {file}? {{"it":...}}'


def plan_change(situation: Situation) -> Plan | Steps:
    kind = situation.reading.kind
    if situation.job.paths:
        return plan_files(situation)
    if kind in ("rename", "remove"):
        return _rename(situation) if kind == "rename" else _remove(situation)
    plan = _move(situation) if kind in ("move", "change") else Plan(())
    return plan_files(situation) if plan == Plan(()) else plan


def _rename(situation: Situation) -> Plan | Steps:
    sources, words, coded = situation.sources, words_in(situation.request), identifiers_in(situation.request)
    code = [name for name in sources.names if language_of(name)]
    old = unique([*situation.definitions, *(name for name in coded if sources.mentioning([name], code))])
    old = old or [word for word in words[:MAX_OPTIONS] if sources.mentioning([word], situation.named_files)]
    new = [name for name in coded if name not in old] or words[:MAX_OPTIONS]
    if not old or sources.absent_in(situation.request):  # It may be a file that is renamed.
        return Plan(())
    text = 'Which name changes, and to what? {"old":...,"new":...}'
    if isinstance(names := _choices(situation, "rename", text, old=old, new=new), list):
        return names
    try:
        return _winner(renaming(sources, code, names["old"], names["new"])) if names else Plan(())
    except ToolError as error:
        return blocked(situation, str(error))


def _move(situation: Situation) -> Plan | Steps:
    sources = situation.sources
    homes = {
        name: paths[0]
        for name, paths in situation.definitions.items()
        if name in top_level_names(paths[0], sources.read(paths[0]) or "")
    }
    files = [*situation.named_files, *sources.absent_in(situation.request)]
    files = [each for each in files if language_of(each) and {each} != set(homes.values())]
    if not (homes and files):
        return Plan(())
    # A model seldom reads a move as one, so it is asked wherever a request names one definition and another file.
    if situation.reading.kind != "move":
        text = _STAYS_OR_MOVES.format(name=next(iter(homes)), file=files[0])
        fate = _choices(situation, "moves", text, it=["stays", "moves"]) if len(homes) == len(files) == 1 else {}
        if fate != {"it": "moves"}:
            return fate if isinstance(fate, list) else Plan(())
    text = 'What moves, and to which file? {"name":...,"to":...}'
    if isinstance(move := _choices(situation, "move", text, name=list(homes), to=files), list):
        return move
    if not move or move["to"] == homes[move["name"]]:
        return Plan(())
    if not situation.job.results and (patch := _moved(sources, move["name"], homes[move["name"]], move["to"])):
        return [
            trial_call(situation, [patch]) if can_test(situation, patch) else noted("trial", TrialResult(patch=patch))
        ]
    # It is written in its new place while it still stands in the old.
    return Plan([move["to"], homes[move["name"]]], moving=move["name"])


def _moved(sources: Sources, name: str, home: str, destination: str) -> Patch:
    """Empty if it needs anything else from its file, which takes a model."""
    source, there = sources.read(home) or "", sources.read(destination)
    unit = next((each for each in units_in(home, source) if each.full_name == name), None)
    if not (unit and there and (line := import_line(name, destination, home, source))):
        return ()
    code = "\n".join(source.split("\n")[unit.start : unit.end])
    around = top_level_names(home, source).union(*map(imported, source.split("\n"))) - {name}
    if not around.isdisjoint(re.findall(r"\w+", code)):
        return ()
    exports = f"\nmodule.exports = {{ {name} }};" * ("module.exports" in there)
    arrived = merge_definitions(destination, there, code + exports)
    left = merge_definitions(home, source, line, movable=[name])
    return patch_between(destination, there, arrived) + patch_between(home, source, left)


def _remove(situation: Situation) -> Plan | Steps:
    answers, sources, homes = situation.job.answers, situation.sources, situation.definitions
    if homes and "remove" not in answers:
        fields = {name: one_of(("delete", "keep")) for name in list(homes)[:MAX_OPTIONS]}
        text = f"For each of {', '.join(fields)}: does the user want all of it deleted, or kept? Reply in JSON."
        return [question("remove", text, (), **fields)]
    unwanted = [name for name in homes if chosen(answers["remove"], name, ["delete"])]
    patch: Patch = ()
    for path in unique(path for name in unwanted for path in homes[name]):
        source = sources.read(path) or ""
        patch += patch_between(path, source, merge_definitions(path, source, "", remove=unwanted))
    is_all = len(unwanted) == len(homes) and not sources.with_patch(patch).mentioning(unwanted, sources.code)
    if patch and is_all:
        return _winner(patch)
    plan = plan_files(situation)
    return Plan(plan.paths, unwanted=unwanted) if isinstance(plan, Plan) else plan


def _choices(situation: Situation, topic: str, text: str, **options: list[str]) -> dict[str, str] | list[ev.Event]:
    """One of each, or the question that gets them. Empty if the model's answer is none of them."""
    if all(len(each) == 1 for each in options.values()):
        return {name: each[0] for name, each in options.items()}
    if (answer := situation.job.answers.get(topic)) is None:
        return [question(topic, text, (), **{name: one_of(each) for name, each in options.items()})]
    found = {name: chosen(answer, name, each) for name, each in options.items()}
    return {name: each[0] for name, each in found.items()} if all(found.values()) else {}


def _winner(patch: Patch) -> Steps:
    return [noted("winner", TrialResult(patch=patch))]


MAX_FILES = 50

_OWNER = re.compile(rb"(\w*)\.\Z")


def renaming(sources: Sources, among: Sequence[str], old: str, new: str) -> Patch:
    """In each file that has `old` as an identifier. Strings and comments stay as they are."""
    if not (old.isidentifier() and new.isidentifier()):
        raise ToolError("Only an identifier can be renamed.")
    texts = {name: sources.read(name) or "" for name in sources.mentioning([old], among)}
    if len(texts) > MAX_FILES:
        raise ToolError(f"{old} is in more than {MAX_FILES} files, which is too many to rename.")
    if any(new in defined_names(name, text) | top_level_names(name, text) for name, text in texts.items()):
        raise ToolError(f"The name {new} is taken.")
    homes = [PurePosixPath(name).stem for name, text in texts.items() if old in top_level_names(name, text)]
    renamed = {name: _renamed(name, text, old.encode(), new.encode(), homes) for name, text in texts.items()}
    if patch := tuple(each for name, text in renamed.items() for each in patch_between(name, texts[name], text)):
        return patch
    raise ToolError(f"No code has the name {old}.")


def _renamed(name: str, source: str, old: bytes, new: bytes, homes: Collection[str]) -> str:
    root, data = parse(name, source), source.encode(errors="replace")
    if root is None or data.decode() != source:
        return source
    end = len(data)
    while (start := data.rfind(old, 0, end)) >= 0:
        node = root.descendant_for_byte_range(start, start + len(old))
        # After a dot, a module's function is meant only if that module stands before it.
        owner = _OWNER.search(data[max(start - 100, 0) : start])
        foreign = homes and owner and owner[1].decode() not in (*homes, "exports")
        if node and node.type.endswith(("identifier", "identifier_pattern")) and node.text == old and not foreign:
            data = data[:start] + new + data[start + len(old) :]
        end = start
    return data.decode()
