"""`aries worker install` and `aries worker start`."""

from ....agents.config import Config
from ....agents.goals import daemon
from ....agents.store.sessions import Store
from ...output import print_text, tell


def install_service(config: Config) -> int:
    file, remarks = daemon.install(config)
    print_text(str(file))
    for remark in remarks:
        tell(remark)
    return 0


async def start_worker(config: Config) -> int:
    async with await Store.open(config) as store:
        print_text(await daemon.start(config, store))
    return 0
