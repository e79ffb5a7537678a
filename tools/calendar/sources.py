"""Where calendars come from. It is slow to import."""

import asyncio
from collections.abc import Sequence

from ..accounts.account_store import Account, AccountStore
from ..accounts.google import CALENDAR_SCOPES
from ..contract import ToolContext
from ..daily.dates import Clock
from ..daily.settings import DailySettings
from . import google
from .caldav import Dav
from .feed import Feed, name_of
from .files import CalendarFolder, FileCalendar
from .model import LOCAL, Calendar


def has_calendar(account: Account) -> bool:
    return account.kind == "caldav" or CALENDAR_SCOPES[0] in account.scopes


async def of_account(context: ToolContext, account: Account, clock: Clock) -> Sequence[Calendar]:
    if account.kind == "google":
        return await google.calendars_of(google.api_of(context, account), clock)
    secret = await asyncio.to_thread(AccountStore(context.data_folder).secret, account)
    return await Dav(context, account, secret["password"]).calendars(clock)


def without_account(context: ToolContext, clock: Clock) -> list[Calendar]:
    settings = context.settings(DailySettings)
    mail = (each.address for each in AccountStore(context.data_folder).read()[0] if each.kind != "caldav")
    address = settings.email.address or next(mail, "")
    feeds = (Feed(context, name_of(place), place, clock) for place in dict.fromkeys(settings.calendar.ics))
    return [FileCalendar(LOCAL, address, CalendarFolder(context.data_folder / "calendar"), clock), *feeds]
