"""Which tools beyond files and the shell a small model is shown. Each costs it attention, so few are. It blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....tools import Tool
from ....tools.common.terms import stems
from ....tools.registry import Registry, ToolGroup
from ...toolbox.toolbox import OFFERED
from .reading import CODE_KINDS
from .situation import Situation
from .sources import identifiers_in

MAX_SHOWN = 7

# Aries recalls unasked, so these tools are shown only to a request that names them.
_ONLY_BY_NAME = ("memory", "goals")
# NOTES.md says nothing about notes.
_FILE_NAME = re.compile(r"(?<!\S)(?!https?:|www\.)\S+\.\w{1,4}\b")
_ADDRESS = re.compile(r"https?://\S+|\S+@\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Extras:
    tools: Sequence[Tool] = ()
    may_find: bool = False
    # The request speaks of something that is not the project, such as the web.
    is_errand: bool = False


def extras_for(situation: Situation) -> Extras:
    toolbox, progress, registry = situation.toolbox, situation.progress, situation.toolbox.registry
    request = f"{situation.reading.keywords} {situation.request}"
    if not registry.has_at_hand("find_tools"):
        return Extras()
    words = stems(_FILE_NAME.sub(" ", request[:2000]))
    everything = [each for each in registry if each.name not in OFFERED]
    named = set(re.findall(r"\w+", request[:2000].lower()))
    # The user's own tools are few, and are there because they are wanted.
    own = [each for each in everything if not _topics(registry, each) and each.namespace not in _ONLY_BY_NAME]
    bare = _ADDRESS.sub(" ", request[:2000])
    about_code = situation.reading.kind in CODE_KINDS or bool(situation.named_files or identifiers_in(bare))
    groups = [each for each in registry.groups if words & stems(each.topics) and ("://" in request or not about_code)]
    shown = [
        *(found for query in progress.searches_for_tools for found in registry.search(query, everything)),
        *(each for each in everything if each.name in named and (each.namespace in _ONLY_BY_NAME or "_" in each.name)),
        *(each for each in own if each.name == "use_skill"),
        *registry.search(request, own),
        *_of_groups(registry, groups, bare),
    ]
    may_find = bool(own or toolbox.config.settings.mcp or groups)
    return Extras(list({each.name: each for each in shown}.values()), may_find, bool(groups) and not about_code)


def _topics(registry: Registry, tool: Tool) -> str:
    return group.topics if (group := registry.group_of(tool.name)) else ""


def _of_groups(registry: Registry, groups: Sequence[ToolGroup], request: str) -> list[Tool]:
    leads = [registry[name] for group in groups for name in group.leads if name in registry.names]
    others = [each for each in registry if registry.group_of(each.name) in groups and each not in leads]
    return [*leads, *registry.search(request, others)][:MAX_SHOWN]
