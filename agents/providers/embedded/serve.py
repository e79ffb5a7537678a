"""The child's program. It reads its orders from stdin, prints its address, and serves until stdin is closed.

It is run as a script, and imports nothing of Aries.
"""

import json
import os
import sys
import threading

_ERRORS_ONLY = 1


def _end_with_parent() -> None:
    """However the parent ends, the system closes its end of the pipe."""
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    orders = json.loads(sys.stdin.buffer.readline())
    watcher = threading.Thread(target=_end_with_parent, daemon=True)
    watcher.start()
    # Whatever llama.cpp prints belongs with its log.
    answer = os.dup(1)
    os.dup2(2, 1)

    import xllamacpp  # type: ignore[import-untyped, import-not-found, unused-ignore]

    options = xllamacpp.CommonParams()
    options.model.path = orders["path"]
    options.n_ctx = orders["window"]
    options.api_keys = [orders["key"]]
    options.hostnames, options.port = ["127.0.0.1"], 0
    options.ui = options.endpoint_slots = options.warmup = False
    options.verbosity = _ERRORS_ONLY
    # With one slot, each request finds the last one's prompt in the cache.
    options.n_parallel = 1
    options.cache_ram_mib = 1024
    # An interrupted request is dropped only between batches.
    options.n_batch = options.n_ubatch = 256
    server = xllamacpp.Server(options)
    os.write(answer, f"{server.listening_address}\n".encode())
    watcher.join()


if __name__ == "__main__":
    main()
