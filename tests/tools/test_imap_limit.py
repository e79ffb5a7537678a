import socket
import ssl
import threading
from types import SimpleNamespace

import pytest

from aries.tools import ToolError
from aries.tools.email import imap


def test_a_server_that_announces_an_endless_message_is_refused_at_once():
    def serve(listener):
        with listener.accept()[0] as link:
            link.sendall(b"* OK ready\r\n")
            for line in link.makefile("rb"):
                tag, command = line.split()[:2]
                answers = {
                    b"CAPABILITY": b"* CAPABILITY IMAP4rev1\r\n",
                    b"NOOP": b"* 1 FETCH (BODY[] {99999999999}\r\n",
                }
                link.sendall(answers.get(command, b"") + tag + b" OK done\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        server = SimpleNamespace(host="127.0.0.1", port=listener.getsockname()[1], security="none")
        account = SimpleNamespace(imap=server, user="me")
        with (
            pytest.raises(ToolError, match="over 120 MB"),
            imap._connected(account, "pw", ssl.create_default_context(), 2) as client,
        ):
            client.noop()
