"""Where mailboxes come from. It is slow to import."""

from collections.abc import Sequence

from ..accounts.account_store import Account
from ..accounts.google import MAIL_SCOPES
from ..contract import ToolContext
from ..daily.settings import DailySettings
from .gmail import Gmail
from .imap import Imap
from .maildir import Maildir
from .model import Mailbox


def mailboxes_of(context: ToolContext, accounts: Sequence[Account]) -> list[Mailbox]:
    settings = context.settings(DailySettings).email
    return [
        *(Gmail(context, each) for each in accounts if MAIL_SCOPES[0] in each.scopes),
        *(Imap(context, each) for each in accounts if each.imap),
        *([Maildir(context.locate(settings.maildir), settings.address)] if settings.maildir else []),
    ]
