"""`aries eval --from-history`: a line for each commit whose tests are run, then the counts."""

from pathlib import Path

from ...agents.config import Config
from ...agents.evals.history.making import DEFAULT_LIMIT, Tally, make_tasks
from ...agents.evals.scratch import sandbox_status
from ...tools.common.text import counted
from ..signals import cancel_on_stop
from .output import print_json, print_table, print_text, tell


async def from_history(config: Config, folder: Path, limit: int | None, *, as_json: bool) -> int:
    cancel_on_stop()
    if not (status := await sandbox_status(config)).active:
        tell(f"warning: The tests of old commits will run in copies, with no sandbox. {status.detail}")
    tally = Tally()
    try:
        await make_tasks(config, folder, limit or DEFAULT_LIMIT, tally, tell)
    finally:
        if tally != Tally():
            _show(tally, folder, as_json=as_json)
    return 0


def _show(tally: Tally, folder: Path, *, as_json: bool) -> None:
    causes = tally.passed_over.most_common()
    if as_json:
        print_json(
            {"complete": bool(tally.ending), "made": tally.made, "kept": tally.kept, "passed_over": dict(causes)}
        )
        return
    if causes:
        print_table([("Passed over", "Because the commit"), *((f"{count:,}", cause) for cause, count in causes)])
    commits = len(tally.made) + len(tally.kept)
    print_text(f"{folder} has two tasks for each of {counted(commits, 'commit')}, {len(tally.made)} of them new.")
    print_text(tally.ending or "Run the same command to go on.")
