import asyncio
import errno
import os
import shutil
from types import SimpleNamespace

import pytest

from aries.agents.config import load_config
from aries.agents.errors import AriesError
from aries.agents.providers.embedded import files
from aries.agents.providers.embedded.download import Download
from support.harness import eventually
from support.weights import WEIGHTS


@pytest.fixture
def download(hub, project):
    return Download(files.DEFAULT, load_config(project.root))


def unheard(*_):
    pass


async def test_it_follows_the_redirect_and_reports_its_progress(download, hub):
    reports = []
    await download.run(lambda *report: reports.append(report))
    assert download.target.read_bytes() == WEIGHTS and os.listdir(download.target.parent) == [files.DEFAULT.file]  # noqa: PTH208
    assert hub.paths == [f"/{files.DEFAULT.repository}/resolve/{files.DEFAULT.revision}/{files.DEFAULT.file}"]
    assert (reports[0], reports[-1]) == (("Downloading", 0, len(WEIGHTS)), ("Verifying", len(WEIGHTS), len(WEIGHTS)))


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, 1000, 3000]), (False, [0, 1000, 2000])])
async def test_a_dropped_connection_is_taken_up_again(download, hub, ranges, starts):
    hub.ranges, hub.cuts = ranges, [1000, 2000]
    await download.run(unheard)
    assert (hub.starts, download.target.read_bytes()) == (starts, WEIGHTS)


async def test_a_pause_keeps_what_came_and_only_one_may_write(download, hub):
    hub.cuts, hub.stall, done = [500_000], True, []
    running = asyncio.create_task(download.run(lambda _, count, __: done.append(count)))
    await eventually(lambda: 500_000 in done)
    with pytest.raises(AriesError, match="Another Aries"):
        await download.run(unheard)
    running.cancel()
    await asyncio.wait([running])
    assert (download.bytes_kept(), download.target.exists()) == (500_000, False)
    await download.run(unheard)
    assert (hub.starts, download.target.read_bytes()) == ([0, 500_000], WEIGHTS)


@pytest.mark.parametrize(
    ("fault", "words", "kept"),
    [
        ({"body": WEIGHTS[:-1] + b"!"}, "SHA-256", 0),
        ({"body": b"<html>Log in</html>", "ranges": False}, "another size", 1000),
        ({"body": WEIGHTS * 2}, "another size", 1000),
        ({"status": 403}, "status 403", 1000),
        ({"status": 503}, "status 503", 1000),
        ({"ranges": False, "cuts": [1000] * 9}, "goes on from where it stopped", 1000),
    ],
)
async def test_a_bad_server_leaves_no_model(download, hub, fault, words, kept):
    download.target.parent.mkdir()
    download.target.with_suffix(".gguf.part").write_bytes(WEIGHTS[:1000])
    vars(hub).update(fault)
    with pytest.raises(AriesError, match=words):
        await download.run(unheard)
    assert (download.target.exists(), download.bytes_kept()) == (False, kept)


async def test_a_full_disk_is_noticed_before_and_after(download, hub, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        with pytest.raises(AriesError, match=r"disk is too full.*2 MB more"):
            await download.run(unheard)
    assert not hub.paths
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(AriesError, match="disk is too full"):
        await download.run(unheard)
    assert not download.target.exists()
