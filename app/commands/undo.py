"""`aries undo` and `aries redo`."""

import os

import click

from ...agents.config import Config
from ...agents.workspace.reversal import Reversal
from ...agents.workspace.undo import NOT_COVERED, Undo
from ...agents.workspace.workspace import Workspace
from ...tools.text import counted, reveal_controls
from .output import print_json, tell


async def take_back(config: Config, *, redo: bool, dry_run: bool, yes: bool, as_json: bool) -> int:
    workspace = Workspace(config)
    try:
        undo = Undo(workspace)
        proposal = await (undo.redo() if redo else undo.last_run())
        reversal = proposal.reversal
        if not as_json:
            print(reveal_controls("\n  ".join([f"{proposal.heading}:", *reversal.lines()])), flush=True)
        asks = os.isatty(0) and os.isatty(2) and not (yes or as_json)
        if not dry_run:
            if asks and not click.confirm("Go ahead?", err=True):
                return 1
            reversal = await undo.apply(proposal)
    finally:
        await workspace.close()
    if as_json:
        print_json({"run": proposal.runs[-1].title, "changed": sorted(reversal.files), "left": reversal.left})
    elif not dry_run:
        _report(reversal, proposal.reversal, redo=redo)
    return 1 if reversal.left else 0


def _report(done: Reversal, planned: Reversal, *, redo: bool) -> None:
    for path in done.left.keys() - planned.left.keys():
        tell(f"{path} could not be written: {done.left[path]}.")
    left = f", and left {len(done.left):,} alone" if done.left else ""
    way_back = "" if redo else f" `aries redo` takes this back.\n{NOT_COVERED}"
    tell(f"Changed {counted(len(done.files), 'file')}{left}.{way_back}")
