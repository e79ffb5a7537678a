"""A ledger that is fed by real tools, with no model and no loop."""

from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.ledger.ledger import Ledger
from aries.agents.ledger.snapshot import ProjectSnapshot
from aries.agents.workspace.workspace import Workspace


class Observed:
    """`await observed(name, **arguments)` runs a tool, and logs its result as a run would."""

    def __init__(self, tools, request="", *, checkpoints=True):
        self.tools = tools
        self.checkpoints = checkpoints
        self.workspace = Workspace(load_config(tools.project.root))
        self.ledger = Ledger(ev.RunStarted(prompt=request))
        self.calls = 0

    def next_run(self, request=""):
        self.ledger = Ledger(ev.RunStarted(prompt=request), self.ledger)

    async def __call__(self, name, /, **arguments):
        self.calls += 1
        call = {"call_id": f"call{self.calls}", "seq": self.calls}
        before = await self._fingerprint()
        self.ledger.apply(ev.CallStarted(before=before, **call))
        result = await self.tools(name, **arguments)
        after = await self._fingerprint()
        written = [each.target for each in result.evidence if each.kind == "file"]
        changed = tuple(dict.fromkeys([*written, *(await self.workspace.changes(before, after) or ())]))
        said = {"ok": result.ok, "output": result.output, "evidence": result.evidence, "diff": result.diff}
        self.ledger.apply(
            ev.ToolFinished(name=name, acted=True, before=before, after=after, changed=changed, **said, **call)
        )
        return result

    async def bash(self, command):
        """Outside the sandbox, whose loopback is not the test's."""
        return await self("bash", command=command, sandbox=False)

    async def snapshot(self):
        return await ProjectSnapshot.of(self.ledger, self.workspace)

    async def _fingerprint(self):
        return await self.workspace.fingerprint() if self.checkpoints else ""
