"""`aries mind`."""

from dataclasses import asdict

from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.mind import profile
from ....agents.mind.report import report
from ....agents.mind.state import Mind
from ....agents.store.sessions import Store
from ...output import print_json, print_text, tell


async def show_mind(config: Config, session: str | None, *, keep_user: bool, forget_user: bool, as_json: bool) -> int:
    if keep_user and forget_user:
        raise UsageError("Give only one of --keep-user and --forget-user.")
    if forget_user:
        profile.forget(config)
        tell("No model of you is kept now.")
        return 0
    async with await Store.open(config) as store:
        found = [await store.find(session)] if session is not None else await store.recent(config.repository, 1)
        if not found:
            raise UsageError("This project has no session yet, so there is no state to show.")
        mind = Mind(await store.events(found[0].id))
    if keep_user:
        profile.keep(config, mind.user)
        tell(f"Kept in {profile.file_of(config)}, which you can edit. --forget-user deletes it.")
    kept = profile.read(config)
    if as_json:
        print_json({"session": found[0].id} | mind.as_json() | {"kept_user": kept and asdict(kept)})
    else:
        print_text(report(mind, kept))
    return 0
