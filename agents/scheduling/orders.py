"""From what the user asked for to a goal, or to the reason why it cannot be one. It blocks."""

import hashlib
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from ...tools.common.text import one_line
from ..config import Config
from ..config.layers import GLOBAL_MEMORY, MAIL
from ..errors import UsageError
from ..gate.rules import Rules
from ..providers.catalog import full_name, secrets_of
from ..redaction import Redactor
from ..store.summary import project_key
from . import stages
from .model import JOBS, Goal, Order, new_id, this_machine
from .roles import role_named

MAX_TEXT_CHARACTERS = 200_000
MAX_PRIORITY = 100


def goal_for(order: Order, config: Config, *, is_shared_store: bool) -> Goal:
    _check(order, config)
    settings, limits = config.settings, stages.limits_of(config.settings)
    flags = dict(config.flags) | limits | {"yolo": config.yolo}
    # The worker may have been started elsewhere, and long before.
    flags |= {"model": full_name(settings.model, config)} if settings.model else {}
    flags |= {"subfolder": config.subfolder} if config.subfolder else {}
    if denied := _denials(order, config, is_shared_store=is_shared_store):
        flags["deny_commands"] = [*config.flags.get("deny_commands", ()), *denied]
    role = role_named(order.role, config) if order.role else None
    name = _derived_id(project_key(config.project), order.from_peer) if order.from_peer else new_id()
    return Goal(
        id=name,
        root=name,
        session=name,
        project=project_key(config.project),
        place=place_of(config) if is_shared_store else "",
        text=Redactor(secrets_of(config)).data(order.text.strip()),
        priority=order.priority,
        flags=flags,
        budget=limits,
        closed=tuple(sorted(config.closed)),
        stage="scheduled" if order.cron else "queued",
        cron=" ".join(order.cron.split()),
        timezone=(settings.timezone or _local_zone()) if order.cron else "",
        role="coder" if order.from_peer else role.name if role else "",
        model=str(flags["model"]) if role and "model" in config.flags else "",
        peer=order.peer,
        from_peer=bool(order.from_peer),
        asked_in=order.asked_in,
        sources=("another agent",) if order.from_peer else (),
    )


def next_time(schedule: Goal) -> float:
    """It lies in the past if one has been missed."""
    from croniter import croniter

    since = datetime.fromtimestamp(max(schedule.fired, schedule.created), ZoneInfo(schedule.timezone))
    return croniter(schedule.cron, since, second_at_beginning=True).get_next(float)


def _denials(order: Order, config: Config, *, is_shared_store: bool) -> list[str]:
    """They go along with the goal, since a worker on another machine has none of the files that they are kept in."""
    rules = Rules(config)
    found = [*rules.denials_of(order.asked_in), *(rules.of_project() if is_shared_store else ())]
    return [rule.text for rule in found if rule.effect == "deny"]


def _derived_id(*parts: str) -> str:
    """For a goal that must come about only once, however often it is asked for."""
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:12]


def place_of(config: Config) -> str:
    shared = config.settings.goals.shared
    return str(Path(shared)) if shared and config.project.is_relative_to(Path(shared).resolve()) else this_machine()


def _check(order: Order, config: Config) -> None:
    text, peers = order.text.strip(), config.settings.peers
    if not text or len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"A goal needs a text, of at most {MAX_TEXT_CHARACTERS:,} characters.")
    if abs(order.priority) > MAX_PRIORITY:
        raise UsageError(f"A priority lies between -{MAX_PRIORITY} and {MAX_PRIORITY}.")
    if text in JOBS and (order.from_peer or (MAIL if text == "/brief" else GLOBAL_MEMORY) in config.closed):
        raise UsageError(f"{text} cannot be asked for from here. Add it with `aries goal add`.")
    if sum(map(bool, (order.role, order.peer, order.resume, text in JOBS))) > 1 or (order.cron and order.resume):
        raise UsageError("A role, a peer, a session to resume and a job such as /dream do not go together.")
    if order.peer and order.peer not in peers:
        listed = f"The peers are {', '.join(peers)}." if peers else "List it as [peers.NAME] in config.toml."
        raise UsageError(f"There is no peer {one_line(order.peer)!r}. {listed}")
    if order.cron:
        from croniter import croniter

        try:
            if len(order.cron) > 200 or len(order.cron.split()) not in (1, 5, 6):
                raise ValueError
            croniter(order.cron, datetime.now(), second_at_beginning=True).get_next(datetime)
        except (ValueError, KeyError):
            example = 'Write minute, hour, day, month and weekday, as in "30 7 * * 1-5".'
            raise UsageError(f"{one_line(order.cron)!r} is not a schedule that ever comes round. {example}") from None


def _local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except LookupError:
        raise UsageError("This machine's time zone is unknown. Set `timezone` in config.toml.") from None
