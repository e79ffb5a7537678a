"""`aries undo` and `aries redo`."""

import os

from ....agents.config import Config
from ....agents.workspace.recorder import Recorder
from ....agents.workspace.reversal import Reversal
from ....agents.workspace.undo import Undo, listing
from ....agents.workspace.workspace import Workspace
from ....tools.common.text import counted, reveal_controls
from ...output import print_json, tell
from ..asking import confirm

MAX_FAILURES_LISTED = 20


async def take_back(config: Config, *, redo: bool, dry_run: bool, yes: bool, as_json: bool) -> int:
    recorder = Recorder(config, Workspace(config))
    try:
        undo = Undo(recorder)
        proposal = await (undo.redo() if redo else undo.last_run())
        reversal = proposal.reversal
        if not as_json:
            print(reveal_controls("\n  ".join([f"{proposal.heading}:", *listing(reversal)])), flush=True)
        asks = os.isatty(0) and os.isatty(2) and not (yes or as_json)
        if not dry_run:
            if asks and not await confirm("Go ahead?"):
                return 1
            reversal = await undo.apply(proposal)
    finally:
        await recorder.close()
    if as_json:
        changed = {"changed": list(reversal.verbs), "unsure": sorted(reversal.unsure)}
        print_json({"run": proposal.runs[-1].title, **changed, "left": reversal.left})
    elif not dry_run:
        _report(reversal, redo=redo)
    return 1 if reversal.left else 0


def _report(done: Reversal, *, redo: bool) -> None:
    for path in sorted(done.failed)[:MAX_FAILURES_LISTED]:
        tell(f"{path} could not be written: {done.left[path]}.")
    left = f", and left {len(done.left):,} alone" if done.left else ""
    way_back = "" if redo else " `aries redo` takes this back."
    way_on = f" Mend the cause, and run `aries {'redo' if redo else 'undo'}` again." if done.failed else way_back
    tell(f"Changed {counted(len(done.verbs), 'file')}{left}.{way_on}")
