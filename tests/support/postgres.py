"""A throw-away PostgreSQL server."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


@contextmanager
def postgres_server(host="127.0.0.1"):
    """It trusts whoever is on the network of `host`."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server((host, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(
                command, user=user, cwd=folder, env={"PATH": os.defpath, "LC_ALL": "C"}, check=True, timeout=120
            )

        run("initdb", "-U", "aries", "-A", "trust", "-E", "UTF8", "--no-sync")
        Path(folder, "data/pg_hba.conf").write_text("local all all trust\nhost all all samenet trust\n")
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", f"-F -h {host} -p {port} -k {folder}")
        try:
            yield f"postgresql://aries:hunter22@{host}:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def new_database(server):
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"
