"""Real mail and calendar servers on loopback, with TLS."""

import os
import pwd
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .harness import wait_until

PASSWORD = "otter-pass"

_DOVECOT = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
listen = 127.0.0.1
protocols = imap
ssl = required
ssl_cert = <{tls.certificate}
ssl_key = <{tls.key}
auth_failure_delay = 0
auth_username_chars =
mail_location = maildir:{root}/mail/%u
mail_fsync = never
first_valid_uid = 1
first_valid_gid = 0
{users}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/mail/%u
}}
namespace inbox {{
  inbox = yes
  mailbox Gesendet {{
    special_use = \\Sent
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {plain}
  }}
  inet_listener imaps {{
    port = {secure}
  }}
}}
"""


# All mail once more, that of the trash included.
_ALL_MAIL = """
mail_plugins = virtual
namespace virtual {{
  prefix = Virtual.
  separator = .
  location = virtual:{root}/virtual:INDEX=~/virtual
  mailbox All {{
    special_use = \\All
  }}
}}
"""


class Tls:
    """A certificate for `localhost` that nobody has signed."""

    def __init__(self, folder):
        self.key, self.certificate = folder / "key.pem", folder / "certificate.pem"
        making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext"
        names = ["subjectAltName=DNS:localhost", "-keyout", self.key, "-out", self.certificate]
        subprocess.run([*making.split(), *names], check=True, capture_output=True)

    @property
    def for_server(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    @property
    def for_client(self):
        return ssl.create_default_context(cafile=self.certificate)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **variables):
    with subprocess.Popen(command, env={"PATH": os.defpath} | variables, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None, f"{command} did not start"
            yield process
        finally:
            process.terminate()


def dovecot_program():
    return shutil.which("dovecot", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")


@contextmanager
def dovecot(tls, *, all_mail=False):
    """Gives its ports for TLS and for STARTTLS. Every name is a user, with an empty mailbox."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root, ports = Path(folder), {"secure": free_port(), "plain": free_port()}
        owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        root.chmod(0o755)
        (root / "mail").mkdir()
        os.chown(root / "mail", owner.pw_uid, owner.pw_gid)
        own = f"default_login_user = {owner.pw_name}\ndefault_internal_user = {owner.pw_name}"
        users = "" if os.geteuid() == 0 else f"{own}\ndefault_internal_group = {(root / 'mail').group()}"
        settings = _DOVECOT.format(
            root=root, tls=tls, users=users, password=PASSWORD, uid=owner.pw_uid, gid=owner.pw_gid, **ports
        )
        if all_mail:
            (root / "virtual/All").mkdir(parents=True)
            (root / "virtual/All/dovecot-virtual").write_text("*\n  all\n")
            settings += _ALL_MAIL.format(root=root)
        (root / "dovecot.conf").write_text(settings)
        with running([dovecot_program(), "-F", "-c", root / "dovecot.conf"], ports["secure"]):
            yield ports["secure"], ports["plain"]


@contextmanager
def radicale(tls, folder, users):
    (folder / "users").write_text("".join(f"{user}:{PASSWORD}\n" for user in users))
    options = {
        "server-hosts": f"127.0.0.1:{(port := free_port())}",
        "server-ssl": "true",
        "server-certificate": tls.certificate,
        "server-key": tls.key,
        "auth-type": "htpasswd",
        "auth-htpasswd-filename": folder / "users",
        "auth-htpasswd-encryption": "plain",
        "auth-delay": "0",
        "storage-filesystem-folder": folder / "data",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    with running([sys.executable, "-m", "radicale", "--config", "", *flags], port):
        yield f"https://localhost:{port}"


class Postman:
    """What an aiosmtpd server does with a message. With `hangs_up`, it takes it and says nothing."""

    def __init__(self):
        self.delivered, self.hangs_up = [], False

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return "550 No such user" if address.startswith("nobody@") else "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.delivered.append((envelope.rcpt_tos, envelope.content))
        if self.hangs_up:
            server.transport.abort()
        return "250 OK"


@contextmanager
def smtp_server(tls):
    from aiosmtpd.controller import Controller
    from aiosmtpd.smtp import AuthResult

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

    options = {"tls_context": tls.for_server, "require_starttls": True, "auth_required": True}
    controller = Controller(
        Postman(),
        hostname="127.0.0.1",
        port=free_port(),
        server_hostname="localhost",
        authenticator=authenticate,
        **options,
    )
    controller.start()
    try:
        yield controller
    finally:
        controller.stop()
