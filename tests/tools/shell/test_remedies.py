import pytest

from aries.tools.sandbox import bubblewrap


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
