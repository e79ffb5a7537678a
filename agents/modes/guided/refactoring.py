"""Renaming, moving and removing. The model says only which names are meant. It blocks."""

import re

from ....tools import ToolError
from ....tools.code.merge import import_line, imported, merge_definitions, top_level_names
from ....tools.code.roles import language_of
from ... import events as ev
from ...locating.units import units_in
from ...repair.patch import Patch, patch_between
from ...repair.trial import TrialResult
from .forms import chosen, one_of, question
from .job import noted
from .renaming import renaming
from .situation import Situation
from .sources import Sources, identifiers_in, unique, words_in
from .steps import Steps, blocked, can_test, trial_call
from .writing import Plan, plan_files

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
