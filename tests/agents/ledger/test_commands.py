"""Which of the model's commands count as a run of the check. The ledger is given its events directly."""

import pytest

from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.ledger.commands import judge_command
from aries.agents.ledger.ledger import Ledger
from aries.agents.ledger.result import RequirementSpec
from aries.agents.ledger.snapshot import ProjectSnapshot
from aries.agents.workspace.workspace import Workspace
from aries.tools import Evidence
from support.harness import CHECK


@pytest.fixture
def state_after(project):
    async def judge(command, wanted, source, **facts):
        ledger = Ledger(ev.RunStarted(prompt="Go on"))
        evidence = Evidence(kind="command", target=command.replace("PROJECT", str(project.root)), facts=facts)
        same = {"acted": True, "before": "tree", "after": "tree"}
        ledger.apply(ev.ToolFinished(call_id="a", name="bash", ok=True, output="", evidence=(evidence,), **same))
        snapshot = ProjectSnapshot(ledger, Workspace(load_config(project.root)), "tree", [], set())
        return (await judge_command(RequirementSpec("command", wanted, source), snapshot)).requirement.state

    return judge


@pytest.mark.parametrize("source", ["claim", "verify"])
@pytest.mark.parametrize("form", ["{}", "cd PROJECT && {}", "true && {}"])
async def test_the_check_itself_counts(state_after, form, source):
    assert await state_after(form.format(CHECK), CHECK, source) == "met"


@pytest.mark.parametrize(
    "form",
    ["{} || true", "{}; echo passed", "{} | tail && echo ok", "echo 'Ran 1 test in 0s\nOK'", "! {}", "exit 0; {}"],
)
async def test_a_masked_exit_does_not(state_after, form):
    assert await state_after(form.format(CHECK), CHECK, "claim") == "missing"


@pytest.mark.parametrize(
    ("wanted", "instead"),
    [("sh check.sh", "sh check.sh --help"), ("sh check.sh", "cd other && sh check.sh"), (CHECK, f"cd a && {CHECK}")],
)
async def test_only_the_users_own_command_meets_it(state_after, wanted, instead):
    assert await state_after(instead, wanted, "verify") == "missing"


@pytest.mark.parametrize("facts", [{"ran": 0}, {"ran": 2, "failed": 1}, {"cut_off": True}])
async def test_the_runners_own_report_outranks_its_exit(state_after, facts):
    assert await state_after(CHECK, CHECK, "claim", **facts) == "missing"
