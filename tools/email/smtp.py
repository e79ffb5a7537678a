"""Handing a message to an SMTP server, and knowing whether it took it. It blocks."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..accounts.account_store import Account, AccountServer, is_loopback
from ..accounts.rest import UnsureError
from ..common.errors import ToolError
from ..common.text import one_line
from .model import Outgoing


def require_tls(server: AccountServer) -> None:
    if server.security == "none" and not is_loopback(server.host):
        raise ToolError(f"{server.host} must be reached with TLS, or the password would travel in the clear.")


def trouble_with(server: AccountServer, error: Exception) -> ToolError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return ToolError(f"The certificate of {server.host} cannot be trusted: {error.verify_message}.")
    cause = (
        "it did not answer in time" if isinstance(error, TimeoutError) else getattr(error, "strerror", None) or error
    )
    return ToolError(f"Cannot use {server.host}:{server.port}: {one_line(str(cause), 200).rstrip('.')}.")


@contextmanager
def connected(account: Account, password: str, tls: ssl.SSLContext, timeout: float) -> Iterator[smtplib.SMTP]:
    assert account.smtp
    require_tls(server := account.smtp)
    link = None
    try:
        # Its own name would be looked up, slowly, and tell every recipient what this machine is called.
        if server.security == "tls":
            link = smtplib.SMTP_SSL(server.host, server.port, "localhost", timeout=timeout, context=tls)
        else:
            link = smtplib.SMTP(server.host, server.port, "localhost", timeout=timeout)  # type: ignore[assignment]
        assert link
        if server.security == "starttls":
            link.starttls(context=tls)
        link.ehlo_or_helo_if_needed()
        if link.has_extn("auth"):
            link.login(account.user, password)
        yield link
    except (smtplib.SMTPAuthenticationError, UnicodeEncodeError):
        raise ToolError(f"{server.host} refused the password. Run `aries auth imap` again.") from None
    except OSError as error:
        raise trouble_with(server, error) from None
    finally:
        if link:
            with suppress(OSError):
                link.quit()
            link.close()


def hand_over(link: smtplib.SMTP, sender: str, message: Outgoing) -> None:
    """To all of its recipients or to none."""

    def expect(answer: tuple[int, bytes], what: str) -> None:
        if answer[0] not in (250, 251):
            said = one_line(answer[1].decode(errors="replace"), 200)
            raise ToolError(f"The server refused {what} ({answer[0]} {said}).")

    expect(link.mail(sender), f"the sender {sender}")
    for recipient in message.recipients:
        expect(link.rcpt(recipient), recipient)
    try:
        answer = link.data(message.raw)
    except smtplib.SMTPDataError as error:
        answer = error.smtp_code, b""
    except OSError:
        raise UnsureError("The server did not say whether it took the message.") from None
    if not 200 <= answer[0] < 600:
        raise UnsureError("The server's answer to the message cannot be read.")
    expect(answer, "the message")
