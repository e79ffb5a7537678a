"""`aries dream`."""

from dataclasses import asdict

from ...agents.config import Config
from ...agents.loop.model_selector import ModelSelector
from ...agents.memory.dream.dreamer import Dreamer
from ...agents.memory.hook import MemoryHook
from ...agents.session.state import State
from ...agents.store.sessions import Store
from ...agents.views import describe
from .output import print_json, print_text, tell


async def dream_once(config: Config, *, as_json: bool) -> int:
    keeper, selector = MemoryHook(config), ModelSelector(config)
    try:
        for problem in await keeper.use(lambda library: library.problems()):
            tell(f"warning: {problem}")
        async with await Store.open(config) as store:
            dream = await Dreamer(keeper.library, store, lambda: selector.choose(State())).dream()
    finally:
        await selector.close()
        await keeper.close()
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
