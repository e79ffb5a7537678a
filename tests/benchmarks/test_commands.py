"""The CPU time of each command, tool and slash command, through the installed command, on small and large inputs.

ARIES_TEST_MATERIAL names a folder with `small/` and `large/`, each of which may hold `repository/` (in Python),
`page.html`, `document.pdf` and `mail/` (a file for each message). What is missing is generated.
"""

import json
import resource
import sys

import pytest

from support.harness import BUGGY
from support.material import Material
from support.scripted_model import call, say
from support.site import Page
from support.terminal import app

pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

# The most that a large input may cost, as a multiple of the small one.
MOST = {"web_fetch, a page": 6, "email_search, absent words": 10, "email_search, a sender": 5}
SLASH_COMMANDS = (
    "help,context,cost,map,diff,stats,export,copy,sessions,model,theme,mode,allow,deny,mcp,mind,evolve,goal,brief,"
    "remember Tabs here,forget tabs,btw Why?,review,verbose,rewind,undo,redo,fork,compact,clear,resume"
)


class Timer:
    def __init__(self, cli):
        self._cli, self.seconds, self.failed = cli, {}, {}

    def __call__(self, name, *arguments, code=0):
        """The words of `name` before a comma are the command."""
        return self._timed(f"aries {name}", [*name.partition(",")[0].split(), *arguments], code)

    def tool(self, name, /, **arguments):
        words = ["tools", "call", name.partition(",")[0], json.dumps(arguments), "--json"]
        return self._timed(name, words, 0).json["data"]

    def _timed(self, name, words, code):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        outcome = self._cli.finish(self._cli.start(*map(str, words)), timeout=300)
        self.seconds[name] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        if code not in (None, outcome.code):
            self.failed[name] = outcome
        return outcome


def code(time, material, project, model, **_):
    largest = material.repository(project)
    time("--help")
    time("tools")
    time("trust")
    time("doctor", code=None)
    time.tool("calculate", expression=f"2 ** {material.count // 10}")
    time.tool("read_file", path=largest)
    time.tool("glob", pattern="**/test_*.py")
    time.tool("grep", pattern=r"def \w+_of\(")
    time.tool("write_file, the first checkpoint", path="new.txt", content="One\n")
    time.tool("write_file", path="new.txt", content=project.read(largest)[:50_000])
    project.write("new.py", project.read(largest) + "\nlast_line = 1\n")
    time.tool("edit_file", path="new.py", search="last_line = 1", replace="last_line = 2")
    time.tool("bash", command="rm new.py new.txt")
    for name in ("run, the first in a project", "run"):
        model.play(say("In calc.py."))
        time(name, "Where are numbers added?")
    model.play(call("edit_file", path="calc.py", search="a - b", replace="a + b"), say("Fixed."))
    time("run, a proved fix", "Fix add", "--yolo", "--verify", check := "python3 -m unittest -q test_calc")
    time("prove", "--check", check, "--strict")
    time("undo", "--yes")
    assert project.read("calc.py") == BUGGY
    time("redo", "--yes")


def research(time, material, site, home, **_):
    site.pages["/page"] = Page(material.page())
    time.tool("web_fetch, a page", url=f"{site.url}/page")
    time.tool("web_find", url=f"{site.url}/page", text="the quiet zebrafinch")
    time.tool("web_download", url=f"{site.url}/page", path="page.html")
    if pdf := material.pdf():
        site.pages["/pdf"] = Page(pdf, "application/pdf")
        time.tool("web_fetch, a PDF", url=f"{site.url}/pdf")
    material.notes(home / "notes")
    time.tool("notes_save", title="Findings", text=material.words(200))
    time.tool("notes_search", query=material.words(2))
    time.tool("notes_list")
    time.tool("notes_read", name="findings")


