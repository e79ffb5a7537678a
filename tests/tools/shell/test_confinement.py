"""The parts of the sandbox that need no bubblewrap."""

from pathlib import Path

import pytest

from aries.tools.sandbox import Policy, bubblewrap
from aries.tools.sandbox.seatbelt import profile
from aries.tools.sandbox.view import Access, View
from aries.tools.shell.network import needs_network


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_SYSCTL", tmp_path)
    monkeypatch.setattr(bubblewrap, "_PROFILE", tmp_path / "bwrap-userns-restrict")
    (tmp_path / "kernel").mkdir()
    return tmp_path / "kernel"


def test_apparmor_gets_a_profile_and_keeps_its_restriction(kernel):
    (kernel / "apparmor_restrict_unprivileged_userns").write_text("1\n")
    advice = bubblewrap._remedy("/usr/bin/bwrap")
    assert "apparmor-profiles" in advice and "apparmor_parser -r" in advice and "sysctl" not in advice
    assert "does not cover /opt/bin/bwrap" in bubblewrap._remedy("/opt/bin/bwrap")
    bubblewrap._PROFILE.touch()
    assert "sudo cp" not in bubblewrap._remedy("/usr/bin/bwrap")


def test_a_kernel_setting_is_made_to_last(kernel):
    (kernel / "unprivileged_userns_clone").write_text("0\n")
    assert "clone=1 | sudo tee -a /etc/sysctl.d/" in bubblewrap._remedy("/usr/bin/bwrap")


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ("cd web && npm ci", True),
        ("timeout 60 .venv/bin/python -m pip install -q httpx", True),
        ("git -C lib fetch", True),
        ("uv run pip install httpx", True),
        ("uv run pytest", False),
        ("curl -s https://example.com", True),
        ("curl -o out.txt http://localhost:8000/", False),
        ("npm install --offline", False),
        ("git commit -m 'pip install'", False),
    ],
)
def test_commands_that_plainly_need_the_network(command, needs):
    assert needs_network(command) is needs


def test_the_seatbelt_profile_puts_the_deepest_rule_last():
    project, view = Path('/Users/a/my "app"'), View()
    view.add(Access.MASK, project / ".env")
    view.add(Access.WRITE, project)
    policy = Policy(project, Path("/Users/a"), {})
    offline = profile(view, policy, online=False)
    opened = offline.index(r'(allow file-read-data file-write* (subpath "/Users/a/my \"app\""))')
    assert offline.index("(deny default)") < opened < offline.index('/.env"')
    assert '"*:*"' not in offline and '"*:*"' in profile(view, policy, online=True)


async def test_a_broken_bubblewrap_is_reported_and_commands_still_run(tools, tmp_path, monkeypatch):
    fake = tmp_path / "bin/bwrap"
    fake.parent.mkdir()
    fake.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace'\nexit 1\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake.parent), prepend=":")
    assert not (await tools.box.sandbox.status()).active
    assert (await tools.bash("echo ran")).ok
