"""The episodes that a finished run leaves. They hold the user's words and what Aries saw, never a model's claims."""

from collections.abc import Sequence
from itertools import count

from ...tools.common.text import one_line
from .. import events as ev
from . import journal
from .folder import MemoryFolder
from .mentions import episode_id
from .model import BrokenFileError, Memory, Origin
from .runs import calls_of, place_of, program_of, words_of_user
from .screening import SecretScreen
from .times import written

MAX_QUOTED_CHARACTERS = 300
MAX_NAMED = 8
# Each addition to a journal keeps a revision of it whole.
JOURNAL_EPISODES = 30

_IMPORTANCE = {"verified": 0.4, "answered": 0.2}


def episodes_of(events: Sequence[ev.Event], end: ev.RunFinished, screen: SecretScreen, origin: Origin) -> list[Memory]:
    request, *turns = words_of_user(events)
    programs = [program_of(call.command) for call, _ in calls_of(events)]
    checks = [each for each in end.requirements if each.kind == "command"]
    parts = [
        f"Asked: {_quoted(request.text, screen)}",
        f"Ended {end.status}{', with its change unproven' * end.unproven}.",
        f"Changed {', '.join(end.changed[:MAX_NAMED])}." if end.changed else "",
        *(f"`{_quoted(each.target, screen)}` {'passed' if each.met else 'failed'}." for each in checks[:2]),
    ]

    def episode(event: ev.Event, text: str, **fields: object) -> Memory:
        place = place_of(event)
        bare = Memory(id=episode_id(place), text=screen.masked(text), kind="episode", events=(place,))
        return bare.changed(source=f"session {event.session}", time=event.time, **fields).from_origin(origin)

    summary = episode(
        request.event,
        "\n".join(filter(None, parts)),
        importance=_IMPORTANCE.get(end.status, 0.3),
        files=tuple(map(screen.masked, end.changed[:MAX_NAMED])),
        tools=tuple(dict.fromkeys(map(screen.masked, filter(None, programs))))[:MAX_NAMED],
    )
    leads = [f"Refused {_quoted(each.refused, screen)}, and said" if each.refused else "Said" for each in turns]
    said = (
        episode(each.event, f"{lead}: {_quoted(each.text, screen)}") for lead, each in zip(leads, turns, strict=True)
    )
    return [summary, *said]


def write_down(folder: MemoryFolder, episodes: Sequence[Memory]) -> None:
    """Add them to the day's journal. The index takes them in at its next look. It blocks."""
    with folder.locked():
        for number in count(1):
            path = f"{folder.project}/episodes/{written(episodes[0].time)[:10]}-{number:02}.md"
            try:
                content = folder.read(path) if folder.stamp(path) else ""
                known = {each.id for each in journal.parse(path, content)}
            except BrokenFileError:
                continue
            if len(known) < JOURNAL_EPISODES:
                new = journal.render(each for each in episodes if each.id not in known)
                folder.write(path, f"{content.rstrip()}\n\n{new}".lstrip())
                return


def _quoted(text: str, screen: SecretScreen) -> str:
    # Masked before it is cut, since half a secret would not be recognised.
    return one_line(screen.masked(text[: 20 * MAX_QUOTED_CHARACTERS]), MAX_QUOTED_CHARACTERS)
