from support.screen import open_screen


async def test_a_reminder_arrives_and_a_worker_is_offered(project, model, tools, configure, monkeypatch):
    monkeypatch.setattr("aries.app.tui.presenters.notices.LOOK_SECONDS", 0.05)
    configure('notify = "off"')
    await tools("tasks_create", title="Feed [b]the cat", remind="2020-01-01 08:00")
    await tools("tasks_create", title="Later", remind="2100-01-01")
    async with open_screen(project) as screen:
        await screen.sees("Reminder: Feed [b]the cat", "Conversation")
        await screen.sees("No worker is running", "Conversation")
