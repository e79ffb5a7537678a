"""The user's mail behind one interface: Gmail, IMAP with SMTP, and a local Maildir."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def tools(*after_reading: "Tool") -> list["Tool"]:
    """Of two tools that match a search equally well, the earlier is found first."""
    from ..definition import tools_in
    from . import filing, reading, writing

    return [*tools_in(reading), *after_reading, *tools_in(filing, writing)]
