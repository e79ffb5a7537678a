"""`aries dream`."""

from dataclasses import asdict

from ....agents.agent.features import AgentMemory
from ....agents.config import Config
from ....agents.store.sessions import Store
from ....agents.views import describe
from ...output import print_json, print_text, tell


async def dream_once(config: Config, *, as_json: bool) -> int:
    async with await Store.open(config) as store, AgentMemory.open(config, store) as memory:
        for problem in await memory.use(lambda memories: memories.problems()):
            tell(f"warning: {problem}")
        dream = await memory.dream()
    if as_json:
        print_json(asdict(dream))
    else:
        print_text("\n\n".join(filter(None, ["\n".join(dream.lines), dream.diff])))
        if dream.learnt or dream.proposed:
            tell("`aries memory review` lists proposals, and `aries dream --undo` takes this back.")
        if dream.cost:
            tell(f"It cost {describe.dollars(dream.cost)}.")
    if dream.trouble:
        tell(f"aries: {dream.trouble}")
    return int(bool(dream.trouble))
