"""Every file in `exchanges/` was saved by `aries doctor --live --save` from a real server, and is replayed here."""

from pathlib import Path

import pytest

from support.exchanges import replay

FILES = sorted(Path(__file__).with_name("exchanges").glob("[!.]*"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
async def test_a_saved_exchange(file, project):
    await replay(file, project.root)
