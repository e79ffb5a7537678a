"""What a goal has changed, as git writes it."""

import asyncio
from collections import defaultdict
from contextlib import aclosing
from pathlib import Path

from ..config import Config, load_config
from ..errors import AriesError
from ..scheduling.model import Goal, Tree
from ..workspace.folder import project_folder
from ..workspace.git import ABSENT, GitError, ShadowGit
from ..workspace.journal import KEPT_RUNS, Journal
from ..workspace.planner import AttributedStep, steps_of
from ..workspace.workspace import Workspace
from .worktrees import Worktrees


async def diffs_of(tree: Tree, here: Config) -> list[tuple[str, str]]:
    """Each file's name and diff, which is empty for a secret or very large one.

    For a coder whose work has not been merged, they are those of its worktree.
    """
    project = Path(tree.goal.project)
    config = await asyncio.to_thread(load_config, project, project=project, environment=here.environment)
    try:
        async with aclosing(Worktrees(config, tree.goal)) as worktrees:
            diffs = await _in_project(tree, config) or await unmerged_diffs(tree.goal, worktrees)
    except (GitError, OSError) as error:
        raise AriesError(f"The checkpoints cannot be used: {error}") from None
    if not diffs and tree.goal.outcome.changed:
        raise AriesError(
            f"There are no checkpoints of goal {tree.goal.id} here. They are kept on the machine that ran it, "
            f"for 30 days and the project's last {KEPT_RUNS} runs."
        )
    return diffs


async def _in_project(tree: Tree, config: Config) -> list[tuple[str, str]]:
    runs = await asyncio.to_thread(Journal(project_folder(config) / "runs").runs)
    began = {node.goal.session: node.goal.created for node in tree}
    changes = sorted((change for run in runs for change in run.changes), key=lambda change: change.time)
    # A goal may have gone on in a session that had made changes before.
    own = {id(c) for run in runs if run.session in began for c in run.changes if c.time >= began[run.session]}
    if not own:
        return []
    workspace = Workspace(config)
    try:
        await workspace.fingerprint()
        mine, others = ([each for each in changes if (id(each) in own) is wanted] for wanted in (True, False))
        steps = await steps_of(workspace.git, None, mine, others)
        spans = defaultdict[tuple[str, str], list[str]](list)
        for path, some in steps.items():
            for span in _spans(some[::-1]):
                spans[span].append(path)
        diffs = [each for span, paths in spans.items() for each in await _diffs(workspace.git, *span, set(paths))]
    finally:
        await workspace.close()
    return sorted(diffs, key=lambda each: each[0])


def _spans(steps: list[AttributedStep]) -> list[tuple[str, str]]:
    """Pairs of fingerprints: one for a file, unless somebody else has changed it in between."""
    spans: list[tuple[str, str]] = []
    for earlier, step in zip([None, *steps], steps, strict=False):
        goes_on = earlier and earlier.sides[1] == step.sides[0]
        spans.append((spans.pop()[0] if goes_on else step.change.before, step.change.after))
    return spans


async def unmerged_diffs(goal: Goal, worktrees: Worktrees) -> list[tuple[str, str]]:
    if not goal.base or not await asyncio.to_thread(worktrees.path_of(goal).is_dir):
        return []
    await worktrees.snapshot()
    diffs = await _diffs(worktrees.git, goal.checked_out or goal.base, await worktrees.result(goal))
    is_given_up = set(goal.conflicts).isdisjoint(path for path, _ in diffs)
    return await _diffs(worktrees.git, *goal.first_try) if goal.first_try and is_given_up else diffs


async def _diffs(git: ShadowGit, before: str, after: str, paths: set[str] | None = None) -> list[tuple[str, str]]:
    pairs = {path: pair for path, pair in (await git.differences(before, after)).items() if not paths or path in paths}
    missing = await git.missing({entry.blob for pair in pairs.values() for entry in pair} - {ABSENT.blob})
    diffs = []
    for path, pair in pairs.items():
        is_kept = missing.isdisjoint(entry.blob for entry in pair)
        diff = await git("diff-tree", "-r", "-p", "--binary", before, after, "--", path) if is_kept else b""
        diffs.append((path, diff.decode(errors="surrogateescape")))
    return diffs