def daily(time, material, tmp_path, configure, **_):
    material.maildir(mail := tmp_path / "mail")
    material.calendar(events := tmp_path / "events.ics")
    configure(f'email = {{maildir = "{mail}", address = "me@example.com"}}\ncalendar.ics = "{events}"')
    newest = time.tool("email_search, the inbox")[0]["id"]
    time.tool("email_search, absent words", query="quiet zebrafinch")
    time.tool("email_search, a sender", sender="zebrafinch")
    for name in ("email_read", "email_thread", "email_save_attachment"):
        time.tool(name, message_id=newest)
    time.tool("email_draft", to=["you@example.com"], subject="Figures", body="Here they are.")
    time.tool("email_reply", message_id=newest, body="Thanks.", draft=True)
    time.tool("email_forward", message_id=newest, to=["you@example.com"], draft=True)
    time.tool("email_mark", message_ids=[newest], starred=True)
    time.tool("email_archive", message_ids=[newest])
    time.tool("email_move", message_ids=[newest], folder="inbox")
    time.tool("email_trash", message_ids=[newest])
    for name in ("undo", "folders", "triage", "to_tasks"):
        time.tool(f"email_{name}")
    for name in ("list_calendars", "list_events", "conflicts", "free_busy", "find_slots"):
        time.tool(f"calendar_{name}")
    time.tool("calendar_create_event", title="Dentist", start="tomorrow 10:00")
    event = time.tool("calendar_search", query="Dentist")[0]["id"]
    for name, more in (
        ("get", {}),
        ("update", {"title": "Teeth"}),
        ("move", {"start": "tomorrow 11:00"}),
        ("cancel", {}),
    ):
        time.tool(f"calendar_{name}_event", event_id=event, **more)
    time.tool("tasks_create", title="Pay the rent", due="tomorrow")
    time.tool("tasks_update", task_id=1, priority="high")
    for name in ("complete", "reopen", "delete"):
        time.tool(f"tasks_{name}", task_id=1)
    for name in ("list", "overdue", "projects", "plan_day", "review_week"):
        time.tool(f"tasks_{name}")
    time.tool("tasks_search", query="rent")
    time.tool("tasks_export", path="tasks.md")
    time("brief", "--no-plan")


def records(time, material, tmp_path, session, model, **_):
    material.episodes(episodes := tmp_path / "episodes.jsonl")
    time("memory import", episodes)
    fact = time("memory add", "The tests run with pytest", "--json").json["id"]
    time("memory search", material.words(4))
    time.tool("remember", text="Releases are made on Fridays")
    time.tool("recall", query=material.words(4))
    time("memory set", fact, "--pin")
    for name in ("memory show", "memory forget"):
        time(name, fact)
    time("memory rollback", "2100-01-01T00:00:00Z", code=None)
    for name in ("trace", "mind"):
        time(name, session)
    model.play(say("Yes."))
    time("run --resume", session, "Is that all?")
    time("sessions prune", "--older-than", 30, "--dry-run")
    goal = time("goal add", "Say hello", "--json").json["id"]
    for name in ("show", "pause", "resume"):
        time(f"goal {name}", goal)
    model.play(say("Hello."))
    time("worker", "--until-idle")
    time("goal remove", goal)
    for name in ("sessions", "memory list", "memory log", "memory review", "goal list", "goal team", "approvals"):
        time(name)
    for name in ("auth list", "evolve log", "dream"):
        time(name, code=None)


def slash_commands(time, project, session, **_):
    with app(project, "--resume", session) as terminal:
        terminal.sees("sandbox")
        terminal.settle()
        time.seconds["aries --resume, until idle"] = terminal.busy_seconds
        for command in SLASH_COMMANDS.split(","):
            terminal.answers(f"/{command} ", "")
            terminal.settle()
            before = terminal.busy_seconds
            terminal.answers("\r", "")
            terminal.settle()
            time.seconds[f"/{command.split()[0]}"] = terminal.busy_seconds - before
            # Close a dialog, and empty the composer of a command that was refused.
            for keys in ("\x1b", "\x05\x15"):
                terminal.answers(keys, "")
                terminal.rest(0.2)


@pytest.fixture(scope="module")
def table():
    yield (sizes := {})
    print("\n\n| CPU seconds of | Small | Large | Ratio |\n| --- | --- | --- | --- |")
    for name in {name: None for seconds in sizes.values() for name in seconds}:
        small, large = (sizes.get(size, {}).get(name, float("nan")) for size in ("small", "large"))
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


@pytest.mark.parametrize("size", ["small", "large"])
async def test_everything_that_a_user_calls(size, table, cli, project, model, site, home, tmp_path, configure):
    time, material = Timer(cli), Material(size)
    table[size], session = time.seconds, await material.store(project)
    given = {"project": project, "model": model, "site": site, "home": home, "tmp_path": tmp_path}
    for part in (code, research, daily, records, slash_commands):
        part(time, material=material, session=session, configure=configure, **given)
    assert time.failed == {}
    small = table.get("small", time.seconds)
    assert {name: time.seconds[name] for name, most in MOST.items() if time.seconds[name] > most * small[name]} == {}
