import asyncio
import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from aries.agents.config import load_config
from aries.agents.config.layers import trust_project
from aries.agents.goals import daemon
from aries.agents.notices import outbox
from aries.agents.notices.courier import Courier
from aries.agents.providers.catalog import secrets_of
from support.crew import Crew
from support.scripted_model import call, say
from support.site import Page
from support.stores import open_store


def soon(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).replace(microsecond=0)


class Post:
    """Couriers on one store, and what they have delivered."""

    def __init__(self, project, store, site):
        self.project, self.store, self.site, self.shown, self.warnings = project, store, site, [], []

    def address(self, path, page="{}"):
        return self.site.serve(path, page).replace("http", "json", 1)

    def sent(self, path="/a"):
        return [json.loads(visit.body) for visit in self.site.visits if visit.path == path]

    async def deliver(self, couriers=1):
        async def show(notice):
            self.shown.append(notice.title)

        config = load_config(self.project.root)
        made = [Courier(config, self.store, self.warnings.append, show) for _ in range(couriers)]
        await asyncio.gather(*(each.flush() for each in made))
        await asyncio.gather(*(each.aclose() for each in made))
        return [each["title"] for each in self.sent()]


@pytest.fixture
async def post(project, model, site, configure, database, monkeypatch):
    monkeypatch.setattr("aries.agents.notices.channels._desktop_program", lambda _: None)
    async with await open_store(project) as store:
        made = Post(project, store, site)
        configure(f'notify_urls = ["{made.address("/a")}"]')
        yield made


async def test_a_reminder_comes_once_and_only_when_it_is_due(post, tools):
    result = await tools("tasks_create", title="Bread", remind=soon(days=-2).isoformat())
    assert "aries worker start" in result.output
    await tools("tasks_create", title="Later", remind=soon(minutes=5).isoformat())
    await tools("tasks_create", title="Only due", due=soon(minutes=-1).isoformat())
    done = (await tools("tasks_create", title="Done", remind=soon(minutes=-1).isoformat())).data
    await tools("tasks_complete", task_id=done.id)
    assert await post.deliver(couriers=4) == post.shown == ["Reminder: Bread"]
    await tools("tasks_update", task_id=1, title="Rolls")
    assert await post.deliver() == ["Reminder: Bread"]
    await tools("tasks_update", task_id=1, remind=soon(seconds=-1).isoformat())
    assert await post.deliver() == post.shown == ["Reminder: Bread", "Reminder: Rolls"] and not post.warnings


async def test_only_the_channel_that_failed_is_tried_again_and_only_while_it_matters(post, tools, project):
    flaky = post.address("/secret-token", [Page("Down", status=500)] * 2 + [Page("{}")])
    project.write(".aries.toml", f'notify_urls = ["{flaky}"]')
    assert len(load_config(project.root).settings.notify_urls) == 1
    trust_project(project.root, (config := load_config(project.root)).home)
    for title in ("Bread", "Milk"):
        await tools("tasks_create", title=title, remind=soon(minutes=-1).isoformat())
    await post.deliver()
    await tools("tasks_complete", task_id=2)
    for _ in range(2):
        assert len(await post.deliver()) == len(post.shown) == 2
    assert [each["title"][10:] for each in post.sent("/secret-token")] == ["Bread", "Milk", "Bread"]
    assert "address 2" in post.warnings[0] and "secret" not in str(post.warnings)
    assert flaky in secrets_of(config := load_config(project.root)).values()
    assert b"json:" not in daemon.install(config)[0].read_bytes()


async def test_what_a_dead_process_was_sending_is_taken_over(post, project, monkeypatch):
    def begin(connection):
        outbox.post(connection, "test", "Hello", "", str(project.root), seconds=60)
        outbox.claim(connection, outbox.UNROUTED, "here 1 dead")

    await post.store.write(begin)
    assert await post.deliver() == []
    monkeypatch.setattr("aries.agents.store.lease.is_held", lambda *_: False)
    assert await post.deliver() == ["Hello"]


async def test_events_ring_at_their_alarms(post, tools, project, configure):
    def event(title, start, *triggers, action="DISPLAY", more=""):
        alarms = "".join(f"BEGIN:VALARM\nACTION:{action}\nTRIGGER{each}\nEND:VALARM\n" for each in triggers)
        times = f"DTSTART:{start:%Y%m%dT%H%M%SZ}\nDURATION:PT30M\n"
        return f"BEGIN:VEVENT\nUID:{title}\nSUMMARY:{title}\n{times}{more}{alarms}END:VEVENT\n"

    events = [
        event("Twice", soon(minutes=5), ":-PT10M", ":-P1D"),
        event("Daily", soon(days=-3, minutes=5), ":-PT10M", more="RRULE:FREQ=DAILY\n"),
        event("Fixed", soon(days=3), f";VALUE=DATE-TIME:{soon(minutes=-1):%Y%m%dT%H%M%SZ}"),
        event("Far", soon(days=89), ":-P90D"),
        event("Not yet", soon(minutes=5), ";RELATED=END:-PT10M"),
        event("Cancelled", soon(minutes=5), ":-PT10M", more="STATUS:CANCELLED\n"),
        event("Mailed", soon(minutes=5), ":-PT10M", action="EMAIL"),
        event("Slept through", soon(hours=-3), ":-PT10M"),
    ]
    project.write("feed.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n")
    configure('calendar.ics = "feed.ics"')
    await tools("calendar_create_event", title="Own", start=soon(minutes=5).isoformat(), remind_minutes=10)
    muted = await tools("calendar_create_event", title="Muted", start=soon(minutes=5).isoformat(), remind_minutes=10)
    assert (await tools("calendar_update_event", event_id=muted.data["id"], remind_minutes=-1)).ok
    assert sorted(title[10:] for title in await post.deliver(couriers=2)) == ["Daily", "Far", "Fixed", "Own", "Twice"]
    os.utime(load_config(project.root).home.data_folder / "alarms-read", (0, time.time() - 4 * 3600))
    assert (await post.deliver())[5:] == ["Reminder: Slept through"] and not post.warnings


async def test_a_goal_tells_of_its_question_and_its_end(post, project, model):
    crew = Crew(project, post.store)
    model.play(call("write_file", path="a.txt", content="private\n"), say("It is written."))
    goal = (await crew.do("Write it", verify="test -s a.txt")).goal.id
    assert await post.deliver() == ["An approval is waiting"] and "private" not in str(post.sent())
    await crew.answer()
    await crew.work(goal)
    await crew.service.cancel(await crew.add("Never mind"))
    await crew.do("/brief")
    assert (await post.deliver())[1:] == ["Goal verified: Write it", "Your briefing"]
    assert "It is written." in post.sent()[1]["message"] and "No events today" in post.sent()[2]["message"]


async def test_an_approval_that_was_answered_is_not_announced(post, project, model):
    model.play(call("write_file", path="a.txt", content="x\n"))
    await (crew := Crew(project, post.store)).do("Write it")
    await crew.answer(allow=False)
    assert await post.deliver() == post.shown == []


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has osascript")
def test_a_worker_gives_the_desktop_a_title_as_text(cli, tmp_path, monkeypatch):
    (program := tmp_path / "notify-send").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> {tmp_path}/told\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    cli("tools", "call", "tasks_create", json.dumps({"title": "-u <b>$(x)", "remind": soon(minutes=-1).isoformat()}))
    assert cli("worker", "--until-idle").code == 0
    told = (tmp_path / "told").read_text().splitlines()
    assert told[1:4] == ["--", "Reminder: -u <b>$(x)", "-u &lt;b&gt;$(x)"] and len(told) == 5
